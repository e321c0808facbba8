//! The points of a ring in order, where adding or removing one is cheap.

use crate::memory::fetch;
use crate::sort::{self, Prefixes};

/// A list holds about this many points once they are dealt out, and at most twice as many on average.
const POINTS_PER_LIST: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub position: u64,
    /// The number of its node among the ring's members.
    pub member: u32,
    /// Which of the member's points this is.
    pub number: u32,
}

/// Sorted points are short lists in order of position, one for each value of a position's top bits.
/// A B-tree would take a fifth of a scenario's time to find the same places.
#[derive(Clone)]
pub(super) struct SortedPoints {
    lists: Vec<Vec<Point>>,
    prefixes: Prefixes,
    len: usize,
}

impl SortedPoints {
    pub fn new(mut points: Vec<Point>) -> Self {
        sort::by_position(&mut points, |point| point.position);
        let greatest = points.last().map_or(0, |last| last.position);
        let prefixes = Prefixes::new(points.len() / POINTS_PER_LIST, greatest);
        let mut lists = vec![Vec::new(); prefixes.count()];
        for list in points.chunk_by(|a, b| prefixes.of(a.position) == prefixes.of(b.position)) {
            lists[prefixes.of(list[0].position) as usize] = list.to_vec();
        }
        Self { lists, prefixes, len: points.len() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Takes out the `leaving` points, which must be there, and puts in the `arriving` ones.
    pub fn change(&mut self, leaving: &[Point], arriving: &[Point]) {
        for point in leaving {
            let list = self.list_of(point.position);
            self.lists[list].retain(|other| other != point);
        }
        self.len = self.len - leaving.len() + arriving.len();
        if self.len > 2 * POINTS_PER_LIST * self.lists.len() || self.len < self.lists.len() / 2 {
            *self = Self::new(self.lists.iter().flatten().chain(arriving).copied().collect());
            return;
        }
        for &point in arriving {
            let (list, place) = self.place_of(point.position);
            self.lists[list].insert(place, point);
        }
    }

    /// Returns the first point at or after `position`, wrapping, with any that are equal to it.
    pub fn nearest(&self, position: u64) -> &[Point] {
        let (list, place) = self.place_of(position);
        let mut onward = &self.lists[list][place..];
        if onward.is_empty() {
            let mut later_lists = self.lists[list + 1..].iter().chain(&self.lists[..=list]);
            onward = later_lists.find(|list| !list.is_empty()).map_or(&[], Vec::as_slice);
        }
        onward.chunk_by(|a, b| a.position == b.position).next().unwrap_or(&[])
    }

    /// Brings the points near some positions into the processor's cache.
    pub fn fetch_near(&self, positions: &[u64]) {
        /// A line of the cache holds this many points.
        const PER_LINE: usize = 4;
        let lists = || positions.iter().map(|&position| &self.lists[self.list_of(position)]);
        fetch(lists().map(Vec::len));
        fetch(lists().flat_map(|list| list.iter().step_by(PER_LINE)).map(|point| point.position));
    }

    /// Returns the last point that is before `position`, without wrapping.
    pub fn last_before(&self, position: u64) -> Option<&Point> {
        let (list, place) = self.place_of(position);
        self.lists[list][..place].last().or_else(|| self.lists[..list].iter().flatten().next_back())
    }

    pub fn last(&self) -> Option<&Point> {
        self.lists.iter().flatten().next_back()
    }

    /// The last list also takes whatever lies beyond the points that were dealt out.
    fn list_of(&self, position: u64) -> usize {
        self.prefixes.of(position).min(self.lists.len() as u64 - 1) as usize
    }

    fn place_of(&self, position: u64) -> (usize, usize) {
        let list = self.list_of(position);
        (list, place_in(&self.lists[list], position))
    }
}

/// Returns how many of a list's points are before `position`.
#[inline]
fn place_in(list: &[Point], position: u64) -> usize {
    // No step of a count waits for another, so it beats a binary search on all but a clump.
    if list.len() <= 8 * POINTS_PER_LIST {
        return list.iter().filter(|point| point.position < position).count();
    }
    list.partition_point(|point| point.position < position)
}

#[test]
fn points_are_found_as_in_one_plain_list() {
    use crate::hash::splitmix::draw;

    for bits in [3, 20, 64] {
        let position = |number: u32| draw(bits, number.into()) >> (64 - bits);
        let point = |number| Point { position: position(number), member: 0, number };
        let mut sorted = SortedPoints::new(vec![point(0)]);
        let mut first = 0;
        let mut end = 1;
        for (leave, arrive) in [(0, 5), (2, 300), (100, 50), (0, 2000), (2250, 0), (3, 9)] {
            let [leaving, arriving] = [first..first + leave, end..end + arrive]
                .map(|numbers| numbers.map(point).collect::<Vec<_>>());
            sorted.change(&leaving, &arriving);
            (first, end) = (first + leave, end + arrive);
            let mut plain: Vec<_> = (first..end).map(point).collect();
            plain.sort();
            let position_of = |point: Option<&Point>| point.map(|point| point.position);
            assert_eq!((sorted.len(), position_of(sorted.last())), (plain.len(), position_of(plain.last())));
            for position in (0..20).map(position) {
                let (before, from) = plain.split_at(plain.partition_point(|point| point.position < position));
                let next = from.first().unwrap_or(&plain[0]).position;
                let mut nearest = sorted.nearest(position).to_vec();
                nearest.sort();
                assert!(nearest.iter().eq(plain.iter().filter(|point| point.position == next)));
                assert_eq!(position_of(sorted.last_before(position)), position_of(before.last()));
            }
        }
    }
}
