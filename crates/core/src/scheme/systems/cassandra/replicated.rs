//! The allocator's rule where ranges have several copies: each token goes to the midpoint of the range
//! where it most lowers the variance of ownership.
//!
//! Cassandra scores every range for each node that joins. A join changes few ranges and owners, so here
//! only their scores are found again.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::linked_tokens::{Effect, LinkedTokens, Owner};

/// A gain is how far a token in one range would lower the squared errors of the spans and of the owners.
#[derive(Clone, Copy, Default)]
struct Gain {
    value: f64,
    /// The value is a quadratic in the ideal span. It was found at this span, where it has this slope.
    ideal_span: f64,
    slope: f64,
}

/// A growing ring is one that nodes join in turn, each with as many tokens as the last.
pub(super) struct GrowingRing {
    ring: LinkedTokens,
    /// How many tokens a node takes.
    count: usize,
    /// For the range that ends at each point, the gain of a newcomer's first token.
    first_gains: Vec<Gain>,
    /// The ranges whose first gain is out of date.
    stale: Vec<usize>,
}

/// A newcomer is the node that is joining.
struct Newcomer {
    owner: usize,
    group: u32,
    /// The span that every token would have on a perfect ring, once it has joined.
    ideal_span: f64,
}

impl GrowingRing {
    /// The ring must have at least as many groups as copies, and `count` tokens.
    pub fn new(ring: LinkedTokens, count: usize) -> Self {
        let ranges = ring.len();
        Self { ring, count, first_gains: vec![Gain::default(); ranges], stale: (0..ranges).collect() }
    }

    pub fn tokens_per_node(&self) -> usize {
        self.count
    }

    /// Returns the tokens of a node of `group`. A ring serves again only if each node is a group of its own.
    pub fn join(&mut self, group: u32) -> Vec<u64> {
        let count = self.count;
        let ideal_span = self.ring.copies() as f64 / (self.ring.len() + count) as f64;
        // Each token that the newcomer has yet to place counts as an ideal one.
        let owner = self.ring.add_owner(count as f64, count as f64 * ideal_span);
        let newcomer = Newcomer { owner, group, ideal_span };
        for range in std::mem::take(&mut self.stale) {
            self.first_gains[range] = self.gain(range, &newcomer, 1);
        }

        let mut queue = Queue::new(self.first_gains_of(&newcomer));
        let mut added = Vec::new();
        while added.len() < count
            && let Some(range) = queue.pop(&self.ring)
        {
            // Stored gains are out of date, so the best is placed only if it still is the best.
            let gain = self.gain(range, &newcomer, added.len() + 1).value;
            if queue.has_better_than(gain) {
                queue.push(gain, range, &self.ring);
            } else {
                added.push(self.ring.add(range, owner, group, ideal_span));
            }
        }
        self.stale = self.ring.take_changed_ranges();
        self.first_gains.resize(self.ring.len(), Gain::default());
        added.into_iter().map(|point| self.ring.position(point)).collect()
    }

    /// Returns the first gain of each range, at the newcomer's ideal span.
    fn first_gains_of(&self, newcomer: &Newcomer) -> Vec<f64> {
        let count = self.count as f64;
        // Only the newcomer's own errors bend the curve, so all ranges have this in common.
        let curvature = -(1.0 + 1.0 / count) / (count * count);
        let at_new_span = |gain: &Gain| {
            let shift = newcomer.ideal_span - gain.ideal_span;
            gain.value + shift * (gain.slope + shift * curvature)
        };
        self.first_gains.iter().map(at_new_span).collect()
    }

    /// Returns the gain of the newcomer's token of this number, from 1, in the middle of `range`.
    fn gain(&self, range: usize, newcomer: &Newcomer, number: usize) -> Gain {
        let ideal_span = newcomer.ideal_span;
        let Effect { own_span, new_spans } = self.ring.effect_of(range, newcomer.group);
        let of_others = new_spans.iter().map(|&(point, new)| {
            let (owner, old) = self.ring.owner_and_span(point);
            (owner, old, new)
        });
        let mut value = 0.0;
        let mut changes_by_owner = SmallVec::<[(usize, f64); 8]>::new();
        for (owner, old, new) in [(newcomer.owner, ideal_span, own_span)].into_iter().chain(of_others) {
            let error = |span: f64| ((span - ideal_span) / self.ring.owner(owner).tokens).powi(2);
            value += error(old) - error(new);
            match changes_by_owner.iter_mut().find(|(other, _)| *other == owner) {
                Some((_, change)) => *change += new - old,
                None => changes_by_owner.push((owner, new - old)),
            }
        }
        // The newcomer's own error counts only as far as its progress.
        let progress = number as f64 / self.count as f64;
        let mut slope = 0.0;
        for (owner, change) in changes_by_owner {
            let &Owner { tokens, owned, .. } = self.ring.owner(owner);
            let error = |owned: f64| (owned / tokens - ideal_span).powi(2);
            let is_newcomer = owner == newcomer.owner;
            value += (error(owned) - error(owned + change)) * if is_newcomer { progress } else { 1.0 };
            slope += 2.0 * change * (1.0 + if is_newcomer { progress } else { tokens }) / (tokens * tokens);
        }
        Gain { value, ideal_span, slope }
    }
}

/// A queue gives ranges in the order of their gains. Few are ever taken, so the others wait in blocks.
struct Queue {
    first_gains: Vec<f64>,
    entries: BinaryHeap<(i64, Entry)>,
}

/// Of equal gains, the range at the higher position comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Range {
        midpoint: u64,
        range: usize,
    },
    /// It has the gain of its best range.
    Block {
        first_range: usize,
    },
}

impl Queue {
    const BLOCK: usize = 16;

    fn new(first_gains: Vec<f64>) -> Self {
        let mut blocks = Vec::new();
        for (block, gains) in first_gains.chunks(Self::BLOCK).enumerate() {
            let best = gains.iter().fold(f64::MIN, |best, &gain| if gain > best { gain } else { best });
            blocks.push((ordered(best), Entry::Block { first_range: block * Self::BLOCK }));
        }
        Self { first_gains, entries: blocks.into() }
    }

    fn pop(&mut self, ring: &LinkedTokens) -> Option<usize> {
        loop {
            match self.entries.pop()?.1 {
                Entry::Range { range, .. } => return Some(range),
                Entry::Block { first_range } => {
                    for range in first_range..self.first_gains.len().min(first_range + Self::BLOCK) {
                        self.push(self.first_gains[range], range, ring);
                    }
                }
            }
        }
    }

    fn push(&mut self, gain: f64, range: usize, ring: &LinkedTokens) {
        self.entries.push((ordered(gain), Entry::Range { midpoint: ring.midpoint(range), range }));
    }

    fn has_better_than(&self, gain: f64) -> bool {
        self.entries.peek().is_some_and(|&(best, _)| ordered(gain) < best)
    }
}

/// Returns an integer that sorts as the float does.
fn ordered(value: f64) -> i64 {
    let size = value.abs().to_bits() as i64;
    if value < 0.0 { -size } else { size }
}
