//! A panel of curves, whichever file they come from: what was measured, what theory expects, and what no scheme can beat.

use shardlab_render::chart::{Panel, Point, Series, Style};

use crate::report::data::Data;
use crate::report::sampling_floor::SAMPLING_FLOOR;
use crate::results::Statistics;

pub(in crate::report) const HOTTEST_KEY_FLOOR: &str = "floor set by the hottest key";

/// A curve is all that is known along one line. Any part may be empty.
#[derive(Default)]
pub(super) struct Curve {
    pub measured: Vec<Point>,
    pub theory: Option<Series>,
    pub ideal: Vec<Point>,
    pub hottest_key_floor: Vec<Point>,
    pub sampling_floor: Vec<Point>,
}

/// Whether each of so many curves gets a band. More than four would hide each other.
pub fn have_bands(data: &Data, curves: usize) -> bool {
    curves <= 4 && data.trials() > 1
}

pub(super) fn mean_at(x: f64, statistics: Statistics, has_band: bool) -> Point {
    Point { x, y: statistics.mean, spread: has_band.then_some((statistics.p05, statistics.p95)) }
}

/// Draws the `references` first, then the labelled curves, their theory, and the bounds.
/// Returns `None` if none of the curves was measured.
pub(super) fn panel(
    title: String,
    curves: Vec<(String, Style, Curve)>,
    references: Vec<Series>,
) -> Option<Panel> {
    // A bound is the same for every scheme, so it is taken from the curve that has most of it.
    let bound = |label: &str, style: Style, points_of: fn(&Curve) -> &Vec<Point>| {
        let longest =
            curves.iter().map(|(_, _, curve)| points_of(curve)).max_by_key(|points| points.len())?;
        Series::curve(label, style, longest.clone())
    };
    let bounds = [
        bound("ideal", Style::BOUND, |curve| &curve.ideal),
        bound(HOTTEST_KEY_FLOOR, Style::BOUND, |curve| &curve.hottest_key_floor),
        bound(SAMPLING_FLOOR, Style::SAMPLING, |curve| &curve.sampling_floor),
    ];
    let mut measured = Vec::new();
    let mut theory = Vec::new();
    for (label, style, curve) in curves {
        measured.extend(Series::curve(&label, style, curve.measured));
        theory.extend(curve.theory);
    }
    if measured.is_empty() {
        return None;
    }
    Some(Panel::new(
        title,
        references.into_iter().chain(measured).chain(theory).chain(bounds.into_iter().flatten()).collect(),
    ))
}
