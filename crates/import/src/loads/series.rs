//! A node's numbers over time, as Grafana and Prometheus give them.

use shardlab_core::error::{Result, bail};
use shardlab_core::text::{excerpt, ratio};

use super::Choices;
use super::observed::{Kind, Observed};

/// With fewer samples than this, to rise at every step says nothing.
const LEAST_TO_TELL: usize = 4;
/// Two readings whose max/means are within this factor give the same answer.
const ALIKE: f64 = 1.05;

pub(super) struct Series {
    pub name: String,
    /// Each is a time and a value. Gaps are left out.
    pub samples: Vec<(f64, f64)>,
}

impl Series {
    fn mean(&self) -> Option<f64> {
        let count = self.samples.len() as f64;
        (count > 0.0).then(|| self.samples.iter().map(|(_, value)| value).sum::<f64>() / count)
    }

    fn steps(&self) -> impl Iterator<Item = (f64, f64)> {
        self.samples.windows(2).map(|pair| (pair[0].1, pair[1].1))
    }

    fn duration(&self) -> f64 {
        self.samples.last().zip(self.samples.first()).map_or(0.0, |(last, first)| last.0 - first.0)
    }

    /// Returns what a counter gains in `duration`, at its own pace. One that falls has started again from 0.
    fn increase_in(&self, duration: f64) -> Option<f64> {
        let gained: f64 =
            self.steps().map(|(before, now)| if now < before { now } else { now - before }).sum();
        (self.duration() > 0.0).then(|| gained * (duration / self.duration()))
    }

    /// Whether it only ever rises, apart from the odd deep fall of a restart.
    fn could_be_a_counter(&self) -> bool {
        let falls: Vec<(f64, f64)> = self.steps().filter(|(before, now)| now < before).collect();
        falls.len() <= 1 + self.samples.len() / 10 && falls.iter().all(|(before, now)| *now < before / 2.0)
    }
}

fn is_counter(metric: &str) -> bool {
    metric.ends_with("_total")
}

/// Refuses a metric that is a counter. `quantity` is what `--by` would call its one reading.
pub(super) fn refuse_one_reading(metric: Option<&str>, quantity: &str) -> Result<()> {
    let Some(counter) = metric.filter(|name| is_counter(name)) else { return Ok(()) };
    bail!(
        "one reading of a counter is all that a node did since its own start; query `rate({}[5m])`, or give \
         --by {quantity} if all the nodes started together",
        excerpt(counter)
    )
}

pub(super) fn kind_of(metric: Option<&str>) -> Kind {
    let is_of_bytes = metric.is_some_and(|name| name.trim_end_matches("_total").ends_with("_bytes"));
    if is_of_bytes { Kind::Bytes } else { Kind::Amount }
}

/// Adds a node for each series. A gauge is judged by its `mean`, and a counter by its `increase`.
pub(super) fn add(
    observed: Observed,
    all: &[Series],
    metric: Option<&str>,
    choices: Choices,
) -> Result<Observed> {
    let duration = all.iter().map(Series::duration).fold(0.0, f64::max);
    let rises = all.iter().all(Series::could_be_a_counter)
        && all.iter().any(|series| series.steps().any(|(a, b)| b > a));
    let is_counter = metric.is_some_and(is_counter);
    // A sum drops the metric's name, and gauges have these two endings as well.
    let is_open = rises && metric.is_none_or(|name| name.ends_with("_count") || name.ends_with("_sum"));
    let kind = kind_of(metric);
    let mut observed = if is_counter {
        observed.judging("increase", kind, None).listing(&["mean"], kind)
    } else {
        observed.judging("mean", kind, None).listing(&["last", "increase"], kind)
    };
    for series in all {
        let node = observed.new_node(&series.name)?;
        node.set("mean", series.mean().filter(|_| !is_counter || choices.picks("mean")));
        node.set("last", series.samples.last().map(|&(_, value)| value));
        node.set("increase", series.increase_in(duration).filter(|_| is_counter || is_open));
    }
    if is_counter && all.iter().any(|series| (1e-9..0.9 * duration).contains(&series.duration())) {
        observed.warnings.push(
            "some series cover only part of the time, and their increase is scaled up to all of it".into(),
        );
    }
    if is_open && choices.by.is_empty() && all.iter().any(|series| series.samples.len() >= LEAST_TO_TELL) {
        refuse_if_readings_differ(&observed)?;
    }
    Ok(observed)
}

fn refuse_if_readings_differ(observed: &Observed) -> Result<()> {
    let max_mean = |quantity: &str| {
        let values: Vec<f64> = observed.nodes.iter().filter_map(|node| node.value(quantity)).collect();
        values.iter().copied().fold(0.0, f64::max) * values.len() as f64 / values.iter().sum::<f64>()
    };
    let as_gauge = max_mean("mean");
    let as_counter = max_mean("increase");
    if as_gauge.max(as_counter) > ALIKE * as_gauge.min(as_counter) {
        bail!(
            "every series only rises, so it could be a counter (max/mean {}) or a growing size ({}); \
             give --by increase for a counter, or else --by mean",
            ratio(as_counter),
            ratio(as_gauge)
        );
    }
    Ok(())
}
