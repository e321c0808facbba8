//! `haproxy.cfg`: what a backend's directives mean for placement.

mod balance;
mod frontends;
mod sections;

use std::collections::BTreeMap;
use std::sync::Arc;

use shardlab_core::cluster::Node;
use shardlab_core::error::{Context, Error, Result, error};
use shardlab_core::scheme::Scheme;
use shardlab_core::spec::{Spec, whole_number};
use shardlab_core::text::excerpt;
use shardlab_core::workload::file::{Reach, Routed};

use super::config::{
    Config, Input, Reader, ServerLine, not_modelled, not_modelled_but, pick_hashing, servers,
};
use balance::Balance;
use frontends::Frontends;
use sections::Line;

pub(super) const READER: Reader = Reader {
    what: "an haproxy.cfg with a `backend`",
    recognises: |text| text.lines().any(starts_a_backend),
    has_pools: true,
    read,
};

fn starts_a_backend(line: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    // nginx has a `listen` too, but ends it with a semicolon.
    matches!(words[..], ["backend" | "listen", _, ..]) && !line.ends_with(';')
}

/// Only lines that start with one of these can bear on placement.
const KEYWORDS: [&str; 20] = [
    "defaults",
    "backend",
    "listen",
    "mode",
    "balance",
    "hash-type",
    "hash-balance-factor",
    "hash-preserve-affinity",
    "server",
    "default-server",
    "server-template",
    "use-server",
    "stick",
    "cookie",
    "persist",
    "dispatch",
    "transparent",
    "load-server-state-from-file",
    "option",
    "no",
];

/// Server options whose value could be mistaken for an option.
const TAKE_A_NAME: [&str; 12] = [
    "addr",
    "cookie",
    "track",
    "resolvers",
    "sni",
    "check-sni",
    "verifyhost",
    "namespace",
    "guid",
    "crt",
    "ca-file",
    "agent-send",
];

const MOST_IN_TEMPLATE: u64 = 100_000;

const OTHER_RING: &str = "HAProxy 3.0 to 3.2 built another ring until a fix of October 2025, and those \
    releases place most keys differently; check `haproxy -v`";

/// A `Server` is one `server` or `default-server` line, with what it inherits.
#[derive(Clone)]
struct Server {
    node: Node,
    /// The name that the config gives it.
    label: String,
    is_backup: bool,
    /// This is set if the server has a `hash-key` other than `id`, which is not modelled on a ring.
    refusal: Option<Error>,
}

/// A `Method` is a `balance` line. Its refusal waits, since a later line can undo an inherited one.
struct Method {
    name: String,
    line: usize,
    balance: Result<Balance>,
}

/// A `Backend` collects the settings of one backend while its lines are applied in order.
#[derive(Default)]
struct Backend {
    /// The scheme that the last `hash-type` asks for.
    scheme: Option<Result<Scheme>>,
    /// The last `balance` line.
    method: Option<Method>,
    balance_factor: Option<u64>,
    uses_all_backups: bool,
    is_http: Option<bool>,
    default_server: Option<Server>,
    servers: Vec<Server>,
    /// Errors wait here under the name of their setting, since a later line can undo an inherited one.
    refusals: BTreeMap<String, Error>,
    warnings: Vec<String>,
}

fn balance_factor(words: &[&str]) -> Result<Option<u64>> {
    match words {
        ["0"] => Ok(None),
        [percent] => whole_number(percent, 101..=100_000).map(Some).at("hash-balance-factor"),
        _ => Err(error!("write `hash-balance-factor` with one number, such as 150")),
    }
}

fn may_hash(backend: &sections::Section) -> bool {
    const KEYLESS: [&str; 5] = ["roundrobin", "static-rr", "leastconn", "first", "random"];
    let is_keyless =
        |words: Vec<String>| words.get(1).is_some_and(|method| KEYLESS.contains(&method.as_str()));
    let last = backend.lines().into_iter().rfind(|line| line.keyword() == "balance");
    last.is_some_and(|line| !line.words().is_ok_and(is_keyless))
}

fn read(input: &Input) -> Result<Config> {
    let section = pick_hashing(sections::backends(input.text)?, input.pool, "backend", may_hash)?;
    let mut backend = Backend::default();
    for line in section.lines().iter().filter(|line| KEYWORDS.contains(&line.keyword())) {
        backend.apply(line)?;
    }
    let name = section.heading().words()?.get(1).cloned().unwrap_or_default();
    let frontends = Frontends::leading_to(&name, input.text);
    backend.finish(name, section.heading().number, frontends)
}

