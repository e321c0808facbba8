//! Why a change moves more than it must. The differences between its two sides are undone, alone and together,
//! and the reasons are the fewest of them that make the excess go away.
//!
//! `diff` looks for a reason if over 0.2% moves needlessly, or over 0.2% more than the ideal. It lists the
//! differences between the two sides that could be undone: each option, the ids, the names, the order and the
//! scheme. It tries every combination of them on up to 20,000 of the keys, because one difference can hide another.
//! The reasons are the smallest combination that moves about as little as any, provided that it saves a tenth of
//! the excess. Whatever still moves needlessly is put down to the counts of points or to the scheme. The share that
//! a fix would move is then counted on all the keys.
//!
//! Between two schemes on up to 1,000 nodes, it also tries the usual values of each side's options on 300 keys. A
//! textbook scheme gets only one option changed, beside its count of points.

mod agreeing;
mod inherent;
mod undo;

use serde::Serialize;
use shardlab_core::cluster::{Cluster, Transition};
use shardlab_core::error::Result;
use shardlab_core::limits;
use shardlab_core::measure::{HashedKeys, MeasureId, Movement, PlacedKeys};
use shardlab_core::scheme::{Deployment, History, Scheme};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{TrialKeys, Workload};

use super::movement::movement_to;
use shardlab_core::text::lower_first;
use undo::{Draft, Edit, Undo};

/// A smaller share than this needs no reason.
const NEGLIGIBLE: f64 = 0.002;
/// Combinations of undos are compared on this many keys. The figures that are reported use all the keys.
const SAMPLE: usize = 20_000;

/// An explanation is the reasons for the excess, and what would avoid it.
#[derive(Debug, Default, Serialize)]
pub struct Explanation {
    pub reasons: Vec<Reason>,
    pub fixes: Vec<MovementFix>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub kind: ReasonKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonKind {
    Order,
    Ids,
    Names,
    Options,
    PointCounts,
    Scheme,
}

#[derive(Debug, Serialize)]
pub struct MovementFix {
    /// An imperative clause.
    pub action: String,
    /// The share of the keys that would move then, or without keys that of the hash space.
    pub moved: f64,
}

/// Keys are those that movement is measured on.
struct Keys<'a> {
    all: &'a TrialKeys,
    /// Some of them, or generated ones if there are none.
    sample: TrialKeys,
}

impl<'a> Keys<'a> {
    fn new(all: &'a TrialKeys) -> Result<Self> {
        let listing = all.listing();
        let some = Workload::from_keys(listing.iter().step_by(listing.len().div_ceil(SAMPLE).max(1)));
        let sample = some.or_else(|_| format!("uniform:key={{uuid}},keys={SAMPLE}").parse())?;
        Ok(Self { all, sample: sample.trial_keys(Trial::new(0, 0)).in_memory()? })
    }

    /// Without keys, it is that of the hash space where the two sides let that be known.
    fn movement(&self, before: &Deployment, after: &Deployment) -> Movement {
        let hashed = HashedKeys::unstored(self.all, before.placement().key_hash());
        let measure = if self.all.is_empty() { MeasureId::Space } else { MeasureId::Keys };
        let movements = movement_to(&PlacedKeys::new(&hashed, before), after);
        movements.get(measure).copied().unwrap_or_else(|| self.sampled_movement(before, after))
    }

    fn sampled_movement(&self, before: &Deployment, after: &Deployment) -> Movement {
        let hashed = HashedKeys::unstored(&self.sample, before.placement().key_hash());
        movement_to(&PlacedKeys::new(&hashed, before), after).keys
    }
}

impl Explanation {
    /// `keys` must be in memory, and `found` is what moves of them, or without keys of the hash space.
    pub(super) fn new(
        keys: &TrialKeys,
        before: &Deployment,
        after: &Deployment,
        found: Movement,
    ) -> Result<Self> {
        let mut explanation = Self::default();
        if found.needless <= NEGLIGIBLE && found.moved - found.ideal <= NEGLIGIBLE
            || !after.placement().places_keys()
        {
            return Ok(explanation);
        }
        let keys = Keys::new(keys)?;
        let mut undos = undo::of_options(before.scheme(), after.scheme());
        if before.scheme().spec().kind != after.scheme().spec().kind {
            match explanation.of_two_schemes(&keys, before, after, found) {
                Some(undo) => undos = vec![undo],
                None => return Ok(explanation),
            }
        }
        undos.extend(undo::of_nodes(before, after, &Transition::between(before.cluster(), after.cluster())));

        let mut left = after.clone();
        let mut needless = found.needless;
        if let Some((undos, mended)) = best_of(undos, &keys, before, after, found) {
            let movement = keys.movement(before, &mended);
            explanation.reasons.extend(undos.iter().map(|undo| undo.reason.clone()));
            let action = joined(undos.into_iter().map(|undo| undo.action));
            explanation.fixes.insert(0, MovementFix { action, moved: movement.moved });
            (left, needless) = (mended, movement.needless);
        }
        if needless > NEGLIGIBLE {
            explanation.add_inherent(&keys, before, after, &left, needless);
        }
        Ok(explanation)
    }

    fn add_fix(&mut self, action: String, moved: f64) {
        self.fixes.push(MovementFix { action, moved });
    }

