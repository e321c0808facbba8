//! twemproxy (nutcracker) 0.5.0. Servers are sorted by label, so their order in the file never matters.

use std::sync::Arc;

use super::{
    USUAL_WEIGHTS, check_distinct, check_whole_weights, contest_of_labels, ketama, weights, while_all_up,
};
use crate::cluster::{Cluster, Node, Transition};
use crate::error::{Result, bail};
use crate::hash::{KeyHash, Tag, memcached};
use crate::placement::{Placement, Shape, Table};
use crate::scheme::{Algorithm, Claims, Kind, MovementLaw, ShareLaw, Size, check_size, those_that_hold};
use crate::spec::{choose, option};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "twemproxy",
    summary: "twemproxy (nutcracker); uses weight, alias and state",
    options: &[
        option("distribution", "ketama", "ketama or modula"),
        option("hash", "fnv1a_64", "any name that twemproxy takes"),
        option("hash_tag", "", "two bytes, such as {}"),
        option("auto_eject_hosts", "true", "false: a down server keeps its keys"),
    ],
    build: |options| {
        let tag = options.text("hash_tag", |text| match *text.as_bytes() {
            [] => Ok(Tag::None),
            [open, close] => Ok(Tag::Between(open, close)),
            _ => bail!("a hash tag is exactly two bytes; write one such as {{}}"),
        })?;
        let (hash, hash_name) = options
            .read("hash", |name| choose(name, memcached::ALL).map(|found| (found.clone(), found.1)))?;
        Ok(Arc::new(Twemproxy {
            hash_name,
            is_ketama: options.choice("distribution", &[("ketama", true), ("modula", false)])?,
            key_hash: KeyHash::new(hash).with_tag(tag),
            ejects: options.flag("auto_eject_hosts")?,
        }))
    },
};

struct Twemproxy {
    is_ketama: bool,
    hash_name: String,
    key_hash: KeyHash,
    ejects: bool,
}

fn label(node: &Node) -> &str {
    node.alias.as_deref().unwrap_or_else(|| ketama::short_address(node))
}

impl Twemproxy {
    fn servers<'a>(&self, cluster: &'a Cluster) -> Vec<(u32, &'a Node)> {
        let mut servers: Vec<_> = cluster.numbered().filter(|(_, node)| node.up || !self.ejects).collect();
        servers.sort_by_key(|(_, node)| (label(node).len(), label(node)));
        servers
    }
}

impl Algorithm for Twemproxy {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn traps(&self, cluster: &Cluster) -> Vec<&'static str> {
        let digests = ketama::by_weight(&self.servers(cluster), label);
        those_that_hold([
            (
                self.is_ketama && self.hash_name == "fnv1a_64",
                "twemproxy's default hash, fnv1a_64, barely mixes a key's last byte, so sequential keys clump on the ring.",
            ),
            (
                self.is_ketama && self.hash_name == "crc32",
                "twemproxy's crc32 stays under 32,768, so ketama sends nearly every key to one server.",
            ),
            (
                self.is_ketama && cluster.nodes().iter().any(|node| node.alias.is_none()),
                "Servers without an alias are placed by their address, so a new address moves keys.",
            ),
            (self.is_ketama && ketama::is_rounded_down(&digests), ketama::ROUNDED_DOWN),
        ])
    }

    fn claims(&self) -> Claims {
        Claims { minimal: false, weighted: true, order_free: true }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_distinct(cluster, "label", cluster.nodes().iter().map(|node| Some(label(node))))?;
        check_whole_weights(cluster, USUAL_WEIGHTS)?;
        if self.is_ketama { Ok(()) } else { check_size(weights(cluster).map(|(_, weight)| weight)) }
    }

    fn size(&self, cluster: &Cluster) -> Size {
        if self.is_ketama {
            Size::Points(cluster.len() as u64 * ketama::DIGESTS * ketama::POINTS_PER_DIGEST)
        } else {
            Size::Entries(weights(cluster).map(|(_, weight)| weight).sum())
        }
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let servers = self.servers(cluster);
        let shape = if self.is_ketama {
            Shape::Arcs(ketama::ring(&ketama::by_weight(&servers, label)))
        } else {
            Shape::Table(Table::repeating(servers.iter().map(|&(index, node)| (index, node.weight as u64))))
        };
        Ok(Placement::new(self.key_hash, shape))
    }

    fn model(&self, cluster: &Cluster) -> Option<ShareLaw> {
        let points =
            || ketama::point_counts(&ketama::by_weight(&self.servers(cluster), label), cluster.len());
        while_all_up(cluster, || ShareLaw::Points(points())).filter(|_| self.is_ketama)
    }

    fn motion(&self, transition: &Transition) -> Option<MovementLaw> {
        contest_of_labels(transition).filter(|_| self.is_ketama)
    }
}
