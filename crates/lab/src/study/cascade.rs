//! Cascades: whether the failure of one node overloads the others, one after another.

use shardlab_core::cluster::{Change, Cluster, Transition};
use shardlab_core::error::{Context, Result, unsupported};
use shardlab_core::measure::{Aftermath, MeasureId, cascade};
use shardlab_core::spec::number;
use shardlab_core::trial::Trial;

use super::{CellInTrial, Fields, Needs, Rows, Setting, Study, StudyKind};
use crate::results::{Metric, Unit};

pub(super) const KIND: StudyKind = StudyKind {
    file: "cascade.csv",
    fields: &["headroom", "trigger"],
    metrics: &[NODES_LOST, COLLAPSE, OVERLOADED_AT_START],
    read,
};

pub(crate) const NODES_LOST: Metric =
    Metric::new("nodes_lost", Unit::Plain, "how many nodes fail in a cascade, counting the first")
        .charted("Nodes lost, with the first", "nodes lost");
pub(crate) const COLLAPSE: Metric =
    Metric::new("collapse", Unit::YesOrNo, "whether a cascade takes every node")
        .charted("Chance of total collapse", "chance of collapse");
const OVERLOADED_AT_START: Metric =
    Metric::new("overloaded_at_start", Unit::YesOrNo, "whether a node is over capacity before any fails");

/// This starts the label `cascade:HEADROOM` in the `change` column.
pub(crate) const CASCADE_LABEL: &str = "cascade";

/// Its events are the headrooms.
struct CascadeStudy {
    /// A node can carry this share of its fair load on top of that load.
    headrooms: Vec<f64>,
    /// The failure that starts a cascade.
    trigger: Change,
    /// The line of the experiment file to name if the trigger cannot fail.
    line: usize,
}

fn read(fields: &Fields, _setting: &Setting) -> Result<Option<Box<dyn Study>>> {
    fields.require("trigger", "headroom")?;
    let headrooms = fields.each("headroom", |text| number(text, 0.0..=1000.0))?;
    let trigger = match fields.one("trigger", |who| format!("fail:{who}").parse())? {
        Some(trigger) => trigger,
        None => "fail:middle".parse()?,
    };
    if headrooms.is_empty() {
        return Ok(None);
    }
    let line = fields.line("trigger").max(fields.line("headroom"));
    Ok(Some(Box::new(CascadeStudy { headrooms, trigger, line })))
}

impl CascadeStudy {
    /// Returns, for each measure, the aftermath at each headroom.
    fn run(&self, cell: &CellInTrial) -> Result<Vec<(MeasureId, Vec<Aftermath>)>> {
        let start = cell.stepped_keys()?;
        if start.deployment_with_copies().is_some_and(|deployment| !deployment.has_leaders()) {
            unsupported!(
                "how clients spread a failed node's requests over the other replicas is not modelled"
            );
        }
        let mut runs = Vec::new();
        // Nodes are overloaded by keys or requests, so there is no cascade of the space.
        for measure in MeasureId::all_of_keys(cell.hashed.keys) {
            runs.push((measure, cascade(&start, cell.hashed.keys, &self.trigger, &self.headrooms, measure)?));
        }
        Ok(runs)
    }
}

impl Study for CascadeStudy {
    fn events(&self) -> Vec<String> {
        self.headrooms.iter().map(|headroom| format!("{CASCADE_LABEL}:{headroom}")).collect()
    }

    fn needs(&self) -> Needs {
        Needs { reads_keys_again: true, ..Needs::default() }
    }

    fn check(&self, cluster: &Cluster, label: &str, trial: Trial) -> Result<()> {
        let transition = Transition::likely(cluster, &self.trigger, trial);
        transition
            .at(format_args!("the first failure of a cascade on nodes `{label}`"))
            .at_line(self.line)?;
        Ok(())
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        let runs = self.run(cell);
        for event in 0..self.headrooms.len() {
            let Some(runs) = rows.if_supported(event, runs.as_ref().map_err(Clone::clone))? else { continue };
            for (measure, aftermaths) in runs {
                let aftermath = aftermaths[event];
                let row = rows.add(event, *measure);
                row.set(NODES_LOST, aftermath.nodes_lost as f64);
                row.set(COLLAPSE, aftermath.collapsed.into());
                row.set(OVERLOADED_AT_START, aftermath.overloaded_at_start.into());
            }
        }
        Ok(())
    }
}
