//! The allocator's rule where ranges have several copies: each token goes to the midpoint of the range
//! where it most lowers the variance of ownership.

use std::collections::{BinaryHeap, HashMap};

use smallvec::SmallVec;

use super::allocator::{cut, span};

/// A point is one token of the ring.
#[derive(Clone, Copy)]
struct Point {
    position: u64,
    /// An index into [`Ring::owners`].
    owner: usize,
    /// No range has two copies in one group. A group is a rack or a node.
    group: u32,
    /// The fraction of the ring that the owner holds a copy of through this token.
    span: f64,
}

#[derive(Clone, Copy, Default)]
struct Owner {
    tokens: f64,
    /// The sum of its tokens' spans.
    owned: f64,
}

/// The node that joins is the first owner.
const NEWCOMER: usize = 0;

struct Ring {
    points: Vec<Point>,
    owners: Vec<Owner>,
    copies: usize,
    new_group: u32,
    /// The span that every token would have on a perfect ring.
    ideal_span: f64,
}

/// An effect is what a new token would do: its own span, and the new spans of the points after it.
struct Effect {
    place: usize,
    own_span: f64,
    new_spans: SmallVec<[(usize, f64); 4]>,
}

/// Returns the `count` tokens of `node`. The ring must have at least `copies` groups, and `count` tokens.
pub(super) fn tokens(
    ring: &[(u64, u32)],
    group_of: impl Fn(u32) -> u32,
    node: u32,
    copies: usize,
    count: usize,
) -> Vec<u64> {
    let midpoint = |place: usize| cut(ring[(place + ring.len() - 1) % ring.len()].0, ring[place].0, 0.5);
    let candidates: Vec<_> = (0..ring.len()).map(midpoint).collect();
    let mut ring = Ring::new(ring, &group_of, group_of(node), copies, count);

    let score = |ring: &Ring, position, step: usize| ordered(ring.gain(position, step as f64 / count as f64));
    let mut queue =
        BinaryHeap::from_iter(candidates.iter().map(|&position| (score(&ring, position, 1), position)));
    let mut tokens = Vec::new();
    while tokens.len() < count
        && let Some((_, position)) = queue.pop()
    {
        // Stored gains are out of date, so the best is placed only if it still is the best.
        let gain = score(&ring, position, tokens.len() + 1);
        if queue.peek().is_some_and(|&(next_best, _)| gain < next_best) {
            queue.push((gain, position));
        } else {
            ring.add(position);
            tokens.push(position);
        }
    }
    tokens
}

/// Returns an integer that sorts as the float does.
fn ordered(value: f64) -> i64 {
    let size = value.abs().to_bits() as i64;
    if value < 0.0 { -size } else { size }
}

impl Ring {
    fn new(
        ring: &[(u64, u32)],
        group_of: impl Fn(u32) -> u32,
        new_group: u32,
        copies: usize,
        count: usize,
    ) -> Self {
        let ideal_span = copies as f64 / (ring.len() + count) as f64;
        // Each token that the newcomer has yet to place counts as an ideal one.
        let mut owners = vec![Owner { tokens: count as f64, owned: count as f64 * ideal_span }];
        let mut owner_of_node = HashMap::new();
        let mut points = Vec::new();
        for &(position, node) in ring {
            let owner = *owner_of_node.entry(node).or_insert(owners.len());
            owners.resize(owners.len().max(owner + 1), Owner::default());
            points.push(Point { position, owner, group: group_of(node), span: 0.0 });
        }
        let mut ring = Self { points, owners, copies, new_group, ideal_span };
        for place in 0..ring.points.len() {
            let point = ring.points[place];
            let span = ring.span_of(point, ring.before(place));
            ring.points[place].span = span;
            ring.owners[point.owner].tokens += 1.0;
            ring.owners[point.owner].owned += span;
        }
        ring
    }

    /// Returns the points before `place`, nearest first, once round.
    fn before(&self, place: usize) -> impl Iterator<Item = Point> {
        let (earlier, later) = self.points.split_at(place);
        earlier.iter().rev().chain(later.iter().rev()).copied()
    }

    /// A span reaches back to the nearest earlier point of the same group, or of the `copies`-th other group.
    fn span_of(&self, point: Point, earlier_points: impl Iterator<Item = Point>) -> f64 {
        let mut other_groups = SmallVec::<[u32; 8]>::new();
        for earlier in earlier_points {
            if !other_groups.contains(&earlier.group) {
                other_groups.push(earlier.group);
            }
            if earlier.group == point.group || other_groups.len() == self.copies {
                return span(earlier.position, point.position);
            }
        }
        1.0
    }

    fn new_point(&self, position: u64, span: f64) -> Point {
        Point { position, owner: NEWCOMER, group: self.new_group, span }
    }

    fn effect_of(&self, position: u64) -> Effect {
        let place = self.points.partition_point(|point| point.position < position);
        let new = self.new_point(position, 0.0);
        let mut effect =
            Effect { place, own_span: self.span_of(new, self.before(place)), new_spans: SmallVec::new() };
        // Only the first point of each of the next groups reaches back as far as the new one.
        let mut groups = SmallVec::<[u32; 8]>::new();
        for (passed, next) in (place..self.points.len()).chain(0..place).enumerate() {
            let point = self.points[next];
            if groups.contains(&point.group) {
                continue;
            }
            let earlier_points = self.before(next).take(passed).chain([new]).chain(self.before(place));
            effect.new_spans.push((next, self.span_of(point, earlier_points)));
            groups.push(point.group);
            if groups.len() == self.copies {
                break;
            }
        }
        effect
    }

    /// Returns how far a token at `position` would lower the squared errors of the spans and of the owners.
    /// The newcomer's own error counts only as far as its `progress`.
    fn gain(&self, position: u64, progress: f64) -> f64 {
        let Effect { own_span, new_spans, .. } = self.effect_of(position);
        let of_others =
            new_spans.iter().map(|&(place, new)| (self.points[place].owner, self.points[place].span, new));
        let mut gain = 0.0;
        let mut changes_by_owner = SmallVec::<[(usize, f64); 8]>::new();
        for (owner, old, new) in [(NEWCOMER, self.ideal_span, own_span)].into_iter().chain(of_others) {
            let error = |span: f64| ((span - self.ideal_span) / self.owners[owner].tokens).powi(2);
            gain += error(old) - error(new);
            match changes_by_owner.iter_mut().find(|(other, _)| *other == owner) {
                Some((_, change)) => *change += new - old,
                None => changes_by_owner.push((owner, new - old)),
            }
        }
        for (owner, change) in changes_by_owner {
            let Owner { tokens, owned } = self.owners[owner];
            let error = |owned: f64| (owned / tokens - self.ideal_span).powi(2);
            gain += (error(owned) - error(owned + change)) * if owner == NEWCOMER { progress } else { 1.0 };
        }
        gain
    }

    fn add(&mut self, position: u64) {
        let Effect { place, own_span, new_spans } = self.effect_of(position);
        for (other, new) in new_spans {
            let point = &mut self.points[other];
            self.owners[point.owner].owned += new - std::mem::replace(&mut point.span, new);
        }
        self.owners[NEWCOMER].owned += own_span - self.ideal_span;
        self.points.insert(place, self.new_point(position, own_span));
    }
}
