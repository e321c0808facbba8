//! The `--max-…` limits: how they are written, and how they end a command.

use super::output;
use crate::diagnose::ByMeasure;
use crate::error::{Error, Result, bail};
use crate::spec::{choose, number};
use crate::text::{excerpt, percent};
use crate::workload::Measure;

/// Reads a load over its fair load.
pub(super) fn max_mean(text: &str) -> Result<f64> {
    number(text, 1.0..=1e9).or_else(|_| {
        bail!(
            "`{}` is not a max/mean; write a number from 1, such as 1.1 for 10% over the fair load",
            excerpt(text)
        )
    })
}

/// Reads a share, written as `0.1` or as `10%`.
pub(super) fn share(text: &str) -> Result<f64> {
    let read = match text.trim().strip_suffix('%') {
        Some(percent) => number(percent, 0.0..=100.0).map(|percent| percent / 100.0),
        None => number(text, 0.0..=1.0),
    };
    read.or_else(|_| {
        bail!(
            "`{}` is not a share; write one from 0 to 1, or with a percent sign, such as 0.25 or 25%",
            excerpt(text)
        )
    })
}

/// Reads the name of a measure.
pub(super) fn measure(text: &str) -> Result<Measure> {
    choose(text, &Measure::ALL.map(|measure| (measure.name(), measure))).map(|(measure, _)| measure)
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

/// Returns how `--max-unserved` is broken, if it is. Load that nobody serves neither moves nor burdens
/// a node, so without that limit another gate can hold in spite of it, and a warning says so.
pub(super) fn unserved_breach(
    shares: &ByMeasure<f64>,
    measures: &[Measure],
    limit: Option<f64>,
) -> Option<String> {
    let (measure, share) = highest(shares, measures).filter(|&(_, share)| share > 0.0)?;
    let shown = percent(share);
    let Some(limit) = limit else {
        output::tell(
            "warning",
            format_args!(
                "up to {shown} of the load has no live owner, which only --max-unserved would judge"
            ),
        );
        return None;
    };
    exceeds(share, limit).then(|| {
        format!("{shown} of the {measure} has no live owner, above --max-unserved {}", percent(limit))
    })
}

/// A figure that equals its limit holds, whatever the last bit says.
pub(super) fn exceeds(figure: f64, limit: f64) -> bool {
    figure > limit * (1.0 + 1e-12)
}

/// Gates are what the `--max-…` limits of one command found.
#[derive(Default)]
pub(super) struct Gates {
    pub breaches: Vec<String>,
    /// Why the limits could not see what they were asked about, if they could not.
    pub blind_spot: Option<String>,
}

impl Gates {
    /// The gates decide the exit status even if the reader of the output has gone.
    pub fn conclude(self, printed: Result<()>) -> Result<()> {
        if let Err(error) = printed
            && !error.is_closed_pipe()
        {
            return Err(error);
        }
        if !self.breaches.is_empty() {
            return Err(Error::over_limit(self.breaches.join("; ")));
        }
        self.blind_spot.map_or(Ok(()), |why| Err(Error::new(why)))
    }
}
