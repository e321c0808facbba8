//! How the values of flags are written.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use shardlab_core::error::{Result, bail, error};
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

/// Reads a size. As in the output, a kB is 1,000 bytes, and a KiB is 1,024.
pub(super) fn bytes(text: &str) -> Result<u64> {
    let text = text.trim().to_lowercase();
    let text = text.strip_suffix('b').unwrap_or(&text);
    let (text, base) = text.strip_suffix('i').map_or((text, 1000f64), |text| (text, 1024.0));
    let power =
        ['k', 'm', 'g', 't'].iter().position(|&prefix| text.ends_with(prefix)).map_or(0, |place| place + 1);
    let amount = number(&text[..text.len() - power.min(1)], 0.0..=1e18);
    amount
        .map(|amount| (amount * base.powi(power as i32)) as u64)
        .map_err(|_| error!("write a size such as 500000, 10MB or 1GiB"))
}

#[test]
fn sizes_are_read_with_their_units() {
    let sizes = ["500", "2e3", "10MB", "10 mb", "1.5k", "1GiB", "7B"].map(|text| bytes(text).unwrap());
    assert_eq!(sizes, [500, 2000, 10_000_000, 10_000_000, 1500, 1 << 30, 7]);
    assert!(["", "MB", "-1", "10 xB"].iter().all(|text| bytes(text).is_err()));
}
