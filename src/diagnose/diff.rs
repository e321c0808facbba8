//! What moves from one layout to another.

use std::collections::BTreeMap;

use super::{Layout, Quantity, Sample};
use crate::cluster::Transition;
use crate::error::Result;
use crate::measure::{Amount, Movement, Routes, space};
use crate::placement::NO_OWNER;
use crate::workload::Measure;

pub(crate) struct Difference<'a> {
    pub before: &'a Layout,
    pub after: &'a Layout,
    pub ideal: f64,
    /// `space` first, where it is known.
    pub movements: Vec<Moved>,
    /// By old owner and new, how much of each of the movements' measures passes between them.
    pub flows: BTreeMap<(u32, u32), Vec<Amount>>,
    /// Each key's owner before, and after.
    owners: [Vec<u32>; 2],
    successors: Vec<Option<u32>>,
}

pub(crate) struct Moved {
    pub measure: Measure,
    pub are_shares: bool,
    pub movement: Movement,
    pub total: Amount,
    pub moved: Amount,
}

impl Moved {
    pub fn quantity(&self, amount: Amount) -> Quantity {
        Quantity::new(self.measure, amount, self.are_shares.then_some(self.total))
    }
}

impl<'a> Difference<'a> {
    pub fn new(before: &'a Layout, after: &'a Layout, sample: Option<&Sample>) -> Result<Self> {
        let difference =
            Self::given(before, after, sample.map(|sample| (sample, sample.owners(&before.placement))));
        [before, after]
            .into_iter()
            .zip(&difference.owners)
            .try_for_each(|(layout, owners)| layout.check_owners(owners))?;
        Ok(difference)
    }

    /// As [`Difference::new`], where the old owners are known already.
    pub(super) fn given(before: &'a Layout, after: &'a Layout, keys: Option<(&Sample, Vec<u32>)>) -> Self {
        let transition = Transition::between(&before.cluster, after.cluster.clone());
        let mut measures = Vec::new();
        // The amounts of all measures, for each pair of owners that has any.
        let mut pairs = rustc_hash::FxHashMap::<(u32, u32), [Amount; 4]>::default();
        if space::for_each_piece(&before.placement, &after.placement, |from, to, size| {
            pairs.entry((from, to)).or_default()[0] += size
        }) {
            measures.push((0, (Measure::Space, true)));
        }
        let mut owners = [Vec::new(), Vec::new()];
        if let Some((sample, old)) = keys {
            owners = [old, sample.owners(&after.placement)];
            measures.extend((1..).zip(sample.measures()));
            for (key, (&from, &to)) in owners[0].iter().zip(&owners[1]).enumerate() {
                let sums = &mut pairs.entry((from, to)).or_default()[1..];
                sums.iter_mut()
                    .zip(sample.amounts(key))
                    .for_each(|(sum, amount)| *sum += Amount::from(amount));
            }
        }

        let moved = |&(column, (measure, are_shares)): &(usize, (Measure, bool))| {
            let flows =
                Routes::new(&transition).tally(pairs.iter().map(|(&pair, sums)| (pair, sums[column])));
            Moved {
                measure,
                are_shares,
                movement: Movement::new(&flows, &transition),
                total: flows.after.total(),
                moved: flows.moved,
            }
        };
        let movements = measures.iter().map(moved).collect();
        let (ideal, successors) = (transition.ideal, transition.successors);
        let mut difference =
            Self { before, after, ideal, movements, flows: BTreeMap::new(), owners, successors };
        let moving =
            pairs.into_iter().filter(|&((from, to), sums)| difference.is_move(from, to) && sums != [0; 4]);
        difference.flows = moving
            .map(|(pair, sums)| (pair, measures.iter().map(|measure| sums[measure.0]).collect()))
            .collect();
        difference
    }

    fn is_move(&self, from: u32, to: u32) -> bool {
        self.successors.get(from as usize).copied().unwrap_or(Some(NO_OWNER)) != Some(to)
    }

    /// The index of each key that moves, with its owners.
    pub fn moving_keys(&self) -> impl Iterator<Item = (usize, u32, u32)> {
        let all =
            self.owners[0].iter().zip(&self.owners[1]).enumerate().map(|(key, (&from, &to))| (key, from, to));
        all.filter(|&(_, from, to)| self.is_move(from, to))
    }

    /// What a gate judges: the measure that moves most, of what the keys weigh or without them of the space.
    pub fn highest_moved(&self) -> Option<(Measure, f64)> {
        let judged = self
            .movements
            .iter()
            .filter(|found| found.measure != Measure::Space || self.movements.len() == 1);
        judged.map(|found| (found.measure, found.movement.moved)).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn shares_a_name(&self) -> bool {
        self.successors.iter().any(Option::is_some)
    }
}
