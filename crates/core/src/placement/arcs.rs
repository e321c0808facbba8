//! The arcs shape: sorted points that cut the hash space.

use crate::sort::{self, Prefixes};

/// Arcs are a ring of points, each with an owner.
///
/// A hash belongs to the first point at or after it, wrapping. Of equal points the first
/// takes the arc, and the others have empty ones.
pub struct Arcs {
    index: PointIndex,
    owners: Vec<u32>,
}

impl Arcs {
    /// Takes at least one (position, owner). Equal positions keep the order in which they are given.
    pub fn new(mut points: Vec<(u64, u32)>) -> Self {
        sort::by_position(&mut points, |&(position, _)| position);
        Self::from_sorted(points.into_iter())
    }

    /// Does the same for points that are in order already.
    pub fn from_sorted(points: impl ExactSizeIterator<Item = (u64, u32)>) -> Self {
        // The index adds one more position.
        let mut lists = (Vec::with_capacity(points.len() + 1), Vec::with_capacity(points.len()));
        lists.extend(points);
        let (positions, owners) = lists;
        Self { index: PointIndex::new(positions), owners }
    }

    pub fn index(&self) -> &PointIndex {
        &self.index
    }

    pub fn points(&self) -> &[u64] {
        self.index.points()
    }

    pub fn owners(&self) -> &[u32] {
        &self.owners
    }

    #[inline(always)]
    pub fn owner(&self, hash: u64) -> u32 {
        self.owners[self.index.arc(hash)]
    }

    pub fn owners_of(&self, hashes: &[u64], owners: &mut [u32]) {
        self.index.arcs(hashes, owners);
        for owner in owners {
            *owner = self.owners[*owner as usize];
        }
    }

    /// The owner of each point in turn, once round, from the one that `hash` belongs to.
    #[inline]
    pub fn clockwise(&self, hash: u64) -> impl Iterator<Item = u32> {
        let (before, from) = self.owners.split_at(self.index.arc(hash));
        from.iter().chain(before).copied()
    }

    /// The memory of a ring of this many points.
    pub fn bytes_for(points: usize) -> usize {
        (points + 1) * size_of::<u64>() + (points + PointIndex::prefixes(points) + 1) * size_of::<u32>()
    }
}

/// A point index is sorted points, with a table on the hash's top bits that leads almost straight to its arc.
pub struct PointIndex {
    /// The points end with an extra `u64::MAX`, so that no scan runs off the end.
    points: Vec<u64>,
    /// For each prefix, how many points have a smaller one.
    starts: Vec<u32>,
    prefixes: Prefixes,
}

impl PointIndex {
    /// Takes at least one point, in ascending order.
    pub fn new(mut points: Vec<u64>) -> Self {
        let prefixes = Prefixes::new(Self::prefixes(points.len()), points.last().copied().unwrap_or(0));
        let starts = prefixes.starts(points.iter().copied());
        points.reserve_exact(1);
        points.push(u64::MAX);
        Self { points, starts, prefixes }
    }

    /// There are two to four prefixes for each point, so most hold no point and few hold more than one.
    fn prefixes(points: usize) -> usize {
        (2 * points).next_power_of_two()
    }

    pub fn points(&self) -> &[u64] {
        &self.points[..self.points.len() - 1]
    }

    pub fn into_points(mut self) -> Vec<u64> {
        self.points.pop();
        self.points
    }

    /// The index of the first point at or after `hash`, wrapping.
    #[inline(always)]
    pub fn arc(&self, hash: u64) -> usize {
        arc_from(&self.points, self.first_candidate(hash) as usize, hash)
    }

    /// Does that for each hash. In two passes, the reads of many lookups wait for memory together.
    pub fn arcs(&self, hashes: &[u64], arcs: &mut [u32]) {
        for (arc, &hash) in arcs.iter_mut().zip(hashes) {
            *arc = self.first_candidate(hash);
        }
        let points = &self.points[..];
        for (arc, &hash) in arcs.iter_mut().zip(hashes) {
            *arc = arc_from(points, *arc as usize, hash) as u32;
        }
    }

    #[inline(always)]
    fn first_candidate(&self, hash: u64) -> u32 {
        self.starts[self.prefixes.of(hash).min(self.starts.len() as u64 - 1) as usize]
    }
}

#[inline(always)]
fn arc_from(points: &[u64], start: usize, hash: u64) -> usize {
    // Two comparisons without a branch settle all but about one lookup in 500.
    match points[start..] {
        [first, second, third, _, ..] if hash <= third => {
            start + usize::from(first < hash) + usize::from(second < hash)
        }
        _ => search(points, start, hash),
    }
}

#[cold]
fn search(points: &[u64], start: usize, hash: u64) -> usize {
    let arc = start + points[start..].partition_point(|&point| point < hash);
    if arc == points.len() - 1 { 0 } else { arc }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_index_agrees_with_a_scan() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..500 {
            // Narrow ranges give ties and clumps.
            let top = u64::MAX >> rng.random_range(0..64);
            let mut points: Vec<u64> =
                (0..rng.random_range(1..40)).map(|_| rng.random_range(top / 2..=top)).collect();
            points.sort_unstable();
            let index = PointIndex::new(points.clone());
            let near = points.iter().flat_map(|&point| [point.wrapping_sub(1), point, point.wrapping_add(1)]);
            for hash in near.chain([0, top, u64::MAX, rng.random()]) {
                assert_eq!(index.arc(hash), points.iter().position(|&point| point >= hash).unwrap_or(0));
            }
        }
    }

    #[test]
    fn the_stated_memory_is_what_the_vectors_hold() {
        let arcs = Arcs::new((0..1600).map(|point| (point, 0)).collect());
        let held =
            size_of_val(&*arcs.owners) + size_of_val(&*arcs.index.points) + size_of_val(&*arcs.index.starts);
        assert_eq!(Arcs::bytes_for(1600), held);
    }
}
