//! Charts of a metric against something that the experiment sweeps.

use super::metric::{look, option_name};
use super::{styles, unserved_caveat};
use crate::report::chart::{
    Axis, Dash, Figure, Marks, PALETTE_SIZE, Panel, Point, Scaling, Series, Style, Unit,
};
use crate::report::data::{Data, Quantity, View};
use crate::report::sweep::spaced;
use crate::results::SummaryRow;
use crate::text::counted;

/// More bands than this would hide each other.
const MOST_BANDS: usize = 4;
const MOST_REFERENCES: usize = 4;

/// One point of a curve: its x, and where its figure is in the summary.
#[derive(Clone, Copy)]
struct Stop<'a> {
    x: f64,
    scheme: usize,
    cluster: usize,
    quantity: Quantity<'a>,
}

struct Line<'a> {
    label: String,
    style: Style,
    stops: Vec<Stop<'a>>,
}

/// The quantities worth a chart each.
fn quantities<'a>(data: &Data<'a>, balance_metrics: &[&'a str]) -> Vec<Quantity<'a>> {
    let views = data.views();
    let mut all: Vec<_> =
        views.iter().flat_map(|view| balance_metrics.iter().map(|metric| view.balance(metric))).collect();
    for change in &data.changes {
        let metrics: &[&str] =
            if change.starts_with("fail") { &["moved", "max_mean", "heirs"] } else { &["moved"] };
        all.extend(metrics.iter().map(|metric| data.keys().after(change, metric)));
    }
    all
}

pub(super) fn against_scheme_options(data: &Data) -> Vec<Figure> {
    let mut figures = Vec::new();
    for sweep in &data.schemes.sweeps {
        let is_swept = |scheme: usize| {
            sweep.families.iter().any(|family| family.common.kind == data.schemes.specs[scheme].kind)
        };
        let others: Vec<usize> =
            data.schemes.landmarks.iter().copied().filter(|&scheme| !is_swept(scheme)).collect();
        let references = spaced(&others, MOST_REFERENCES);
        for families in
            spaced(&sweep.families.iter().collect::<Vec<_>>(), 16).chunks(PALETTE_SIZE - references.len())
        {
            let shown: Vec<usize> =
                families.iter().map(|family| family.members[0].1).chain(references.clone()).collect();
            let styles = styles(data, &shown);
            for quantity in quantities(data, &["cv", "variance", "max_mean"]) {
                let panel = |cluster| {
                    let lines = families.iter().zip(&styles).map(|(family, &style)| {
                        let stops =
                            family.members.iter().map(|&(x, scheme)| Stop { x, scheme, cluster, quantity });
                        Line { label: family.common.to_string(), style, stops: stops.collect() }
                    });
                    let levels = levels(data, &references, &styles[families.len()..], cluster, quantity);
                    panel(data, data.cluster_name(cluster), &lines.collect::<Vec<_>>(), levels)
                };
                let panels = data.shown_clusters().into_iter().filter_map(panel).collect();
                let drawn = figure(data, quantity, &sweep.option, data.view_name(quantity.view), panels);
                figures.extend(
                    drawn.map(|drawn| showing(drawn, references.len(), others.len(), "other schemes")),
                );
            }
        }
    }
    figures
}

pub(super) fn against_nodes(data: &Data) -> Vec<Figure> {
    let Some(members) = data.node_sweep() else { return Vec::new() };
    let mut figures = Vec::new();
    for schemes in scheme_groups(data) {
        for quantity in quantities(data, &["cv", "max_mean"]) {
            let stops =
                |scheme| members.iter().map(|&(x, cluster)| Stop { x, scheme, cluster, quantity }).collect();
            let panels = panel(data, String::new(), &scheme_lines(data, &schemes, stops), Vec::new());
            let drawn =
                figure(data, quantity, "nodes", data.view_name(quantity.view), Vec::from_iter(panels));
            figures.extend(
                drawn.map(|drawn| showing(drawn, schemes.len(), data.schemes.landmarks.len(), "schemes")),
            );
        }
    }
    figures
}

pub(super) fn against_workload_options(data: &Data) -> Vec<Figure> {
    let mut figures = Vec::new();
    for sweep in &data.workloads.sweeps {
        for family in spaced(&sweep.families.iter().collect::<Vec<_>>(), 3) {
            let requests = View { measure: "requests", workload: family.members[0].1 };
            let first = if data.has(requests) { requests } else { View { measure: "keys", ..requests } };
            for (schemes, metric) in
                scheme_groups(data).iter().flat_map(|group| [(group, "max_mean"), (group, "cv")])
            {
                let panel = |cluster| {
                    let stop = |scheme, (x, workload)| Stop {
                        x,
                        scheme,
                        cluster,
                        quantity: View { workload, ..first }.balance(metric),
                    };
                    let stops = |scheme| family.members.iter().map(|&member| stop(scheme, member)).collect();
                    panel(data, data.cluster_name(cluster), &scheme_lines(data, schemes, stops), Vec::new())
                };
                let panels = data.shown_clusters().into_iter().filter_map(panel).collect();
                let keys = data.view_name(View { measure: "keys", ..first });
                let over = if sweep.option == "keys" {
                    family.common.to_string()
                } else {
                    format!("requests for {keys}")
                };
                let drawn = figure(data, first.balance(metric), &sweep.option, over, panels);
                figures.extend(
                    drawn.map(|drawn| showing(drawn, schemes.len(), data.schemes.landmarks.len(), "schemes")),
                );
            }
        }
    }
    figures
}

/// Says so, if the figure has room for only some.
fn showing(mut figure: Figure, shown: usize, all: usize, what: &str) -> Figure {
    if shown < all {
        figure.subtitle += &format!(" It shows {shown} of the {all} {what}.");
    }
    figure
}

/// The schemes to draw as one curve each, in even groups that fit the palette.
fn scheme_groups(data: &Data) -> Vec<Vec<usize>> {
    let schemes = spaced(&data.schemes.landmarks, 3 * PALETTE_SIZE);
    let size = schemes.len().div_ceil(schemes.len().div_ceil(PALETTE_SIZE));
    schemes.chunks(size).map(<[usize]>::to_vec).collect()
}

fn scheme_lines<'a>(data: &Data, schemes: &[usize], stops: impl Fn(usize) -> Vec<Stop<'a>>) -> Vec<Line<'a>> {
    let line = |(&scheme, style): (&usize, Style)| Line {
        label: data.schemes.labels[scheme].clone(),
        style,
        stops: stops(scheme),
    };
    schemes.iter().zip(styles(data, schemes)).map(line).collect()
}

