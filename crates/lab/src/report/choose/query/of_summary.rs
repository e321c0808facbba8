//! A curve through some rows of the summary.

use shardlab_core::workload::Measure;
use shardlab_render::chart::{Point, Series, Style};

use super::curve::{Curve, mean_at};
use crate::report::data::{Data, Query};
use crate::results::{Metric, SummaryRow};
use crate::study::balance::{CV, VARIANCE};
use crate::study::movement::{IDEAL, MOVED};

/// Theory below this multiple of the ideal would be drawn on top of the ideal's line.
const NEAR_IDEAL: f64 = 1.02;

/// A point of a curve has an x, and says which row of the summary gives its y.
#[derive(Clone, Copy)]
pub(super) struct CurvePoint<'a> {
    pub x: f64,
    pub scheme: usize,
    pub cluster: usize,
    pub query: Query<'a>,
}

pub(super) fn curve<'a>(data: &Data, points: impl Iterator<Item = CurvePoint<'a>>, has_band: bool) -> Curve {
    let points: Vec<CurvePoint> = points.collect();
    let along = |y_at: fn(&Data, &CurvePoint) -> Option<f64>| -> Vec<Point> {
        points.iter().filter_map(|point| Some(Point::new(point.x, y_at(data, point)?))).collect()
    };
    let measured = |point: &CurvePoint| {
        Some(mean_at(point.x, data.statistics(point.scheme, point.cluster, point.query)?, has_band))
    };
    let metric = points[0].query.metric;
    Curve {
        measured: points.iter().filter_map(measured).collect(),
        theory: if metric == MOVED && !points.iter().any(|point| theory_exceeds_ideal(data, point)) {
            None
        } else if metric == CV && points.iter().any(|point| theory(data, point).is_none()) {
            Series::curve("theory (root mean square)", Style::THEORY_RMS, along(root_mean_square_cv))
        } else {
            Series::curve("theory", Style::THEORY, along(theory))
        },
        ideal: along(ideal),
        hottest_key_floor: along(|data, point| row(data, point, point.query.metric)?.floor),
        sampling_floor: along(|data, point| data.sampling_floor(point.cluster, point.query)),
    }
}

fn theory(data: &Data, point: &CurvePoint) -> Option<f64> {
    row(data, point, point.query.metric)?.theory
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
