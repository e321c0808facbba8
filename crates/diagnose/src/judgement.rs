//! The verdicts on every measure, in the order in which they matter.

use shardlab_core::measure::MeasureId;

use super::cause::Verdict;
use super::evidence::Evidence;
use super::fixes::Fixes;
use super::hash_fault::HashFault;
use super::side::Side;

/// A judgement is the verdicts, worst first, and all that is said about them.
pub(super) struct Judgement<'a> {
    pub verdicts: Vec<Verdict<'a>>,
    pub fixes: Fixes,
    pub paragraphs: Vec<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// Judges each side in the measures of `judged`, each of which comes with any doubt about its input.
///
/// Doubtful input comes first, then what is uneven. Within each, the keys' measures come before the
/// space, which is only what keys would get, and the highest max/mean comes first.
pub(super) fn judge<'a>(
    evidence: &Evidence,
    hash: &HashFault,
    sides: &'a [Side],
    judged: &[(MeasureId, Option<String>)],
) -> Vec<Verdict<'a>> {
    let mut verdicts = Vec::new();
    for side in sides {
        for (id, doubt) in judged {
            verdicts.extend(
                side.of(*id).map(|measured| Verdict::new(evidence, hash, side, measured, doubt.clone())),
            );
        }
    }
    let rank = |verdict: &Verdict| {
        (verdict.doubt.is_none(), verdict.is_even(), verdict.measured.id == MeasureId::Space)
    };
    verdicts.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.max_mean.total_cmp(&a.max_mean)));
    verdicts
}
