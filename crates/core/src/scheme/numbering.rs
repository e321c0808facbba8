//! Which node each bucket stands for, kept through changes.

use std::any::Any;
use std::hint::black_box;

use super::Buckets;
use super::renumbering::Renumbering;
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::hash::splitmix::draw;
use crate::limits;
use crate::placement::{Lookup, NO_OWNER, Placement, Repeated, Shape, Visit, visit_attempts};
use crate::text::grouped;

/// A numbering is a set of buckets, and the node that each stands for.
#[derive(Clone)]
pub(super) struct Numbering<B> {
    pub buckets: B,
    /// It is set if only the last bucket can go.
    renumbering: Option<Renumbering>,
    /// The node of each bucket, or `NO_OWNER` for a bucket that was removed.
    nodes: Vec<u32>,
    /// Whether each bucket is the node of its own number, so that a lookup need not read `nodes`.
    is_in_list_order: bool,
}

impl<B: Buckets> Numbering<B> {
    /// Gives every node a bucket in list order, and then removes those that are not live, the last first.
    pub fn new(empty: B, renumbering: Option<Renumbering>, cluster: &Cluster) -> Result<Self> {
        let mut numbering = Self {
            buckets: empty,
            renumbering,
            nodes: Vec::with_capacity(cluster.len()),
            is_in_list_order: false,
        };
        for (node, _) in cluster.numbered() {
            numbering.add(node)?;
        }
        let idle = (0..cluster.len()).rev().filter(|&node| !cluster.nodes()[node].is_live());
        numbering.remove(&idle.collect::<Vec<_>>(), cluster.len())?;
        Ok(numbering)
    }

    /// Returns a copy of the numbering behind a placement, with the change made to it.
    pub fn after(
        before: &Placement,
        renumbering: Option<Renumbering>,
        transition: &Transition,
    ) -> Result<Self> {
        let Some(old) = Self::behind(before) else {
            bail!("the placement was made by another scheme; give one of this scheme's");
        };
        let mut numbering = Self { renumbering, is_in_list_order: false, ..old.clone() };
        numbering.follow(transition)?;
        Ok(numbering)
    }

    /// Returns the numbering behind a placement, if that has buckets of this type.
    pub fn behind(placement: &Placement) -> Option<&Self> {
        let Shape::Opaque(lookup) = placement.shape() else { return None };
        (&**lookup as &dyn Any).downcast_ref()
    }

    pub fn into_placement(self, key_hash: KeyHash) -> Placement {
        let has_copy_order = self.buckets.copy(0, 1).is_some();
        Placement::new(key_hash, Shape::Opaque(Box::new(self))).with_own_copy_order(has_copy_order)
    }

    /// Speeds lookups up. The buckets must never name one that is not live, which a registered scheme may do.
    pub fn trusting_its_buckets(self) -> Self {
        Self { is_in_list_order: self.nodes.iter().copied().eq(0..self.nodes.len() as u32), ..self }
    }

    /// A registered scheme may name a bucket that is not live, which then has no node.
    #[inline(always)]
    fn node_of(&self, bucket: u32) -> u32 {
        self.nodes.get(bucket as usize).copied().unwrap_or(NO_OWNER)
    }

    /// Nodes go and come in the order of the step. Without one, the highest bucket goes first, and the
    /// first node in the list comes first.
    fn follow(&mut self, transition: &Transition) -> Result<()> {
        let mut leavers = transition.step.nodes().to_vec();
        leavers.extend(self.nodes.iter().rev().filter(|&&node| node != NO_OWNER).map(|&node| node as usize));
        leavers.retain(|&node| !transition.stays_live(node as u32));
        self.remove(&leavers, transition.before.len())?;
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
        let bucket = self.buckets.add()?;
        if self.node_of(bucket) != NO_OWNER || u64::from(bucket) >= limits::POINTS {
            let most = grouped(limits::POINTS);
            bail!(
                "the scheme's `add` returned the bucket {bucket}; it must return one below {most} that is not live"
            );
        }
        if B::CAN_ONLY_LOSE_LAST && bucket as usize != self.nodes.len() {
            bail!(
                "the scheme's `add` returned the bucket {bucket}; where only the last can go, it must return {}",
                self.nodes.len()
            );
        }
        self.nodes.resize(self.nodes.len().max(bucket as usize + 1), NO_OWNER);
        self.nodes[bucket as usize] = node;
        Ok(bucket)
    }

