//! The figure that was asked for, as a table: a row for each x, and a column for each curve.

use shardlab_core::group;
use shardlab_core::text;
use shardlab_render::TextTable;

use super::curves::Entry;
use super::grid::{Grid, GridPanel};
use super::records::Record;
use crate::report::choose::metric;
use crate::report::data::Data;
use crate::results::{Metric, Unit};

const ABSENT: &str = "n/a";

pub(super) fn table(data: &Data, grid: &Grid) -> TextTable {
    // If the rows are the schemes, one column holds the figures of them all.
    let labels = if grid.rows_are_curves() {
        vec![&*grid.label]
    } else {
        group::distinct(grid.curves().map(|curve| &*curve.label))
    };
    let bounds = group::distinct(grid.entries().filter_map(|entry| Some(entry.record.bound?.label)));
    let has_panels = grid.panels.len() > 1;

    let mut rows = Vec::new();
    for panel in &grid.panels {
        for place in grid.places(panel) {
            let mut row: Vec<_> = has_panels.then(|| panel.title.clone()).into_iter().collect();
            row.extend(grid.x_text(data, place));
            for label in &labels {
                row.push(
                    entry_at(grid, panel, label, place)
                        .map_or(ABSENT.to_owned(), |entry| figure(grid.metric, &entry.record)),
                );
            }
            for &label in &bounds {
                let bound = place.record.bound.filter(|bound| bound.label == label);
                row.push(bound.map_or(ABSENT.to_owned(), |bound| metric::format(grid.metric, bound.value)));
            }
            rows.push(row);
        }
    }
    let mut headings: Vec<_> = has_panels.then_some("setting").into_iter().collect();
    headings.push(&grid.x_label);
    let text_columns = headings.len() - usize::from(grid.is_numeric);
    headings.extend(labels.into_iter().chain(bounds));
    let intervals = if is_lopsided(grid.metric, &grid.panels[0].curves[0].entries[0].record) {
        "Brackets hold"
    } else {
        "± gives"
    };
    let subject =
        if grid.title == grid.label { grid.title.clone() } else { format!("{}: {}", grid.title, grid.label) };
    TextTable::new(format!("{subject}. {}", grid.caption(intervals)), &headings, text_columns, rows)
}

/// A scheme that lacks the option along x has the same figure in every row.
fn entry_at<'g>(grid: &Grid, panel: &'g GridPanel, label: &str, place: &'g Entry) -> Option<&'g Entry<'g>> {
    if grid.rows_are_curves() {
        return Some(place);
    }
    let curve = panel.curves.iter().find(|curve| curve.label == label)?;
    curve.entries.iter().find(|entry| entry.x.is_none() || grid.place_of(entry) == grid.place_of(place))
}

/// The intervals of a time and of a chance do not have the figure in their middle.
fn is_lopsided(metric: Metric, record: &Record) -> bool {
    record.operation.is_some() || metric.unit == Unit::YesOrNo
}

pub(super) fn figure(metric: Metric, record: &Record) -> String {
    let shown = |value| metric::format(metric, value);
    match record.interval.filter(|(low, high)| low < high) {
        Some((low, high)) if is_lopsided(metric, record) || low == 0.0 => {
            format!("{} [{}, {}]", shown(record.value), shown(low), shown(high))
        }
        // A ratio's three decimals would show this as 0.
        Some((low, high)) if metric.unit == Unit::Ratio && high - low < 0.001 => {
            format!("{} ± {}", shown(record.value), text::figure((high - low) / 2.0))
        }
        Some((low, high)) => format!("{} ± {}", shown(record.value), shown((high - low) / 2.0)),
        None => shown(record.value),
    }
}
