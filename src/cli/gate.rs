//! The `--max-…` limits: how they are written, and how they end a command.

use super::output;
use crate::diagnose::ByMeasure;
use crate::error::{Error, Result, bail};
use crate::spec::number;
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

/// Returns the highest of the figures that a gate judges: those of the keys, or without keys that of the space.
pub(super) fn highest(
    figures: &ByMeasure<f64>,
    measures: &[Measure],
    has_keys: bool,
) -> Option<(Measure, f64)> {
    let has_space = measures.contains(&Measure::Space);
    let judged = measures.iter().filter(|&&measure| (measure == Measure::Space) == (has_space && !has_keys));
    judged.map(|&measure| (measure, figures[measure])).max_by(|(_, a), (_, b)| a.total_cmp(b))
}

/// Load that nobody serves neither moves nor burdens a node, so a gate can hold in spite of it.
pub(super) fn warn_of_unserved(shares: &ByMeasure<f64>) {
    let share = shares.iter().map(|(_, &share)| share).fold(0.0, f64::max);
    if share > 0.0 {
        let share = percent(share);
        output::tell(
            "warning",
            format_args!("up to {share} of the load has no live owner, and the limit does not judge that"),
        );
    }
}

/// A figure that equals its limit holds, whatever the last bit says.
pub(super) fn exceeds(figure: f64, limit: f64) -> bool {
    figure > limit * (1.0 + 1e-12)
}

/// A breach decides the exit status even if the reader of the output has gone.
pub(super) fn conclude(printed: Result<()>, breach: Option<String>) -> Result<()> {
    match (printed, breach) {
        (Err(error), _) if !error.is_closed_pipe() => Err(error),
        (_, breach) => breach.map_or(Ok(()), |message| Err(Error::over_limit(message))),
    }
}
