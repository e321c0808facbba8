//! One panel of curves: what was measured, what theory expects, and what no scheme can beat.

use shardlab_core::workload::Measure;
use shardlab_render::chart::{Panel, Point, Series, Style};

use crate::report::data::{Data, Query};
use crate::report::sampling_floor::SAMPLING_FLOOR;
use crate::results::{Metric, SummaryRow};
use crate::study::balance::{CV, VARIANCE};
use crate::study::movement::{IDEAL, MOVED};

pub(in crate::report) const HOTTEST_KEY_FLOOR: &str = "floor set by the hottest key";
/// More bands than this would hide each other.
const MOST_BANDS: usize = 4;
/// Theory below this multiple of the ideal would be drawn on top of the ideal's line.
const NEAR_IDEAL: f64 = 1.02;

/// A curve lists the rows of the summary that one line joins.
pub(super) struct Curve<'a> {
    pub label: String,
    pub style: Style,
    pub points: Vec<CurvePoint<'a>>,
}

/// A point of a curve has an x, and says which row of the summary gives its y.
#[derive(Clone, Copy)]
pub(super) struct CurvePoint<'a> {
    pub x: f64,
    pub scheme: usize,
    pub cluster: usize,
    pub query: Query<'a>,
}

/// Draws the reference lines first, then the measured curves, their theory, and the bounds.
/// Returns `None` if none of the curves was measured.
pub(super) fn panel(
    data: &Data,
    title: String,
    curves: &[Curve],
    reference_lines: Vec<Series>,
) -> Option<Panel> {
    let has_bands = curves.len() <= MOST_BANDS && data.trials() > 1;
    let mut measured = Vec::new();
    for curve in curves {
        measured.extend(measured_series(data, curve, has_bands));
    }
    if measured.is_empty() {
        return None;
    }
    let mut series = reference_lines;
    series.extend(measured);
    for curve in curves {
        series.extend(theory_series(data, curve));
    }
    series.extend(bound_series(data, curves, "ideal", Style::BOUND, ideal));
    series.extend(bound_series(data, curves, HOTTEST_KEY_FLOOR, Style::BOUND, floor));
    series.extend(bound_series(data, curves, SAMPLING_FLOOR, Style::SAMPLING, sampling_floor));
    Some(Panel::new(title, series))
}

fn measured_series(data: &Data, curve: &Curve, has_band: bool) -> Option<Series> {
    let mut points = Vec::new();
    for point in &curve.points {
        if let Some(statistics) = data.statistics(point.scheme, point.cluster, point.query) {
            let spread = has_band.then_some((statistics.p05, statistics.p95));
            points.push(Point { x: point.x, y: statistics.mean, spread });
        }
    }
    Series::curve(&curve.label, curve.style, points)
}

fn theory_series(data: &Data, curve: &Curve) -> Option<Series> {
    let metric = curve.points[0].query.metric;
    if metric == MOVED && !curve.points.iter().any(|point| theory_exceeds_ideal(data, point)) {
        return None;
    }
    if metric == CV && curve.points.iter().any(|point| theory(data, point).is_none()) {
        let points = points_of(data, curve, root_mean_square_cv);
        return Series::curve("theory (root mean square)", Style::THEORY_RMS, points);
    }
    Series::curve("theory", Style::THEORY, points_of(data, curve, theory))
}

/// A bound is the same for every scheme, so it is taken from the curve that has most of it.
fn bound_series(data: &Data, curves: &[Curve], label: &str, style: Style, bound: ValueAt) -> Option<Series> {
    Series::curve(
        label,
        style,
        curves.iter().map(|curve| points_of(data, curve, bound)).max_by_key(Vec::len)?,
    )
}

/// Such a function gives a y for a point of a curve, where the summary has one.
type ValueAt = fn(&Data, &CurvePoint) -> Option<f64>;

fn points_of(data: &Data, curve: &Curve, value_at: ValueAt) -> Vec<Point> {
    let mut points = Vec::new();
    for point in &curve.points {
        if let Some(y) = value_at(data, point) {
            points.push(Point::new(point.x, y));
        }
    }
    points
}

fn theory(data: &Data, point: &CurvePoint) -> Option<f64> {
    row(data, point, point.query.metric)?.theory
}

fn floor(data: &Data, point: &CurvePoint) -> Option<f64> {
    row(data, point, point.query.metric)?.floor
}

fn sampling_floor(data: &Data, point: &CurvePoint) -> Option<f64> {
    data.sampling_floor(point.cluster, point.query)
}

fn ideal(data: &Data, point: &CurvePoint) -> Option<f64> {
    if point.query.metric != MOVED {
        return None;
    }
    Some(row(data, point, IDEAL)?.statistics?.mean)
}

fn theory_exceeds_ideal(data: &Data, point: &CurvePoint) -> bool {
    match (theory(data, point), ideal(data, point)) {
        (Some(theory), Some(ideal)) => theory >= NEAR_IDEAL * ideal,
        _ => false,
    }
}

/// The mean cv of requests has no closed form. On equal nodes, its root mean square follows from
/// the theory of their variance.
fn root_mean_square_cv(data: &Data, point: &CurvePoint) -> Option<f64> {
    if point.query.load.measure != Measure::Requests || !data.clusters[point.cluster].is_count() {
        return None;
    }
    let variance = row(data, point, VARIANCE)?;
    // Requests that are not sampled are shares, which total 1.
    let total: f64 = match variance.cell.workload.options.get("requests") {
        Some(sampled) => sampled.parse().ok()?,
        None => 1.0,
    };
    Some(variance.theory?.sqrt() * variance.cell.nodes as f64 / total)
}

/// Returns the row of `metric` for the point's scheme, cluster, load and event.
fn row<'a>(data: &Data<'a>, point: &CurvePoint, metric: Metric) -> Option<&'a SummaryRow> {
    data.row(point.scheme, point.cluster, Query { metric, ..point.query })
}
