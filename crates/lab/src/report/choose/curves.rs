//! Charts of a metric against something that the experiment sweeps.

use shardlab_core::text::counted;
use shardlab_core::workload::Measure;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Scaling, Unit};

use super::query::{FigureQuery, Subject};
use super::{metric, unserved_caveat};
use crate::report::data::{Data, LoadKind, Query};
use crate::report::scheme_styles::MOST_CURVES;
use crate::report::sweep::{Family, Sweep, evenly_spaced};
use crate::results::Metric;
use crate::study::balance::{CV, MAX_MEAN, MEMORY_BYTES, VARIANCE};
use crate::study::movement::{HEIRS, MOVED};

const MOST_SCHEME_FAMILIES: usize = 16;
const MOST_WORKLOAD_FAMILIES: usize = 3;
/// A scheme that lacks the swept option is drawn as a level line. A chart keeps room for this many.
const REFERENCES: usize = 6;

/// Returns charts with an option such as `vnodes` along x, and a panel for each cluster.
pub(super) fn against_scheme_options(data: &Data) -> Vec<Figure> {
    let mut figures = Vec::new();
    for sweep in &data.schemes.sweeps {
        let unswept = unswept_schemes(data, sweep);
        let references =
            evenly_spaced(&unswept, MOST_CURVES.saturating_sub(sweep.families.len()).max(REFERENCES));
        let families = evenly_spaced(&sweep.families, MOST_SCHEME_FAMILIES);
        for families in families.chunks(MOST_CURVES - references.len()) {
            for query in queries(data, &[MAX_MEAN, CV, VARIANCE]) {
                let panels =
                    FigureQuery { subject: Subject::BySchemeOption(query, families), schemes: &references }
                        .panels(data);
                if let Some(mut figure) =
                    figure(data, query, &sweep.option, &data.load_name(query.load), panels)
                {
                    note_selection(&mut figure, references.len(), unswept.len(), "other schemes");
                    figures.push(figure);
                }
            }
        }
    }
    figures
}

/// Returns the representative schemes of the kinds that take no part in the sweep.
fn unswept_schemes(data: &Data, sweep: &Sweep) -> Vec<usize> {
    let mut unswept = Vec::new();
    for &scheme in &data.schemes.representatives {
        let kind = &data.schemes.specs[scheme].kind;
        if !sweep.families.iter().any(|family| family.common.kind == *kind) {
            unswept.push(scheme);
        }
    }
    unswept
}

/// Returns charts with the number of nodes along x, and a curve for each scheme.
pub(super) fn against_nodes(data: &Data) -> Vec<Figure> {
    let Some(clusters) = data.node_sweep() else { return Vec::new() };
    let mut figures = Vec::new();
    for schemes in scheme_groups(data) {
        for query in queries(data, &[MAX_MEAN, CV]).into_iter().chain([data.keys().at_start(MEMORY_BYTES)]) {
            let panels =
                FigureQuery { subject: Subject::ByNodes(query, &clusters), schemes: &schemes }.panels(data);
            if let Some(mut figure) = figure(data, query, "nodes", &data.load_name(query.load), panels) {
                note_selection(&mut figure, schemes.len(), data.schemes.representatives.len(), "schemes");
                figures.push(figure);
            }
        }
    }
    figures
}

/// Returns charts with an option such as the Zipf exponent along x, and a panel for each cluster.
pub(super) fn against_workload_options(data: &Data) -> Vec<Figure> {
    let mut figures = Vec::new();
    for sweep in &data.workloads.sweeps {
        for family in evenly_spaced(&sweep.families, MOST_WORKLOAD_FAMILIES) {
            for schemes in scheme_groups(data) {
                for metric in [MAX_MEAN, CV] {
                    figures.extend(workload_option_figure(data, &sweep.option, &family, &schemes, metric));
                }
            }
        }
    }
    figures
}

