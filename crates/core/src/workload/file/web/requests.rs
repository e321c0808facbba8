//! From the lines of a log to the keys that a proxy hashed.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::key::{Field, KeyPiece, LogLine, ProxyKey, host_of};
use super::proxy::{Locator, Proxy, Reach, Routed};
use super::uri;
use crate::error::{Context, Result, bail};
use crate::text::{counted, excerpt, grouped, key_text, listed};
use crate::workload::file::batch::{Batch, KeyRecord};
use crate::workload::file::format::{Outcome, Settings};

/// A message names this many of the lines that it is about.
const LINES_NAMED: usize = 3;
/// Retries and short outages send a few requests elsewhere. More than this share means another layout.
const FEW: f64 = 0.01;

/// A routing is what became of a log's lines under a proxy's config.
#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// This many lines never got as far as the hash.
    pub not_hashed: u64,
    /// This many may not have, and are counted.
    pub in_doubt: u64,
    /// This many name their server, and so many of those another than the config gives.
    pub compared: u64,
    pub disagreeing: u64,
    /// These sentences must be read before any verdict.
    pub reservations: Vec<String>,
    /// The key that those name, if any.
    pub named_key: Option<Vec<u8>>,
}

impl Routing {
    /// Whether the figures could be far from what the servers really got.
    pub fn is_unreliable(&self) -> bool {
        self.in_doubt > 0 || self.disagreeing as f64 > FEW * self.compared as f64
    }
}

/// This counts some lines, and keeps the numbers of the first.
#[derive(Default)]
struct Lines {
    count: u64,
    first: Vec<String>,
}

pub(super) struct Requests {
    pub key: ProxyKey,
    proxy: Option<Arc<Proxy>>,
    locator: Option<Locator>,
    buffer: Vec<u8>,
    routing: Routing,
    doubts: BTreeMap<Arc<str>, Lines>,
    first_disagreement: Option<String>,
    lines_without_key: u64,
}

impl Requests {
    /// The key is `chosen`, or else what the proxy hashes, or else the URI.
    pub fn new(chosen: Option<ProxyKey>, settings: &Settings) -> Self {
        let uri = || ProxyKey::of_one(KeyPiece::Whole(Field::Uri), "uri");
        let of_proxy = settings.proxy.as_ref().map(|proxy| proxy.key.clone());
        // Under a proxy, `uri` means what that proxy makes of one.
        let repeats_proxy = |key: &ProxyKey| of_proxy.as_ref().is_some_and(|own| own.name() == key.name());
        Self {
            key: chosen.filter(|key| !repeats_proxy(key)).or(of_proxy.clone()).unwrap_or_else(uri),
            proxy: settings.proxy.clone(),
            locator: None,
            buffer: Vec::new(),
            routing: Routing::default(),
            doubts: BTreeMap::new(),
            first_disagreement: None,
            lines_without_key: 0,
        }
    }

    /// Does what [`Requests::new`] does for a log of text, and refuses one that lacks a field of the key.
    pub fn of_text_log(settings: &Settings, has: impl Fn(&Field) -> bool) -> Result<Self> {
        let chosen = settings.field.as_deref().map(ProxyKey::named).transpose().at("option `field`")?;
        let requests = Self::new(chosen, settings);
        if !requests.key.fields().all(has) {
            bail!(
                "the config hashes `{}`, which this log does not hold; log its parts as JSON under their own names, \
                 or log the whole key and {}",
                excerpt(&requests.key.words),
                settings.given_as.naming("jsonl:field=NAME")
            );
        }
        Ok(requests)
    }

    /// Adds the line's key to the batch, if the proxy hashed it. `time` is called only if that is needed.
    #[inline]
    pub fn add(
        &mut self,
        line: &impl LogLine,
        batch: &mut Batch,
        time: impl FnOnce() -> Result<f64>,
    ) -> Result<Outcome> {
        let server = line.get(&Field::Server);
        let reach = self.reach_of(line, server.as_deref());
        if reach == Reach::No {
            self.routing.not_hashed += 1;
            return Ok(Outcome::Keyless);
        }
        self.buffer.clear();
        self.key.write(line, &mut self.buffer);
        // A proxy sends a request with an empty key to any server.
        if self.buffer.is_empty() {
            self.lines_without_key += 1;
            return Ok(Outcome::Keyless);
        }
        batch.set_time(time)?;
        batch.push(&self.buffer, KeyRecord::ONE_REQUEST);
        if let Reach::Doubtful(why) = reach {
            self.routing.in_doubt += 1;
            let lines = self.doubts.entry(why).or_default();
            lines.count += 1;
            if lines.first.len() < LINES_NAMED {
                lines.first.push(batch.line.to_string());
            }
        } else if let Some(server) = server {
            self.compare(&server, batch.line)?;
        }
        Ok(Outcome::Row)
    }

