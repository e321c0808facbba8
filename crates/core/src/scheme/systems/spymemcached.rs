//! spymemcached 2.12.3, with the ketama locator and `KETAMA_HASH`.

use std::net::SocketAddrV4;
use std::sync::Arc;

use super::ketama::{self, Member};
use super::{
    USUAL_WEIGHTS, change_to_labelled_ring, check_distinct, check_no_zero_weight, check_whole_weights,
    ring_facts,
};
use crate::cluster::{Cluster, Node, Transition};
use crate::error::{Result, unsupported};
use crate::hash::{KeyHash, memcached};
use crate::placement::{Arcs, Lookup, Placement, Shape};
use crate::scheme::{Algorithm, ChangeFacts, Claims, Facts, Kind, Properties, Setting, Tuning, setting};
use crate::spec::option;
use crate::text::excerpt;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "spymemcached",
    summary: "spymemcached's ketama locator; uses weight, alias and state",
    options: &[
        option("format", "spymemcached", "the labels of spymemcached or of libmemcached")
            .varying(|| vec!["libmemcached"]),
        option("weighted", "false", "whether the locator is given the weights").varying(|| vec!["true"]),
    ],
    build: |options| {
        let has_short_labels =
            options.choice("format", &[("spymemcached", false), ("libmemcached", true)])?;
        Ok(Arc::new(Spymemcached { has_short_labels, weighted: options.flag("weighted")? }))
    },
};

const EVEN_SHARES: &[Setting] =
    &[setting("weighted", "true", "Pass the weights to `KetamaNodeLocator` (weighted=true)")];

const WEIGHTS_ARE_IGNORED: &str = "The ketama locator ignores weights unless they are passed to it.";

struct Spymemcached {
    has_short_labels: bool,
    weighted: bool,
}

impl Spymemcached {
    fn label<'a>(&self, node: &'a Node) -> &'a str {
        node.alias.as_deref().unwrap_or(if self.has_short_labels {
            ketama::short_address(node)
        } else {
            &node.name
        })
    }

    /// Returns the members in reverse, since of equal points the later node's wins.
    fn members<'a>(&self, cluster: &'a Cluster) -> Vec<Member<'a>> {
        let mut members = ketama::by_weight(&cluster.numbered().collect::<Vec<_>>(), |node| self.label(node));
        if !self.weighted {
            for member in &mut members {
                member.digests = ketama::DIGESTS;
            }
        }
        members.reverse();
        members
    }
}

impl Algorithm for Spymemcached {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(memcached::MD5)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: !self.weighted, weighted: self.weighted, order_free: true },
            tuning: Tuning {
                even_shares: if self.weighted { &[] } else { EVEN_SHARES },
                could_move_to_slots: true,
                ..Tuning::default()
            },
            uses_alias: true,
            ignores_weights: !self.weighted,
            how_to_set: &[(
                "format",
                "Give `KetamaNodeLocator` the node key format of {value} (format={value})",
            )],
            ..Properties::default()
        }
    }

    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        Some(self.label(node))
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        let needs_alias = |node: &&Node| node.alias.is_none() && node.name.parse::<SocketAddrV4>().is_err();
        if let Some(node) = cluster.nodes().iter().find(needs_alias).filter(|_| !self.has_short_labels) {
            let name = excerpt(&node.name);
            unsupported!(
                "spymemcached hashes the address that `{name}` resolves to; give it the alias `host/ip:port`"
            );
        }
        check_distinct(cluster, "label", cluster.nodes().iter().map(|node| Some(self.label(node))))?;
        if self.weighted {
            check_whole_weights(cluster, USUAL_WEIGHTS)
        } else {
            check_no_zero_weight(cluster)
        }
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let members = self.members(cluster);
        let ring = ketama::ring(&members);
        let shape = if cluster.is_whole() {
            Shape::Arcs(ring)
        } else {
            Shape::OpaqueOnKeys(Box::new(Redistribute {
                ring,
                up: cluster.nodes().iter().map(|node| node.up).collect(),
            }))
        };
        let points = ketama::point_counts(&members, cluster.len());
        Ok(Placement::new(self.key_hash(), shape).with_points_of_live_nodes(cluster, points))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let members = self.members(cluster);
        let mut pitfalls: Vec<_> = ketama::rounding_pitfall(&members).into_iter().collect();
        if !self.weighted && !cluster.has_equal_weights() {
            pitfalls.push(WEIGHTS_ARE_IGNORED);
        }
        Facts { pitfalls, ..ring_facts(cluster, ketama::point_counts(&members, cluster.len())) }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        Ok(change_to_labelled_ring(transition))
    }
}

/// The default failure mode: the ring stays, and the key is hashed up to six more times.
struct Redistribute {
    ring: Arcs,
    up: Vec<bool>,
}

impl Lookup<[u8]> for Redistribute {
    fn owner(&self, key: &[u8]) -> u32 {
        let mut hash = memcached::MD5.hash(key);
        let primary = self.ring.owner(hash);
        let others = (b'0'..=b'5').map(|digit| {
            hash = (hash + memcached::MD5.hash(&[&[digit], key].concat())) & 0xffff_ffff;
            self.ring.owner(hash)
        });
        [primary].into_iter().chain(others).find(|&node| self.up[node as usize]).unwrap_or(primary)
    }

    fn bytes(&self) -> usize {
        Arcs::bytes_for(self.ring.points().len()) + self.up.len()
    }
}
