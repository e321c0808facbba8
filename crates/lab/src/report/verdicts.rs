//! What the paired tests say of each scheme. Nothing else in a report calls one scheme better than another.

use std::collections::HashMap;
use std::sync::Arc;

use shardlab_core::text::{counted, figure, listed};
use shardlab_render::TextTable;

use super::choose::metric;
use super::data::{CellIndex, Data, Query};
use super::sweep::evenly_spaced;
use crate::experiment::is_one_draw;
use crate::results::{ComparisonRow, Metric, StepLabel};

/// A difference counts if its adjusted p-value is at most this.
const LEVEL: f64 = 0.05;

/// Verdicts hold the rows of `comparison.csv`, so that a sentence or a table can look them up.
pub(super) struct Verdicts<'a> {
    data: &'a Data<'a>,
    baseline: Option<usize>,
    rows: HashMap<CellIndex, &'a [ComparisonRow]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Lower,
    Higher,
    /// Every trial gave the baseline's own figure.
    Same,
    Unclear,
}

impl Verdict {
    pub fn of(row: &ComparisonRow) -> Self {
        match row.p_adjusted {
            _ if row.interval == Some((0.0, 0.0)) => Self::Same,
            Some(p) if p <= LEVEL && row.difference < 0.0 => Self::Lower,
            Some(p) if p <= LEVEL => Self::Higher,
            _ => Self::Unclear,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Higher => "higher",
            Self::Same => "the same",
            Self::Unclear => "not clearly different",
        }
    }
}

impl<'a> Verdicts<'a> {
    pub fn new(data: &'a Data<'a>) -> Self {
        let name = data.report.manifest.experiment.baseline.as_ref();
        let baseline = data.schemes.specs.iter().position(|spec| Some(&spec.to_string()) == name);
        let mut rows = HashMap::new();
        for of_cell in data.report.comparisons.chunk_by(|a, b| Arc::ptr_eq(&a.cell, &b.cell)) {
            rows.extend(data.indices_of(&of_cell[0].cell).map(|cell| (cell, of_cell)));
        }
        Self { data, baseline, rows }
    }

    /// A step is known by its label, so there the query's event plays no part.
    fn row(
        &self,
        scheme: usize,
        cluster: usize,
        query: Query,
        step: Option<&StepLabel>,
    ) -> Option<&'a ComparisonRow> {
        let rows = self.rows.get(&CellIndex { scheme, cluster, workload: query.load.workload })?;
        rows.iter().find(|row| {
            let is_of_event = row.run.is_none()
                && row.step.as_ref() == step
                && (step.is_some() || *row.change == *query.event);
            is_of_event && *row.metric == *query.metric.name && *row.measure == *query.load.measure.name()
        })
    }

    /// Returns a sentence on one figure of the main cluster, with a space before it, or nothing if there was no test.
    pub fn sentence(&self, query: Query, step: Option<&StepLabel>) -> String {
        let (data, labels) = (self.data, &self.data.schemes.labels);
        let Some(baseline) = self.baseline else { return String::new() };
        let mut clauses = Vec::new();
        for verdict in [Verdict::Lower, Verdict::Higher, Verdict::Same, Verdict::Unclear] {
            let has_it = |&&scheme: &&usize| {
                let row = self.row(scheme, data.main_cluster(), query, step);
                row.is_some_and(|row| row.p_adjusted.is_some() && Verdict::of(row) == verdict)
            };
            let names: Vec<_> =
                data.schemes.representatives.iter().filter(has_it).map(|&scheme| &*labels[scheme]).collect();
            if !names.is_empty() {
                clauses.push(format!("{} under {}", verdict.word(), listed(&names)));
            }
        }
        if clauses.is_empty() {
            return String::new();
        }
        format!(" Tested against {}, it is {}.", labels[baseline], clauses.join("; "))
    }

    /// Says how to read the verdicts, or why there are none.
    pub fn explanation(&self) -> Option<String> {
        let is_tested = self.data.report.comparisons.iter().any(|row| row.p_adjusted.is_some());
        let has_baseline = self.data.report.manifest.experiment.baseline.is_some();
        let has_one_draw = self.data.report.rows.iter().any(|row| is_one_draw(Some(&row.note)));
        let untested = if has_one_draw {
            " Where a file's keys fall on the same placement in every trial, the figure is one draw of the hash, and is not \
             tested; `salt=true` in the workload makes the trials independent."
        } else {
            ""
        };
        let explanation = if is_tested {
            format!(
                "“Lower” and “higher” rest on paired tests over {}, at a Holm-adjusted p of at most {LEVEL}. \
                 They say nothing of two schemes neither of which is the baseline.",
                counted(self.data.trials(), "trial")
            )
        } else if has_baseline {
            "No scheme could be tested against the baseline, so none is called better than another."
                .to_owned()
        } else if self.data.schemes.specs.len() > 1 {
            "These figures are means, and small gaps between them may be chance. To test them, give the experiment a `baseline`.".to_owned()
        } else {
            return None;
        };
        Some(explanation + untested)
    }

    /// Returns each scheme's differences from the baseline on one cluster, if any were found.
    pub fn table(&self, cluster: usize, columns: &[Query], most_schemes: usize) -> Option<TextTable> {
        let data = self.data;
        let mut schemes = data.schemes.representatives.clone();
        schemes
            .retain(|&scheme| columns.iter().any(|&query| self.row(scheme, cluster, query, None).is_some()));
        let mut rows = Vec::new();
        for scheme in evenly_spaced(&schemes, most_schemes) {
            let entry = |&query: &Query| {
                self.row(scheme, cluster, query, None)
                    .map_or("n/a".to_owned(), |row| entry(row, query.metric))
            };
            rows.push(
                [data.schemes.labels[scheme].clone()].into_iter().chain(columns.iter().map(entry)).collect(),
            );
        }
        if rows.is_empty() {
            return None;
        }
        let caption = format!(
            "Differences from {} on {}. One in brackets may be chance: its adjusted p is over {LEVEL}, or unknown",
            data.schemes.labels[self.baseline?],
            data.clusters[cluster].name()
        );
        let mut table = TextTable::new(caption, &["scheme"], 1, rows);
        table.headings.extend(columns.iter().map(|&query| metric::heading(query)));
        Some(table)
    }
}

fn entry(row: &ComparisonRow, metric: Metric) -> String {
    // A ratio's three decimals could show a clear difference as 0.
    let size = if metric::is_share(metric) {
        metric::format(metric, row.difference)
    } else {
        figure(row.difference)
    };
    let signed = if row.difference > 0.0 { format!("+{size}") } else { size };
    if Verdict::of(row) == Verdict::Unclear { format!("({signed})") } else { signed }
}
