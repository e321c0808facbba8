//! The allocator's view of a ring: how much of it each token and each node holds a copy of.
//!
//! A point keeps its index as others are added, and a range has the index of the point that ends it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::allocator::{cut, span};
use crate::sort;

/// No range has two copies in one group. A group is a rack or a node.
type Groups = SmallVec<[u32; 8]>;

/// A point is one token of the ring.
#[derive(Clone, Copy)]
struct Point {
    position: u64,
    /// The fraction of the ring that the owner holds a copy of through this token.
    span: f64,
    owner: u32,
    group: u32,
    previous: u32,
    next: u32,
}

#[derive(Clone)]
pub(super) struct Owner {
    pub tokens: f64,
    /// The sum of its tokens' spans.
    pub owned: f64,
    points: Vec<usize>,
}

/// An effect is what a new token would do: its own span, and the new spans of the points after it.
pub(super) struct Effect {
    pub own_span: f64,
    pub new_spans: SmallVec<[(usize, f64); 4]>,
}

#[derive(Clone)]
pub(super) struct LinkedTokens {
    points: Vec<Point>,
    owners: Vec<Owner>,
    copies: usize,
    /// The points that were added, and the owners whose share changed, since the ring last settled.
    new_points: Vec<usize>,
    changed_owners: Vec<usize>,
}

impl LinkedTokens {
    /// Takes each token's position and node, in order.
    pub fn new(tokens: &[(u64, u32)], group_of: impl Fn(u32) -> u32, copies: usize) -> Self {
        let mut ring = Self {
            points: Vec::with_capacity(tokens.len()),
            owners: Vec::new(),
            copies,
            new_points: Vec::new(),
            changed_owners: Vec::new(),
        };
        let count = tokens.len() as u32;
        let mut owner_of_node = FxHashMap::default();
        for (index, &(position, node)) in (0..).zip(tokens) {
            let owner = *owner_of_node.entry(node).or_insert_with(|| ring.add_owner(0.0, 0.0) as u32);
            let (previous, next) = ((index + count - 1) % count, (index + 1) % count);
            ring.points.push(Point { position, span: 0.0, owner, group: group_of(node), previous, next });
        }
        for index in 0..tokens.len() {
            let point = ring.points[index];
            let span = ring.span_of(point, |earlier| ring.points[earlier.previous as usize]);
            ring.points[index].span = span;
            let owner = &mut ring.owners[point.owner as usize];
            owner.tokens += 1.0;
            owner.owned += span;
            owner.points.push(index);
        }
        ring
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn copies(&self) -> usize {
        self.copies
    }

    pub fn midpoint(&self, range: usize) -> u64 {
        let end = &self.points[range];
        cut(self.points[end.previous as usize].position, end.position, 0.5)
    }

    pub fn owner_and_span(&self, point: usize) -> (usize, f64) {
        (self.points[point].owner as usize, self.points[point].span)
    }

    pub fn owner(&self, owner: usize) -> &Owner {
        &self.owners[owner]
    }

    /// Returns the index of the new owner.
    pub fn add_owner(&mut self, tokens: f64, owned: f64) -> usize {
        self.owners.push(Owner { tokens, owned, points: Vec::new() });
        self.owners.len() - 1
    }

    /// Returns what a token of `group` would do in the middle of `range`.
    pub fn effect_of(&self, range: usize, group: u32) -> Effect {
        let new = self.point_within(range, group);
        // On the ring that has the new point, this is the one before each.
        let end = self.points[range].position;
        let before =
            |point: &Point| if point.position == end { new } else { self.points[point.previous as usize] };
        let mut effect = Effect { own_span: self.span_of(new, before), new_spans: SmallVec::new() };
        // Only the first point of each of the next groups reaches back as far as the new one.
        let mut groups = Groups::new();
        let mut next = range;
        while groups.len() < self.copies {
            let point = self.points[next];
            if !groups.contains(&point.group) {
                effect.new_spans.push((next, self.span_of(point, before)));
                groups.push(point.group);
            }
            next = point.next as usize;
        }
        effect
    }

    /// Puts a token in the middle of `range`. Its owner had counted it as `assumed_span`.
    pub fn add(&mut self, range: usize, owner: usize, group: u32, assumed_span: f64) {
        let Effect { own_span, new_spans } = self.effect_of(range, group);
        for (other, new) in new_spans {
            let point = &mut self.points[other];
            self.owners[point.owner as usize].owned += new - std::mem::replace(&mut point.span, new);
            self.changed_owners.push(point.owner as usize);
        }
        let index = self.points.len();
        let point = Point { span: own_span, owner: owner as u32, ..self.point_within(range, group) };
        self.points[point.previous as usize].next = index as u32;
        self.points[range].previous = index as u32;
        self.points.push(point);
        self.owners[owner].owned += own_span - assumed_span;
        self.owners[owner].points.push(index);
        self.changed_owners.push(owner);
        self.new_points.push(index);
    }

    /// Ends a join, and returns the ranges in which a token would now do something else than before it.
    pub fn settle(&mut self) -> Vec<usize> {
        let mut owners = std::mem::take(&mut self.changed_owners);
        owners.sort_unstable();
        owners.dedup();
        for &owner in &owners {
            // The spans are added up afresh and in order, which gives the very bits that a new ring would have.
            let Owner { owned, points, .. } = &mut self.owners[owner];
            points.sort_unstable_by_key(|&point| self.points[point].position);
            *owned = points.iter().map(|&point| self.points[point].span).sum();
        }
        let mut ranges = Vec::new();
        // A token takes from the next few groups, and its own span reaches back over the last few.
        for &point in owners.iter().flat_map(|&owner| &self.owners[owner].points) {
            self.add_neighbours(point, |point| point.previous, &mut ranges);
        }
        for point in std::mem::take(&mut self.new_points) {
            self.add_neighbours(self.points[point].next as usize, |point| point.next, &mut ranges);
        }
        sort::by_position(&mut ranges, |&range| range as u64);
        ranges.dedup();
        ranges
    }

    /// Adds the points from `first` on, for as long as they are of no more groups than there are copies.
    fn add_neighbours(&self, first: usize, step: impl Fn(&Point) -> u32, found: &mut Vec<usize>) {
        let mut groups = Groups::new();
        let mut index = first;
        for _ in 0..self.points.len() {
            let point = &self.points[index];
            if !groups.contains(&point.group) {
                if groups.len() == self.copies {
                    return;
                }
                groups.push(point.group);
            }
            found.push(index);
            index = step(point) as usize;
        }
    }

    fn point_within(&self, range: usize, group: u32) -> Point {
        let previous = self.points[range].previous;
        Point { position: self.midpoint(range), span: 0.0, owner: 0, group, previous, next: range as u32 }
    }

    /// A span reaches back to the nearest earlier point of the same group, or of the `copies`-th other group.
    #[inline]
    fn span_of(&self, point: Point, before: impl Fn(&Point) -> Point) -> f64 {
        let mut other_groups = Groups::new();
        let mut earlier = point;
        loop {
            earlier = before(&earlier);
            if !other_groups.contains(&earlier.group) {
                other_groups.push(earlier.group);
            }
            if earlier.group == point.group || other_groups.len() == self.copies {
                return span(earlier.position, point.position);
            }
        }
    }
}
