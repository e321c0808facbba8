//! The answer of Prometheus's `/api/v1/query` or `query_range`, with one series for each node.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::text::excerpt;

use super::observed::{Observed, System, Unit};
use super::{Choices, amounts, series};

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

pub(super) fn read(text: &str, choices: Choices) -> Result<Observed> {
    let all = super::json::<Answer>(text)?.data.result;
    let metrics = HashSet::<_>::from_iter(all.iter().map(|series| series.metric.get("__name__")));
    if metrics.len() > 1 {
        bail!("the series are of several metrics; query one");
    }
    let metric = metrics.into_iter().flatten().next().map(String::as_str);
    let label = naming_label(&all, choices.name_column)?;
    let mut observed = Observed::new("a Prometheus query", System::Unknown, Unit::Node)
        .named_by(&format!("the label `{}`", excerpt(label)));
    let mut named = Vec::new();
    for each in &all {
        let name = each.metric[label].clone();
        let mut samples = Vec::new();
        for (time, text) in each.value.iter().chain(&each.values) {
            samples.extend(amounts::of_tool(text).at(excerpt(&name))?.map(|value| (*time, value)));
        }
        named.push(series::Series { name, samples });
    }
    if all.iter().any(|each| each.values.len() > 1) {
        return series::add(observed, &named, metric, choices);
    }
    if !choices.picks("value") {
        series::refuse_one_reading(metric, "value")?;
    }
    observed = observed.judging("value", series::kind_of(metric), None);
    for each in &named {
        observed.new_node(&each.name)?.set("value", each.samples.first().map(|&(_, value)| value));
    }
    Ok(observed)
}

/// Returns a label that tells all the series apart: the one that is given, or else `instance` if that does.
fn naming_label<'a>(all: &'a [Series], given: Option<&'a str>) -> Result<&'a str> {
    let tells_apart = |label: &&str| {
        let names: HashSet<&String> = all.iter().filter_map(|series| series.metric.get(*label)).collect();
        names.len() == all.len()
    };
    let labels = all.iter().take(1).flat_map(|series| series.metric.keys().map(String::as_str));
    let found = match given {
        Some(label) => Some(label).filter(tells_apart),
        None => ["instance"].into_iter().chain(labels).find(tells_apart),
    };
    let which =
        given.map_or("no one label tells".to_owned(), |label| format!("`{}` does not tell", excerpt(label)));
    found.ok_or_else(|| {
        error!("{which} the series apart; query one for each node, as with `sum by (instance) (…)`")
    })
}
