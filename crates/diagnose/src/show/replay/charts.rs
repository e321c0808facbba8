//! The charts of a replay: balance against misses, misses against the size of the cache, and both over time.

use shardlab_core::group;
use shardlab_core::replay::{CacheSpec, Capacity, WindowFigures};
use shardlab_core::text::shortened;
use shardlab_render::chart::{Axis, Dash, Figure, Marks, Note, Panel, Point, Scaling, Series, Style, Unit};

use crate::ask::ReplayedRun;

const MOST_POINTS: usize = 500;
/// With more changes than this, their names would cover each other.
const MOST_NAMED_CHANGES: usize = 6;

/// A remedy has the same style in every chart.
pub(super) fn all(runs: &[&ReplayedRun]) -> Vec<Figure> {
    let remedies = group::distinct(runs.iter().map(|run| run.remedy()));
    let charts = Charts { runs, remedies };
    let all = [
        charts.balance_against_misses(),
        charts.misses_against_size("items"),
        charts.misses_against_size("bytes"),
        charts.misses_over_time(),
        charts.balance_over_time(),
    ];
    all.into_iter().flatten().collect()
}

struct Charts<'a> {
    runs: &'a [&'a ReplayedRun],
    remedies: Vec<String>,
}

fn size_in(unit: &str, cache: CacheSpec) -> Option<f64> {
    match (unit, cache.capacity) {
        ("items", Capacity::Items(size)) | ("bytes", Capacity::Bytes(size)) => Some(size as f64),
        _ => None,
    }
}