impl Backend {
    fn apply(&mut self, line: &Line) -> Result<()> {
        let words = line.words()?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let number = line.number;
        let mut refuse = |setting: &str, is_on: bool| {
            if is_on {
                self.refusals.insert(setting.to_owned(), refusal(&words).at_line(number));
            } else {
                self.refusals.remove(setting);
            }
        };
        match words[..] {
            ["option", "allbackups", ..] => self.uses_all_backups = true,
            ["no", "option", "allbackups", ..] => self.uses_all_backups = false,
            ["option", option @ ("transparent" | "persist"), ..] => refuse(option, true),
            ["no", "option", option @ ("transparent" | "persist"), ..] => refuse(option, false),
            ["option" | "no", ..] => return Ok(()),
            ["defaults" | "backend" | "listen", ..] => {}
            ["mode", mode] => self.is_http = Some(mode == "http"),
            ["balance", ref words @ ..] => {
                let (name, arguments) = words.split_first().unwrap_or((&"roundrobin", &[]));
                let balance = Balance::parse(name, arguments).at_line(number);
                self.method = Some(Method { name: (*name).to_owned(), line: number, balance });
            }
            ["hash-type", ref arguments @ ..] => self.scheme = Some(hash_type(arguments, number)),
            ["hash-balance-factor", ref words @ ..] => {
                self.balance_factor = balance_factor(words).at_line(number)?
            }
            [setting @ "hash-preserve-affinity", "always"]
            | [setting @ "load-server-state-from-file", "none"] => refuse(setting, false),
            ["default-server", ref options @ ..] => {
                self.default_server = Some(self.server("", "", options, number)?)
            }
            ["server", label, address, ref options @ ..] => {
                let server = self.server(label, address, options, number)?;
                self.servers.push(server);
            }
            ["server-template", prefix, numbers, _address, ref options @ ..] => {
                self.add_template(prefix, numbers, options, number)?;
            }
            ["server-template", ..] => {
                return Err(error!("write `server-template PREFIX COUNT ADDRESS`").at_line(number));
            }
            ["server", ..] => {
                return Err(error!("this server has no address; write `server NAME ADDRESS`").at_line(number));
            }
            _ => refuse(line.keyword(), true),
        }
        if line.is_conditional {
            return Err(not_modelled_but(".if", "keep only the branch that applies in a copy of the file")
                .at_line(number));
        }
        Ok(())
    }

    /// The servers of a template share one address in the config, so each goes by its name.
    fn add_template(&mut self, prefix: &str, numbers: &str, options: &[&str], line: usize) -> Result<()> {
        let (first, last) = numbers.split_once('-').unwrap_or(("1", numbers));
        let number =
            |text, least| whole_number(text, least..=MOST_IN_TEMPLATE).at("server-template").at_line(line);
        let first = number(first, 1)?;
        let template = self.server("", "", options, line)?;
        for number in first..=number(last, first)? {
            let label = format!("{prefix}{number}");
            let node = Node { name: label.clone(), ..template.node.clone() };
            self.servers.push(Server { node, label, ..template.clone() });
        }
        self.warnings.push(format!(
            "line {line}: every server of the template is taken to be up; one that DNS has no address for is not, \
             so add --change fail:NAME for it"
        ));
        Ok(())
    }

    fn server(&mut self, label: &str, address: &str, options: &[&str], line: usize) -> Result<Server> {
        let mut server = self.default_server.clone().unwrap_or(Server {
            node: Node::new(""),
            label: String::new(),
            is_backup: false,
            refusal: None,
        });
        (server.node.name, server.node.line) = (address.to_owned(), Some(line));
        server.label = label.to_owned();
        let mut options = options.iter().copied();
        while let Some(option) = options.next() {
            let mut number =
                |range| whole_number(options.next().unwrap_or_default(), range).at(option).at_line(line);
            match option {
                "weight" => server.node.weight = number(0..=256)? as f64,
                "id" => server.node.id = Some(number(1..=i32::MAX as u64)? as u32),
                "disabled" | "enabled" => server.node.up = option == "enabled",
                "backup" | "no-backup" => server.is_backup = option == "backup",
                "hash-key" => {
                    let key = options.next().filter(|&key| key != "id");
                    server.refusal = key.map(|key| not_modelled(&format!("hash-key {key}")).at_line(line));
                }
                "slowstart" | "agent-check" => {
                    self.warnings.push(format!(
                        "line {line}: `{option}` changes weights at run time; the configured ones are used"
                    ));
                }
                _ if TAKE_A_NAME.contains(&option) => drop(options.next()),
                _ => {}
            }
        }
        Ok(server)
    }

