//! Our figures beside those that others have published.

use super::TextTable;
use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::data::{Data, LoadKind, parse_measure};
use crate::group;
use crate::results::{Published, Statistics, rounded};
use crate::text::{counted, grouped};

/// A comparison holds a published figure and our statistics for the same thing.
struct Comparison<'a> {
    theirs: &'a Published,
    ours: Statistics,
    /// This says what was measured, as in `median cv, ring, 10 nodes`.
    subject: String,
}

impl<'a> Comparison<'a> {
    /// Returns `None` if the summary has no such row, or no axis could show the published value.
    fn new(data: &Data, theirs: &'a Published) -> Option<Self> {
        if !(0.0..1e100).contains(&theirs.value) {
            return None;
        }
        let scheme = data.schemes.specs.iter().position(|spec| spec.to_string() == theirs.scheme)?;
        let cluster = data.clusters.iter().position(|cluster| cluster.label == theirs.nodes.to_string())?;
        let load = LoadKind { measure: parse_measure(&theirs.measure)?, workload: 0 };
        let ours = data.row_by_name(scheme, cluster, load, "", &theirs.metric)?.statistics?;
        let median = if theirs.median { "median " } else { "" };
        let subject = format!(
            "{median}{}, {}, {} nodes",
            theirs.metric,
            data.schemes.labels[scheme],
            grouped(theirs.nodes)
        );
        Some(Self { theirs, ours, subject })
    }

    /// Returns our median or our mean, whichever they published.
    fn our_value(&self) -> f64 {
        if self.theirs.median { self.ours.p50 } else { self.ours.mean }
    }
}

fn comparisons<'a>(data: &Data<'a>) -> Vec<Comparison<'a>> {
    let published = &data.report.manifest.experiment.published;
    published.iter().filter_map(|theirs| Comparison::new(data, theirs)).collect()
}

pub(super) fn table(data: &Data) -> Option<TextTable> {
    let mut rows = Vec::new();
    for comparison in comparisons(data) {
        let (theirs, ours) = (comparison.theirs, comparison.our_value());
        let difference = if theirs.value > 0.0 {
            format!("{:+.1}%", (ours / theirs.value - 1.0) * 100.0)
        } else {
            String::new()
        };
        rows.push(vec![
            format!("{}: {}", theirs.source, comparison.subject),
            theirs.measure.clone(),
            theirs.value.to_string(),
            rounded(ours, 4).to_string(),
            difference,
        ]);
    }
    if rows.is_empty() {
        return None;
    }
    let headings = ["figure", "measure", "theirs", "ours", "difference"];
    Some(TextTable::new("Published figures, and ours", &headings, 1, rows))
}

/// Returns one chart for each source.
pub(super) fn figures(data: &Data) -> Vec<Figure> {
    let by_source = group::by_key(comparisons(data), |comparison| &comparison.theirs.source);
    by_source.iter().map(|(source, comparisons)| figure(data, source, comparisons)).collect()
}

fn figure(data: &Data, source: &str, comparisons: &[Comparison]) -> Figure {
    let (mut our_dots, mut their_dots, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (row, comparison) in comparisons.iter().enumerate() {
        let Comparison { theirs, ours, .. } = comparison;
        let y = row as f64;
        our_dots.push(Point { x: comparison.our_value(), y: y - 0.2, spread: Some((ours.p05, ours.p95)) });
        their_dots.push(Point::new(theirs.value, y + 0.2));
        values.extend([theirs.value, ours.p05, ours.p95]);
    }
    let scaling = if values.iter().all(|&value| value >= 1.0) { Scaling::Ratio } else { Scaling::Amount };
    let series = vec![
        Series::new("ours", Style::numbered(1), Marks::Dots(our_dots)),
        Series::new("theirs", Style::numbered(0), Marks::Dots(their_dots)),
    ];
    Figure {
        name: format!("published {source}"),
        title: format!("Our figures beside those of {source}"),
        subtitle: format!(
            "Over {}; a whisker holds the middle 90% of them.",
            counted(data.trials(), "trial")
        ),
        x: Axis::fit("value, relative to the mean load", Unit::Plain, scaling, &values, &[]),
        y: Axis::rows("", comparisons.iter().map(|comparison| comparison.subject.clone()).collect()),
        panels: vec![Panel::new("", series)],
    }
}
