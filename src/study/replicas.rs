//! Replicas: how even the copies of keys are, how many a change makes anew, and what failures lose.

use super::{CellInTheory, CellInTrial, ExpectedRow, Fields, Needs, Rows, Study, StudyKind};
use crate::cluster::Change;
use crate::error::Result;
use crate::limits;
use crate::measure::{Balance, Copies, Replication};
use crate::results::{Metric, Unit};
use crate::spec::{choose, whole_number};
use crate::theory::movement::all_copies_lost;

pub(super) const KIND: StudyKind = StudyKind {
    file: "replicas.csv",
    fields: &["replicas", "replicas_by", "failures"],
    metrics: &[COPIES_CV, COPIES_MAX_MEAN, COPIES_MOVED, LOSS_CHANCE, LOST],
    read,
};

const COPIES_CV: Metric = Metric::new("copies_cv", Unit::Plain, "the cv when every copy counts");
pub(crate) const COPIES_MAX_MEAN: Metric =
    Metric::new("copies_max_mean", Unit::Ratio, "the max/mean when every copy counts")
        .charted("Copies on the busiest node", "max / mean of copies");
const COPIES_MOVED: Metric =
    Metric::new("copies_moved", Unit::Share, "the share of copies that a change makes anew");
pub(crate) const LOSS_CHANCE: Metric =
    Metric::new("loss_chance", Unit::Share, "the chance that random failures take every copy of something");
const LOST: Metric =
    Metric::new("lost", Unit::Share, "the mean share that loses every copy to random failures");

/// These start the labels `replicas:R` and `fail-any:K` in the `change` column.
pub(crate) const REPLICAS_LABEL: &str = "replicas";
pub(crate) const FAILURES_LABEL: &str = "fail-any";

struct ReplicaStudy {
    rule: Replication,
    events: Vec<Event>,
}

enum Event {
    /// The cluster as it starts.
    Start,
    Change(Change),
    /// This many random nodes fail together.
    Failures(usize),
}

fn read(fields: &Fields, changes: &[Change]) -> Result<Option<Box<dyn Study>>> {
    fields.require("replicas_by", "replicas")?;
    fields.require("failures", "replicas")?;
    let Some(copies) = fields.integer("replicas", 1..=16)? else { return Ok(None) };
    let read_domain =
        |text: &str| choose(text, &[("node", false), ("zone", true)]).map(|(by_zone, _)| by_zone);
    let by_zone = fields.one("replicas_by", read_domain)?.unwrap_or(false);
    let mut failures = vec![copies];
    if fields.has("failures") {
        failures = fields.each("failures", |text| whole_number(text, 1..=limits::NODES as u64))?;
    }
    let mut events = vec![Event::Start];
    events.extend(changes.iter().cloned().map(Event::Change));
    events.extend(failures.into_iter().map(|count| Event::Failures(count as usize)));
    Ok(Some(Box::new(ReplicaStudy { rule: Replication { copies: copies as usize, by_zone }, events })))
}

impl Study for ReplicaStudy {
    fn events(&self) -> Vec<String> {
        let label = |event: &Event| match event {
            Event::Start => format!("{REPLICAS_LABEL}:{}", self.rule.copies),
            Event::Change(change) => change.to_string(),
            Event::Failures(count) => format!("{FAILURES_LABEL}:{count}"),
        };
        self.events.iter().map(label).collect()
    }

    fn needs(&self) -> Needs {
        Needs { reads_keys_again: true, copies: self.rule.copies }
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        let deployment = cell.deploy()?;
        // A scheme that keeps no copies is marked once, at the first event.
        let Some(copies) = rows.if_supported(0, Copies::new(cell.hashed, &deployment, self.rule))? else {
            return Ok(());
        };
        for (index, event) in self.events.iter().enumerate() {
            match event {
                Event::Start => {
                    let fair = cell.cluster.fair_shares();
                    for (measure, loads) in copies.loads().iter() {
                        let (balance, row) = (Balance::new(loads, &fair, true), rows.add(index, measure));
                        row.set(COPIES_CV, balance.cv);
                        row.set(COPIES_MAX_MEAN, balance.max_mean);
                    }
                }
                Event::Change(change) => {
                    let busiest = cell.measurement.loads.keys.busiest();
                    let changed = deployment.change(change, Some(busiest), cell.hashed.keys.trial());
                    let moved = changed.and_then(|changed| copies.moved(&changed));
                    let Some(moved) = rows.if_supported(index, moved)? else { continue };
                    for (measure, &share) in moved.iter() {
                        rows.add(index, measure).set(COPIES_MOVED, share);
                    }
                }
                Event::Failures(count) => {
                    let Some(losses) = rows.if_supported(index, copies.loss(*count))? else { continue };
                    for (measure, loss) in losses.iter() {
                        let row = rows.add(index, measure);
                        row.set(LOSS_CHANCE, loss.chance);
                        row.set(LOST, loss.share);
                    }
                }
            }
        }
        Ok(())
    }

    fn theory(&self, cell: &CellInTheory, event: usize, row: &mut ExpectedRow) {
        if let Event::Failures(count) = self.events[event] {
            let live = cell.scheme.before.cluster.live_count();
            row.set_theory(LOST, Some(all_copies_lost(live, count, self.rule.copies)));
        }
    }
}
