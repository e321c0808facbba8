//! Checks that each published figure has a row of ours to stand beside.

use shardlab_core::error::{Result, bail, unknown};
use shardlab_core::files::Files;
use shardlab_core::replay::{CacheSpec, RouteSpec};
use shardlab_core::scheme::Scheme;
use shardlab_core::workload::{Measure, Workload};

use super::plan::{Plan, PlannedScheme};
use crate::results::{Published, RunLabel};

/// Returns the figure with its specs as the results will have them.
pub(super) fn canonical(given: &Published, files: &Files) -> Result<Published> {
    let mut figure = given.clone();
    figure.scheme = Scheme::from_spec_in(&given.scheme.parse()?, files)?.to_string();
    if let Some(workload) = &mut figure.workload {
        *workload = Workload::from_spec_in(&workload.parse()?, files)?.to_string();
    }
    if given.is_of_replay() {
        figure.route =
            if given.route.is_empty() { RouteSpec::owner() } else { given.route.parse()? }.to_string();
        for cache in [&mut figure.cache, &mut figure.front].into_iter().filter(|cache| !cache.is_empty()) {
            *cache = CacheSpec::parse_or_none(cache)?.map_or(String::new(), |cache| cache.to_string());
        }
    }
    Ok(figure)
}

pub(super) fn check(plan: &Plan, figure: &Published) -> Result<()> {
    let is_its_cell = |planned: &PlannedScheme| {
        planned.scheme.to_string() == figure.scheme
            && plan.clusters[planned.cluster].label == figure.nodes.to_string()
    };
    if !plan.schemes.iter().any(is_its_cell) {
        bail!("the experiment does not run `{}` on {} nodes; add it", figure.scheme, figure.nodes);
    }
    if let Some(named) =
        figure.workload.as_ref().filter(|&named| plan.workloads.iter().all(|own| own.to_string() != *named))
    {
        bail!("the experiment has no workload `{named}`; add it");
    }
    if !(0.0..1e100).contains(&figure.value) {
        bail!("{} is not a possible figure; use a number from 0", figure.value);
    }
    let measures = Measure::ALL.map(Measure::name);
    if !measures.contains(&figure.measure.as_str()) {
        return Err(unknown("measure", &figure.measure, measures));
    }
    let run = RunLabel::new([&figure.route, &figure.cache, &figure.front]);
    let mut metrics = Vec::new();
    for outline in
        plan.studies.iter().map(|planned| &planned.outline).filter(|outline| outline.steps.is_empty())
    {
        let has_row = if figure.is_of_replay() {
            outline.replay_events().any(|event| event.run == run)
        } else {
            outline.events.iter().any(|event| **event == *figure.change)
        };
        metrics.extend(outline.columns.iter().filter(|_| has_row).map(|name| &**name));
    }
    if metrics.is_empty() {
        bail!("the experiment has no such `change`, or no such `route`, `cache` and `front`; add it");
    }
    if !metrics.contains(&figure.metric.as_str()) {
        return Err(unknown("metric", &figure.metric, metrics));
    }
    Ok(())
}
