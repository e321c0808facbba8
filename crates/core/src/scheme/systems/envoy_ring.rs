//! Envoy's ring hash. The size is a total, so more hosts get fewer points each.

use std::sync::Arc;

use super::envoy_pool::{self, FILTER, HASHTAGGING, Host, MURMUR};
use super::{change_to_labelled_ring, ring_facts};
use crate::cluster::{Cluster, Node, Transition};
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::hash::standard::XXH64;
use crate::placement::{Placement, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LabelledPoints, LoadBound, MorePoints, Properties, Tuning,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "envoy-ring",
    summary: "Envoy's ring hash; uses weight, alias and state",
    options: &[
        option("minimum_ring_size", "1024", "points on the whole ring, at least")
            .varying(|| USUAL_SIZES.split(' ').collect()),
        option("maximum_ring_size", "8388608", "and at most"),
        option("hash_function", "xx_hash", "xx_hash or murmur_hash_2, for the points")
            .varying(|| vec!["murmur_hash_2"]),
        FILTER,
        HASHTAGGING,
    ],
    build: |options| {
        let minimum = options.integer("minimum_ring_size", 1..=LARGEST_RING)?;
        let maximum = options.integer("maximum_ring_size", 1..=LARGEST_RING)?;
        if minimum > maximum {
            bail!("minimum_ring_size {minimum} is above maximum_ring_size {maximum}; lower it");
        }
        let hash = options.choice("hash_function", &[("xx_hash", XXH64), ("murmur_hash_2", MURMUR)])?;
        let points = LabelledPoints::new("{node}_{i}", 0, KeyHash::new(hash))?;
        let key_hash = envoy_pool::key_hash(options)?;
        Ok(Arc::new(EnvoyRing { key_hash, minimum: minimum as f64, maximum: maximum as f64, points }))
    },
};

const USUAL_SIZES: &str = "8 16 32 64 100 128 256 512 1000 2048 4096 8192 10000 16384 32768 65536 100000";
const LARGEST_RING: u64 = 8_388_608;

const SIZE_IS_A_TOTAL: &str = "The ring's size is a total for all hosts, so a resize changes each host's points and moves keys needlessly.";

struct EnvoyRing {
    key_hash: KeyHash,
    minimum: f64,
    maximum: f64,
    points: LabelledPoints,
}

impl EnvoyRing {
    /// The running target keeps its rounding error, as Envoy's does: 75 equal hosts get 1,051 points.
    fn point_counts(&self, hosts: &[Host]) -> Vec<u64> {
        let least = hosts.iter().map(|host| host.share).fold(1.0, f64::min);
        let scale = ((least * self.minimum).ceil() / least).min(self.maximum);
        let (mut counts, mut target, mut made) = (Vec::new(), 0.0, 0);
        for host in hosts {
            target += scale * host.share;
            let due = f64::ceil(target) as u64;
            counts.push(due - made);
            made = due;
        }
        counts
    }
}

impl Algorithm for EnvoyRing {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let more_points =
            MorePoints::RaiseOption { option: "minimum_ring_size", present: self.minimum as u64 };
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: false },
            tuning: Tuning { more_points: Some(more_points), ..Tuning::default() },
            uses_alias: true,
            how_to_set: &[
                envoy_pool::HOW_TO_SET_ALIAS,
                ("minimum_ring_size", "Set `minimum_ring_size: {value}` in `ring_hash_lb_config`"),
                ("hash_function", "Set `hash_function` to {value} in `ring_hash_lb_config`"),
            ],
            load_bound: Some(LoadBound::Envoy),
            ..Properties::default()
        }
    }

    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        Some(envoy_pool::label(node))
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        envoy_pool::check(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let hosts = envoy_pool::hosts(cluster);
        let members =
            hosts.iter().zip(self.point_counts(&hosts)).map(|(host, count)| (host.index, host.label, count));
        Ok(Placement::new(self.key_hash(), Shape::Arcs(self.points.ring(members))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let hosts = envoy_pool::hosts(cluster);
        let mut points = vec![0; cluster.len()];
        for (host, count) in hosts.iter().zip(self.point_counts(&hosts)) {
            points[host.index as usize] = count;
        }
        Facts { pitfalls: vec![SIZE_IS_A_TOTAL], ..ring_facts(cluster, points) }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        Ok(change_to_labelled_ring(transition))
    }
}
