//! libmemcached 1.1.4, which PHP's and Python's memcached clients use.

use std::sync::Arc;

use super::ketama::{self, short_address};
use super::{
    USUAL_WEIGHTS, change_to_labelled_ring, check_distinct, check_no_zero_weight, check_whole_weights,
    ring_facts,
};
use crate::cluster::{Cluster, Node, Transition};
use crate::error::Result;
use crate::hash::{HashFunction, KeyHash, memcached};
use crate::placement::{Placement, Shape, Table};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LabelledPoints, MovementLaw, Properties, Setting, ShareLaw,
    Size, Tuning, setting,
};
use crate::spec::{choose, names_of, option};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "libmemcached",
    summary: "libmemcached; uses weight and state",
    options: &[
        option("distribution", "modula", "modula, ketama or ketama_weighted")
            .varying(|| vec!["ketama", "ketama_weighted"]),
        option("hash", "", "one_at_a_time by default, but md5 under ketama_weighted")
            .varying(|| names_of(&hashes())),
        option("remove_failed_servers", "true", "false: a down server stays on the ring"),
    ],
    build: |options| {
        use Distribution::{Ketama, KetamaWeighted, Modula};
        let choices = [("modula", Modula), ("ketama", Ketama), ("ketama_weighted", KetamaWeighted)];
        let distribution = options.choice("distribution", &choices)?;
        let default = if distribution == KetamaWeighted { "md5" } else { "one_at_a_time" };
        let key_hash = KeyHash::new(options.read_or("hash", default, |name| choose(name, &hashes()))?);
        Ok(Arc::new(Libmemcached {
            distribution,
            key_hash,
            removes_failed: options.flag("remove_failed_servers")?,
        }))
    },
};

fn hashes() -> Vec<(&'static str, HashFunction)> {
    memcached::ALL.iter().copied().filter(|(name, _)| !["crc16", "crc32a"].contains(name)).collect()
}

const UNWEIGHTED_POINTS: u64 = 100;

const WEIGHTS_ARE_IGNORED: &str = "The modula distribution ignores weights.";
const A_WEIGHT_REPLACES_THE_RING: &str =
    "Giving any server a weight above 1 would replace the whole ring, and move most keys.";

#[derive(Clone, Copy, PartialEq)]
enum Distribution {
    Modula,
    Ketama,
    KetamaWeighted,
}

const SOUND_HASHES: &[Setting] = &[
    setting("hash", "md5", "Set `MEMCACHED_BEHAVIOR_HASH` to `MEMCACHED_HASH_MD5`"),
    setting("hash", "murmur", "Set `MEMCACHED_BEHAVIOR_HASH` to `MEMCACHED_HASH_MURMUR`"),
];
const EVEN_SHARES: &[Setting] =
    &[setting("distribution", "ketama_weighted", "Turn on `MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED`")];

struct Libmemcached {
    distribution: Distribution,
    key_hash: KeyHash,
    removes_failed: bool,
}

impl Libmemcached {
    /// One weight above 1 is enough to swap the plain ring for the MD5 one.
    fn distribution_on(&self, cluster: &Cluster) -> Distribution {
        match self.distribution {
            Distribution::Ketama if cluster.nodes().iter().any(|node| node.weight > 1.0) => {
                Distribution::KetamaWeighted
            }
            asked => asked,
        }
    }

    fn on_ring<'a>(&self, cluster: &'a Cluster) -> Vec<(u32, &'a Node)> {
        cluster.numbered().filter(|(_, node)| node.up || !self.removes_failed).collect()
    }

    fn md5_members<'a>(&self, cluster: &'a Cluster) -> Vec<ketama::Member<'a>> {
        ketama::by_weight(&self.on_ring(cluster), short_address)
    }
}

impl Algorithm for Libmemcached {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let is_ring = self.distribution != Distribution::Modula;
        Properties {
            claims: Claims {
                minimal: self.distribution == Distribution::Ketama,
                weighted: is_ring,
                order_free: is_ring,
            },
            tuning: Tuning {
                sound_hashes: SOUND_HASHES,
                more_points: None,
                even_shares: EVEN_SHARES,
                could_move_to_slots: true,
            },
            ignores_weights: !is_ring,
            how_to_set: &[
                ("hash", "Set `MEMCACHED_BEHAVIOR_HASH` to {value}"),
                ("distribution", "Use libmemcached's {value} distribution"),
            ],
            ..Properties::default()
        }
    }

    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        Some(short_address(node))
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if self.distribution == Distribution::Modula {
            return check_no_zero_weight(cluster);
        }
        check_distinct(cluster, "label", cluster.nodes().iter().map(|node| Some(short_address(node))))?;
        check_whole_weights(cluster, USUAL_WEIGHTS)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let shape = match self.distribution_on(cluster) {
            Distribution::Modula => Shape::Table(Table::new((0..cluster.len() as u32).collect())),
            Distribution::KetamaWeighted => Shape::Arcs(ketama::ring(&self.md5_members(cluster))),
            Distribution::Ketama => {
                let labels = LabelledPoints::new("{node}-{i}", 0, self.key_hash)?;
                let members = self.on_ring(cluster).into_iter();
                Shape::Arcs(
                    labels.ring(members.map(|(index, node)| (index, short_address(node), UNWEIGHTED_POINTS))),
                )
            }
        };
        Ok(Placement::new(self.key_hash, shape))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        match self.distribution_on(cluster) {
            Distribution::Modula => Facts {
                size: Size::Entries(cluster.len() as u64),
                share_law: cluster.is_whole().then_some(ShareLaw::Buckets(self.key_hash.space())),
                pitfalls: if cluster.has_equal_weights() { Vec::new() } else { vec![WEIGHTS_ARE_IGNORED] },
            },
            Distribution::Ketama => Facts {
                pitfalls: vec![A_WEIGHT_REPLACES_THE_RING],
                ..ring_facts(cluster, vec![UNWEIGHTED_POINTS; cluster.len()])
            },
            Distribution::KetamaWeighted => {
                let members = self.md5_members(cluster);
                let pitfalls: Vec<_> = ketama::rounding_pitfall(&members).into_iter().collect();
                Facts { pitfalls, ..ring_facts(cluster, ketama::point_counts(&members, cluster.len())) }
            }
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let before = self.distribution_on(&transition.before);
        Ok(if before == Distribution::Modula {
            ChangeFacts::following_if(transition.is_whole(), MovementLaw::Modulo)
        } else if before == self.distribution_on(&transition.after) {
            change_to_labelled_ring(transition)
        } else {
            ChangeFacts::default()
        })
    }
}
