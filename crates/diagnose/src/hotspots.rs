//! The hottest and biggest keys, hash tags and slots.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use shardlab_core::hash::Tag;
use shardlab_core::measure::{Amount, KeyGroup, KeyGroups, Largest, MeasureId, MeasuredLoads};
use shardlab_core::text::{excerpt, key_text};
use shardlab_core::workload::Measure;

use super::by_measure::ByMeasure;
use super::evidence::Evidence;
use super::key_text::KeyText;
use super::quantity::{Quantity, Scale};

/// This many of each kind are found, in each measure.
pub(super) const MOST_OF_A_KIND: usize = 5;

/// A spot is something that a scheme keeps on one node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Spot {
    /// One key.
    Key(Vec<u8>),
    /// All the keys that have this hash tag.
    Tag(Vec<u8>),
    /// All the keys that a setting cuts down to this part, as HAProxy's `balance uri depth 1` does.
    Part(Vec<u8>),
    /// All the keys in the slot of this number.
    Slot(usize),
}

impl Spot {
    /// Returns the spot of all the keys of which `hashed_part` is hashed.
    pub(super) fn of_group(evidence: &Evidence, hashed_part: Vec<u8>) -> Self {
        if evidence.how_to_hash_whole_keys().is_some() {
            Self::Part(hashed_part)
        } else {
            Self::Tag(hashed_part)
        }
    }

    #[doc(hidden)]
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Key(_) => "key",
            Self::Tag(_) => "tag",
            Self::Part(_) => "part",
            Self::Slot(_) => "slot",
        }
    }

    /// Returns the user's own text in it, if there is any.
    pub(crate) fn text(&self) -> Option<String> {
        match self {
            Self::Key(text) | Self::Tag(text) | Self::Part(text) => Some(key_text(text)),
            Self::Slot(_) => None,
        }
    }

    /// Returns enough of it to be recognised in a sentence or a table.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::Key(key) | Self::Part(key) => excerpt(&key_text(key)),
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
            Self::Key(text) | Self::Tag(text) | Self::Part(text) => {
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
    /// How much it holds of every measure of the keys.
    #[serde(skip)]
    pub amounts: ByMeasure<Quantity>,
    /// Whether it is mostly one key or tag that is listed too, and so tells nothing new.
    #[serde(skip)]
    pub is_repeat: bool,
}

/// Returns the heaviest keys, tags and slots of each measure of the keys.
pub(super) fn find(evidence: &Evidence) -> Vec<Hotspot> {
    let Evidence { placed, deployment, groups, owners, .. } = evidence;
    let single_keys = KeyGroups::new(evidence.keys, Tag::None);
    let slot_loads = deployment.scheme().has_movable_slots().then(|| placed.partition_loads()).flatten();
    let mut found = Vec::new();
    for measured in evidence.measured.iter().filter(|each| each.measure != Measure::Space) {
        let mean = measured.loads.total() / evidence.keys.len() as Amount;
        let keys = single_keys.heaviest(measured.id, MOST_OF_A_KIND, |key| Amount::from(key.amount) > mean);
        let tags = groups.heaviest(measured.id, MOST_OF_A_KIND, |group| group.size > 1);
        for key in &keys {
            let spot = Spot::Key(single_keys.hashed_part(key).to_vec());
            found.push(Hotspot::new(evidence, measured, spot, owners[key.key], |id| {
                single_keys.amount_of(key, id).into()
            }));
        }
        let hash_of =
            |group: &KeyGroup| deployment.placement().hash_key(placed.hashed.listing().key(group.key));
        for tag in &tags {
            let spot = Spot::of_group(evidence, groups.hashed_part(tag).to_vec());
            let is_repeat =
                keys.iter().any(|key| hash_of(key) == hash_of(tag) && 2 * key.amount > tag.amount);
            let hotspot = Hotspot::new(evidence, measured, spot, owners[tag.key], |id| {
                groups.amount_of(tag, id).into()
            });
            found.push(Hotspot { is_repeat, ..hotspot });
        }
        let Some(slot_loads) = &slot_loads else { continue };
        let slot_owners = deployment.placement().bucket_owners();
        for slot in heaviest_slots(slot_loads.get(measured.id).map_or(&[], Vec::as_slice)) {
            let amount_of = |id| slot_loads.get(id).map_or(0, |amounts| amounts[slot]);
            let fills_it = |group: &KeyGroup| {
                hash_of(group) % slot_owners.len() as u64 == slot as u64
                    && 2 * Amount::from(group.amount) > amount_of(measured.id)
            };
            let hotspot = Hotspot::new(evidence, measured, Spot::Slot(slot), slot_owners[slot], amount_of);
            found.push(Hotspot { is_repeat: keys.iter().chain(&tags).any(fills_it), ..hotspot });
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

impl Hotspot {
    fn new(
        evidence: &Evidence,
        measured: &MeasuredLoads,
        spot: Spot,
        owner: u32,
        amount_of: impl Fn(MeasureId) -> Amount,
    ) -> Self {
        let of_keys = evidence.measured.iter().filter(|each| each.measure != Measure::Space);
        let amounts: ByMeasure<Quantity> =
            of_keys.map(|each| (each.measure, Scale::of(each).quantity(amount_of(each.id)))).collect();
        Self {
            spot,
            node: evidence.deployment.name_of(owner).map(str::to_owned),
            measure: measured.measure,
            amount: amounts[measured.measure],
            share: amount_of(measured.id) as f64 / measured.loads.total() as f64,
            amounts,
            is_repeat: false,
        }
    }
}