    /// Looks for the options that make either side agree with the other. Returns what is then left to undo of the
    /// difference in schemes, which is nothing if options of the first side explain it all.
    fn of_two_schemes(
        &mut self,
        keys: &Keys,
        before: &Deployment,
        after: &Deployment,
        found: Movement,
    ) -> Option<Undo> {
        let old = before.scheme();
        let new = after.scheme();
        for (own, other, is_first) in [(after, before, false), (before, after, true)] {
            let Some(scheme) = agreeing::variation(own, other, &keys.sample) else { continue };
            let Ok(changed) = own.afresh(scheme.clone(), own.cluster().clone()) else { continue };
            let movement =
                if is_first { keys.movement(&changed, after) } else { keys.movement(before, &changed) };
            let how =
                undo::how_to_set(own.scheme(), &undo::changed_options(own.scheme().spec(), scheme.spec()));
            let action = format!("For `{}`, {}", scheme.spec().kind, lower_first(&how));
            let text =
                format!("The two differ only in their options: `{scheme}` agrees with `{}`.", other.scheme());
            let agrees = movement.needless <= NEGLIGIBLE;
            if agrees && !is_first {
                return Some(Undo::new(
                    ReasonKind::Options,
                    text,
                    action,
                    Edit::Scheme(scheme.spec().clone()),
                ));
            }
            if agrees || movement.needless < found.needless / 2.0 {
                self.add_fix(action, movement.moved);
            }
            if agrees {
                self.reasons.push(Reason { kind: ReasonKind::Options, text });
                return None;
            }
        }
        let text = format!(
            "`{old}` and `{new}` place keys by different rules{}.{}",
            how_rules_differ(before, after),
            if after.cluster().len().max(before.cluster().len()) <= limits::SEARCHED_NODES {
                " No usual option of either makes them agree."
            } else {
                ""
            }
        );
        Some(Undo::new(
            ReasonKind::Scheme,
            text,
            format!(
                "Have both sides follow `{old}`, through clients that share that rule or through one proxy"
            ),
            Edit::Scheme(old.spec().clone()),
        ))
    }
}

/// Returns the fewest of the `undos` that move as little as any, with the side that they give, if that is clearly less.
fn best_of(
    undos: Vec<Undo>,
    keys: &Keys,
    before: &Deployment,
    after: &Deployment,
    found: Movement,
) -> Option<(Vec<Undo>, Deployment)> {
    if undos.is_empty() {
        return None;
    }
    let as_it_is = keys.sampled_movement(before, after).moved;
    // A scheme with a history may have reached its placement in a way that its nodes alone do not give.
    if after.scheme().properties().history != History::None
        && keys.sampled_movement(before, &with_edits(before, after, [].into_iter())?).moved != as_it_is
    {
        return None;
    }
    // A combination has a bit for each undo. Among those of one size, the earlier undos come first.
    let mut combinations: Vec<_> = (1..1_u32 << undos.len()).collect();
    combinations.sort_by_key(|combination| combination.count_ones());
    let has = |combination: u32, undo: usize| combination >> undo & 1 == 1;
    let clearly_less = as_it_is - NEGLIGIBLE.max((found.moved - found.ideal) / 10.0);
    let (mut best, mut to_beat) = (None, clearly_less);
    for combination in combinations {
        let edits =
            undos.iter().enumerate().filter(|&(undo, _)| has(combination, undo)).map(|(_, undo)| &undo.edit);
        let Some(mended) = with_edits(before, after, edits) else { continue };
        let moved = keys.sampled_movement(before, &mended).moved;
        if moved < to_beat {
            (best, to_beat) = (Some((combination, mended)), moved - NEGLIGIBLE.max(moved / 20.0));
        }
    }
    let (combination, mended) = best?;
    let chosen = undos.into_iter().enumerate().filter(|&(undo, _)| has(combination, undo));
    Some((chosen.map(|(_, undo)| undo).collect(), mended))
}

/// Returns the plainest difference between two rules, as the end of a sentence.
fn how_rules_differ(before: &Deployment, after: &Deployment) -> &'static str {
    let hashes_alike = [&b"user:1"[..], b"a longer key"]
        .iter()
        .all(|key| before.placement().hash_key(key) == after.placement().hash_key(key));
    let is_ring = |side: &Deployment| !side.placement().points_of_owners(side.cluster().len()).is_empty();
    match (hashes_alike, is_ring(before), is_ring(after)) {
        (_, true, false) | (_, false, true) => ": one is a ring, and the other is not",
        (false, ..) => ": they hash keys differently",
        (true, true, true) => ": they hash keys alike, but make or pick the ring's points differently",
        (true, false, false) => "",
    }
}

/// Returns the side after the change with these edits, unless its scheme refuses them.
fn with_edits<'a>(
    before: &Deployment,
    after: &Deployment,
    edits: impl Iterator<Item = &'a Edit>,
) -> Option<Deployment> {
    let nodes = after.cluster().nodes().iter().cloned().enumerate().collect();
    let mut draft = Draft { spec: after.scheme().spec().clone(), nodes };
    edits.for_each(|edit| edit.apply(&mut draft));
    draft.nodes.sort_by_key(|&(place, _)| place);
    let cluster = Cluster::new(draft.nodes.into_iter().map(|(_, node)| node).collect()).ok()?;
    before.turned_into(Scheme::from_spec(&draft.spec).ok()?, &cluster).ok()
}

/// Joins imperative clauses into one.
fn joined(actions: impl Iterator<Item = String>) -> String {
    actions.reduce(|earlier, action| format!("{earlier}, and {}", lower_first(&action))).unwrap_or_default()
}
