//! The answer of Prometheus's `/api/v1/query` or `query_range`, with one series for each node.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::amounts;
use super::observed::{Kind, Observed, System};
use super::series;
use crate::error::{Context, Result, bail};
use crate::text::excerpt;

#[derive(Deserialize)]
struct Answer {
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

/// A sample is a time and a number in quotes.
type Sample = (f64, String);

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    value: Option<Sample>,
    #[serde(default)]
    values: Vec<Sample>,
}

pub(super) fn read(text: &str) -> Result<Observed> {
    let all = super::json::<Answer>(text)?.data.result;
    let metrics = HashSet::<_>::from_iter(all.iter().map(|series| series.metric.get("__name__")));
    if metrics.len() > 1 {
        bail!("the series are of several metrics; query one");
    }
    let is_of_bytes = metrics.into_iter().flatten().any(|name| name.ends_with("_bytes"));
    let kind = if is_of_bytes { Kind::Bytes } else { Kind::Amount };
    let mut observed = Observed::new("a Prometheus query", System::Unknown, "node");
    let is_range = all.iter().any(|series| !series.values.is_empty());
    observed = if is_range {
        series::with_quantities(observed, kind)
    } else {
        observed.judging("value", kind, None)
    };

    for (series, name) in all.iter().zip(names(&all)?) {
        let number = |(_, text): &Sample| amounts::of_tool(text).at(excerpt(&name));
        let node = observed.new_node(&name)?;
        if let Some(sample) = &series.value {
            node.set("value", number(sample)?);
        }
        series::summarise(node, &series.values.iter().map(number).collect::<Result<Vec<_>>>()?);
    }
    Ok(observed)
}

/// Names each series by a label that tells them all apart, which is `instance` if that does.
fn names(all: &[Series]) -> Result<Vec<String>> {
    let labels = all.iter().take(1).flat_map(|series| series.metric.keys().map(String::as_str));
    for label in ["instance"].into_iter().chain(labels) {
        let names = Vec::from_iter(all.iter().filter_map(|series| series.metric.get(label).cloned()));
        if HashSet::<_>::from_iter(&names).len() == all.len() {
            return Ok(names);
        }
    }
    bail!("no one label tells the series apart; query one for each node, as with `sum by (instance) (…)`")
}
