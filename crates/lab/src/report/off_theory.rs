//! Points out rows that are far from their theory, since a ranking that rests on one may mislead.

use shardlab_core::group;
use shardlab_core::text::{counted, excerpt};
use shardlab_core::workload::Measure;

use super::choose::metric;
use super::data::Data;
use crate::results::SummaryRow;
use crate::study;

/// A row is far off if its mean is this many times the reach of its 95% interval from the theory,
/// which chance all but never does, and if the two also differ by a tenth.
const REACHES: f64 = 3.0;
const LEAST_DIFFERENCE: f64 = 0.1;
/// With fewer trials than this, equal values may be luck, and an interval too narrow.
const LEAST_TRIALS: u64 = 8;
const MOST_SENTENCES: usize = 8;

/// A row that is far from its theory.
struct Outlier<'a> {
    row: &'a SummaryRow,
    /// The step of a scenario that the row is of, as the end of a sentence.
    step: String,
    mean: f64,
    theory: f64,
}

impl<'a> Outlier<'a> {
    /// Requests and bytes are passed over: a hot key that seldom moves leaves their means far off in most runs.
    fn of(row: &'a SummaryRow, step: impl FnOnce() -> String) -> Option<Self> {
        let statistics = row.statistics?;
        let theory = row.theory?;
        let (low, high) = statistics.interval?;
        let is_unweighted =
            [Measure::Space, Measure::Keys].iter().any(|measure| measure.name() == row.measure);
        let difference = (statistics.mean - theory).abs();
        let is_far =
            difference > REACHES * (high - low) / 2.0 && difference > (LEAST_DIFFERENCE * theory).max(1e-6);
        (is_unweighted && is_far && row.trials >= LEAST_TRIALS).then(|| Self {
            row,
            step: step(),
            mean: statistics.mean,
            theory,
        })
    }

    fn sentence(&self, others: usize) -> String {
        let row = self.row;
        let metric = study::metrics().into_iter().find(|metric| *metric.name == *row.metric);
        let shown = |value: f64| metric.map_or(value.to_string(), |metric| metric::format(metric, value));
        let after = if row.change.is_empty() { String::new() } else { format!(" after {}", row.change) };
        let more = if others == 0 {
            String::new()
        } else {
            format!(
                " So {} {} of this scheme.",
                if others == 1 { "is" } else { "are" },
                counted(others as u64, "more row")
            )
        };
        format!(
            "{} is far from theory on the nodes `{}`{after}{}: its {} of {} is {}, where a sound hash gives {}.{more}",
            row.cell.scheme,
            excerpt(&row.cell.cluster),
            self.step,
            row.metric,
            row.measure,
            shown(self.mean),
            shown(self.theory)
        )
    }
}

/// Returns a sentence for each scheme that has such rows, and then what to make of them.
pub(super) fn sentences(data: &Data) -> Vec<String> {
    let mut outliers: Vec<_> =
        data.report.rows.iter().filter_map(|row| Outlier::of(row, String::new)).collect();
    for row in &data.report.steps {
        outliers.extend(Outlier::of(&row.summary, || {
            format!(", step {} of {}", row.label.step, row.label.scenario)
        }));
    }
    let by_scheme = group::by_key(&outliers, |outlier| &outlier.row.cell.scheme);
    let mut sentences = Vec::new();
    for (_, own) in by_scheme.iter().take(MOST_SENTENCES) {
        // The variance says what the cv does, in units that are harder to read.
        let plainest = own.iter().find(|outlier| *outlier.row.metric != *study::balance::VARIANCE.name);
        sentences.push(plainest.unwrap_or(&own[0]).sentence(own.len() - 1));
    }
    if by_scheme.len() > MOST_SENTENCES {
        sentences.push(format!(
            "Such rows are found under {} too.",
            counted((by_scheme.len() - MOST_SENTENCES) as u64, "other scheme")
        ));
    }
    if !sentences.is_empty() {
        sentences.push(ADVICE.to_owned());
    }
    sentences
}

const ADVICE: &str = "A row that is far from theory, whether better or worse, shows how one hash takes these keys or names, \
    and may not hold for others. To compare algorithms, give them one sound hash.";
