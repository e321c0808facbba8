//! Movement: what each of the experiment's `changes` does to a fresh cluster.

use num_integer::Integer;
use shardlab_core::cluster::{Change, Step, Transition};
use shardlab_core::error::Result;
use shardlab_core::scheme::MovementLaw;
use shardlab_core::theory::movement::{contest, modulo_resize, ring_heirs};
use shardlab_core::workload::Skew;

use super::balance::{MAX_MEAN, UNSERVED};
use super::cell::ChangeInTheory;
use super::share_theory::ShareTheory;
use super::{CellInTheory, CellInTrial, ExpectedRow, Fields, Needs, Rows, Setting, Study, StudyKind};
use crate::results::{Metric, Unit};

pub(super) const KIND: StudyKind = StudyKind {
    file: "movement.csv",
    // The experiment itself reads `changes`, since other studies use them too.
    fields: &[],
    metrics: &[MOVED, IDEAL, NEEDLESS, MAX_MEAN, UNSERVED, HEIRS, TOP_HEIR, DONORS],
    read,
};

pub(crate) const MOVED: Metric =
    Metric::new("moved", Unit::Share, "the share that has another owner after a change")
        .charted("What {change} moves", "share of {measure} moved");
pub(crate) const IDEAL: Metric =
    Metric::new("ideal", Unit::Share, "the share that a perfectly even scheme must move");
pub(crate) const NEEDLESS: Metric =
    Metric::new("needless", Unit::Share, "the share moved between two nodes that a change did not touch")
        .charted("moved needlessly", "share of {measure} moved needlessly");
pub(crate) const HEIRS: Metric =
    Metric::new("heirs", Unit::Plain, "how many untouched nodes take over a failed node's load")
        .charted("Nodes that inherit load in {change}", "heirs (nodes)")
        .higher_is_better();
const TOP_HEIR: Metric = Metric::new("top_heir", Unit::Share, "the largest share that one heir takes over");
const DONORS: Metric =
    Metric::new("donors", Unit::Plain, "how many nodes lose load to newcomers").higher_is_better();

/// Whole slots move a little more or less than the ideal. Within this part of it, theory gives the ideal.
const NEAR_IDEAL: f64 = 0.005;

/// Its events are the changes.
struct MovementStudy {
    changes: Vec<Change>,
}

fn read(_fields: &Fields, setting: &Setting) -> Result<Option<Box<dyn Study>>> {
    let changes = setting.changes;
    Ok(Some(Box::new(MovementStudy { changes: changes.to_vec() })))
}

impl Study for MovementStudy {
    fn events(&self) -> Vec<String> {
        self.changes.iter().map(Change::to_string).collect()
    }

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        for (event, (change, outcome)) in self.changes.iter().zip(&cell.measurement.outcomes).enumerate() {
            let Some(outcome) = rows.if_supported(event, outcome.as_ref().map_err(Clone::clone))? else {
                continue;
            };
            for (measure, movement) in outcome.movement.iter() {
                let row = rows.add(event, measure);
                row.note = outcome.caveat.map(Into::into);
                row.set(MOVED, movement.moved);
                row.set(IDEAL, movement.ideal);
                row.set(NEEDLESS, movement.needless);
                row.set(MAX_MEAN, movement.max_mean);
                if change.is_failure() || !cell.cluster.is_whole() {
                    row.set(UNSERVED, movement.unserved);
                }
                if change.is_failure() {
                    row.set(HEIRS, movement.heirs as f64);
                    row.set(TOP_HEIR, movement.top_heir);
                }
                if let Some(&donors) = outcome.donors.as_ref().and_then(|donors| donors.get(measure)) {
                    row.set(DONORS, donors as f64);
                }
            }
        }
        Ok(())
    }

    fn theory(&self, cell: &CellInTheory, event: usize, row: &mut ExpectedRow) {
        let (before, Some(change)) = (&cell.scheme.before, &cell.scheme.changes[event]) else { return };
        row.set_floor(MAX_MEAN, cell.floor(&change.after));
        if !cell.falls_independently() {
            return;
        }
        row.set_theory(MAX_MEAN, change.after.max_mean(cell.skew));
        row.set_theory(HEIRS, mean_heirs(before, change, cell.skew));
        let ExpectedMovement { moved, needless } = expected(before, change);
        row.set_theory(MOVED, moved);
        row.set_theory(NEEDLESS, needless);
    }
}

