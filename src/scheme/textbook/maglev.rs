//! Maglev (Eisenbud et al., NSDI 2016): nodes take turns to claim the entries of a table.
//!
//! A lookup is one read. A change rebuilds the table, and moves a few keys needlessly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::cluster::Cluster;
use crate::error::{Result, unsupported};
use crate::hash::splitmix::draw;
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::{NO_OWNER, Placement, Shape, Table};
use crate::scheme::preferences::{Preferences, prime_size};
use crate::scheme::{Algorithm, Claims, HASH, Kind, ShareLaw, Size};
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

struct Maglev {
    key_hash: KeyHash,
    size: u64,
}

impl Algorithm for Maglev {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn claims(&self) -> Claims {
        Claims { minimal: false, weighted: true, order_free: true }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if cluster.live().count() as u64 > self.size {
            unsupported!("a table of {} entries cannot hold every node; raise `size`", self.size);
        }
        Ok(())
    }

    fn size(&self, _cluster: &Cluster) -> Size {
        Size::Entries(self.size)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let filler = |index: u32| {
            let node = &cluster.nodes()[index as usize];
            let id = self.key_hash.of(node.name.as_bytes());
            (index, node.weight, 0.0, Preferences::new(draw(id, 0), draw(id, 1), self.size))
        };
        let mut fillers: Vec<_> = cluster.live_by_name().into_iter().map(filler).collect();
        // The turn goes to the least (held + 1) / weight, and on a tie to the smaller name.
        let turn =
            |held: f64, weight: f64, filler: usize| Reverse((((held + 1.0) / weight).to_bits(), filler));
        let mut turns: BinaryHeap<_> =
            fillers.iter().enumerate().map(|(place, filler)| turn(0.0, filler.1, place)).collect();
        let mut table = vec![NO_OWNER; self.size as usize];
        for _ in 0..self.size {
            let Some(mut next) = turns.peek_mut() else { break };
            let (node, weight, held, preferences) = &mut fillers[next.0.1];
            preferences.claim(&mut table, *node);
            *held += 1.0;
            *next = turn(*held, *weight, next.0.1);
        }
        Ok(Placement::new(self.key_hash, Shape::Table(Table::new(table))))
    }

    fn model(&self, _cluster: &Cluster) -> Option<ShareLaw> {
        ShareLaw::buckets_under(self.key_hash, self.size)
    }
}
