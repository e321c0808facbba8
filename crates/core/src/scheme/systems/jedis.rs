//! ShardedJedis, from Jedis 2.0 to 3.10. It has no failover: a shard that is down keeps its keys.
//!
//! Java orders the points as signed numbers. That only rotates the ring, so the owners are the same.

use std::sync::Arc;

use super::{
    USUAL_WEIGHTS, change_to_labelled_ring, check_distinct, check_whole_weights, ring_facts, weights,
};
use crate::cluster::{Cluster, Node, Step, Transition};
use crate::error::Result;
use crate::hash::{HashFunction, KeyHash, Tag, memcached};
use crate::placement::{Placement, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LabelledPoints, MorePoints, Properties, Setting, Tuning,
    check_size, setting,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "jedis",
    summary: "ShardedJedis; uses weight, and alias as the shard's name",
    options: &[
        option("hash", "murmur", "murmur or md5").varying(|| vec!["md5"]),
        option("format", "current", "the labels of 2.10 to 3.10, or legacy for 2.0 to 2.9")
            .varying(|| vec!["legacy"]),
        option("tags", "false", "use DEFAULT_KEY_TAG_PATTERN").varying(|| vec!["true"]),
    ],
    build: |options| {
        Ok(Arc::new(Jedis {
            hash: KeyHash::new(options.choice("hash", &[("murmur", MURMUR), ("md5", memcached::MD5)])?),
            legacy: options.choice("format", &[("current", false), ("legacy", true)])?,
            tag: if options.flag("tags")? { Tag::Jedis } else { Tag::None },
        }))
    },
};

const MURMUR: HashFunction =
    HashFunction::new("jedis murmur", 64, |key| murmur2::murmur64a(key, 0x1234_abcd));
const POINTS_PER_WEIGHT: u64 = 160;

const PLACED_BY_POSITION: &str = "Unnamed shards are placed by their position in the list, so removing one \
    renumbers the later ones and moves their keys.";

const SOUND_HASHES: &[Setting] = &[
    setting("hash", "md5", "Pass `Hashing.MD5` to ShardedJedis"),
    setting("hash", "murmur", "Pass `Hashing.MURMUR_HASH` to ShardedJedis"),
];

struct Jedis {
    hash: KeyHash,
    legacy: bool,
    tag: Tag,
}

fn are_all_named(cluster: &Cluster) -> bool {
    cluster.nodes().iter().all(|node| node.alias.is_some())
}

fn point_counts(cluster: &Cluster) -> Vec<u64> {
    weights(cluster).map(|(_, weight)| weight * POINTS_PER_WEIGHT).collect()
}

impl Algorithm for Jedis {
    fn key_hash(&self) -> KeyHash {
        self.hash.with_tag(self.tag)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: false },
            tuning: Tuning {
                sound_hashes: SOUND_HASHES,
                more_points: Some(MorePoints::MultiplyWeights),
                even_shares: &[],
                could_move_to_slots: true,
            },
            uses_alias: true,
            ..Properties::default()
        }
    }

    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        node.alias.as_deref()
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_distinct(cluster, "alias", cluster.nodes().iter().map(|node| node.alias.as_deref()))?;
        check_whole_weights(cluster, 0..=*USUAL_WEIGHTS.end())?;
        check_size(point_counts(cluster))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let stem = |(index, weight): (u32, u64)| match &cluster.nodes()[index as usize].alias {
            None => format!("SHARD-{index}-NODE-"),
            Some(alias) if self.legacy => format!("{alias}*{weight}"),
            Some(alias) => format!("{alias}*"),
        };
        let (stems, counts): (Vec<String>, _) = (weights(cluster).map(stem).collect(), point_counts(cluster));
        // The shards go in reverse, since of equal points the one made last wins.
        let members = (0..cluster.len()).rev().map(|index| (index as u32, &*stems[index], counts[index]));
        let ring = LabelledPoints::new("{node}{i}", 0, self.hash)?.ring(members);
        Ok(Placement::new(self.key_hash(), Shape::Arcs(ring)))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let facts = ring_facts(cluster, point_counts(cluster));
        if are_all_named(cluster) {
            return facts;
        }
        // Unnamed shards give the same ring in every trial, so there is no mean over rings to predict.
        Facts { share_law: None, pitfalls: vec![PLACED_BY_POSITION], ..facts }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        // A legacy label holds the weight, so a new weight replaces all of a shard's points.
        let relabels = self.legacy && matches!(transition.step, Step::Reweight(..));
        if relabels || !are_all_named(&transition.before) {
            return Ok(ChangeFacts::default());
        }
        Ok(change_to_labelled_ring(transition))
    }
}
