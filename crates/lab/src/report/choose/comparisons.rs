//! Charts that set the schemes side by side, one to a row.

use shardlab_core::text::counted;
use shardlab_core::workload::Measure;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, Series, Style};

use super::scheme_rows::{self, RowMarkers};
use super::{cluster_and_keys, metric, unserved_caveat};
use crate::report::data::{Data, LoadKind, Query};
use crate::report::sampling_floor::SAMPLING_FLOOR;
use crate::report::sweep::evenly_spaced;
use crate::results::Statistics;
use crate::study::balance::{MAX_MEAN, MEMORY_BYTES, UNSERVED};
use crate::study::movement::{IDEAL, MOVED, NEEDLESS};
use crate::study::replicas::{COPIES_MAX_MEAN, COPIES_MOVED, QUORUM_LOSS_CHANCE};

const MOST_ROWS: usize = 60;
const MOST_CHANGES: usize = 8;

/// A plan says what one panel will show in each scheme's row.
struct PanelPlan<'a> {
    title: String,
    cluster: usize,
    /// The first marker's metric names the axis.
    markers: Vec<Marker<'a>>,
}

#[derive(Clone)]
struct Marker<'a> {
    label: String,
    query: Query<'a>,
}

impl<'a> PanelPlan<'a> {
    /// Plans a panel with one marker, which needs no legend.
    fn single(title: &str, cluster: usize, query: Query<'a>) -> Self {
        Self { title: title.to_owned(), cluster, markers: vec![Marker { label: String::new(), query }] }
    }

    fn main_query(&self) -> Query<'a> {
        self.markers[0].query
    }

    fn has_scheme(&self, data: &Data, scheme: usize) -> bool {
        self.markers.iter().any(|marker| data.row(scheme, self.cluster, marker.query).is_some())
    }
}

/// Returns charts of max/mean. Requests and bytes have their own, since hot keys would dwarf the rest.
pub(super) fn of_balance(data: &Data) -> Vec<Figure> {
    let (weighted, unweighted): (Vec<LoadKind>, Vec<LoadKind>) =
        data.loads().into_iter().partition(|load| matches!(load.measure, Measure::Requests | Measure::Bytes));
    let mut figures = Vec::new();
    for loads in [unweighted, weighted] {
        let Some(first) = loads.first() else { continue };
        let mut markers = Vec::new();
        for &load in &loads {
            markers.push(Marker { label: data.load_name(load), query: load.at_start(MAX_MEAN) });
        }
        let mut plans = Vec::new();
        for cluster in data.shown_clusters() {
            plans.push(PanelPlan { title: data.clusters[cluster].name(), cluster, markers: markers.clone() });
        }
        let name = format!("max_mean {}", first.measure);
        // A lone marker has no legend to say what it counts.
        let opening =
            if loads.len() == 1 { format!("Over {}. ", data.load_name(*first)) } else { String::new() };
        figures.extend(figure(data, &name, "Load on the busiest node, by scheme", &opening, &plans));
    }
    figures
}

/// Returns charts of what each change moves, and of the load that each failure leaves.
pub(super) fn of_changes(data: &Data) -> Vec<Figure> {
    let mut figures = Vec::new();
    for cluster in compared_clusters(data) {
        figures.extend(movement(data, cluster));
        figures.extend(worst_survivor(data, cluster));
    }
    figures
}

fn movement(data: &Data, cluster: usize) -> Option<Figure> {
    let mut plans = Vec::new();
    for change in data.events.changes.iter().take(MOST_CHANGES) {
        let mut markers = Vec::new();
        for metric in [MOVED, NEEDLESS, UNSERVED] {
            let label = metric::legend_label(metric).to_owned();
            markers.push(Marker { label, query: data.keys().after(change.label, metric) });
        }
        plans.push(PanelPlan { title: change.label.to_owned(), cluster, markers });
    }
    let name = format!("moved {}", data.clusters[cluster].label);
    figure(data, &name, "What each change moves, by scheme", &cluster_and_keys(data, cluster), &plans)
}

