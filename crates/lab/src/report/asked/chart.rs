//! The figure that was asked for, as a chart: curves along a number, or rows of markers for any other x.

use shardlab_core::error::{Result, bail};
use shardlab_core::group;
use shardlab_core::spec::Spec;
use shardlab_render::chart::{Axis, Dash, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};

use super::columns::Column;
use super::curves::Entry;
use super::grid::{Grid, GridPanel, number};
use super::records::Record;
use super::selection::choices;
use super::{AxisRequest, Request, trade_off};
use crate::report::choose::metric;
use crate::report::data::Data;
use crate::report::sampling_floor::SAMPLING_FLOOR;
use crate::report::scheme_styles::MOST_CURVES;
use crate::results::option_value;
use crate::study::changes_in;

const MOST_PANELS: usize = 6;
const MOST_ROWS: usize = 60;

/// A drawing holds what all the panels of a chart share.
struct Drawing<'a> {
    data: &'a Data<'a>,
    grid: &'a Grid<'a>,
    /// The label and the style of each curve.
    styles: Vec<(&'a str, Style)>,
    /// The names of the rows, if x is no number.
    rows: Vec<String>,
}

pub(super) fn figure(data: &Data, grid: &Grid, request: &Request) -> Result<Figure> {
    let curves = group::by_key(grid.curves(), |curve| curve.label.as_str());
    let specs: Vec<_> = curves.iter().map(|(_, same)| &same[0].spec).collect();
    let is_by_scheme = group::distinct(&specs).len() == specs.len();
    let styles = if is_by_scheme {
        data.styles_of_specs(specs)
    } else {
        (0..specs.len()).map(Style::numbered).collect()
    };
    let rows = group::distinct(grid.entries().filter_map(|entry| grid.x_text(data, entry)));
    let drawing =
        Drawing { data, grid, styles: curves.iter().map(|(label, _)| *label).zip(styles).collect(), rows };
    drawing.check_size()?;

    let mut panels: Vec<_> = grid.panels.iter().map(|panel| drawing.panel(panel, request)).collect();
    let (x, y) = drawing.axes(&panels, request)?;
    let intervals = match grid.x_metric {
        Some(_) => "",
        None if grid.is_numeric => "A band is",
        None => "A whisker is",
    };
    let title =
        format!("{}, {} {}", grid.title, if grid.is_numeric { "against" } else { "by" }, grid.x_label);
    let mut subtitle = grid.caption(intervals);
    if let Some((option, workloads)) = workloads_of_panels(data, grid) {
        for (panel, workload) in panels.iter_mut().zip(&workloads) {
            let value = option_value(workload, option, &data.report.manifest.defaults).unwrap_or_default();
            panel.title = format!("{} {value}", metric::option_name(option));
        }
        subtitle += &format!(" The workload is {}.", workloads[0].without(option));
    }
    Ok(Figure { name: String::new(), title, subtitle, x, y, panels })
}

/// Returns each panel's workload, if the panels differ only in one option of that. Its whole name would not fit.
fn workloads_of_panels<'a>(data: &'a Data, grid: &Grid) -> Option<(&'a str, Vec<&'a Spec>)> {
    let first = &grid.panels[0].setting;
    let mut workloads = Vec::new();
    for panel in &grid.panels {
        if panel.setting.iter().any(|fact| fact.column != Column::Workload && !first.contains(fact)) {
            return None;
        }
        let record = &panel.curves.first()?.entries.first()?.record;
        workloads.push(data.workloads.specs[record.index.workload]);
    }
    if workloads.len() < 2 || group::distinct(&workloads).len() < workloads.len() {
        return None;
    }
    let differs_only_in = |option: &&String| {
        workloads.iter().all(|workload| workload.without(option) == workloads[0].without(option))
    };
    let option = workloads.iter().flat_map(|workload| workload.options.keys()).find(differs_only_in)?;
    Some((option, workloads))
}

fn label_of<'a>(asked: &'a AxisRequest, own: &'a str) -> &'a str {
    asked.label.as_deref().unwrap_or(own)
}

