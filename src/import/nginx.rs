//! An nginx config, or a bare `upstream` block.

use std::net::IpAddr;

use nginx_lint_parser::ast::Directive;

use super::config::{Config, Reader, not_modelled, pick, servers};
use crate::cluster::Node;
use crate::error::{Context, Result, bail, error};
use crate::spec::whole_number;
use crate::text::excerpt;

pub(super) const READER: Reader = Reader { recognises: starts_an_upstream, read };

/// These choose a server in another way, or list the servers elsewhere.
const NOT_MODELLED: [&str; 13] = [
    "ip_hash",
    "least_conn",
    "least_time",
    "random",
    "sticky",
    "sticky_cookie_insert",
    "include",
    "state",
    "fair",
    "consistent_hash",
    "balancer_by_lua",
    "balancer_by_lua_block",
    "balancer_by_lua_file",
];
/// These have no bearing on which server gets a key.
const HARMLESS: [&str; 9] = [
    "keepalive",
    "keepalive_requests",
    "keepalive_time",
    "keepalive_timeout",
    "zone",
    "resolver",
    "resolver_timeout",
    "ntlm",
    "queue",
];
/// The parser recurses, and no real config nests anywhere near this deep.
const MOST_NESTING: usize = 200;

fn starts_an_upstream(line: &str) -> bool {
    for statement in line.split([';', '{', '}']) {
        let words: Vec<&str> = statement.split_whitespace().collect();
        if let ["upstream", _name] = words[..] {
            return true;
        }
    }
    false
}

fn line_of(directive: &Directive) -> usize {
    directive.span.start.line
}

fn read(text: &str, wanted: Option<&str>) -> Result<Config> {
    check_nesting(text)?;
    let config = nginx_lint_parser::parse_string(text)
        .map_err(|cause| error!("{cause}; check the file with `nginx -t`"))?;
    let mut upstreams = Vec::new();
    for directive in config.all_directives() {
        if directive.is("upstream") && directive.block.is_some() {
            let name = directive.first_arg().unwrap_or_default();
            upstreams.push((name.to_owned(), directive));
        }
    }
    upstream(pick(upstreams, wanted, "upstream")?)
}

fn check_nesting(text: &str) -> Result<()> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MOST_NESTING {
            bail!("blocks are nested more than {MOST_NESTING} deep; close them with `}}`");
        }
    }
    Ok(())
}

fn upstream(upstream: &Directive) -> Result<Config> {
    let (mut consistent, mut nodes, mut warnings) = (None, Vec::new(), Vec::new());
    for directive in upstream.block.iter().flat_map(|block| block.directives()) {
        let line = line_of(directive);
        match (directive.name.as_str(), &words(directive)[..]) {
            ("hash", [_]) => consistent = Some(false),
            ("hash", [_, word]) if word == "consistent" => consistent = Some(true),
            ("hash", _) => return Err(error!("write `hash KEY;` or `hash KEY consistent;`").at_line(line)),
            ("server", [name, parameters @ ..]) => match server(name, parameters, line)? {
                Some(node) => nodes.push(node),
                None if consistent.is_some() => {
                    return Err(error!("nginx does not allow `backup` after `hash`; remove it").at_line(line));
                }
                None => warnings
                    .push(format!("line {line}: a `backup` server is never hashed to, and is left out")),
            },
            (name, _) if NOT_MODELLED.contains(&name) => return Err(not_modelled(name, line)),
            (name, _) if HARMLESS.contains(&name) => {}
            (name, _) => warnings
                .push(format!("line {line}: `{}` is unknown, and is taken to move no key", excerpt(name))),
        }
    }
    let Some(consistent) = consistent else {
        return Err(error!("this upstream has no `hash`, so keys have no fixed server; add one")
            .at_line(line_of(upstream)));
    };
    if let Some(node) = nodes.iter().find(|node| is_host_name(&node.name)) {
        let name = excerpt(&node.name);
        warnings.push(format!("each host name, such as `{name}`, is taken to have one address; with more, nginx places keys differently"));
    }
    Ok(Config {
        scheme: format!("nginx:consistent={consistent}").parse()?,
        cluster: servers(nodes)?,
        warnings,
    })
}

/// Returns the arguments as nginx sees them. The parser splits a word at each `$variable`.
fn words(directive: &Directive) -> Vec<String> {
    let mut words = Vec::new();
    for touching in directive.args.chunk_by(|a, b| a.span.end.offset == b.span.start.offset) {
        let mut word = String::new();
        for part in touching {
            word.push_str(if part.is_quoted() { part.as_str() } else { &part.raw });
        }
        words.push(word);
    }
    words
}

/// Reads one `server` line. Returns `None` for a backup server.
fn server(name: &str, parameters: &[String], line: usize) -> Result<Option<Node>> {
    let mut node = Node { line: Some(line), ..Node::new(name) };
    for parameter in parameters {
        match parameter.split_once('=').unwrap_or((parameter, "")) {
            ("weight", weight) => {
                node.weight = whole_number(weight, 1..=i32::MAX as u64).at("weight").at_line(line)? as f64
            }
            ("down", "") => node.up = false,
            ("backup" | "max_fails" | "fail_timeout" | "route", _) | ("max_conns", "0") => {}
            ("max_conns" | "resolve" | "service" | "slow_start" | "drain", _) => {
                return Err(not_modelled(parameter, line));
            }
            _ => {
                return Err(error!(
                    "`{}` is not a parameter of `server`; is a `;` missing?",
                    excerpt(parameter)
                )
                .at_line(line));
            }
        }
    }
    let is_backup = parameters.iter().any(|parameter| parameter == "backup");
    Ok(if is_backup { None } else { Some(node) })
}

fn is_host_name(name: &str) -> bool {
    let host = name.split(':').next().unwrap_or(name);
    !name.starts_with('[') && host != "unix" && host.parse::<IpAddr>().is_err()
}
