//! `haproxy.cfg`: what a backend's directives mean for placement.

mod sections;

use std::collections::BTreeMap;

use super::config::{Config, Reader, not_modelled, pick, servers};
use crate::cluster::Node;
use crate::error::{Context, Error, Result, error};
use crate::scheme::Scheme;
use crate::spec::{Spec, whole_number};
use crate::text::excerpt;
use sections::Line;

pub(super) const READER: Reader = Reader { recognises: starts_a_backend, read };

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

/// A `Server` is one `server` or `default-server` line, with what it inherits.
#[derive(Clone)]
struct Server {
    node: Node,
    is_backup: bool,
    /// This is set if the server has a `hash-key` other than `id`, which is not modelled.
    refusal: Option<Error>,
}

/// A `Backend` collects the settings of one backend while its lines are applied in order.
#[derive(Default)]
struct Backend {
    /// The scheme that the last `hash-type` asks for.
    scheme: Option<Result<Scheme>>,
    /// The last `balance` method that hashes, and its line.
    method: Option<(String, usize)>,
    is_http: Option<bool>,
    default_server: Option<Server>,
    servers: Vec<Server>,
    /// Errors wait here under the name of their setting, since a later line can undo an inherited one.
    refusals: BTreeMap<String, Error>,
    warnings: Vec<String>,
}

fn read(text: &str, wanted: Option<&str>) -> Result<Config> {
    let section = pick(sections::backends(text)?, wanted, "backend")?;
    let mut backend = Backend::default();
    for line in section.lines().iter().filter(|line| KEYWORDS.contains(&line.keyword())) {
        backend.apply(line)?;
    }
    backend.finish(section.heading().number)
}

impl Backend {
    fn apply(&mut self, line: &Line) -> Result<()> {
        let words = line.words()?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let number = line.number;
        let mut refuse = |setting: &str, is_on: bool| {
            if is_on {
                self.refusals.insert(setting.to_owned(), not_modelled(&words.join(" "), number));
            } else {
                self.refusals.remove(setting);
            }
        };
        match words[..] {
            ["option", option @ ("allbackups" | "transparent" | "persist"), ..] => refuse(option, true),
            ["no", "option", option @ ("allbackups" | "transparent" | "persist"), ..] => {
                refuse(option, false)
            }
            ["option" | "no", ..] => return Ok(()),
            ["defaults" | "backend" | "listen", ..] => {}
            ["mode", mode] => self.is_http = Some(mode == "http"),
            ["balance", method, ..] => {
                let hashes = ["uri", "url_param", "hash"].contains(&method) || method.starts_with("hdr(");
                refuse("balance", !hashes);
                self.method = Some((method.to_owned(), number));
            }
            ["hash-type", ref arguments @ ..] => self.scheme = Some(hash_type(arguments, number)),
            [setting @ "hash-balance-factor", "0"]
            | [setting @ "hash-preserve-affinity", "always"]
            | [setting @ "load-server-state-from-file", "none"] => refuse(setting, false),
            ["default-server", ref options @ ..] => {
                self.default_server = Some(self.server("", options, number)?)
            }
            ["server", _, address, ref options @ ..] => {
                let server = self.server(address, options, number)?;
                self.servers.push(server);
            }
            ["server", ..] => {
                return Err(error!("this server has no address; write `server NAME ADDRESS`").at_line(number));
            }
            _ => refuse(line.keyword(), true),
        }
        if line.is_conditional {
            return Err(not_modelled(".if", number));
        }
        Ok(())
    }

    fn server(&mut self, address: &str, options: &[&str], line: usize) -> Result<Server> {
        let mut server = self.default_server.clone().unwrap_or(Server {
            node: Node::new(""),
            is_backup: false,
            refusal: None,
        });
        (server.node.name, server.node.line) = (address.to_owned(), Some(line));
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
                    server.refusal = key.map(|key| not_modelled(&format!("hash-key {key}"), line));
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

    fn finish(mut self, heading: usize) -> Result<Config> {
        let of_servers = self.servers.iter().filter_map(|server| server.refusal.clone());
        if let Some(refusal) = self.refusals.into_values().chain(of_servers).next() {
            return Err(refusal);
        }
        match (&self.method, self.is_http) {
            (None, _) => {
                let fix = "add `balance uri`, `url_param`, `hdr()` or `hash`";
                return Err(error!("this backend has no `balance`, so keys have no fixed server; {fix}")
                    .at_line(heading));
            }
            (Some((method, line)), Some(false)) if method != "hash" => {
                let cause =
                    error!("`balance {}` is round robin outside `mode http`; set that mode", excerpt(method));
                return Err(cause.at_line(line));
            }
            (Some((method, _)), None) if method != "hash" => {
                self.warnings
                    .push("`mode http` is assumed; without it HAProxy uses round robin here".to_owned());
            }
            _ => {}
        }
        if self.servers.iter().any(|server| server.is_backup) {
            self.warnings.push(
                "`backup` servers get weight 0: they take up an id, but no keys while another is up"
                    .to_owned(),
            );
        }
        let nodes = self
            .servers
            .into_iter()
            .map(|Server { node, is_backup, .. }| if is_backup { node.with_weight(0.0) } else { node });
        let scheme = self.scheme.unwrap_or_else(|| "haproxy".parse())?;
        Ok(Config { scheme, cluster: servers(nodes.collect())?, warnings: self.warnings })
    }
}

fn hash_type(arguments: &[&str], line: usize) -> Result<Scheme> {
    let spec: Spec = "haproxy".parse()?;
    let spec = match *arguments {
        [_, "none", ..] => return Err(not_modelled(&format!("hash-type {}", arguments.join(" ")), line)),
        [method] => spec.with("hash-type", method),
        [method, function] => spec.with("hash-type", method).with("hash", function),
        [method, function, "avalanche"] => {
            spec.with("hash-type", method).with("hash", function).with("avalanche", "true")
        }
        _ => return Err(error!("write `hash-type METHOD [FUNCTION [avalanche]]`").at_line(line)),
    };
    Scheme::from_spec(&spec).at_line(line)
}
