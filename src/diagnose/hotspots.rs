//! The hottest and biggest keys, hash tags and slots.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::evidence::Evidence;
use super::key_text::KeyText;
use super::quantity::{Quantity, Scale};
use crate::hash::Tag;
use crate::measure::{Amount, KeyGroups, Largest, MeasuredLoads};
use crate::text::{excerpt, key_text};
use crate::workload::Measure;

/// This many of each kind are found, in each measure.
const MOST_OF_A_KIND: usize = 5;

/// A spot is something that a scheme keeps on one node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Spot {
    /// One key.
    Key(Vec<u8>),
    /// All the keys that have this hash tag.
    Tag(Vec<u8>),
    /// All the keys in the slot of this number.
    Slot(usize),
}

impl Spot {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Key(_) => "key",
            Self::Tag(_) => "tag",
            Self::Slot(_) => "slot",
        }
    }

    /// Returns enough of it to be recognised in a sentence or a table.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::Key(key) => excerpt(&key_text(key)),
            Self::Tag(tag) => format!("{{{}}}", excerpt(&key_text(tag))),
            Self::Slot(slot) => slot.to_string(),
        }
    }
}

/// A spot serialises as its `key` or `slot`, and its `kind`.
impl Serialize for Spot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        match self {
            Self::Key(text) | Self::Tag(text) => {
                let (name, value) = KeyText(text).field();
                fields.serialize_entry(name, &value)?;
            }
            Self::Slot(slot) => fields.serialize_entry("slot", slot)?,
        }
        fields.serialize_entry("kind", self.kind())?;
        fields.end()
    }
}

/// A hot spot is one of the heaviest keys, tags or slots in some measure.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hotspot {
    /// Which key, tag or slot it is.
    #[serde(flatten)]
    pub spot: Spot,
    /// The node that holds it, if any does.
    pub node: Option<String>,
    /// The measure in which it is heavy.
    pub measure: Measure,
    /// How much of the measure it holds.
    pub amount: Quantity,
    /// That amount as a share of the measure's total.
    pub share: f64,
    #[serde(skip)]
    pub(super) owner: u32,
    #[serde(skip)]
    pub(super) exact_amount: Amount,
}

/// Returns the heaviest keys, tags and slots of each measure of the keys.
pub(super) fn find(evidence: &Evidence) -> Vec<Hotspot> {
    let mut found = Vec::new();
    if evidence.keys.is_empty() {
        return found;
    }
    let Evidence { placed, deployment, groups, .. } = evidence;
    let single_keys = KeyGroups::new(evidence.keys, Tag::None);
    let slot_loads = deployment.scheme().has_movable_slots().then(|| placed.slot_loads()).flatten();
    for measured in evidence.judged() {
        let mut add = |spot, owner, amount| found.push(Hotspot::new(evidence, measured, spot, owner, amount));
        for key in single_keys.heaviest(measured.id, MOST_OF_A_KIND, 1) {
            let is_above_mean =
                Amount::from(key.amount) * evidence.keys.len() as Amount > measured.loads.total();
            if is_above_mean {
                add(
                    Spot::Key(single_keys.hashed_part(&key).to_vec()),
                    placed.owner_of(key.key),
                    key.amount.into(),
                );
            }
        }
        for tag in groups.heaviest(measured.id, MOST_OF_A_KIND, 2) {
            add(Spot::Tag(groups.hashed_part(&tag).to_vec()), placed.owner_of(tag.key), tag.amount.into());
        }
        if let Some(amounts) = slot_loads.as_ref().and_then(|loads| loads.get(measured.id)) {
            for slot in heaviest_slots(amounts) {
                add(Spot::Slot(slot), deployment.placement().bucket_owners()[slot], amounts[slot]);
            }
        }
    }
    found
}

fn heaviest_slots(amounts: &[Amount]) -> Vec<usize> {
    let mut heaviest = Largest::new(MOST_OF_A_KIND);
    for (slot, &amount) in amounts.iter().enumerate() {
        if amount > 0 {
            heaviest.offer(amount, slot);
        }
    }
    heaviest.into_items()
}

/// Returns the keys and tags among `hotspots` that weigh most in `measure`, heaviest first.
pub(super) fn heaviest_keys_and_tags(hotspots: &[Hotspot], measure: Measure) -> Vec<&Hotspot> {
    let is_wanted = |hotspot: &&Hotspot| hotspot.measure == measure && !matches!(hotspot.spot, Spot::Slot(_));
    let mut heaviest: Vec<&Hotspot> = hotspots.iter().filter(is_wanted).collect();
    heaviest.sort_by_key(|hotspot| std::cmp::Reverse(hotspot.exact_amount));
    heaviest
}

impl Hotspot {
    fn new(evidence: &Evidence, measured: &MeasuredLoads, spot: Spot, owner: u32, amount: Amount) -> Self {
        let scale = Scale::of(measured);
        Self {
            spot,
            node: evidence.deployment.name_of(owner).map(str::to_owned),
            measure: measured.measure,
            amount: scale.quantity(amount),
            share: amount as f64 / scale.total as f64,
            owner,
            exact_amount: amount,
        }
    }
}