/// The mean shares that a change moves, where a closed form says. Each key is as likely to move as any
/// other, so they hold in every measure.
pub(super) struct ExpectedMovement {
    pub moved: Option<f64>,
    pub needless: Option<f64>,
}

pub(super) fn expected(before: &ShareTheory, change: &ChangeInTheory) -> ExpectedMovement {
    let transition = change.transition;
    let (moved, needless) = match change.law {
        None => (None, None),
        Some(MovementLaw::Ideal) => match change.whole_slots {
            Some(exact) if (exact.moved - transition.ideal).abs() > NEAR_IDEAL * transition.ideal => {
                (Some(exact.moved), Some(exact.needless))
            }
            _ => (Some(transition.ideal), Some(0.0)),
        },
        Some(MovementLaw::Modulo) => {
            let moved = moved_under_modulo(transition);
            (moved, moved.map(|moved| (moved - transition.ideal).max(0.0)))
        }
        Some(MovementLaw::LastBuckets) => {
            let moved = moved_with_last_buckets(before, change);
            (moved, moved.map(|_| 0.0))
        }
        Some(MovementLaw::Contest) => {
            let moved = moved_in_contest(before, change);
            (moved, moved.map(|_| 0.0))
        }
    };
    ExpectedMovement { moved, needless }
}

/// The form is for the space. It serves for keys too while an arc is all but sure to hold one.
fn mean_heirs(before: &ShareTheory, change: &ChangeInTheory, skew: Skew) -> Option<f64> {
    let points = before.points_of_each_node()?;
    let nodes = before.cluster.live_count();
    let loses_one_node =
        change.after.points_of_each_node() == Some(points) && change.after.cluster.live_count() == nodes - 1;
    let arcs_hold_keys = skew.collision * (points as f64 * nodes as f64) < 0.01;
    (loses_one_node && arcs_hold_keys).then(|| ring_heirs(nodes, points))
}

fn moved_in_contest(before: &ShareTheory, change: &ChangeInTheory) -> Option<f64> {
    // Each node's strength before and after: first the nodes that there are afterwards, then those that left.
    let mut strengths: Vec<(f64, f64)> = change.after.strengths().into_iter().map(|new| (0.0, new)).collect();
    for (old, successor) in before.strengths().into_iter().zip(&change.transition.successors) {
        let Some(node) = successor.map(|node| node as usize) else {
            strengths.push((old, 0.0));
            continue;
        };
        let (_, new) = strengths[node];
        // Where a change also resizes untouched nodes, there is no simple form.
        if change.transition.untouched[node] && old != new {
            return None;
        }
        strengths[node] = (old, new);
    }
    Some(contest(&strengths))
}

fn moved_with_last_buckets(before: &ShareTheory, change: &ChangeInTheory) -> Option<f64> {
    let from = before.cluster.live_count();
    let to = change.after.cluster.live_count();
    match change.transition.step {
        Step::Replace(_) => None,
        _ if to > from => change.after.share_of_buckets_from(from),
        _ => before.share_of_buckets_from(to),
    }
}

fn moved_under_modulo(transition: &Transition) -> Option<f64> {
    let (before, after) = (&transition.before, &transition.after);
    let from = before.live_count();
    let to = after.live_count();
    if from != before.len() || !before.has_equal_weights() || !after.has_equal_weights() {
        return None;
    }
    match transition.step {
        Step::Add { .. } => Some(modulo_resize(from, to)),
        // Unless the counts have a common divisor, as much moves as if the last nodes had gone.
        Step::Remove(_) | Step::Fail(_) if from.gcd(&to) == 1 || transition.only_the_last_go() => {
            Some(modulo_resize(from, to))
        }
        Step::Replace(_) => Some(transition.ideal),
        _ => None,
    }
}
