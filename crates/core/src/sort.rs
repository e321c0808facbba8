//! Sorts by a position that is a hash, in time that follows the count alone.

/// Outside these lengths the standard sort is as quick, or the spare memory matters more.
const LENGTHS: std::ops::Range<usize> = 64..1 << 22;
/// Positions of which more than this share their top bits are too clumped for insertion.
const MOST_PER_PREFIX: u32 = 32;

/// Does what `sort_by_key` does, so equal positions keep their order.
///
/// Hashes are spread evenly, so dealing the items out by their top bits leaves only neighbours to swap.
pub fn by_position<T: Copy>(items: &mut Vec<T>, position_of: impl Fn(&T) -> u64) {
    if !LENGTHS.contains(&items.len()) || items.is_sorted_by_key(&position_of) {
        return items.sort_by_key(position_of);
    }
    let prefixes = Prefixes::new(items.len(), items.iter().map(&position_of).max().unwrap_or(0));
    let starts = prefixes.starts(items.iter().map(&position_of));
    if starts.windows(2).map(|bounds| bounds[1] - bounds[0]).max() > Some(MOST_PER_PREFIX) {
        return items.sort_by_key(position_of);
    }
    *items = prefixes.deal(items.iter().copied(), starts, &position_of);
    for next in 1..items.len() {
        let item = items[next];
        let mut place = next;
        while place > 0 && position_of(&items[place - 1]) > position_of(&item) {
            items[place] = items[place - 1];
            place -= 1;
        }
        items[place] = item;
    }
}

/// Prefixes cut the positions from 0 to some greatest one into equal ranges, by their top bits.
#[derive(Clone, Copy)]
pub(crate) struct Prefixes {
    count: usize,
    shift: u32,
}

impl Prefixes {
    /// Their count is the first power of two that is at least `least` and 2.
    pub fn new(least: usize, greatest_position: u64) -> Self {
        let count = least.next_power_of_two().max(2);
        let used_bits = u64::BITS - greatest_position.leading_zeros();
        Self { count, shift: used_bits.saturating_sub(count.ilog2()) }
    }

    pub fn count(self) -> usize {
        self.count
    }

    /// A position beyond the greatest may have a prefix beyond the last.
    #[inline(always)]
    pub fn of(self, position: u64) -> u64 {
        position >> self.shift
    }

    /// Returns, for each prefix, how many positions have a smaller one, and then how many there are.
    pub fn starts(self, positions: impl Iterator<Item = u64>) -> Vec<u32> {
        let mut starts = vec![0; self.count + 1];
        for position in positions {
            starts[self.of(position) as usize] += 1;
        }
        let mut earlier = 0;
        for start in &mut starts {
            earlier += std::mem::replace(start, earlier);
        }
        starts
    }

    /// Returns the items in the order of their prefixes, given their [`Prefixes::starts`].
    pub fn deal<T: Copy>(
        self,
        items: impl ExactSizeIterator<Item = T> + Clone,
        starts: Vec<u32>,
        position_of: impl Fn(&T) -> u64,
    ) -> Vec<T> {
        let mut next_places = starts;
        // Any items will do to fill the room.
        let mut dealt: Vec<T> = items.clone().collect();
        for item in items {
            let place = &mut next_places[self.of(position_of(&item)) as usize];
            dealt[*place as usize] = item;
            *place += 1;
        }
        dealt
    }
}

#[test]
fn it_equals_the_standard_stable_sort() {
    use rand::{RngExt, SeedableRng};
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        // Narrow ranges give ties, and high floors give clumps.
        let top = u64::MAX >> rng.random_range(0..64);
        let floor = top - (top >> rng.random_range(0..8));
        let mut ours: Vec<_> =
            (0..rng.random_range(0..600)).map(|tag| (rng.random_range(floor..=top), tag)).collect();
        let mut plain = ours.clone();
        by_position(&mut ours, |&(position, _)| position);
        plain.sort_by_key(|&(position, _)| position);
        assert_eq!(ours, plain);
    }
}
