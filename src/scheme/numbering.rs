//! Which node each bucket stands for, kept through changes.

use std::any::Any;
#[cfg(feature = "experiments")]
use std::hint::black_box;

use super::numbered::{Buckets, Renumbering};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, bail};
use crate::placement::{Lookup, NO_OWNER, Placement, Shape};
#[cfg(feature = "experiments")]
use crate::{hash::splitmix::draw, placement::Repeated};

/// A numbering is a set of buckets, and the node that each stands for.
#[derive(Clone)]
pub(super) struct Numbering<B> {
    pub buckets: B,
    /// The node of each bucket, or `NO_OWNER` for a bucket that was removed.
    nodes: Vec<u32>,
}

impl<B: Buckets> Numbering<B> {
    /// Gives every node a bucket in list order, and then removes those that are not live, the last first.
    pub fn new(empty: B, cluster: &Cluster) -> Result<Self> {
        let mut numbering = Self { buckets: empty, nodes: Vec::with_capacity(cluster.len()) };
        for (node, _) in cluster.numbered() {
            numbering.add(node)?;
        }
        let idle = (0..cluster.len()).rev().filter(|&node| !cluster.nodes()[node].is_live());
        numbering.remove(&Vec::from_iter(idle), cluster.len());
        Ok(numbering)
    }

    pub fn of(placement: &Placement) -> Result<&Self> {
        if let Shape::Opaque(lookup) = placement.shape()
            && let Some(numbering) = (&**lookup as &dyn Any).downcast_ref()
        {
            return Ok(numbering);
        }
        bail!("the placement was made by another scheme; give one of this scheme's")
    }

    /// Nodes go and come in the order of the step. Without one, the highest bucket goes first, and the
    /// first node in the list comes first.
    pub fn follow(&mut self, transition: &Transition) -> Result<()> {
        let mut leavers = transition.step.nodes().to_vec();
        leavers.extend(self.nodes.iter().rev().filter(|&&node| node != NO_OWNER).map(|&node| node as usize));
        leavers.retain(|&node| !transition.stays_live(node as u32));
        self.remove(&leavers, transition.before.len());
        self.nodes = transition.carry_over(&self.nodes);

        let mut has_bucket = vec![false; transition.after.len()];
        for &node in self.nodes.iter().filter(|&&node| node != NO_OWNER) {
            has_bucket[node as usize] = true;
        }
        let recovering = if let Step::Recover(nodes) = &transition.step { &nodes[..] } else { &[] };
        for node in recovering.iter().copied().chain(0..transition.after.len()) {
            if !has_bucket[node] && transition.after.nodes()[node].is_live() {
                has_bucket[node] = true;
                self.add(node as u32)?;
            }
        }
        self.trim();
        Ok(())
    }

    /// Returns the node's bucket.
    fn add(&mut self, node: u32) -> Result<u32> {
        let bucket = self.buckets.add()? as usize;
        self.nodes.resize(self.nodes.len().max(bucket + 1), NO_OWNER);
        self.nodes[bucket] = node;
        Ok(bucket as u32)
    }

    /// Takes away the bucket of each leaver in turn, if it still has one. The cluster has `node_count` nodes.
    fn remove(&mut self, leavers: &[usize], node_count: usize) {
        if leavers.is_empty() {
            return;
        }
        let mut bucket_of = vec![None; node_count];
        for (bucket, &node) in (0..).zip(&self.nodes).filter(|(_, node)| **node != NO_OWNER) {
            bucket_of[node as usize] = Some(bucket);
        }
        let renumbering = self.buckets.renumbering();
        let mut end = self.nodes.len() as u32;
        for &leaver in leavers {
            let Some(bucket) = bucket_of[leaver].take() else { continue };
            self.nodes[bucket as usize] = NO_OWNER;
            if renumbering.is_none() {
                self.buckets.remove(bucket);
                continue;
            }
            end -= 1;
            self.buckets.remove(end);
            if renumbering == Some(Renumbering::Swap) && bucket != end {
                self.nodes.swap(bucket as usize, end as usize);
                bucket_of[self.nodes[bucket as usize] as usize] = Some(bucket);
            }
        }
        if renumbering.is_some() {
            self.nodes.retain(|&node| node != NO_OWNER);
        }
        self.trim();
    }

    /// No lookup ends past the last live bucket, so the list need hold no more.
    fn trim(&mut self) {
        while self.nodes.pop_if(|node| *node == NO_OWNER).is_some() {}
        self.nodes.shrink_to_fit();
    }
}

impl<B: Buckets> Lookup<u64> for Numbering<B> {
    #[inline(always)]
    fn owner(&self, hash: &u64) -> u32 {
        self.nodes[self.buckets.bucket(*hash) as usize]
    }

    fn owners(&self, hashes: &[u64], owners: &mut [u32]) {
        self.buckets.buckets(hashes, owners);
        for owner in owners.iter_mut() {
            *owner = self.nodes[*owner as usize];
        }
    }

    /// A random live bucket goes and comes back, or the last one where only that can go.
    #[cfg(feature = "experiments")]
    fn repeated_update(&self) -> Option<Repeated<'static>> {
        const MOST_PICKS: u64 = 1 << 16;
        let mut live = Vec::from_iter(
            (0..self.nodes.len() as u32).filter(|&bucket| self.nodes[bucket as usize] != NO_OWNER),
        );
        let mut numbering = self.clone();
        if live.len() == 1 {
            // One bucket must stay, so a second is the one that goes.
            live = vec![numbering.add(0).ok()?];
        } else if self.buckets.renumbering().is_some() {
            live = live.split_off(live.len() - 1);
        }
        let picks = Vec::from_iter((0..MOST_PICKS).map(|pick| live[draw(0, pick) as usize % live.len()]));
        let mut next = 0;
        Some(Box::new(move |rounds| {
            for _ in 0..rounds {
                let bucket = picks[next];
                next = (next + 1) % MOST_PICKS as usize;
                let node = std::mem::replace(&mut numbering.nodes[bucket as usize], NO_OWNER);
                numbering.buckets.remove(bucket);
                drop(black_box(&mut numbering).add(node));
            }
        }))
    }

    fn bytes(&self) -> usize {
        self.buckets.bytes() + self.nodes.capacity() * size_of::<u32>()
    }
}
