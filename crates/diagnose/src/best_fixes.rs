//! Ranks the fixes that help, and keeps the few that a person will read.

use shardlab_core::group;
use shardlab_core::measure::MeasureId;

use super::cause::{Cause, Verdict};
use super::fixes::Fix;

pub(super) const MOST_FIXES: usize = 3;

/// Returns the fixes of the best actions, best first. One action has a fix for each measure that it helps.
///
/// The best takes away most of the excess, summed over the uneven measures. Of equals, the one that moves less is better.
pub(super) fn best(fixes: Vec<Fix>, verdicts: &[Verdict]) -> Vec<Fix> {
    let is_of_keys = |verdict: &Verdict| verdict.measured.id != MeasureId::Space && !verdict.is_even();
    // Where the keys are uneven, what a fix does for the space adds nothing.
    let counts_space = !verdicts.iter().any(is_of_keys);
    // What is down to chance fades by itself, so it counts only where nothing else is wrong.
    let is_fault =
        |verdict: &Verdict| (counts_space || is_of_keys(verdict)) && verdict.cause != Cause::Chance;
    let has_faults = verdicts.iter().any(is_fault);
    let gain_of = |fix: &Fix| {
        let verdict = verdicts.iter().find(|verdict| verdict.measured.measure == fix.measure);
        verdict
            .filter(|verdict| is_fault(verdict) || !has_faults && is_of_keys(verdict))
            .map_or(0.0, |verdict| verdict.max_mean - fix.max_mean)
    };
    let gain = |fixes: &[Fix]| fixes.iter().map(gain_of).sum::<f64>();
    let moved = |fixes: &[Fix]| fixes[0].moved.unwrap_or(1.0);
    let mut actions: Vec<Vec<Fix>> =
        group::by_key(fixes, |fix| fix.action.clone()).into_iter().map(|(_, fixes)| fixes).collect();
    actions.sort_by(|a, b| gain(b).total_cmp(&gain(a)).then(moved(a).total_cmp(&moved(b))));
    actions.into_iter().take(MOST_FIXES).flatten().collect()
}

/// Puts `remedy` among ranked `fixes`, before the first action that does only what it does, and less well.
pub(super) fn with_remedy(fixes: Vec<Fix>, remedy: Fix) -> Vec<Fix> {
    let mut actions: Vec<Vec<Fix>> =
        fixes.chunk_by(|a, b| a.action == b.action).map(<[Fix]>::to_vec).collect();
    actions.truncate(MOST_FIXES - 1);
    let is_worse = |fix: &Fix| fix.measure == remedy.measure && fix.max_mean > remedy.max_mean;
    let place = actions.iter().position(|action| action.iter().all(is_worse));
    actions.insert(place.unwrap_or(actions.len()), vec![remedy]);
    actions.concat()
}
