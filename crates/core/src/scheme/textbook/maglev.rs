//! Maglev (Eisenbud et al., NSDI 2016): nodes take turns to claim the entries of a table.
//!
//! A lookup is one read. A change rebuilds the table, and moves a few keys needlessly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::{Result, unsupported};
use crate::hash::splitmix::draw;
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::{NO_OWNER, Placement, Shape, Table};
use crate::scheme::preferences::{Preferences, prime_size};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, HASH, Kind, Properties, Setting, ShareLaw, Size, Tuning, setting,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "maglev",
    summary: "a table that the nodes fill in turns",
    options: &[HASH, option("size", "65537", "a prime; 100 times the nodes keeps shares within 1%")],
    build: |options| {
        let key_hash = KeyHash::new(HashFunction::from_options(options)?);
        Ok(Arc::new(Maglev { key_hash, size: prime_size(options, "size", limits::POINTS)? }))
    },
};

const EVEN_SHARES: &[Setting] = &[setting("size", "655373", "Use a larger table (size=655373)")];

struct Maglev {
    key_hash: KeyHash,
    size: u64,
}

impl Algorithm for Maglev {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: true },
            tuning: Tuning { even_shares: EVEN_SHARES, ..Tuning::TEXTBOOK },
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if cluster.live_count() as u64 > self.size {
            unsupported!("a table of {} entries cannot hold every node; raise `size`", self.size);
        }
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let mut fillers = Vec::new();
        for index in cluster.live_by_name() {
            let node = &cluster.nodes()[index as usize];
            let name_hash = self.key_hash.of(node.name.as_bytes());
            let preferences = Preferences::new(draw(name_hash, 0), draw(name_hash, 1), self.size);
            fillers.push(Filler { node: index, weight: node.weight, entries_held: 0, preferences });
        }
        let table = fill(&mut fillers, self.size);
        Ok(Placement::new(self.key_hash, Shape::Table(Table::new(table))))
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Entries(self.size),
            share_law: ShareLaw::buckets_under(self.key_hash, self.size),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        // The table is filled afresh, and no closed form says how much that moves.
        Ok(ChangeFacts::default())
    }
}

/// A filler is one node while it claims its entries.
struct Filler {
    /// The node's index in the cluster.
    node: u32,
    weight: f64,
    entries_held: u64,
    preferences: Preferences,
}

/// A filler's next turn. Turns are taken in order of `due`, and on a tie by the earlier filler.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// The bits of a positive float, which sort as the float does.
    due: u64,
    filler: usize,
}

impl Turn {
    /// A node of twice the weight is due twice as often.
    fn next_of(fillers: &[Filler], filler: usize) -> Self {
        let Filler { entries_held, weight, .. } = fillers[filler];
        Self { due: ((entries_held + 1) as f64 / weight).to_bits(), filler }
    }
}

/// Returns the owner of each of `size` entries.
fn fill(fillers: &mut [Filler], size: u64) -> Vec<u32> {
    let mut turns: BinaryHeap<Reverse<Turn>> =
        (0..fillers.len()).map(|filler| Reverse(Turn::next_of(fillers, filler))).collect();
    let mut table = vec![NO_OWNER; size as usize];
    for _ in 0..size {
        let Some(mut earliest) = turns.peek_mut() else { break };
        let Reverse(turn) = &mut *earliest;
        let filler = &mut fillers[turn.filler];
        filler.preferences.claim(&mut table, filler.node);
        filler.entries_held += 1;
        *turn = Turn::next_of(fillers, turn.filler);
    }
    table
}