fn worst_survivor(data: &Data, cluster: usize) -> Option<Figure> {
    let mut plans = Vec::new();
    for failure in data.events.failures().take(MOST_CHANGES) {
        plans.push(PanelPlan::single(failure.label, cluster, data.keys().after(failure.label, MAX_MEAN)));
    }
    let name = format!("worst survivor {}", data.clusters[cluster].label);
    figure(data, &name, "Load on the worst survivor, by scheme", &cluster_and_keys(data, cluster), &plans)
}

/// Returns charts of balance, movement and memory together, in the order of the schemes' mean balance.
pub(super) fn of_costs(data: &Data) -> Vec<Figure> {
    let Some(change) = data.events.changes.first() else { return Vec::new() };
    compared_clusters(data).into_iter().filter_map(|cluster| costs(data, cluster, change.label)).collect()
}

fn costs(data: &Data, cluster: usize, change: &str) -> Option<Figure> {
    let keys = data.keys();
    let balance = keys.at_start(MAX_MEAN);
    let schemes = ranked_schemes(data, cluster, balance);
    if schemes.len() < 2 {
        return None;
    }
    let plans = [
        PanelPlan::single("Balance", cluster, balance),
        PanelPlan::single(&format!("Movement in {change}"), cluster, keys.after(change, MOVED)),
        PanelPlan::single("Memory", cluster, keys.at_start(MEMORY_BYTES)),
    ];
    let panels = panels_with_own_axes(data, &schemes, &plans);
    Some(Figure {
        name: format!("costs {} by scheme", data.clusters[cluster].label),
        title: "Balance against movement against memory".to_owned(),
        subtitle: subtitle(data, &cluster_and_keys(data, cluster), &[change])
            + " The order of close rows may be chance.",
        x: metric::axis(balance, &panels),
        y: Axis::rows("", data.schemes.labels_of(&schemes)),
        panels,
    })
}

fn panels_with_own_axes(data: &Data, schemes: &[usize], plans: &[PanelPlan]) -> Vec<Panel> {
    let mut panels = Vec::new();
    for plan in plans {
        let mut panel = panel(data, schemes, plan);
        panel.own_x = Some(metric::axis(plan.main_query(), std::slice::from_ref(&panel)));
        panels.push(panel);
    }
    panels
}

/// Returns charts of the balance of all copies, the streaming and the quorums, for systems that keep copies.
pub(super) fn of_stores(data: &Data) -> Vec<Figure> {
    data.shown_clusters().into_iter().filter_map(|cluster| stores(data, cluster)).collect()
}

fn stores(data: &Data, cluster: usize) -> Option<Figure> {
    let keys = data.keys();
    let failures = data.events.random_failures.first()?;
    let balance = keys.after(data.events.replications.first()?.label, COPIES_MAX_MEAN);
    let quorum = PanelPlan::single(
        &format!("Quorum when {} fail", failures.nodes),
        cluster,
        keys.after(failures.label, QUORUM_LOSS_CHANCE),
    );
    let schemes = ranked_schemes(data, cluster, balance);
    if !schemes.iter().any(|&scheme| quorum.has_scheme(data, scheme)) {
        return None;
    }
    let mut plans = vec![PanelPlan::single("Balance", cluster, balance)];
    if let Some(change) = data.events.changes.first() {
        plans.push(PanelPlan::single(
            &format!("Streaming in {}", change.label),
            cluster,
            keys.after(change.label, COPIES_MOVED),
        ));
    }
    plans.push(quorum);
    let panels = panels_with_own_axes(data, &schemes, &plans);
    Some(Figure {
        name: format!("copies {} by scheme", data.clusters[cluster].label),
        title: "Balance of all copies against streaming against quorums".to_owned(),
        subtitle: subtitle(data, &cluster_and_keys(data, cluster), &[]),
        x: metric::axis(balance, &panels),
        y: Axis::rows("", data.schemes.labels_of(&schemes)),
        panels,
    })
}