impl Charts<'_> {
    fn series(&self, run: &ReplayedRun, marks: Marks) -> Series {
        let remedy = run.remedy();
        let number = self.remedies.iter().position(|other| *other == remedy).unwrap_or(0);
        Series::new(&shortened(&remedy, 60), Style::numbered(number), marks)
    }

    /// Returns a panel for each cache.
    fn by_cache(&self, marks_of: impl Fn(&ReplayedRun) -> Option<Marks>) -> Vec<Panel> {
        let mut panels = Vec::new();
        for (cache, runs) in group::by_key(self.runs, |run| run.cache.clone()) {
            let series: Vec<_> =
                runs.iter().filter_map(|run| Some(self.series(run, marks_of(run)?))).collect();
            panels.extend(cache.filter(|_| !series.is_empty()).map(|cache| Panel::new(cache, series)));
        }
        panels
    }

    fn balance_against_misses(&self) -> Option<Figure> {
        let point_of = |run: &ReplayedRun| Some(Point::new(run.figures.miss_ratio?, run.figures.max_mean?));
        let (xs, ys): (Vec<f64>, Vec<f64>) =
            self.runs.iter().filter_map(|run| point_of(run)).map(|at| (at.x, at.y)).unzip();
        xs.first()?;
        Some(Figure {
            name: "trade-off".into(),
            title: "Balance against misses".into(),
            subtitle: "Each mark is one run. Lower is more even, and further left misses less.".into(),
            x: Axis::fit("requests that miss", Unit::Percent, Scaling::Linear, &xs, &[]),
            y: Axis::fit("max/mean", Unit::Plain, Scaling::Ratio, &ys, &[1.0]),
            panels: self.by_cache(|run| Some(Marks::Dots(vec![point_of(run)?]))),
        })
    }

    /// It has a panel for each policy that was tried in several sizes.
    fn misses_against_size(&self, unit: &str) -> Option<Figure> {
        let sized = self
            .runs
            .iter()
            .filter_map(|run| Some((run.run.cache?.kind.name, size_in(unit, run.run.cache?)?, *run)));
        let mut panels = Vec::new();
        for (policy, mut runs) in group::by_key(sized, |&(policy, ..)| policy) {
            runs.sort_by(|a, b| a.1.total_cmp(&b.1));
            if runs[0].1 == runs[runs.len() - 1].1 {
                continue;
            }
            let mut series = Vec::new();
            for (_, runs) in group::by_key(runs, |(.., run)| run.remedy()) {
                let curve = |y_of: fn(&ReplayedRun) -> Option<f64>| -> Vec<Point> {
                    runs.iter().filter_map(|&(_, size, run)| Some(Point::new(size, y_of(run)?))).collect()
                };
                series.push(self.series(runs[0].2, Marks::Curve(curve(|run| run.figures.miss_ratio))));
                series.extend(Series::curve(
                    "Che's approximation",
                    Style::THEORY,
                    curve(|run| run.theory.miss_ratio),
                ));
            }
            panels.push(Panel::new(policy, series));
        }
        let (xs, ys) = values_of(&panels)?;
        Some(Figure {
            name: format!("size-in-{unit}"),
            title: "Misses against the size of the cache".into(),
            subtitle: "A node's cache is this size, times its weight.".into(),
            x: Axis::fit(&format!("{unit} in each cache"), Unit::Plain, Scaling::Sweep, &xs, &[]),
            y: Axis::fit("requests that miss", Unit::Percent, Scaling::Linear, &ys, &[]),
            panels,
        })
    }

    fn misses_over_time(&self) -> Option<Figure> {
        let panels = self.by_cache(|run| curve_over_time(run, |window| window.miss_ratio));
        let y = Axis::fit("requests that miss", Unit::Percent, Scaling::Linear, &values_of(&panels)?.1, &[]);
        self.over_time("misses", "Misses over time", y, panels)
    }

    /// No cache at the nodes changes the balance, so each remedy is drawn once.
    fn balance_over_time(&self) -> Option<Figure> {
        let runs = group::distinct_by(self.runs, |run| run.remedy());
        let series = runs
            .iter()
            .filter_map(|run| Some(self.series(run, curve_over_time(run, |window| window.max_mean)?)));
        let panels = vec![Panel::new("", series.collect())];
        let y = Axis::fit("max/mean", Unit::Plain, Scaling::Ratio, &values_of(&panels)?.1, &[1.0]);
        self.over_time("balance", "Balance over time", y, panels)
    }

    fn over_time(&self, name: &str, title: &str, y: Axis, mut panels: Vec<Panel>) -> Option<Figure> {
        let changes = &self.runs[0].figures.changes;
        let (xs, ys) = values_of(&panels)?;
        let highest = ys.into_iter().fold(0.0, f64::max);
        let change_style = Style::BOUND.dashed(Dash::broken(4.0, 3.0));
        for panel in &mut panels {
            let mut notes = Vec::new();
            for at_once in changes.chunk_by(|a, b| a.at == b.at) {
                let at = at_once[0].at as f64;
                panel.series.push(Series::new("a change", change_style, Marks::Rule(at)));
                let names: Vec<&str> = at_once.iter().map(|change| change.change.as_str()).collect();
                notes.push(Note { point: Point::new(at, highest), text: shortened(&names.join(", "), 24) });
            }
            if notes.len() <= MOST_NAMED_CHANGES {
                panel.series.push(Series::new("", change_style, Marks::Notes(notes)));
            }
        }
        let positions: Vec<f64> = changes.iter().map(|change| change.at as f64).collect();
        Some(Figure {
            name: name.into(),
            title: title.into(),
            subtitle: "Each point is one window, drawn where it starts.".into(),
            x: Axis::fit("requests so far", Unit::Plain, Scaling::Linear, &xs, &positions),
            y,
            panels,
        })
    }
}

/// Of windows that would share a pixel, the highest is drawn.
fn curve_over_time(run: &ReplayedRun, y_of: fn(&WindowFigures) -> Option<f64>) -> Option<Marks> {
    let points: Vec<Point> = run
        .over_time
        .iter()
        .filter_map(|window| Some(Point::new(window.position as f64, y_of(window)?)))
        .collect();
    points.get(1)?;
    let together = points.chunks(points.len().div_ceil(MOST_POINTS));
    Some(Marks::Curve(
        together.filter_map(|near| near.iter().copied().max_by(|a, b| a.y.total_cmp(&b.y))).collect(),
    ))
}

/// Returns the xs and the ys of all the curves, if there are any.
fn values_of(panels: &[Panel]) -> Option<(Vec<f64>, Vec<f64>)> {
    let (xs, ys): (Vec<f64>, Vec<f64>) =
        panels.iter().flat_map(Panel::points_of_curves).map(|at| (at.x, at.y)).unzip();
    (!xs.is_empty()).then_some((xs, ys))
}