/// Schemes that the swept option does not apply to. Their dashes differ, as they often coincide.
fn levels(
    data: &Data,
    schemes: &[usize],
    styles: &[Style],
    cluster: usize,
    quantity: Quantity,
) -> Vec<Series> {
    let dashes = [Dash::Solid, Dash::Broken(8.0, 6.0), Dash::Broken(3.0, 6.0), Dash::Broken(14.0, 11.0)];
    let level = |((&scheme, style), dash): ((&usize, &Style), Dash)| {
        let marks = Marks::Level(data.mean(scheme, cluster, quantity)?);
        Some(Series { label: data.schemes.labels[scheme].clone(), style: style.line(dash), marks })
    };
    schemes.iter().zip(styles).zip(dashes).filter_map(level).collect()
}

/// The measured curves over `levels`, then their theory, then the bound.
fn panel(data: &Data, title: String, lines: &[Line], levels: Vec<Series>) -> Option<Panel> {
    let row = |stop: Stop| data.row(stop.scheme, stop.cluster, stop.quantity);
    let sibling = |stop: Stop, metric| row(Stop { quantity: Quantity { metric, ..stop.quantity }, ..stop });
    let curve = |label: &str, style, line: &Line, point: &dyn Fn(Stop) -> Option<Point>| {
        let points: Vec<Point> = line.stops.iter().copied().filter_map(point).collect();
        (!points.is_empty()).then(|| Series { label: label.to_owned(), style, marks: Marks::Curve(points) })
    };
    let plain = |label, style, line, value: &dyn Fn(Stop) -> Option<f64>| {
        curve(label, style, line, &|stop| Some(Point { x: stop.x, y: value(stop)?, spread: None }))
    };

    let has_bands = lines.len() <= MOST_BANDS && data.trials() > 1;
    let measured = |stop: Stop| {
        row(stop)?.statistics.map(|each| Point {
            x: stop.x,
            y: each.mean,
            spread: has_bands.then_some((each.p05, each.p95)),
        })
    };
    let curves: Vec<Series> =
        lines.iter().filter_map(|line| curve(&line.label, line.style, line, &measured)).collect();
    if curves.is_empty() {
        return None;
    }
    let mut series: Vec<Series> = levels.into_iter().chain(curves).collect();

    let metric = lines[0].stops[0].quantity.metric;
    let ideal = |stop: Stop| Some(sibling(stop, "ideal").filter(|_| metric == "moved")?.statistics?.mean);
    // The ideal has its own line, which theory would only hide.
    let is_ideal = |stop: Stop| {
        row(stop)
            .and_then(|row| row.theory)
            .zip(ideal(stop))
            .is_none_or(|(theory, ideal)| theory < 1.02 * ideal)
    };
    let rms = |stop: Stop| rms_cv(sibling(stop, "variance").filter(|_| data.is_count(stop.cluster))?);
    for line in lines {
        let has_mean_form = line.stops.iter().all(|&stop| row(stop).is_some_and(|row| row.theory.is_some()));
        series.extend(match metric {
            "moved" if line.stops.iter().all(|&stop| is_ideal(stop)) => None,
            "cv" if !has_mean_form => plain("theory (root mean square)", Style::THEORY_RMS, line, &rms),
            _ => plain("theory", Style::THEORY, line, &|stop| row(stop)?.theory),
        });
    }
    series.extend(lines.iter().find_map(|line| plain("ideal", Style::BOUND, line, &ideal)));
    series.extend(lines.iter().find_map(|line| {
        plain("floor set by the hottest key", Style::BOUND, line, &|stop| row(stop)?.floor)
    }));
    Some(Panel::new(title, series))
}

