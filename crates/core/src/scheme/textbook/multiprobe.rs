//! Multi-probe consistent hashing (Appleton and O'Reilly, arXiv:1505.00062).
//!
//! Each node has one point; a key probes the ring several times, and the nearest point wins.
//! With P probes max/mean tends to P / (P - 1), but a node behind a short arc stays nearly idle.

use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::splitmix::{draw, mix};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Arcs, Lookup, Placement, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, MorePoints, MovementLaw, Properties, Size, Tuning,
    check_equal_weights,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "multiprobe",
    summary: "one point a node, and the nearest of several probes wins; no weights",
    options: &[HASH, option("probes", "21", "probes for each key")],
    build: |options| {
        let key_hash = KeyHash::new(HashFunction::from_options(options)?);
        Ok(Arc::new(Multiprobe { key_hash, probes: options.integer("probes", 1..=10_000)? }))
    },
};

#[derive(Clone, Copy)]
struct Multiprobe {
    key_hash: KeyHash,
    probes: u64,
}

impl Algorithm for Multiprobe {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        // More probes even the load out as more points do on a plain ring.
        let more_points = MorePoints::RaiseOption { option: "probes", present: self.probes };
        Properties {
            claims: Claims { minimal: true, weighted: false, order_free: true },
            tuning: Tuning { more_points: Some(more_points), ..Tuning::TEXTBOOK },
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_equal_weights(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let point =
            |index: u32| (mix(self.key_hash.of(cluster.nodes()[index as usize].name.as_bytes())), index);
        let ring = Arcs::new(cluster.live_by_name().into_iter().map(point).collect());
        Ok(Placement::new(
            self.key_hash,
            Shape::Opaque(Box::new(Probed { scheme: *self, ring, nodes: cluster.len() })),
        ))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts { size: Size::Lookup(0), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::following(MovementLaw::Contest))
    }
}

/// A ring of one point for each node, which every key probes several times.
struct Probed {
    scheme: Multiprobe,
    ring: Arcs,
    nodes: usize,
}

impl Lookup<u64> for Probed {
    fn owner(&self, &hash: &u64) -> u32 {
        let probe = |index| {
            let position = draw(hash, index);
            let arc = self.ring.index().arc(position);
            (self.ring.points()[arc].wrapping_sub(position), arc)
        };
        let nearest = (0..self.scheme.probes).map(probe).min_by_key(|&(distance, _)| distance);
        self.ring.owners()[nearest.map_or(0, |(_, arc)| arc)]
    }

    fn bytes(&self) -> usize {
        Arcs::bytes_for(self.ring.points().len())
    }

    /// The least distance falls between the lengths of two arcs with a known chance, and
    /// every arc that is long enough is then as likely as any other to have given it.
    fn shares(&self) -> Option<Vec<f64>> {
        // A narrow hash has too few values for its probes to count as random.
        if self.scheme.key_hash.space() < 1 << 32 {
            return None;
        }
        let points = self.ring.points();
        let mut lengths: Vec<f64> =
            points.windows(2).map(|pair| (pair[1] - pair[0]) as f64 / 2f64.powi(64)).collect();
        lengths.insert(0, 1.0 - lengths.iter().sum::<f64>());
        let mut arcs: Vec<(f64, u32)> = lengths.into_iter().zip(self.ring.owners().iter().copied()).collect();
        arcs.sort_by(|(length, _), (other_length, _)| length.total_cmp(other_length));

        let all_probes_in = |part: f64| libm::pow(part.max(0.0), self.scheme.probes as f64);
        let mut shares = vec![0.0; self.nodes];
        let (mut previous_length, mut farther, mut share) = (0.0, 1.0, 0.0);
        for (rank, &(length, node)) in arcs.iter().enumerate() {
            let long_enough = (arcs.len() - rank) as f64;
            let still_farther = farther - long_enough * (length - previous_length);
            share += (all_probes_in(farther) - all_probes_in(still_farther)) / long_enough;
            shares[node as usize] = share;
            (previous_length, farther) = (length, still_farther);
        }
        Some(shares)
    }
}
