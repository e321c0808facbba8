//! twemproxy (nutcracker) 0.5.0. Servers are sorted by label, so their order in the file never matters.

use std::sync::Arc;

use super::{
    USUAL_WEIGHTS, change_to_labelled_ring, check_distinct, check_whole_weights, ketama, ring_facts, weights,
};
use crate::cluster::{Cluster, Listed, Node, Transition};
use crate::error::{Result, bail};
use crate::hash::{KeyHash, Tag, memcached};
use crate::placement::{Placement, Shape, Table};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, Properties, Setting, Size, Tuning, check_size, setting,
};
use crate::spec::{choose, names_of, option};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "twemproxy",
    summary: "twemproxy (nutcracker); uses weight, alias and state",
    options: &[
        option("distribution", "ketama", "ketama or modula").varying(|| vec!["modula"]),
        option("hash", "fnv1a_64", "any name that twemproxy takes").varying(|| names_of(memcached::ALL)),
        option("hash_tag", "", "two bytes, such as {}").varying(|| vec!["{}"]),
        option("auto_eject_hosts", "true", "false: a down server keeps its keys"),
    ],
    build: |options| {
        let tag = options.text("hash_tag", |text| match *text.as_bytes() {
            [] => Ok(Tag::None),
            [open, close] => Ok(Tag::Between(open, close)),
            _ => bail!("a hash tag is exactly two bytes; write one such as {{}}"),
        })?;
        let (hash, hash_name) = options.read("hash", |text| {
            let (hash, name) = choose(text, memcached::ALL)?;
            Ok(((hash, name.clone()), name))
        })?;
        Ok(Arc::new(Twemproxy {
            hash_name,
            is_ketama: options.choice("distribution", &[("ketama", true), ("modula", false)])?,
            key_hash: KeyHash::new(hash).with_tag(tag),
            ejects: options.flag("auto_eject_hosts")?,
        }))
    },
};

const FNV_CLUMPS: &str = "twemproxy's default hash, fnv1a_64, barely mixes a key's last byte, so sequential keys clump on the ring.";
const CRC32_IS_NARROW: &str =
    "twemproxy's crc32 stays under 32,768, so ketama sends nearly every key to one server.";
const PLACED_BY_ADDRESS: &str =
    "Servers without an alias are placed by their address, so a new address moves keys.";

const SOUND_HASHES: &[Setting] = &[
    setting("hash", "md5", "Set `hash: md5` in the pool"),
    setting("hash", "murmur", "Set `hash: murmur` in the pool"),
];
const EVEN_SHARES: &[Setting] = &[setting(
    "distribution",
    "modula",
    "Set `distribution: modula` in the pool, though any later resize then moves most keys",
)];

struct Twemproxy {
    is_ketama: bool,
    hash_name: String,
    key_hash: KeyHash,
    ejects: bool,
}

/// A server is one line of the pool.
struct Server {
    /// The index of its node in the cluster.
    index: u32,
    line: Node,
}

/// Returns every line of the pool, in its configured order.
fn servers_of(listed: &Listed) -> Vec<Server> {
    let mut servers = Vec::new();
    for (number, line) in listed.lines.numbered() {
        let mut line = line.clone();
        // A socket has no port, but its label keeps the colon that would come before one.
        if line.alias.is_none() && line.name.starts_with('/') {
            line.alias = Some(format!("{}:", line.name));
        }
        servers.push(Server { index: listed.node_of(number), line });
    }
    servers
}

fn label(node: &Node) -> &str {
    node.alias.as_deref().unwrap_or_else(|| ketama::short_address(node))
}

fn members(servers: &[Server]) -> Vec<ketama::Member<'_>> {
    let lines: Vec<(u32, &Node)> = servers.iter().map(|server| (server.index, &server.line)).collect();
    ketama::by_weight(&lines, label)
}

impl Twemproxy {
    /// Returns the servers that get keys, in twemproxy's order.
    fn servers(&self, cluster: &Cluster) -> Vec<Server> {
        let mut servers = servers_of(&cluster.as_listed());
        servers.retain(|server| server.line.up || !self.ejects);
        servers.sort_by(|a, b| {
            let a = label(&a.line);
            let b = label(&b.line);
            (a.len(), a).cmp(&(b.len(), b))
        });
        servers
    }
}

impl Algorithm for Twemproxy {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: true },
            tuning: Tuning {
                sound_hashes: SOUND_HASHES,
                more_points: None,
                even_shares: EVEN_SHARES,
                could_move_to_slots: true,
            },
            uses_alias: true,
            how_to_set: &[
                ("alias", "End each server's line with the name that it was hashed by, such as `{value}`"),
                ("hash", "Set `hash: {value}` in the pool"),
                ("distribution", "Set `distribution: {value}` in the pool"),
                ("hash_tag", "Set `hash_tag: \"{value}\"` in the pool"),
                ("auto_eject_hosts", "Set `auto_eject_hosts: {value}` in the pool"),
            ],
            ..Properties::default()
        }
    }

    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        Some(label(node))
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        let listed = cluster.as_listed();
        let servers = servers_of(&listed);
        check_distinct(&listed.lines, "label", servers.iter().map(|server| Some(label(&server.line))))?;
        check_whole_weights(&listed.lines, USUAL_WEIGHTS)?;
        if self.is_ketama { Ok(()) } else { check_size(weights(cluster).map(|(_, weight)| weight)) }
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let servers = self.servers(cluster);
        let shape = if self.is_ketama {
            Shape::Arcs(ketama::ring(&members(&servers)))
        } else {
            Shape::Table(Table::repeating(
                servers.iter().map(|server| (server.index, server.line.weight as u64)),
            ))
        };
        Ok(Placement::new(self.key_hash, shape))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        if !self.is_ketama {
            let entries = weights(cluster).map(|(_, weight)| weight).sum();
            return Facts { size: Size::Entries(entries), share_law: None, pitfalls: Vec::new() };
        }
        let servers = self.servers(cluster);
        let members = members(&servers);
        let mut pitfalls = Vec::new();
        match self.hash_name.as_str() {
            "fnv1a_64" => pitfalls.push(FNV_CLUMPS),
            "crc32" => pitfalls.push(CRC32_IS_NARROW),
            _ => {}
        }
        if cluster.nodes().iter().any(|node| node.alias.is_none()) {
            pitfalls.push(PLACED_BY_ADDRESS);
        }
        pitfalls.extend(ketama::rounding_pitfall(&members));
        Facts { pitfalls, ..ring_facts(cluster, ketama::point_counts(&members, cluster.len())) }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        Ok(if self.is_ketama { change_to_labelled_ring(transition) } else { ChangeFacts::default() })
    }
}
