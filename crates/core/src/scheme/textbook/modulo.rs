//! The hash modulo the node count: even and fast, but a resize moves nearly every key.
//!
//! By default, unequal weights are what a user would make of them: each node is listed as often as its
//! weight, in the smallest whole ratio. A node that is down or removed leaves the list.

use std::sync::Arc;

use num_integer::Integer;

use crate::cluster::{Cluster, Transition};
use crate::error::{Result, unsupported};
use crate::hash::KeyHash;
use crate::placement::{Placement, Shape, Table};
use crate::scheme::general_options::{self, Down, KEY, TENANT, WEIGHTS_ARE_IGNORED};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, MovementLaw, Properties, ShareLaw, Size, Tuning,
    check_no_zero_weight, check_size,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "modulo",
    summary: "the hash, modulo the node count, picks a node in list order",
    options: &[
        HASH,
        option("order", "list", "the order of the nodes: as in the list, or by name")
            .varying(|| vec!["name"]),
        option(
            "weights",
            "scale",
            "how often a node is listed: scale (the smallest whole ratio), repeat or none",
        )
        .varying(|| vec!["repeat", "none"]),
        option("down", "rebuild", "a down node's keys: rebuild without it, or unserved"),
        KEY,
        TENANT,
    ],
    build: |options| {
        let weights = [("scale", Weights::Scale), ("repeat", Weights::Repeat), ("none", Weights::None)];
        Ok(Arc::new(Modulo {
            key_hash: general_options::key_hash(options)?,
            sorts_by_name: options.choice("order", &[("list", false), ("name", true)])?,
            weights: options.choice("weights", &weights)?,
            down: options.choice("down", &Down::NAMES[..2])?,
        }))
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Weights {
    Scale,
    Repeat,
    None,
}

struct Modulo {
    key_hash: KeyHash,
    sorts_by_name: bool,
    weights: Weights,
    down: Down,
}

impl Modulo {
    /// Returns the index of each node that is in the table, and how many times it is listed.
    fn listings(&self, cluster: &Cluster) -> Result<Vec<(u32, u64)>> {
        let is_member = |&index: &u32| {
            let node = &cluster.nodes()[index as usize];
            self.down.includes(node) && node.weight > 0.0
        };
        let mut members: Vec<_> = (0..cluster.len() as u32).filter(is_member).collect();
        if self.sorts_by_name {
            members = cluster.sorted_by_name(members);
        }
        let weights: Vec<_> = members.iter().map(|&index| cluster.nodes()[index as usize].weight).collect();
        let times = match self.weights {
            Weights::Scale if weights.iter().any(|&weight| weight != weights[0]) => smallest_ratio(&weights)?,
            Weights::Scale | Weights::None => vec![1; members.len()],
            Weights::Repeat => match weights.iter().find(|weight| weight.fract() != 0.0) {
                Some(weight) => unsupported!("a node cannot be listed {weight} times; use whole weights"),
                None => weights.iter().map(|&weight| weight as u64).collect(),
            },
        };
        Ok(members.into_iter().zip(times).collect())
    }

    fn follows_laws_on(&self, cluster: &Cluster) -> bool {
        let repeats_a_node =
            self.weights == Weights::Repeat && cluster.live().any(|(_, node)| node.weight != 1.0);
        self.down.follows_laws_on(cluster) && !repeats_a_node
    }
}

impl Algorithm for Modulo {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let ignores_weights = self.weights == Weights::None;
        Properties {
            claims: Claims { minimal: false, weighted: !ignores_weights, order_free: self.sorts_by_name },
            tuning: Tuning::TEXTBOOK,
            ignores_weights,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if self.weights == Weights::None {
            check_no_zero_weight(cluster)?;
        }
        check_size(self.listings(cluster)?.into_iter().map(|(_, times)| times))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        Ok(Placement::new(self.key_hash, Shape::Table(Table::repeating(self.listings(cluster)?.into_iter()))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let listings = self.listings(cluster).unwrap_or_default();
        let ignores_weights = self.weights == Weights::None && !cluster.has_equal_weights();
        Facts {
            size: Size::Entries(listings.iter().map(|(_, times)| times).sum()),
            share_law: self.follows_laws_on(cluster).then_some(ShareLaw::Buckets(self.key_hash.space())),
            pitfalls: ignores_weights.then_some(WEIGHTS_ARE_IGNORED).into_iter().collect(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let holds = self.follows_laws_on(&transition.before) && self.follows_laws_on(&transition.after);
        Ok(ChangeFacts::following_if(holds && !self.sorts_by_name, MovementLaw::Modulo))
    }
}

/// Returns the smallest whole numbers that are in the ratio of the weights.
fn smallest_ratio(weights: &[f64]) -> Result<Vec<u64>> {
    let mut thousandths = Vec::new();
    for weight in weights {
        let scaled = (weight * 1000.0).round();
        if (scaled / (weight * 1000.0) - 1.0).abs() > 1e-12 {
            unsupported!("modulo lists a node once per unit of weight; round {weight} to three decimals");
        }
        thousandths.push(scaled as u64);
    }
    let unit = thousandths.iter().fold(0, |unit: u64, weight| unit.gcd(weight));
    Ok(thousandths.into_iter().map(|weight| weight / unit).collect())
}
