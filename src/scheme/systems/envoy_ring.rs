//! Envoy's ring hash, from its source. The size is a total, so more hosts get fewer points each.

use std::sync::Arc;

use super::envoy_pool::{self, Host};
use super::{contest_of_labels, while_all_up};
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail};
use crate::hash::standard::XXH64;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Placement, Shape};
use crate::scheme::{Algorithm, Claims, Dial, Kind, LabelledPoints, MovementLaw, ShareLaw};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "envoy-ring",
    summary: "Envoy's ring hash; uses weight, alias and state",
    options: &[
        option("minimum_ring_size", "1024", "points on the whole ring, at least"),
        option("maximum_ring_size", "8388608", "and at most"),
        option("hash_function", "xx_hash", "xx_hash or murmur_hash_2, for the points"),
    ],
    build: |options| {
        let minimum = options.integer("minimum_ring_size", 1..=LARGEST_RING)?;
        let maximum = options.integer("maximum_ring_size", 1..=LARGEST_RING)?;
        if minimum > maximum {
            bail!("minimum_ring_size {minimum} is above maximum_ring_size {maximum}; lower it");
        }
        let hash = options.choice("hash_function", &[("xx_hash", XXH64), ("murmur_hash_2", MURMUR)])?;
        let points = LabelledPoints::new("{node}_{i}", 0, KeyHash::new(hash))?;
        Ok(Arc::new(EnvoyRing { minimum: minimum as f64, maximum: maximum as f64, points }))
    },
};

const LARGEST_RING: u64 = 8_388_608;
/// libstdc++'s `std::hash` of a string.
const MURMUR: HashFunction =
    HashFunction::new("envoy murmur", 64, |key| murmur2::murmur64a(key, 0xc70f_6907));

struct EnvoyRing {
    minimum: f64,
    maximum: f64,
    points: LabelledPoints,
}

impl EnvoyRing {
    /// The running target keeps its rounding error, as Envoy's does: 75 equal hosts get 1,051 points.
    fn point_counts(&self, hosts: &[Host]) -> Vec<u64> {
        let least = hosts.iter().map(|host| host.share).fold(1.0, f64::min);
        let scale = ((least * self.minimum).ceil() / least).min(self.maximum);
        let (mut target, mut made) = (0.0, 0);
        let count = |host: &Host| {
            target += scale * host.share;
            let before = std::mem::replace(&mut made, f64::ceil(target) as u64);
            made - before
        };
        hosts.iter().map(count).collect()
    }
}

impl Algorithm for EnvoyRing {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(XXH64)
    }

    fn dial(&self) -> Option<Dial> {
        Some(Dial::Option("minimum_ring_size", self.minimum as u64))
    }

    fn traps(&self, _cluster: &Cluster) -> Vec<&'static str> {
        vec![
            "The ring's size is a total for all hosts, so a resize changes each host's points and moves keys needlessly.",
        ]
    }

    fn claims(&self) -> Claims {
        Claims { weighted: true, ..Claims::default() }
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

    fn model(&self, cluster: &Cluster) -> Option<ShareLaw> {
        while_all_up(cluster, || ShareLaw::Points(self.point_counts(&envoy_pool::hosts(cluster))))
    }

    fn motion(&self, transition: &Transition) -> Option<MovementLaw> {
        contest_of_labels(transition)
    }
}
