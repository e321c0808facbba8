//! One metric against another, such as balance against movement.

use std::collections::HashMap;

use shardlab_core::error::{Result, bail};
use shardlab_render::TextTable;
use shardlab_render::chart::{Marks, Note, Point, Series, Style};

use super::curves::Curve;
use super::grid::Grid;
use super::records::Record;
use super::table;
use crate::report::choose::metric;
use crate::results::Metric;

/// Gives each record of y the value of x that belongs to it: that after the same change if there is any, and else that
/// of the cluster as it starts.
pub(super) fn join<'a>(ys: Vec<Record<'a>>, xs: &[Record<'a>]) -> Result<Vec<Record<'a>>> {
    let place_of = |record: &Record<'a>| (record.index, record.step.map(|step| (step.scenario, step.number)));
    let mut by_place: HashMap<_, Vec<&Record>> = HashMap::new();
    for x in xs {
        by_place.entry(place_of(x)).or_default().push(x);
    }
    let mut pairs = Vec::new();
    for y in &ys {
        let belongs = |x: &&&Record| match (y.run, x.run) {
            (Some(own), Some(other)) => own == other,
            (None, None) => x.measure.zip(y.measure).is_none_or(|(own, other)| own == other),
            _ => true,
        };
        pairs.extend(by_place.get(&place_of(y)).into_iter().flatten().filter(belongs).map(|&x| (y, x)));
    }
    if pairs.iter().any(|(y, x)| y.change == x.change) {
        pairs.retain(|(y, x)| y.change == x.change);
    } else {
        // The copies are measured at the start too, under a label of their own.
        let is_start =
            |change: &str| change.is_empty() || change.starts_with(crate::study::replicas::REPLICAS_LABEL);
        pairs.retain(|(y, x)| is_start(y.change) || is_start(x.change));
    }
    if pairs.is_empty() {
        bail!("no cell has both of these metrics at one moment; pick two that are measured together");
    }
    let joined = |(y, x): (&Record<'a>, &Record<'a>)| Record {
        other: Some((x.value, x.interval)),
        change: if x.change.is_empty() || x.change.starts_with(crate::study::replicas::REPLICAS_LABEL) {
            y.change
        } else {
            x.change
        },
        measure: if y.run.is_some() && x.run.is_none() {
            x.measure.or(y.measure)
        } else {
            y.measure.or(x.measure)
        },
        run: y.run.or(x.run),
        bound: None,
        ..y.clone()
    };
    Ok(pairs.into_iter().map(joined).collect())
}

/// A curve that follows an option is a line, whose ends say what the option is there.
pub(super) fn series(grid: &Grid, curve: &Curve, style: Style) -> Vec<Series> {
    let point_of = |record: &Record| record.other.map(|(x, _)| Point::new(x, record.value));
    let points: Vec<Point> = curve.entries.iter().filter_map(|entry| point_of(&entry.record)).collect();
    let [first, .., last] = &curve.entries[..] else {
        return vec![Series::new(&curve.label, style, Marks::Dots(points))];
    };
    let note_of = |record: &Record| {
        let (option, value) = grid.sorter.option_along(record)?;
        Some(Note { point: point_of(record)?, text: format!("{option}={value}") })
    };
    let notes = [first, last].into_iter().filter_map(|entry| note_of(&entry.record)).collect();
    vec![Series::new(&curve.label, style, Marks::Curve(points)), Series::new("", style, Marks::Notes(notes))]
}

/// Returns a row for each point.
pub(super) fn table(grid: &Grid, x: Metric) -> TextTable {
    let has_panels = grid.panels.len() > 1;
    let mut rows = Vec::new();
    for panel in &grid.panels {
        for (curve, entry) in
            panel.curves.iter().flat_map(|curve| curve.entries.iter().map(move |entry| (curve, entry)))
        {
            let Some((value, interval)) = entry.record.other else { continue };
            let mut row = Vec::from_iter(has_panels.then(|| panel.title.clone()));
            let option = grid.sorter.option_along(&entry.record);
            row.push(
                option.map_or(curve.label.clone(), |(option, value)| {
                    format!("{}, {option}={value}", curve.label)
                }),
            );
            row.push(table::figure(x, &Record { value, interval, operation: None, ..entry.record.clone() }));
            row.push(table::figure(grid.metric, &entry.record));
            rows.push(row);
        }
    }
    let mut headings = Vec::from_iter(has_panels.then_some("setting"));
    headings.extend(["under", &grid.x_label, &grid.label]);
    let caption = format!(
        "{}, against {}. {}",
        grid.title,
        metric::option_name(&grid.x_label),
        grid.caption("± gives")
    );
    TextTable::new(caption, &headings, headings.len() - 2, rows)
}
