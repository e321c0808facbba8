//! Balance: how evenly a fresh cluster is loaded. Every experiment has it.

use shardlab_core::error::Result;
use shardlab_core::measure::{Balance, MeasureId};
use shardlab_core::spec::number;
use shardlab_core::theory::statistics::quantile;

use super::share_theory::ShareTheory;
use super::{CellInTheory, CellInTrial, ExpectedRow, Fields, Needs, Rows, Setting, Study, StudyKind};
use crate::results::{Metric, Unit};

pub(super) const KIND: StudyKind = StudyKind {
    file: "balance.csv",
    fields: &["percentiles"],
    metrics: &[VARIANCE, CV, MAX_MEAN, MIN_MEAN, UNSERVED, MEMORY_BYTES],
    read,
};

pub(crate) const VARIANCE: Metric =
    Metric::new("variance", Unit::Squared, "the mean square of load less fair load")
        .charted("Variance of load", "variance of {measure}");
pub(crate) const CV: Metric =
    Metric::new("cv", Unit::Plain, "with equal weights, the standard deviation of load over its mean")
        .charted("Spread of load", "cv of {measure} (sd / mean)");
pub(crate) const MAX_MEAN: Metric = Metric::new("max_mean", Unit::Ratio, "the largest load over fair load")
    .charted("Load on the busiest node{after}", "max / mean of {measure}");
pub(super) const MIN_MEAN: Metric =
    Metric::new("min_mean", Unit::Ratio, "the smallest load over fair load").higher_is_better();
pub(crate) const UNSERVED: Metric = Metric::new("unserved", Unit::Share, "the share with no live owner")
    .charted("What no live node serves", "share of {measure} unserved");
pub(crate) const MEMORY_BYTES: Metric =
    Metric::new("memory_bytes", Unit::Plain, "what the placement holds for lookups")
        .charted("Memory", "bytes held");

/// The study's one event is the cluster as it starts.
pub(crate) const AT_START: usize = 0;

const OF_FIRST_COPIES: &str =
    "this counts only the leader or first copy of each key; `copies_max_mean` counts them all";

struct BalanceStudy {
    percentiles: Vec<Percentile>,
}

/// A percentile of load over fair load, across the nodes.
struct Percentile {
    /// It runs from 0 to 100.
    level: f64,
    column: String,
}

fn read(fields: &Fields, _setting: &Setting) -> Result<Option<Box<dyn Study>>> {
    let mut levels = vec![1.0, 99.0];
    if fields.has("percentiles") {
        levels = fields.each("percentiles", |text| number(text, 0.0..=100.0))?;
    }
    let percentiles = levels.into_iter().map(|level| Percentile { level, column: format!("load_p{level}") });
    Ok(Some(Box::new(BalanceStudy { percentiles: percentiles.collect() })))
}

impl Study for BalanceStudy {
    fn events(&self) -> Vec<String> {
        vec![String::new()]
    }

    fn further_columns(&self) -> Vec<String> {
        self.percentiles.iter().map(|percentile| percentile.column.clone()).collect()
    }

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        let fair = cell.cluster.fair_shares();
        let has_copies = cell.scheme.properties().own_copies.is_some_and(|own| own.count > 1);
        for (measure, loads) in cell.measurement.loads.iter() {
            let row = rows.add(AT_START, measure);
            let balance = Balance::new(loads, &fair, measure.is_shares(cell.hashed.keys));
            row.note = has_copies.then_some(OF_FIRST_COPIES.into());
            row.set(VARIANCE, balance.variance);
            row.set(CV, balance.cv);
            row.set(MAX_MEAN, balance.max_mean);
            row.set(MIN_MEAN, balance.min_mean);
            if !cell.cluster.is_whole() {
                let despite_copies =
                    cell.measurement.unserved.as_ref().and_then(|shares| shares.get(measure));
                row.set(UNSERVED, despite_copies.copied().unwrap_or_else(|| loads.unserved(cell.cluster)));
            }
            if measure == MeasureId::Keys {
                row.set(MEMORY_BYTES, cell.measurement.bytes as f64);
            }
            // Each live node's load over its fair load, in ascending order.
            let mut ratios: Vec<f64> = loads.ratios(&fair).collect();
            ratios.sort_unstable_by(f64::total_cmp);
            for Percentile { level, column } in &self.percentiles {
                row.set_column(column, quantile(&ratios, level / 100.0));
            }
        }
        Ok(())
    }

    fn theory(&self, cell: &CellInTheory, _event: usize, row: &mut ExpectedRow) {
        let shares = &cell.scheme.before;
        expect(cell, shares, row);
        row.set_theory(VARIANCE, shares.variance(cell.skew).filter(|_| cell.falls_independently()));
    }
}

/// Sets what is expected of the cv and the extremes, on a cluster whose shares follow `shares`.
pub(super) fn expect(cell: &CellInTheory, shares: &ShareTheory, row: &mut ExpectedRow) {
    row.set_floor(MAX_MEAN, cell.floor(shares));
    if cell.falls_independently() {
        row.set_theory(CV, shares.cv(cell.skew));
        row.set_theory(MAX_MEAN, shares.max_mean(cell.skew));
        row.set_theory(MIN_MEAN, shares.min_mean(cell.skew));
    }
}
