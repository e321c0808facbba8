//! The three strategies of Dynamo (DeCandia et al., SOSP 2007, section 6.2).
//!
//! In each, a range is stored on the first distinct nodes clockwise from its end.

use std::sync::Arc;

use rand::seq::SliceRandom;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::slots::{ranges, restore_fair_shares};
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, error, unsupported};
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::{Arcs, Placement, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, History, Kind, Properties, Size, Tuning,
    check_equal_weights, check_size, rng_of_names,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "dynamo",
    summary: "Dynamo's rings: 1, random tokens; 2, the same with equal partitions; 3, equal partitions dealt evenly",
    options: &[
        option("strategy", "3", "1, 2 or 3"),
        option("tokens", "64", "under strategies 1 and 2, how many random tokens a node has"),
        option("partitions", "1024", "under strategies 2 and 3, how many equal partitions there are"),
        HASH,
    ],
    build: |options| {
        let strategies =
            [("1", Strategy::Tokens), ("2", Strategy::TokensAndPartitions), ("3", Strategy::Partitions)];
        Ok(Arc::new(Dynamo {
            strategy: options.choice("strategy", &strategies)?,
            tokens: options.integer("tokens", 1..=limits::POINTS)?,
            partitions: options.integer("partitions", 1..=limits::POINTS)?,
            key_hash: KeyHash::new(HashFunction::from_options(options)?),
        }))
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    Tokens,
    TokensAndPartitions,
    Partitions,
}

struct Dynamo {
    strategy: Strategy,
    tokens: u64,
    partitions: u64,
    key_hash: KeyHash,
}

/// A deal lists the partitions in a random order, each with its owner. So the first few of a node's are a random few.
#[derive(Clone)]
struct Deal {
    partitions: Vec<u64>,
    owners: Vec<u32>,
}

impl Dynamo {
    fn end_of(&self, partition: u64) -> u64 {
        ((u128::from(partition) + 1) * self.key_hash.space())
            .div_ceil(self.partitions.into())
            .saturating_sub(1) as u64
    }

    /// Under strategy 2, a token serves from the last end of a partition before it. Those of one partition then
    /// lie on one point, in their old order.
    fn ring_of_tokens(&self, cluster: &Cluster) -> Placement {
        let space = self.key_hash.space();
        let mut points = Vec::new();
        for node in cluster.live_by_name() {
            let name = cluster.nodes()[node as usize].name.as_bytes();
            points.extend(
                (0..self.tokens)
                    .map(|token| ((u128::from(xxh3_64_with_seed(name, token)) % space) as u64, node)),
            );
        }
        points.sort_by_key(|&(position, _)| position);
        if self.strategy == Strategy::TokensAndPartitions {
            for (position, _) in &mut points {
                let partition = (u128::from(*position) * u128::from(self.partitions) / space) as u64;
                *position = self.end_of((partition + self.partitions - 1) % self.partitions);
            }
        }
        Placement::new(self.key_hash, Shape::Arcs(Arcs::new(points)))
    }

    /// The partitions of a node that is down go to the next node clockwise.
    fn ring_of_deal(&self, deal: Deal, cluster: &Cluster) -> Result<Placement> {
        let dealt = deal
            .partitions
            .iter()
            .zip(&deal.owners)
            .filter(|(_, owner)| cluster.nodes()[**owner as usize].up);
        let points: Vec<_> = dealt.map(|(&partition, &owner)| (self.end_of(partition), owner)).collect();
        if points.is_empty() {
            unsupported!("no live node has a partition; use more partitions");
        }
        Ok(Placement::new(self.key_hash, Shape::Arcs(Arcs::new(points))).with_state(deal))
    }
}

impl Algorithm for Dynamo {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let is_dealt = self.strategy == Strategy::Partitions;
        Properties {
            claims: Claims { minimal: true, weighted: false, order_free: !is_dealt },
            history: if is_dealt { History::Buckets } else { History::None },
            deals_node_by_node: is_dealt,
            tuning: Tuning::TEXTBOOK,
            has_replica_order: true,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_equal_weights(cluster)?;
        if self.strategy != Strategy::Tokens && u128::from(self.partitions) > self.key_hash.space() {
            return Err(error!("the hash has fewer values than there are partitions; use a wider one")
                .about_option("hash"));
        }
        check_size(
            cluster.live().map(|_| if self.strategy == Strategy::Partitions { 0 } else { self.tokens }),
        )
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        if self.strategy != Strategy::Partitions {
            return Ok(self.ring_of_tokens(cluster));
        }
        let mut partitions: Vec<u64> = (0..self.partitions).collect();
        partitions.shuffle(&mut rng_of_names(cluster));
        self.ring_of_deal(Deal { partitions, owners: ranges(cluster, self.partitions as u32) }, cluster)
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let Some(deal) = before.state::<Deal>().filter(|deal| {
            self.strategy == Strategy::Partitions && deal.partitions.len() as u64 == self.partitions
        }) else {
            return self.place(&transition.after);
        };
        let mut owners = transition.carry_over(&deal.owners);
        if !transition.step.only_changes_health() {
            restore_fair_shares(&mut owners, transition);
        }
        self.ring_of_deal(Deal { owners, partitions: deal.partitions.clone() }, &transition.after)
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let is_dealt = self.strategy == Strategy::Partitions;
        let points = if is_dealt { self.partitions } else { self.tokens * cluster.live_count() as u64 };
        Facts { size: Size::Points(points), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}