impl Drawing<'_> {
    fn axes(&self, panels: &[Panel], Request { x_axis, y_axis, .. }: &Request) -> Result<(Axis, Axis)> {
        let grid = self.grid;
        let has_negatives = |values: &[f64]| values.iter().any(|&value| value < 0.0);
        let values: Vec<f64> = grid.entries().map(|entry| entry.record.value).collect();
        let others: Vec<f64> = grid.entries().filter_map(|entry| Some(entry.record.other?.0)).collect();
        let (of_values, of_others) = if grid.is_numeric { (y_axis, x_axis) } else { (x_axis, y_axis) };
        if of_values.is_log && has_negatives(&values) || of_others.is_log && has_negatives(&others) {
            bail!("some of these figures are below 0, where a log axis has no place; leave --log out");
        }
        if let Some(x) = grid.x_metric {
            let x = metric::axis_of(label_of(x_axis, &grid.x_label), x, &others, &[], x_axis.is_log);
            return Ok((
                x,
                metric::axis_of(label_of(y_axis, &grid.label), grid.metric, &values, &[], y_axis.is_log),
            ));
        }
        let of_metric =
            metric::labelled_axis(label_of(of_values, &grid.label), grid.metric, panels, of_values.is_log);
        if grid.is_numeric {
            let places: Vec<_> = self.rows.iter().filter_map(|text| number(text)).collect();
            return Ok((self.x_axis(&places, x_axis), of_metric));
        }
        if y_axis.is_log {
            bail!("this figure has names along y, and its figures along x; use --log x");
        }
        Ok((of_metric, Axis::rows(label_of(y_axis, ""), self.rows.clone())))
    }

    fn x_axis(&self, places: &[f64], asked: &AxisRequest) -> Axis {
        let last = places.iter().copied().fold(0.0, f64::max);
        let scaling = match self.grid.x {
            _ if asked.is_log => Scaling::Log,
            // After a long warm-up, an axis from 0 would be mostly empty.
            Column::Start if places.iter().any(|&start| start < last / 4.0) => Scaling::Linear,
            _ => Scaling::Sweep,
        };
        Axis::fit(label_of(asked, &self.grid.x_label), Unit::Plain, scaling, places, &[])
    }

    fn check_size(&self) -> Result<()> {
        let Self { grid, styles, rows, .. } = self;
        if grid.panels.len() > MOST_PANELS {
            let by_column =
                group::by_key(grid.panels.iter().flat_map(|panel| &panel.setting), |fact| fact.column);
            let values = by_column.iter().map(|(column, facts)| {
                (column, group::distinct(facts.iter().map(|fact| fact.value.clone())))
            });
            if let Some((column, values)) = values.max_by_key(|(_, values)| values.len()) {
                let count = grid.panels.len();
                let name = column.name();
                bail!(
                    "that makes {count} panels, over the limit of {MOST_PANELS}; add --where {name}=VALUE, where {}",
                    choices(&values)
                );
            }
        }
        if styles.len() > MOST_CURVES && !grid.rows_are_curves() {
            let labels: Vec<_> = styles.iter().map(|&(label, _)| label.to_owned()).collect();
            bail!(
                "that makes {} curves, over the limit of {MOST_CURVES}; pick some with --where kind=NAME, scheme=SPEC or OPTION=VALUE, where {}",
                labels.len(),
                choices(&labels)
            );
        }
        if rows.len() > MOST_ROWS && !grid.is_numeric {
            bail!(
                "that makes {} rows, over the limit of {MOST_ROWS}; pick some with --where, or write a table",
                rows.len()
            );
        }
        Ok(())
    }

    fn panel(&self, panel: &GridPanel, request: &Request) -> Panel {
        let mut series = Vec::new();
        for (number, &(label, style)) in self.styles.iter().enumerate() {
            let Some(curve) = panel.curves.iter().find(|curve| curve.label == label) else { continue };
            if self.grid.x_metric.is_some() {
                series.extend(trade_off::series(self.grid, curve, style));
                continue;
            }
            let is_named_by_row = self.grid.rows_are_curves();
            // The markers of a row are spread over its height, so that equal values all show.
            let offset = if is_named_by_row {
                0.0
            } else {
                0.75 * ((number as f64 + 0.5) / self.styles.len() as f64 - 0.5)
            };
            let point_at = |place: &Entry, record: &Record| {
                let spread = record
                    .interval
                    .map(|(low, high)| (if record.value < 0.0 { low } else { low.max(0.0) }, high));
                Some(Point { spread, ..self.point(place, record.value, offset)? })
            };
            let mut points: Vec<_> =
                curve.entries.iter().filter_map(|entry| point_at(entry, &entry.record)).collect();
            // A scheme that lacks the option along x has the same figure and interval everywhere.
            let first = &curve.entries[0].record;
            if points.is_empty() {
                points.extend(self.grid.places(panel).into_iter().filter_map(|place| point_at(place, first)));
            }
            let marks = match (points.is_empty(), self.grid.is_numeric) {
                (false, true) => Marks::Curve(points),
                (false, false) => Marks::Dots(points),
                (true, true) => Marks::Level(first.value),
                (true, false) => Marks::Rule(first.value),
            };
            series.push(Series::new(if is_named_by_row { "" } else { label }, style, marks));
        }
        series.extend(self.bound(panel));
        if self.grid.x == Column::Start {
            let style = Style::BOUND.dashed(Dash::broken(4.0, 3.0));
            let changes = changes_in(&self.data.report.manifest.experiment.rest);
            series.extend(
                changes
                    .iter()
                    .map(|(at, change)| Series::new(&change.to_string(), style, Marks::Rule(*at as f64))),
            );
        }
        let mut drawn = Panel::new(&panel.title, series);
        // Clusters of different sizes pass through different counts of live nodes.
        if self.grid.x == Column::LiveNodes {
            let counts: Vec<_> = drawn.points_of_curves().map(|point| point.x).collect();
            drawn.own_x = Some(self.x_axis(&counts, &request.x_axis));
        }
        drawn
    }

    fn point(&self, entry: &Entry, value: f64, offset: f64) -> Option<Point> {
        let text = self.grid.x_text(self.data, entry)?;
        if self.grid.is_numeric {
            return Some(Point::new(number(&text)?, value));
        }
        Some(Point::new(value, self.rows.iter().position(|row| *row == text)? as f64 + offset))
    }

    fn bound(&self, panel: &GridPanel) -> Option<Series> {
        let bounds: Vec<_> = self
            .grid
            .places(panel)
            .into_iter()
            .filter_map(|entry| Some((entry, entry.record.bound?)))
            .collect();
        let &(_, first) = bounds.first()?;
        let style = if first.label == SAMPLING_FLOOR { Style::SAMPLING } else { Style::BOUND };
        let points = bounds.iter().filter_map(|(entry, bound)| self.point(entry, bound.value, 0.0)).collect();
        Some(match (self.grid.is_numeric, bounds.iter().all(|(_, bound)| bound.value == first.value)) {
            (true, true) => Series::new(first.label, style, Marks::Level(first.value)),
            (true, false) => Series::new(first.label, style, Marks::Curve(points)),
            (false, true) => Series::new(first.label, style, Marks::Rule(first.value)),
            (false, false) => Series::new(first.label, style.as_tick(), Marks::Dots(points)),
        })
    }
}
