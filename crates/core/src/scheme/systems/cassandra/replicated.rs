//! The allocator's rule where ranges have several copies: each token goes to the midpoint of the range
//! where it most lowers the variance of ownership.
//!
//! Cassandra scores every range for each node that joins. A join changes few ranges and owners, so here the other
//! scores are only brought forward. That bounds them, and a range is scored exactly once its bound comes first.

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
    /// The same ring, except that during a join it has none of the newcomer's tokens.
    before_join: LinkedTokens,
    /// How many tokens a node takes.
    count: usize,
    first_len: usize,
    /// For the range that ends at each point, the gain of a newcomer's first token.
    first_gains: Vec<Gain>,
    /// The ranges whose first gain is out of date.
    stale: Vec<usize>,
}

/// A newcomer is the node that is joining.
struct Newcomer {
    owner: usize,
    group: u32,
    tokens: usize,
    /// The span that every token would have on a perfect ring, once it has joined.
    ideal_span: f64,
}

impl GrowingRing {
    /// The ring must have at least as many groups as copies, and `count` tokens.
    pub fn new(ring: LinkedTokens, count: usize) -> Self {
        let ranges = ring.len();
        Self {
            before_join: ring.clone(),
            ring,
            count,
            first_len: ranges,
            first_gains: vec![Gain::default(); ranges],
            stale: (0..ranges).collect(),
        }
    }

    /// Whether a node of `count` tokens should join this ring, and not a new one. Added points lie apart from
    /// their neighbours in memory, so a ring that has gained a sixteenth is better laid out afresh.
    pub fn serves(&self, count: usize) -> bool {
        count == self.count && 16 * (self.ring.len() - self.first_len) < self.first_len
    }

    /// Returns the tokens of a node of `group`. A ring serves again only if each node is a group of its own.
    pub fn join(&mut self, group: u32) -> Vec<u64> {
        let Self { ring, before_join, count, .. } = self;
        let count = *count;
        let ideal_span = ring.copies() as f64 / (ring.len() + count) as f64;
        // Each token that the newcomer has yet to place counts as an ideal one.
        let [owner, _] = [&mut *ring, &mut *before_join]
            .map(|ring| ring.add_owner(count as f64, count as f64 * ideal_span));
        let newcomer = Newcomer { owner, group, tokens: count, ideal_span };
        for &range in &self.stale {
            self.first_gains[range] = newcomer.gain(ring, range, 1);
        }

        let mut queue = Queue::new(before_join, &newcomer, &self.first_gains);
        let (mut ranges, mut tokens) = (Vec::new(), Vec::new());
        while tokens.len() < count
            && let Some(range) = queue.pop()
        {
            // Stored gains are out of date, so the best is placed only if it still is the best.
            let gain = newcomer.gain(ring, range, tokens.len() + 1).value;
            if queue.has_better_than(gain) {
                queue.push(gain, range);
            } else {
                ranges.push(range);
                tokens.push(ring.midpoint(range));
                ring.add(range, owner, group, ideal_span);
            }
        }

        for range in ranges {
            before_join.add(range, owner, group, ideal_span);
        }
        before_join.settle();
        self.stale = ring.settle();
        self.first_gains.resize(ring.len(), Gain::default());
        tokens
    }
}

impl Newcomer {
    /// Returns the gain of its token of this number, from 1, in the middle of `range`.
    fn gain(&self, ring: &LinkedTokens, range: usize, number: usize) -> Gain {
        let ideal_span = self.ideal_span;
        let Effect { own_span, new_spans } = ring.effect_of(range, self.group);
        let of_others = new_spans.iter().map(|&(point, new)| {
            let (owner, old) = ring.owner_and_span(point);
            (owner, old, new)
        });
        let mut value = 0.0;
        let mut changes_by_owner = SmallVec::<[(usize, f64); 8]>::new();
        for (owner, old, new) in [(self.owner, ideal_span, own_span)].into_iter().chain(of_others) {
            let error = |span: f64| ((span - ideal_span) / ring.owner(owner).tokens).powi(2);
            value += error(old) - error(new);
            match changes_by_owner.iter_mut().find(|(other, _)| *other == owner) {
                Some((_, change)) => *change += new - old,
                None => changes_by_owner.push((owner, new - old)),
            }
        }
        // The newcomer's own error counts only as far as its progress.
        let progress = number as f64 / self.tokens as f64;
        let mut slope = 0.0;
        for (owner, change) in changes_by_owner {
            let &Owner { tokens, owned, .. } = ring.owner(owner);
            let error = |owned: f64| (owned / tokens - ideal_span).powi(2);
            let is_newcomer = owner == self.owner;
            value += (error(owned) - error(owned + change)) * if is_newcomer { progress } else { 1.0 };
            slope += 2.0 * change * (1.0 + if is_newcomer { progress } else { tokens }) / (tokens * tokens);
        }
        Gain { value, ideal_span, slope }
    }