/// Returns as many schemes as a chart has rows for, from the lowest mean to the highest.
fn ranked_schemes(data: &Data, cluster: usize, query: Query) -> Vec<usize> {
    let mut means = Vec::new();
    for &scheme in &data.schemes.representatives {
        if let Some(mean) = data.mean(scheme, cluster, query) {
            means.push((scheme, mean));
        }
    }
    let mut shown = evenly_spaced(&means, MOST_ROWS);
    shown.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    shown.into_iter().map(|(scheme, _)| scheme).collect()
}

/// A sweep of node counts has curves of its own, so one of its clusters is enough here.
fn compared_clusters(data: &Data) -> Vec<usize> {
    if data.node_sweep().is_some() { vec![data.main_cluster()] } else { data.shown_clusters() }
}

/// Returns a chart whose panels share their x axis, or `None` if no scheme has anything to show.
fn figure(data: &Data, name: &str, title: &str, opening: &str, plans: &[PanelPlan]) -> Option<Figure> {
    let mut schemes = Vec::new();
    for &scheme in &data.schemes.representatives {
        if plans.iter().any(|plan| plan.has_scheme(data, scheme)) {
            schemes.push(scheme);
        }
    }
    if schemes.is_empty() {
        return None;
    }
    let schemes = evenly_spaced(&schemes, MOST_ROWS);
    let panels: Vec<Panel> = plans.iter().map(|plan| panel(data, &schemes, plan)).collect();
    let changes: Vec<&str> = plans.iter().map(|plan| plan.main_query().event).collect();
    Some(Figure {
        name: format!("{name} by scheme"),
        title: title.to_owned(),
        subtitle: subtitle(data, opening, &changes),
        x: metric::axis(plans[0].main_query(), &panels),
        y: Axis::rows("", data.schemes.labels_of(&schemes)),
        panels,
    })
}

fn subtitle(data: &Data, opening: &str, changes: &[&str]) -> String {
    let trials = counted(data.trials(), "trial");
    let whiskers = if data.trials() > 1 { "; a whisker holds the middle 90% of them" } else { "" };
    let caveat = unserved_caveat(data, changes);
    format!("{opening}Markers are means of {trials}{whiskers}. Lower is better.{caveat}")
}

fn panel(data: &Data, schemes: &[usize], plan: &PanelPlan) -> Panel {
    let mut all = Vec::new();
    for marker in &plan.markers {
        let rows = || schemes.iter().map(|&scheme| data.row(scheme, plan.cluster, marker.query));
        let dot_of =
            |found: Statistics| Point { x: found.mean, y: 0.0, spread: Some((found.p05, found.p95)) };
        all.push(RowMarkers {
            label: &marker.label,
            dots: rows().map(|row| row?.statistics.map(dot_of)).collect(),
            theory: rows().map(|row| row?.theory).collect(),
        });
    }
    let mut series = scheme_rows::series(data, schemes, &all);
    for floor in plan.markers.iter().filter_map(|marker| data.sampling_floor(plan.cluster, marker.query)) {
        series.push(Series::new(SAMPLING_FLOOR, Style::SAMPLING, Marks::Rule(floor)));
    }
    series.extend(ideal_line(data, schemes, plan));
    Panel::new(&plan.title, series)
}

/// The ideal movement is the same for every scheme, so it is taken from the first that has it.
fn ideal_line(data: &Data, schemes: &[usize], plan: &PanelPlan) -> Option<Series> {
    if plan.main_query().metric != MOVED {
        return None;
    }
    let query = Query { metric: IDEAL, ..plan.main_query() };
    let ideal = schemes.iter().find_map(|&scheme| data.mean(scheme, plan.cluster, query))?;
    Some(Series::new("ideal", Style::BOUND, Marks::Rule(ideal)))
}
