//! A curve through the steps of a scenario.

use shardlab_render::chart::{Point, Series, Style};

use super::along::Along;
use super::curve::{Curve, mean_at};
use crate::report::data::Data;
use crate::report::scenarios::{Scenarios, StepQuery};
use crate::results::StepRow;
use crate::study::balance::MAX_MEAN;
use crate::study::movement::{IDEAL, MOVED};
use crate::study::scenario::{IDEAL_TOTAL, MOVED_TOTAL};

pub(super) fn curve<'a>(
    data: &Data,
    scenarios: &Scenarios<'a>,
    query: StepQuery<'a>,
    along: Along,
    (scheme, cluster): (usize, usize),
    has_band: bool,
) -> Curve {
    let live_at_start =
        scenarios.longest(data, query.scenario, cluster).first().and_then(|start| start.live_nodes);
    let measured = |x, row: &StepRow| Some(mean_at(x, row.summary.statistics?, has_band));
    let points = |metric, point_at: &dyn Fn(f64, &StepRow) -> Option<Point>| -> Vec<Point> {
        let mut rows = scenarios.rows(scheme, cluster, StepQuery { metric, ..query });
        // Nothing has moved at the start, and that zero would cost a logarithmic axis its range.
        rows.retain(|row| row.label.step > 0 || ![MOVED_TOTAL, IDEAL_TOTAL].contains(&metric));
        rows.into_iter()
            .filter_map(|row| point_at(along.x(row.label.step, row.live_nodes?, live_at_start?), row))
            .collect()
    };
    let mut curve = Curve { measured: points(query.metric, &measured), ..Curve::default() };
    if query.metric == MAX_MEAN {
        let floor = |row: &StepRow| scenarios.sampling_floor(data, row, cluster, query.load, MAX_MEAN);
        curve.theory = Series::curve(
            "theory",
            Style::THEORY,
            points(MAX_MEAN, &|x, row| Some(Point::new(x, row.summary.theory?))),
        );
        curve.sampling_floor = points(MAX_MEAN, &|x, row| Some(Point::new(x, floor(row)?)));
    } else if [MOVED, MOVED_TOTAL].contains(&query.metric) {
        curve.ideal = points(if query.metric == MOVED { IDEAL } else { IDEAL_TOTAL }, &measured);
    }
    curve
}
