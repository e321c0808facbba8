//! The hottest and biggest keys, hash tags and slots.

use super::sample::Units;
use super::{Layout, Tally};
use crate::measure::Amount;
use crate::text::{excerpt, key_text};
use crate::workload::Measure;

/// Of each kind, by each measure. A key must also weigh more than the mean.
const SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Spot {
    Key(Vec<u8>),
    Tag(Vec<u8>),
    Slot(usize),
}

impl Spot {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Key(_) => "key",
            Self::Tag(_) => "tag",
            Self::Slot(_) => "slot",
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Key(key) => excerpt(&key_text(key)),
            Self::Tag(tag) => format!("{{{}}}", excerpt(&key_text(tag))),
            Self::Slot(slot) => slot.to_string(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Hotspot {
    pub spot: Spot,
    pub measure: Measure,
    pub amount: Amount,
    pub share: f64,
    pub owner: u32,
}

/// The largest few of the amounts offered, largest first; of equal ones, the earliest.
#[derive(Clone, Default)]
pub(super) struct Leaders<const MOST: usize>(pub Vec<(u64, usize)>);

impl<const MOST: usize> Leaders<MOST> {
    #[inline]
    pub fn offer(&mut self, amount: u64, index: usize) {
        if amount > self.0.get(MOST - 1).map_or(0, |last| last.0) {
            self.0.insert(self.0.partition_point(|leader| leader.0 >= amount), (amount, index));
            self.0.truncate(MOST);
        }
    }
}

/// `tallies` are the sample's, and `by_slot` likewise if the scheme has slots.
pub(super) fn find(
    layout: &Layout,
    units: &Units,
    owners: &[u32],
    tallies: &[Tally],
    by_slot: &[Tally],
) -> Vec<Hotspot> {
    let (sample, tag) = (units.sample, layout.placement.key_hash().tag());
    let mut found = Vec::new();
    for (column, tally) in tallies.iter().enumerate() {
        let [mut keys, mut tags, mut slots]: [Leaders<SHOWN>; 3] = Default::default();
        (0..owners.len()).for_each(|key| keys.offer(sample.amounts(key)[column], key));
        keys.0.retain(|&(amount, _)| Amount::from(amount) * owners.len() as Amount > tally.loads.total());
        units.for_each(|unit| {
            tags.offer(if unit.amounts[0] > 1 { unit.amounts[column] } else { 0 }, unit.key)
        });
        let slot_loads = by_slot.get(column).map_or(&[][..], |tally| tally.loads.of_nodes());
        slot_loads.iter().enumerate().for_each(|(slot, &load)| slots.offer(load as u64, slot));

        let total = tally.loads.total() as f64;
        let mut add = |leaders: Leaders<SHOWN>, describe: &dyn Fn(usize) -> (Spot, u32)| {
            found.extend(leaders.0.into_iter().map(|(amount, index)| {
                let (spot, owner) = describe(index);
                Hotspot {
                    spot,
                    measure: tally.measure,
                    amount: amount.into(),
                    share: amount as f64 / total,
                    owner,
                }
            }));
        };
        add(keys, &|key| (Spot::Key(sample.keys.key(key).to_vec()), owners[key]));
        add(tags, &|key| (Spot::Tag(tag.hashed_part(sample.keys.key(key)).to_vec()), owners[key]));
        add(slots, &|slot| (Spot::Slot(slot), layout.placement.bucket_owners()[slot]));
    }
    found
}