/// The root-mean-square cv of equal nodes, from the theory of their variance.
fn rms_cv(variance: &SummaryRow) -> Option<f64> {
    let options = &variance.cell.workload.options;
    let total: f64 = match &*variance.measure {
        "requests" => options.get("requests").map_or(Ok(1.0), |requests| requests.parse()).ok()?,
        _ => return None,
    };
    Some(variance.theory?.sqrt() * variance.cell.nodes as f64 / total)
}

fn figure(data: &Data, quantity: Quantity, option: &str, over: String, panels: Vec<Panel>) -> Option<Figure> {
    let curves = || {
        let series = panels.iter().flat_map(|panel| &panel.series);
        series
            .filter_map(|series| if let Marks::Curve(points) = &series.marks { Some(points) } else { None })
            .flatten()
    };
    let xs: Vec<f64> = curves().map(|point| point.x).collect();
    if xs.is_empty() {
        return None;
    }
    let (look, against) = (look(quantity), option_name(option));
    let band = if curves().any(|point| point.spread.is_some()) {
        "; a band holds the middle 90% of them"
    } else {
        ""
    };
    let better = if quantity.metric == "heirs" { "" } else { " Lower is better." };
    let caveat = unserved_caveat(data, &[quantity.change]);
    let topic =
        if quantity.change.is_empty() { data.view_slug(quantity.view) } else { quantity.change.to_owned() };
    Some(Figure {
        name: format!("{} {topic} by {option}", quantity.metric),
        title: format!("{}, against {against}", look.subject),
        subtitle: format!(
            "Over {over}. Lines are means of {}{band}.{better}{caveat}",
            counted(data.trials(), "trial")
        ),
        x: Axis::fit(against, Unit::Plain, Scaling::Setting, &xs, &[]),
        y: look.axis(&panels),
        panels,
    })
}