    /// What the log says of the backend and the server settles any doubt that the rules leave.
    #[inline]
    fn reach_of(&self, line: &impl LogLine, server: Option<&[u8]>) -> Reach {
        let Some(proxy) = &self.proxy else {
            return if server == Some(b"") && line.get(&Field::Backend).is_some() {
                Reach::No
            } else {
                Reach::Yes
            };
        };
        if server == Some(b"") {
            return Reach::No;
        }
        if let Some((own, logged)) = proxy.backend.as_ref().zip(line.get(&Field::Backend)) {
            return if own.as_bytes() == &*logged { Reach::Yes } else { Reach::No };
        }
        let by_rules = proxy.router.as_ref().map(|router| {
            let sent = line.get(&Field::Uri);
            let path = sent.as_deref().map(uri::decoded_path);
            let status = line.get(&Field::Status).and_then(|text| str::from_utf8(&text).ok()?.parse().ok());
            router(&Routed { path: path.as_deref(), host: host_of(line).as_deref(), status })
        });
        match (by_rules, server) {
            (Some(sure @ (Reach::Yes | Reach::No)), _) => sure,
            (_, Some(name)) if proxy.nodes_by_logged_name.contains_key(name) => Reach::Yes,
            (_, Some(_)) if !proxy.has_host_names => Reach::No,
            (by_rules, _) => by_rules.unwrap_or(Reach::Yes),
        }
    }

    fn compare(&mut self, server: &[u8], line: u64) -> Result<()> {
        let Some(proxy) = &self.proxy else { return Ok(()) };
        let logged = proxy.nodes_by_logged_name.get(server);
        if logged.is_none() && proxy.has_host_names {
            return Ok(());
        }
        let locator = match &mut self.locator {
            Some(locator) => locator,
            none => none.insert((proxy.locator)()?),
        };
        let Some(ours) = locator(&self.buffer) else { return Ok(()) };
        self.routing.compared += 1;
        if logged.is_none_or(|logged| **logged != *ours) {
            self.routing.disagreeing += 1;
            self.routing.named_key.get_or_insert_with(|| self.buffer.clone());
            self.first_disagreement.get_or_insert_with(|| {
                let [key, theirs] = [&self.buffer[..], server].map(|text| excerpt(&key_text(text)));
                let theirs = logged.map_or(format!("{theirs}, which the config lacks"), |node| excerpt(node));
                format!("on line {line}, `{key}` went to {theirs}, not to {}", excerpt(&ours))
            });
        }
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        if self.lines_without_key == 0 {
            return Vec::new();
        }
        let lines = counted(self.lines_without_key, "line");
        vec![format!(
            "`{}` is missing or empty in {lines}, which no figure includes",
            excerpt(&self.key.words)
        )]
    }

    pub fn routing(&self) -> Routing {
        let mut routing = self.routing.clone();
        if let Some(first) = &self.first_disagreement {
            routing.reservations.push(format!(
                "the log disagrees with the config on the server of {} of {}: {first}. A server may have been down, \
                 or the proxy ran another config; the figures are for this one",
                grouped(routing.disagreeing),
                counted(routing.compared, "request")
            ));
        }
        for (why, Lines { count, first }) in &self.doubts {
            let numbers = listed(&first.iter().map(String::as_str).collect::<Vec<_>>());
            let which = match count {
                1 => format!("line {numbers} is"),
                _ if *count as usize == first.len() => format!("lines {numbers} are"),
                _ => format!("{} lines, starting with {numbers}, are", grouped(*count)),
            };
            routing.reservations.push(format!(
                "{which} in doubt, and counted as hashed: {why}. A log that names each request's server, as \
                 $upstream_addr and HAProxy's httplog do, settles that"
            ));
        }
        routing
    }
}