fn workload_option_figure(
    data: &Data,
    option: &str,
    family: &Family,
    schemes: &[usize],
    metric: Metric,
) -> Option<Figure> {
    let keys = LoadKind { measure: Measure::Keys, workload: family.members[0].index };
    let requests = LoadKind { measure: Measure::Requests, ..keys };
    let first_load = if data.has_load(requests) { requests } else { keys };

    let panels =
        FigureQuery { subject: Subject::ByWorkloadOption(first_load.at_start(metric), family), schemes }
            .panels(data);
    // Where the number of keys is what varies, the subtitle cannot give it.
    let load_name = if option == "keys" {
        family.common.to_string()
    } else {
        format!("requests for {}", data.load_name(keys))
    };
    let mut figure = figure(data, first_load.at_start(metric), option, &load_name, panels)?;
    note_selection(&mut figure, schemes.len(), data.schemes.representatives.len(), "schemes");
    Some(figure)
}

/// Returns what is worth a chart each: the balance of every load, and the effects of every change.
fn queries<'a>(data: &Data<'a>, balance_metrics: &[Metric]) -> Vec<Query<'a>> {
    let mut queries = Vec::new();
    for load in data.loads() {
        for &metric in balance_metrics {
            queries.push(load.at_start(metric));
        }
    }
    let keys = data.keys();
    for change in &data.events.changes {
        queries.push(keys.after(change.label, MOVED));
        if change.is_failure() {
            queries.push(keys.after(change.label, MAX_MEAN));
            queries.push(keys.after(change.label, HEIRS));
        }
    }
    queries
}

/// Returns the schemes to draw as one curve each, in even groups that fit a chart.
fn scheme_groups(data: &Data) -> Vec<Vec<usize>> {
    let schemes = evenly_spaced(&data.schemes.representatives, 2 * MOST_CURVES);
    let group_count = schemes.len().div_ceil(MOST_CURVES);
    schemes.chunks(schemes.len().div_ceil(group_count)).map(<[usize]>::to_vec).collect()
}

/// Says in the subtitle if the figure had room for only some of the schemes.
pub(super) fn note_selection(figure: &mut Figure, shown: usize, all: usize, noun: &str) {
    if shown < all {
        figure.subtitle += &format!(" It shows {shown} of the {all} {noun}.");
    }
}

/// Gives the panels their axes and titles. Returns `None` if they have no curve.
fn figure(data: &Data, query: Query, option: &str, load_name: &str, panels: Vec<Panel>) -> Option<Figure> {
    let mut xs = Vec::new();
    let mut has_bands = false;
    for series in panels.iter().flat_map(|panel| &panel.series) {
        if let Marks::Curve(points) = &series.marks {
            xs.extend(points.iter().map(|point| point.x));
            has_bands |= points.iter().any(|point| point.spread.is_some());
        }
    }
    if xs.is_empty() {
        return None;
    }

    let is_memory = query.metric == MEMORY_BYTES;
    let mut subtitle = if is_memory {
        "What lookups need, without the names. ".to_owned()
    } else {
        format!("Over {load_name}. ")
    };
    subtitle += &format!("Lines are means of {}", counted(data.trials(), "trial"));
    subtitle += if has_bands { "; a band holds the middle 90% of them." } else { "." };
    if query.metric.is_lower_better {
        subtitle += " Lower is better.";
    }
    subtitle += unserved_caveat(data, &[query.event]);

    let topic = if query.event.is_empty() { data.load_slug(query.load) } else { query.event.to_owned() };
    let x_label = metric::option_name(option);
    Some(Figure {
        name: if is_memory {
            format!("memory by {option}")
        } else {
            format!("{} {topic} by {option}", query.metric.name)
        },
        title: format!("{}, against {x_label}", metric::title(query)),
        subtitle,
        x: Axis::fit(x_label, Unit::Plain, Scaling::Sweep, &xs, &[]),
        y: metric::axis(query, &panels),
        panels,
    })
}
