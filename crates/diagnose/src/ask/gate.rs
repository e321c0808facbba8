//! The limits that make a command fail.

use shardlab_core::measure::exceeds;
use shardlab_core::notice::Notices;
use shardlab_core::text::{percent, ratio};
use shardlab_core::workload::Measure;

use crate::by_measure::ByMeasure;

/// A gate's outcome is what the limits of one request found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GateOutcome {
    /// A sentence for each limit that does not hold.
    pub breaches: Vec<String>,
    /// Why the limits could not see what they were asked about, if they could not.
    pub blind_spot: Option<String>,
}

impl GateOutcome {
    /// Whether every limit was judged, and holds.
    pub fn passed(&self) -> bool {
        self.breaches.is_empty() && self.blind_spot.is_none()
    }

    pub(super) fn judge_max_mean(&mut self, by: &str, found: f64, limit: Option<f64>) {
        if let Some(limit) = limit.filter(|&limit| exceeds(found, limit)) {
            self.breaches.push(format!("max/mean by {by} is {}, above --max-mean {limit}", ratio(found)));
        }
    }

    /// Judges the first of `all_shares` that has unserved load. Such load neither moves nor burdens a node, so
    /// without this limit another can hold in spite of it, and a warning says so.
    pub(super) fn judge_unserved<'a>(
        &mut self,
        all_shares: impl IntoIterator<Item = &'a ByMeasure<f64>>,
        measures: &[Measure],
        limit: Option<f64>,
        notices: &mut Notices,
    ) {
        for (measure, share) in all_shares.into_iter().filter_map(|shares| highest(shares, measures)) {
            let shown = percent(share);
            match limit {
                Some(limit) if exceeds(share, limit) => {
                    let limit = percent(limit);
                    self.breaches.push(format!(
                        "{shown} of the {measure} has no live owner, above --max-unserved {limit}"
                    ));
                    return;
                }
                None if share > 0.0 => notices.warn(format_args!(
                    "up to {shown} of the load has no live owner, which only --max-unserved would judge"
                )),
                _ => {}
            }
        }
    }
}

/// Returns what a gate judges unless it is told: the measures of the keys, or without keys the space.
pub(super) fn usual_measures(counted: &[Measure], has_keys: bool) -> Vec<Measure> {
    let goes_by_space = !has_keys && counted.contains(&Measure::Space);
    counted.iter().copied().filter(|&measure| (measure == Measure::Space) == goes_by_space).collect()
}

/// Returns the highest figure among `measures`. Where no key has more requests than another, the keys stand for them.
pub(super) fn highest(figures: &ByMeasure<f64>, measures: &[Measure]) -> Option<(Measure, f64)> {
    let figure = |&measure: &Measure| Some((measure, *figures.get(measure).or(figures.get(Measure::Keys))?));
    measures.iter().filter_map(figure).max_by(|(_, a), (_, b)| a.total_cmp(b))
}