    /// Takes away the bucket of each leaver in turn, if it still has one. The cluster has `node_count` nodes.
    fn remove(&mut self, leavers: &[usize], node_count: usize) -> Result<()> {
        if leavers.is_empty() {
            return Ok(());
        }
        let mut bucket_of = vec![None; node_count];
        for (bucket, &node) in (0..).zip(&self.nodes).filter(|(_, node)| **node != NO_OWNER) {
            bucket_of[node as usize] = Some(bucket);
        }
        let renumbering = self.renumbering;
        let mut end = self.nodes.len() as u32;
        for &leaver in leavers {
            let Some(bucket) = bucket_of[leaver].take() else { continue };
            self.nodes[bucket as usize] = NO_OWNER;
            if renumbering.is_none() {
                self.buckets.remove(bucket)?;
                continue;
            }
            end -= 1;
            self.buckets.remove(end)?;
            if renumbering == Some(Renumbering::Swap) && bucket != end {
                self.nodes.swap(bucket as usize, end as usize);
                bucket_of[self.nodes[bucket as usize] as usize] = Some(bucket);
            }
        }
        if renumbering.is_some() {
            self.nodes.retain(|&node| node != NO_OWNER);
        }
        self.trim();
        Ok(())
    }

    /// Removes a live bucket, adds one for the same node, and returns that.
    #[inline]
    fn take_out_and_put_back(&mut self, bucket: u32) -> Result<u32> {
        let node = std::mem::replace(&mut self.nodes[bucket as usize], NO_OWNER);
        if B::CAN_ONLY_LOSE_LAST {
            self.nodes.pop();
        }
        self.buckets.remove(bucket)?;
        black_box(self).add(node)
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
        let bucket = self.buckets.bucket(*hash);
        if self.is_in_list_order { bucket } else { self.node_of(bucket) }
    }

    fn owners(&self, hashes: &[u64], owners: &mut [u32]) {
        self.buckets.buckets(hashes, owners);
        if !self.is_in_list_order {
            for owner in owners.iter_mut() {
                *owner = self.node_of(*owner);
            }
        }
    }

    fn rank(&self, &hash: &u64, _scratch: &mut Vec<u64>, visit: &mut Visit) {
        let bucket_at = |attempt| match attempt {
            0 => Some(self.buckets.bucket(hash)),
            _ => self.buckets.copy(hash, attempt),
        };
        visit_attempts(self.nodes.len(), |attempt| Some(self.node_of(bucket_at(attempt)?)), visit);
    }

    /// A random live bucket goes and its node comes back, or the last one where only that can go.
    fn repeated_update(&self) -> Option<Repeated<'static>> {
        const PICKS: usize = 1 << 16;
        let mut live: Vec<_> =
            (0..self.nodes.len() as u32).filter(|&bucket| self.nodes[bucket as usize] != NO_OWNER).collect();
        let mut numbering = self.clone();
        if live.len() == 1 {
            // One bucket must stay, so a second is the one that goes.
            live = vec![numbering.add(0).ok()?];
        } else if B::CAN_ONLY_LOSE_LAST {
            live = live.split_off(live.len() - 1);
        } else if live.len() > PICKS {
            // The timing loop's own list stays small enough for the cache.
            live = live.iter().copied().step_by(live.len().div_ceil(PICKS)).collect();
        }
        let picks: Vec<_> =
            (0..PICKS as u64).map(|pick| (draw(0, pick) as usize % live.len()) as u16).collect();
        let mut next = 0;
        let mut round = move || {
            // The node need not get the same bucket back.
            let bucket = &mut live[usize::from(picks[next])];
            next = (next + 1) % PICKS;
            *bucket = numbering.take_out_and_put_back(*bucket)?;
            Ok::<(), crate::Error>(())
        };
        round().ok()?;
        Some(Box::new(move |rounds| drop((0..rounds).try_for_each(|_| round()))))
    }

    fn bytes(&self) -> usize {
        self.buckets.bytes() + self.nodes.capacity() * size_of::<u32>()
    }
}