    /// Brings an earlier newcomer's first gain forward, and adds far more than rounding could have lost.
    #[inline]
    fn bound_from(&self, earlier: &Gain) -> f64 {
        const MARGIN: f64 = 1e-9;
        let tokens = self.tokens as f64;
        // Only the newcomer's own errors bend the curve, so all ranges have this in common.
        let curvature = -(1.0 + 1.0 / tokens) / (tokens * tokens);
        let shift = self.ideal_span - earlier.ideal_span;
        earlier.value + shift * (earlier.slope + shift * curvature) + MARGIN * earlier.ideal_span.powi(2)
    }
}

/// A queue gives ranges in the order of their gains. Few are ever taken, so the others wait under a bound.
struct Queue<'a> {
    before_join: &'a LinkedTokens,
    newcomer: &'a Newcomer,
    earlier_gains: &'a [Gain],
    entries: BinaryHeap<(i64, Entry)>,
}

/// Of equal gains, the range at the higher position comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entry {
    Scored { midpoint: u64, range: usize },
    Bounded { range: usize },
    Block { first_range: usize },
}

impl<'a> Queue<'a> {
    const BLOCK: usize = 16;

    fn new(before_join: &'a LinkedTokens, newcomer: &'a Newcomer, earlier_gains: &'a [Gain]) -> Self {
        let mut blocks = Vec::new();
        for (block, gains) in earlier_gains.chunks(Self::BLOCK).enumerate() {
            let bounds = gains.iter().map(|gain| newcomer.bound_from(gain));
            let best = bounds.fold(f64::MIN, |best, bound| if bound > best { bound } else { best });
            blocks.push((ordered(best), Entry::Block { first_range: block * Self::BLOCK }));
        }
        Self { before_join, newcomer, earlier_gains, entries: blocks.into() }
    }

    fn pop(&mut self) -> Option<usize> {
        let (_, range) = self.best()?;
        self.entries.pop();
        Some(range)
    }

    fn push(&mut self, gain: f64, range: usize) {
        self.entries
            .push((ordered(gain), Entry::Scored { midpoint: self.before_join.midpoint(range), range }));
    }

    fn has_better_than(&mut self, gain: f64) -> bool {
        self.best().is_some_and(|(best, _)| ordered(gain) < best)
    }

    /// Scores ranges until the first is exact, and returns its gain and its range.
    fn best(&mut self) -> Option<(i64, usize)> {
        loop {
            match *self.entries.peek()? {
                (gain, Entry::Scored { range, .. }) => return Some((gain, range)),
                (_, Entry::Bounded { range }) => {
                    self.entries.pop();
                    self.push(self.newcomer.gain(self.before_join, range, 1).value, range);
                }
                (_, Entry::Block { first_range }) => {
                    self.entries.pop();
                    for (range, gain) in
                        (first_range..).zip(&self.earlier_gains[first_range..]).take(Self::BLOCK)
                    {
                        self.entries
                            .push((ordered(self.newcomer.bound_from(gain)), Entry::Bounded { range }));
                    }
                }
            }
        }
    }
}

/// Returns an integer that sorts as the float does.
fn ordered(value: f64) -> i64 {
    let size = value.abs().to_bits() as i64;
    if value < 0.0 { -size } else { size }
}
