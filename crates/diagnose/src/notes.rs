//! What is worth knowing about a cluster, beside its verdicts.

use shardlab_core::measure::MeasuredLoads;
use shardlab_core::text::{and_list, counted, percent};
use shardlab_core::workload::Measure;

use super::cause::{Cause, Verdict};
use super::evidence::Evidence;
use super::hash_fault::HashFault;
use super::wording::{fault_of_keys, fault_of_points, measure_list, noun};

/// Returns the notes, as sentences. `verdicts` must have the worst first.
pub(super) fn all(evidence: &Evidence, hash: &HashFault, verdicts: &[Verdict]) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(verdicts.first().and_then(|worst| unowned_load(evidence, worst.measured)));
    notes.extend(verdicts.iter().find_map(|verdict| too_few_requests(evidence, verdict)));
    notes.extend(slots_that_follow_the_load(evidence, verdicts));
    notes.extend(of_layout(evidence, hash, verdicts));
    notes
}

/// Returns the notes that hold whether or not keys have copies.
pub(super) fn of_layout(evidence: &Evidence, hash: &HashFault, verdicts: &[Verdict]) -> Vec<String> {
    let mut notes = Vec::new();
    // A fault that is the cause of something has been told in that verdict.
    let faults: Vec<_> =
        [fault_of_points(hash.failed), fault_of_keys(evidence, hash.failed)].into_iter().flatten().collect();
    let is_told = verdicts.iter().take(1).any(|verdict| verdict.cause == Cause::Defect && !verdict.is_even());
    if faults.len() > 1 || !is_told {
        notes.extend(faults);
    }
    if let Ok(facts) = evidence.deployment.scheme().facts(evidence.cluster) {
        notes.extend(facts.pitfalls.into_iter().map(str::to_owned));
    }
    if evidence.keys.is_empty() && !verdicts.is_empty() && evidence.deployment.placement().places_keys() {
        notes.push("Only the layout was judged. Hot or big keys often matter more, so check again with your own keys.".into());
    }
    notes
}

/// Counted requests are a sample of the traffic, and a short one is uneven by itself.
fn too_few_requests(evidence: &Evidence, verdict: &Verdict) -> Option<String> {
    let measured = verdict.measured;
    if measured.measure != Measure::Requests || verdict.is_even() || !evidence.keys.are_collected {
        return None;
    }
    let requests = measured.loads.total();
    let fair = evidence.fair[verdict.busiest];
    let noise = ((1.0 - fair) / (fair * requests as f64)).sqrt();
    (verdict.max_mean - 1.0 < 3.0 * noise).then(|| {
        format!(
            "With only {}, a node's share of them is typically {} off by chance. The traffic may well be even; collect for longer before you act on it.",
            counted(requests as u64, "request"),
            percent(noise)
        )
    })
}

/// After a plan by load, the slots are unequal on purpose.
fn slots_that_follow_the_load(evidence: &Evidence, verdicts: &[Verdict]) -> Option<String> {
    let is_load = |verdict: &&Verdict| matches!(verdict.measured.measure, Measure::Requests | Measure::Bytes);
    let even_loads: Vec<_> = verdicts.iter().filter(is_load).filter(|verdict| verdict.is_even()).collect();
    let blames_slots =
        verdicts.iter().any(|verdict| verdict.cause == Cause::Assignment && !verdict.is_even());
    (evidence.deployment.scheme().has_movable_slots() && blames_slots && !even_loads.is_empty()).then(|| {
        format!(
            "The {} are even with the slots as they are, and giving each node as many slots could undo that.",
            measure_list(&even_loads)
        )
    })
}

fn unowned_load(evidence: &Evidence, measured: &MeasuredLoads) -> Option<String> {
    let share = measured.loads.unowned() as f64 / measured.loads.total() as f64;
    (share > 0.0 && !evidence.cluster.has_unassigned_slots())
        .then(|| format!("{} of the {} have no fixed owner.", percent(share), noun(measured.measure)))
}

/// Lists the first few names, and counts the rest.
pub(super) fn some_names(mut names: Vec<String>) -> String {
    const MOST_NAMED: usize = 3;
    if names.len() > MOST_NAMED {
        let others = names.split_off(MOST_NAMED).len();
        names.push(counted(others as u64, "other"));
    }
    and_list(&names)
}
