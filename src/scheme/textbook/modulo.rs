//! The hash modulo the node count: even and fast, but a resize moves nearly every key.
//!
//! Unequal weights are what a user would make of them: each node is listed as often as its
//! weight, in the smallest whole ratio. A node that is down or removed leaves the list.

use std::sync::Arc;

use num_integer::Integer;

use crate::cluster::{Cluster, Transition};
use crate::error::{Result, unsupported};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Placement, Shape, Table};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, MovementLaw, Properties, ShareLaw, Size, Tuning,
    check_size,
};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "modulo",
    summary: "the hash, modulo the node count, picks a node in list order",
    options: &[HASH],
    build: |options| Ok(Arc::new(Modulo(KeyHash::new(HashFunction::from_options(options)?)))),
};

struct Modulo(KeyHash);

impl Algorithm for Modulo {
    fn key_hash(&self) -> KeyHash {
        self.0
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: false },
            tuning: Tuning::TEXTBOOK,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_size(listings(cluster)?.into_iter().map(|(_, times)| times))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        Ok(Placement::new(self.0, Shape::Table(Table::repeating(listings(cluster)?.into_iter()))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let listings = listings(cluster).unwrap_or_default();
        Facts {
            size: Size::Entries(listings.iter().map(|(_, times)| times).sum()),
            share_law: Some(ShareLaw::Buckets(self.0.space())),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::following(MovementLaw::Modulo))
    }
}

/// Returns each live node's index, and how many times the node is listed.
fn listings(cluster: &Cluster) -> Result<Vec<(u32, u64)>> {
    if cluster.has_equal_weights() {
        return Ok(cluster.live().map(|(index, _)| (index, 1)).collect());
    }
    let mut thousandths = Vec::new();
    for (index, node) in cluster.live() {
        let scaled = (node.weight * 1000.0).round();
        if (scaled / (node.weight * 1000.0) - 1.0).abs() > 1e-12 {
            unsupported!(
                "modulo lists a node once per unit of weight; round {} to three decimals",
                node.weight
            );
        }
        thousandths.push((index, scaled as u64));
    }
    let unit = thousandths.iter().fold(0, |unit: u64, (_, weight)| unit.gcd(weight));
    Ok(thousandths.into_iter().map(|(index, weight)| (index, weight / unit)).collect())
}
