//! ShardedJedis, from Jedis 2.0 to 3.10. It has no failover: a shard that is down keeps its keys.
//!
//! Java orders the points as signed numbers. That only rotates the ring, so the owners are the same.

use std::sync::Arc;

use super::{USUAL_WEIGHTS, check_distinct, check_whole_weights, contest_of_labels, weights, while_all_up};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::Result;
use crate::hash::{HashFunction, KeyHash, Tag, memcached};
use crate::placement::{Placement, Shape};
use crate::scheme::{
    Algorithm, Claims, Dial, Kind, LabelledPoints, MovementLaw, ShareLaw, Size, check_size, those_that_hold,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "jedis",
    summary: "ShardedJedis; uses weight, and alias as the shard's name",
    options: &[
        option("hash", "murmur", "murmur or md5"),
        option("format", "current", "the labels of 2.10 to 3.10, or legacy for 2.0 to 2.9"),
        option("tags", "false", "use DEFAULT_KEY_TAG_PATTERN"),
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

struct Jedis {
    hash: KeyHash,
    legacy: bool,
    tag: Tag,
}

fn point_counts(cluster: &Cluster) -> Vec<u64> {
    weights(cluster).map(|(_, weight)| weight * POINTS_PER_WEIGHT).collect()
}

impl Algorithm for Jedis {
    fn key_hash(&self) -> KeyHash {
        self.hash.with_tag(self.tag)
    }

    /// Shards without names are known by their place in the list.
    fn dial(&self) -> Option<Dial> {
        Some(Dial::Weights)
    }

    fn traps(&self, cluster: &Cluster) -> Vec<&'static str> {
        those_that_hold([(
            cluster.nodes().iter().any(|node| node.alias.is_none()),
            "Unnamed shards are placed by their position in the list, so removing one renumbers the later ones and moves their keys.",
        )])
    }

    fn claims(&self) -> Claims {
        Claims { weighted: true, ..Claims::default() }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_distinct(cluster, "alias", cluster.nodes().iter().map(|node| node.alias.as_deref()))?;
        check_whole_weights(cluster, 0..=*USUAL_WEIGHTS.end())?;
        check_size(point_counts(cluster))
    }

    fn size(&self, cluster: &Cluster) -> Size {
        Size::Points(point_counts(cluster).iter().sum())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let stem = |(index, weight): (u32, u64)| match &cluster.nodes()[index as usize].alias {
            None => format!("SHARD-{index}-NODE-"),
            Some(alias) if self.legacy => format!("{alias}*{weight}"),
            Some(alias) => format!("{alias}*"),
        };
        let (stems, counts): (Vec<String>, _) = (weights(cluster).map(stem).collect(), point_counts(cluster));
        // In reverse, since of equal points the one made last wins.
        let members = (0..cluster.len()).rev().map(|index| (index as u32, &*stems[index], counts[index]));
        let ring = LabelledPoints::new("{node}{i}", 0, self.hash)?.ring(members);
        Ok(Placement::new(self.key_hash(), Shape::Arcs(ring)))
    }

    /// Unnamed shards give the same ring in every trial, so there is no mean over rings to predict.
    fn model(&self, cluster: &Cluster) -> Option<ShareLaw> {
        let all_named = cluster.nodes().iter().all(|node| node.alias.is_some());
        while_all_up(cluster, || ShareLaw::Points(point_counts(cluster))).filter(|_| all_named)
    }

    fn motion(&self, transition: &Transition) -> Option<MovementLaw> {
        let relabels = self.legacy && matches!(transition.step, Step::Reweight(..));
        self.model(transition.before).and(contest_of_labels(transition)).filter(|_| !relabels)
    }
}
