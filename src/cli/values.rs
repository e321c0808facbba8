//! How the values of flags are written.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use shardlab_core::error::{Result, bail};
use shardlab_core::spec::{choose, number};
use shardlab_core::text::excerpt;
use shardlab_core::workload::Measure;

/// Reads one of some names, as the value beside it.
pub(super) fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| *name))
        .try_map(|name| choose(&name, choices).map(|(value, _)| value))
}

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

/// Reads a count, such as `1e6`.
pub(super) fn count(text: &str) -> Result<u64> {
    shardlab_core::spec::whole_number(text, 0..=u64::MAX)
}
