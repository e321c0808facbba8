//! An nginx config, or a bare `upstream` block.

mod includes;
mod key;
mod locations;
mod routes;
mod rules;
mod syntax;

use std::collections::HashMap;
use std::sync::Arc;

use shardlab_core::cluster::Node;
use shardlab_core::error::{Context, Error, Result, bail, error};
use shardlab_core::spec::whole_number;
use shardlab_core::text::excerpt;
use shardlab_core::workload::file::{KeyPiece, ProxyKey, Routed};

use super::config::{
    Config, Input, KEYS_ARE_ADDRESSES, Reader, ServerLine, is_host_name, not_modelled, not_modelled_but,
    pick_hashing, servers,
};
use routes::Routes;
use syntax::Directive;

pub(super) const READER: Reader = Reader {
    what: "an nginx config with an `upstream`",
    recognises: has_an_nginx_block,
    has_pools: true,
    read,
};

/// These choose a server in another way than `hash` does.
const OTHER_METHODS: [&str; 5] = ["least_conn", "least_time", "random", "fair", "consistent_hash"];
/// These overrule the method, or list the servers elsewhere.
const NOT_MODELLED: [&str; 6] = [
    "sticky",
    "sticky_cookie_insert",
    "state",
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

/// Looks for `upstream NAME {`, `http {` or `stream {`, without relying on the rest of the file.
fn has_an_nginx_block(text: &str) -> bool {
    for statement in text.split_inclusive([';', '{', '}']) {
        let Some(heading) = statement.strip_suffix('{') else { continue };
        // A heading starts a line, and may run over several.
        let mut words = Vec::new();
        for line in heading.lines().rev().filter(|line| !line.is_empty()).take(2) {
            words.splice(..0, line.split_whitespace());
            if matches!(words[..], ["upstream", _] | ["http" | "stream"]) {
                return true;
            }
        }
    }
    false
}

fn read(input: &Input) -> Result<Config> {
    let directives = includes::directives(input)?;
    let (mut upstreams, mut unread) = (Vec::new(), Vec::new());
    collect(&directives, &mut upstreams, &mut unread);
    if upstreams.is_empty()
        && let Some(include) = unread.last()
    {
        return Err(unread_include(include).at("there is no upstream"));
    }
    let may_hash = |upstream: &&Directive| {
        upstream.block.iter().flatten().any(|each| each.name.contains("hash") || each.name == "include")
    };
    let upstream = pick_hashing(upstreams, input.pool, "upstream", may_hash)?;
    let mut settings = Upstream::default();
    for directive in upstream.block.iter().flatten() {
        settings.apply(directive)?;
    }
    settings.finish(upstream, &directives)
}

/// Collects each upstream with its name, and each `include` that could hold one but was not read.
fn collect<'a>(
    directives: &'a [Directive],
    upstreams: &mut Vec<(String, &'a Directive)>,
    unread: &mut Vec<&'a Directive>,
) {
    for directive in directives {
        match (directive.name.as_str(), &directive.arguments[..], &directive.block) {
            ("upstream", [name], Some(_)) => upstreams.push((name.clone(), directive)),
            ("include", ..) => unread.push(directive),
            ("http" | "stream", _, Some(block)) => collect(block, upstreams, unread),
            _ => {}
        }
    }
}

fn unread_include(include: &Directive) -> Error {
    let pattern = excerpt(&include.arguments.join(" "));
    let fix = "give the main nginx.conf where it lies, or the output of `nginx -T`";
    error!("`include {pattern}` names files that cannot be read from here; {fix}").at(include.place())
}

/// A `Hash` is what a `hash` or `ip_hash` directive says.
struct Hash {
    is_consistent: bool,
    is_of_addresses: bool,
    is_ip_hash: bool,
    key: ProxyKey,
}

/// An `Upstream` collects the settings of one block while its directives are applied in order.
#[derive(Default)]
struct Upstream {
    /// The last method wins, so the refusal of an earlier one waits here.
    method: Option<Result<Hash>>,
    servers: Vec<Node>,
    has_max_conns: bool,
    warnings: Vec<String>,
}

impl Upstream {
    fn apply(&mut self, directive: &Directive) -> Result<()> {
        let place = directive.place();
        match (directive.name.as_str(), &directive.arguments[..]) {
            ("hash", arguments) => self.method = Some(hash(arguments).at(place)),
            ("ip_hash", _) => {
                let key = key::parse("$remote_addr");
                self.method =
                    Some(Ok(Hash { is_consistent: false, is_of_addresses: true, is_ip_hash: true, key }));
            }
            ("server", [name, parameters @ ..]) => self.add_server(name, parameters, directive).at(place)?,
            ("include", _) => return Err(unread_include(directive)),
            (name, _) if OTHER_METHODS.contains(&name) => {
                let fix = "to try a hash, write `hash KEY;` in its place in a copy of the file";
                self.method = Some(Err(not_modelled_but(name, fix).at(place)));
            }
            (name, _) if NOT_MODELLED.contains(&name) => return Err(not_modelled(name).at(place)),
            (name, _) if HARMLESS.contains(&name) => {}
            (name, _) => self
                .warnings
                .push(format!("{place}: `{}` is unknown, and is taken to move no key", excerpt(name))),
        }
        Ok(())
    }

    fn add_server(&mut self, name: &str, parameters: &[String], directive: &Directive) -> Result<()> {
        // A node's line is taken to be one of the main file.
        let mut node = Node { line: directive.file.is_none().then_some(directive.line), ..Node::new(name) };
        let mut is_backup = false;
        for parameter in parameters {
            match parameter.split_once('=').unwrap_or((parameter, "")) {
                ("weight", weight) => {
                    node.weight = whole_number(weight, 1..=i32::MAX as u64).at("weight")? as f64
                }
                ("down", "") => node.up = false,
                ("backup", "") => is_backup = true,
                ("max_conns", limit) => self.has_max_conns |= limit != "0",
                ("max_fails" | "fail_timeout" | "route" | "sid" | "resolve", _) => {}
                ("service" | "slow_start" | "drain", _) => return Err(not_modelled(parameter)),
                _ => bail!("`{}` is not a parameter of `server`; is a `;` missing?", excerpt(parameter)),
            }
        }
        if !is_backup {
            self.servers.push(node);
        } else if matches!(self.method, Some(Ok(_))) {
            bail!("nginx does not allow `backup` after `hash` or `ip_hash`; remove it");
        } else {
            let place = directive.place();
            self.warnings.push(format!("{place}: a `backup` server is never hashed to, and is left out"));
        }
        Ok(())
    }

    fn finish(self, upstream: &Directive, all: &[Directive]) -> Result<Config> {
        let Self { method, servers: mut nodes, has_max_conns, mut warnings } = self;
        let Some(Hash { is_consistent, is_of_addresses, is_ip_hash, key }) = method.transpose()? else {
            let cause = error!("this upstream has no `hash`, so keys have no fixed server; add one");
            return Err(cause.at(upstream.place()));
        };
        if is_consistent {
            nodes = without_repeats(nodes, &mut warnings);
        }
        warnings.extend(host_name_warning(&nodes, is_consistent));
        if has_max_conns {
            warnings.push("a server that reaches its `max_conns` passes keys on to others; this shows the placement below that limit".to_owned());
        }
        if is_of_addresses {
            warnings.push(KEYS_ARE_ADDRESSES.to_owned());
        }
        // `$uri` is easily taken for the URI as it was sent.
        if key.pieces == [KeyPiece::DecodedPath] {
            warnings.push(
                "`$uri` is the decoded path without its query, so give the keys in that form".to_owned(),
            );
        }
        let lines = (1..).zip(nodes).map(|(number, node)| ServerLine { node, label: format!("{number}") });
        let cluster = servers(lines.collect(), &mut warnings)?;
        let spec = if is_ip_hash {
            "nginx:balance=ip_hash".to_owned()
        } else {
            format!("nginx:consistent={is_consistent},binary_remote_addr={is_of_addresses}")
        };
        let config = Config::new(spec.parse()?, cluster, warnings);
        let routes = Routes::of(all, &upstream.arguments[0], key::follows_rewrites(&key));
        let mut proxy = config.proxy_hashing(key);
        proxy.router = routes.map(|routes| Arc::new(move |request: &Routed| routes.reach(request)) as _);
        // The log always has the port.
        for node in config.cluster.nodes() {
            proxy
                .nodes_by_logged_name
                .entry(format!("{}:80", node.name).into_bytes())
                .or_insert(node.name.clone());
        }
        Ok(Config { proxy: Some(Arc::new(proxy)), ..config })
    }
}

fn hash(arguments: &[String]) -> Result<Hash> {
    let (key, is_consistent) = match arguments {
        [key] => (key, false),
        [key, word] if word == "consistent" => (key, true),
        _ => bail!("write `hash KEY;` or `hash KEY consistent;`"),
    };
    let in_lower_case = key.to_ascii_lowercase();
    let is_of_addresses = ["$binary_remote_addr", "${binary_remote_addr}"].contains(&in_lower_case.as_str());
    if in_lower_case.contains("binary_remote_addr") && !is_of_addresses {
        let fix = "only a key that is that variable alone can be read from text";
        return Err(not_modelled_but("$binary_remote_addr", fix));
    }
    Ok(Hash { is_consistent, is_of_addresses, is_ip_hash: false, key: key::parse(key) })
}

/// Lines with one name make the same points on a ring, so only the greatest of their weights counts.
fn without_repeats(nodes: Vec<Node>, warnings: &mut Vec<String>) -> Vec<Node> {
    let mut distinct: Vec<Node> = Vec::new();
    let mut index_by_name = HashMap::new();
    for node in nodes {
        let index = *index_by_name.entry(node.name.clone()).or_insert(distinct.len());
        let Some(first) = distinct.get_mut(index) else {
            distinct.push(node);
            continue;
        };
        first.weight = first.weight.max(node.weight);
        first.up |= node.up;
        let name = excerpt(&node.name);
        warnings
            .push(format!("`{name}` is listed again, which adds no points; only its greatest weight counts"));
    }
    distinct
}

fn host_name_warning(nodes: &[Node], is_consistent: bool) -> Option<String> {
    let name = excerpt(&nodes.iter().find(|node| is_host_name(&node.name))?.name);
    Some(match (is_consistent, nodes.len()) {
        (true, 1) => format!(
            "`{name}` is the ring's only member, so the hash chooses nothing and its addresses get round robin; \
             to keep a key on one address, give each address a `server` line"
        ),
        (true, _) => format!(
            "each host name, such as `{name}`, is one member of the ring; if it has several addresses, \
             they get its keys by round robin"
        ),
        (false, _) => format!(
            "each host name, such as `{name}`, is taken to have one address; with more, nginx places keys differently"
        ),
    })
}
