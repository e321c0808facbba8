//! The keys, tags or family behind a load that is uneven by its workload.

use shardlab_core::hash::Tag;
use shardlab_core::measure::{KeyGroup, KeyGroups};

use super::cause::Verdict;
use super::evidence::Evidence;
use super::families::Family;
use super::hotspots::{MOST_OF_A_KIND, Spot};
use super::side::holders_of;

/// The heavy keys and tags behind one verdict: the heaviest on its busiest node, and the heaviest of all.
#[derive(Clone, Default)]
pub(super) struct HeavyKeys {
    /// Single keys, those of the busiest node first.
    pub keys: Vec<HeavyKey>,
    /// Tags that several keys share, those of the busiest node first.
    pub tags: Vec<HeavyKey>,
    /// The family that explains more than its heaviest key does, with the indices of its keys.
    pub family: Option<(Family, Vec<usize>)>,
}

#[derive(Clone)]
pub(super) struct HeavyKey {
    pub group: KeyGroup,
    pub spot: Spot,
    pub is_on_busiest: bool,
    /// Its share of the measure.
    pub share: f64,
}

impl HeavyKeys {
    pub fn find(evidence: &Evidence, verdict: &Verdict) -> Self {
        let Verdict { side, measured, busiest, .. } = *verdict;
        let single_keys = KeyGroups::new(evidence.keys, Tag::None);
        let groups = &evidence.groups;
        let holders = holders_of(evidence, side.role, 0..evidence.keys.len());
        let share_of = |group: &KeyGroup| side.part_of_whole(measured, group.amount.into());
        let whole = (measured.loads.total() as f64 / side.copies_in(measured.id)).round();
        let mean = whole / evidence.keys.len().max(1) as f64;

        let mut heavy = Self::default();
        for is_on_busiest in [true, false] {
            let is_here =
                |group: &KeyGroup| holders.get(group.key).contains(&(busiest as u32)) == is_on_busiest;
            let describe = |group: KeyGroup, spot: Spot| HeavyKey {
                spot,
                is_on_busiest,
                share: share_of(&group),
                group,
            };
            for key in single_keys
                .heaviest(measured.id, MOST_OF_A_KIND, |key| key.amount as f64 > mean && is_here(key))
            {
                heavy.keys.push(describe(key, Spot::Key(single_keys.hashed_part(&key).to_vec())));
            }
            for tag in groups.heaviest(measured.id, MOST_OF_A_KIND, |tag| tag.size > 1 && is_here(tag)) {
                heavy.tags.push(describe(tag, Spot::of_group(evidence, groups.hashed_part(&tag).to_vec())));
            }
        }
        heavy
    }
}

/// A culprit is what makes a good part of the busiest node's excess.
pub(super) enum Culprit<'a> {
    Tag(&'a HeavyKey),
    Family(&'a Family),
    Key(&'a HeavyKey),
    /// Tags bunch the keys, though no one tag is to blame.
    ManyTags,
    ManyKeys,
}

impl<'a> Culprit<'a> {
    pub fn of(verdict: &'a Verdict) -> Self {
        let Verdict { side, measured, busiest, max_mean, ref heavy, .. } = *verdict;
        let key = heavy.keys.first().filter(|key| key.is_on_busiest);
        // A tag that is mostly one key is that key's doing.
        let tag = heavy
            .tags
            .first()
            .filter(|tag| tag.is_on_busiest && key.is_none_or(|key| tag.share >= 2.0 * key.share));
        let is_to_blame = |each: &HeavyKey| {
            each.share / side.copies_in(measured.id) / side.fair[busiest] >= (max_mean - 1.0) / 4.0
        };
        match (tag, &heavy.family, key) {
            (Some(tag), ..) if is_to_blame(tag) => Self::Tag(tag),
            (_, Some((family, _)), _) => Self::Family(family),
            (None, _, Some(key)) if is_to_blame(key) => Self::Key(key),
            (Some(_), ..) => Self::ManyTags,
            (None, ..) => Self::ManyKeys,
        }
    }
}

impl PartialEq for Culprit<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tag(a), Self::Tag(b)) | (Self::Key(a), Self::Key(b)) => a.spot == b.spot,
            (Self::Family(a), Self::Family(b)) => a.pattern == b.pattern,
            (Self::ManyTags, Self::ManyTags) | (Self::ManyKeys, Self::ManyKeys) => true,
            _ => false,
        }
    }
}