    fn finish(mut self, name: String, heading: usize, frontends: Frontends) -> Result<Config> {
        let mut spec = self.scheme.take().unwrap_or_else(|| "haproxy".parse())?.spec().clone();
        let is_ring = spec.options.get("hash-type").is_some_and(|method| method == "consistent");
        self.check_refusals(is_ring)?;
        let balance = self.balance(heading)?;
        for (option, value) in &balance.options {
            spec = spec.with(option, value);
        }
        self.warnings.extend(balance.warning);
        if is_ring {
            self.warnings.push(OTHER_RING.to_owned());
        }
        if let Some(line) = frontends.offering_http2.filter(|_| balance.hashes_absolute_uris) {
            self.warnings.push(format!(
                "line {line} offers HTTP/2, under which HAProxy hashes the whole of `https://HOST/PATH`, so one path has \
                 two servers; give such keys in that form, as its own log has them, or use `balance uri path-only`"
            ));
        }
        self.set_backups_aside();
        let addresses =
            self.servers.iter().map(|server| (server.label.clone().into_bytes(), server.node.name.clone()));
        let nodes_by_label: Vec<(Vec<u8>, String)> = addresses.collect();
        let lines = self.servers.into_iter().map(|Server { node, label, .. }| ServerLine {
            node: Node { config_name: Some(label.as_str().into()), ..node },
            label,
        });
        let cluster = servers(lines.collect(), &mut self.warnings)?;
        let config = Config::new(Scheme::from_spec(&spec)?, cluster, self.warnings)
            .with_balance_factor("hash-balance-factor", self.balance_factor.filter(|_| is_ring));
        let Some(key) = balance.key else { return Ok(config) };
        let mut proxy = config.proxy_hashing(key);
        proxy.backend = Some(name);
        proxy.nodes_by_logged_name.extend(nodes_by_label);
        proxy.has_host_names = false;
        if let Some(why) = frontends.doubt {
            let reach = Reach::Doubtful(why.into());
            proxy.router = Some(Arc::new(move |_: &Routed| reach.clone()));
        }
        Ok(Config { proxy: Some(Arc::new(proxy)), ..config })
    }

    /// `hash-key` has a meaning only on a ring.
    fn check_refusals(&self, is_ring: bool) -> Result<()> {
        let of_servers = self.servers.iter().filter_map(|server| server.refusal.as_ref()).filter(|_| is_ring);
        match self.refusals.values().chain(of_servers).next() {
            Some(refusal) => Err(refusal.clone()),
            None => Ok(()),
        }
    }

    /// Returns the method, if it hashes in this backend's mode.
    fn balance(&mut self, heading: usize) -> Result<Balance> {
        let Some(Method { name, line, balance }) = self.method.take() else {
            let fix = "add `balance uri`, `source`, `url_param`, `hdr()` or `hash`";
            let cause = error!("this backend has no `balance`, so keys have no fixed server; {fix}");
            return Err(cause.at_line(heading));
        };
        let balance = balance?;
        if balance.needs_http && self.is_http == Some(false) {
            let cause =
                error!("`balance {}` is round robin outside `mode http`; set that mode", excerpt(&name));
            return Err(cause.at_line(line));
        }
        if balance.needs_http && self.is_http.is_none() {
            self.warnings.push("`mode http` is assumed; without it HAProxy uses round robin here".to_owned());
        }
        Ok(balance)
    }

    /// Gives weight 0 to each backup server that gets no keys. Backups serve only if no other server is live.
    fn set_backups_aside(&mut self) {
        let mut is_served = self.servers.iter().any(|server| !server.is_backup && server.node.is_live());
        let all_serve = !is_served && self.uses_all_backups;
        let mut has_idle_backup = false;
        for server in self.servers.iter_mut().filter(|server| server.is_backup && !all_serve) {
            if is_served {
                server.node.weight = 0.0;
                has_idle_backup = true;
            }
            is_served |= server.node.is_live();
        }
        if has_idle_backup {
            let warning =
                "`backup` servers get weight 0: they take up an id, but no keys while another is up";
            self.warnings.push(warning.to_owned());
        }
    }
}

/// Returns the error for a line that is not modelled. A condition in braces may hold a password, so it is left out.
fn refusal(words: &[&str]) -> Error {
    let shown: Vec<&str> = words.iter().copied().take_while(|word| !word.ends_with('{')).collect();
    not_modelled(&shown.join(" "))
}

fn hash_type(arguments: &[&str], line: usize) -> Result<Scheme> {
    let spec: Spec = "haproxy".parse()?;
    let spec = match *arguments {
        [_, "none", ..] => {
            return Err(not_modelled(&format!("hash-type {}", arguments.join(" "))).at_line(line));
        }
        [method] => spec.with("hash-type", method),
        [method, function] => spec.with("hash-type", method).with("hash", function),
        [method, function, "avalanche"] => {
            spec.with("hash-type", method).with("hash", function).with("avalanche", "true")
        }
        _ => return Err(error!("write `hash-type METHOD [FUNCTION [avalanche]]`").at_line(line)),
    };
    Scheme::from_spec(&spec).at_line(line)
}
