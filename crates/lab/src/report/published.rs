//! Our figures beside those that others have published.

use shardlab_core::group;
use shardlab_core::text::{counted, grouped, rounded};
use shardlab_render::TextTable;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Shape, Style, Unit};

use super::data::{Data, LoadKind, parse_measure};
use crate::results::{Published, Statistics};

/// A comparison holds a published figure and our statistics for the same thing.
struct Comparison<'a> {
    theirs: &'a Published,
    scheme: usize,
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
        Some(Self { theirs, scheme, ours, subject })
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
        let theirs = comparison.theirs;
        let ours = comparison.our_value();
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

/// Returns a chart of our figures over theirs, which puts figures of any size on one scale.
pub(super) fn figure(data: &Data) -> Option<Figure> {
    let all = comparisons(data);
    let mut shown: Vec<_> = all.iter().filter(|comparison| comparison.theirs.value > 0.0).collect();
    shown.sort_by_key(|comparison| {
        all.iter().position(|other| other.theirs.source == comparison.theirs.source)
    });
    shown.first()?;
    let (mut series, mut ratios) = (Vec::new(), Vec::new());
    let by_source = group::by_key(shown.iter().enumerate(), |(_, comparison)| &comparison.theirs.source);
    for (number, (source, rows)) in by_source.into_iter().enumerate() {
        let shape = Shape::ALL[number % Shape::ALL.len()];
        series.push(Series::new(source, Style::legend_of(shape), Marks::Dots(Vec::new())));
        for (row, comparison) in rows {
            let [ratio, low, high] = [comparison.our_value(), comparison.ours.p05, comparison.ours.p95]
                .map(|ours| ours / comparison.theirs.value);
            let dot = Point { x: ratio, y: row as f64, spread: Some((low, high)) };
            let style = data.styles_of(&[comparison.scheme])[0].with_shape(shape);
            series.push(Series::new("", style, Marks::Dots(vec![dot])));
            ratios.extend([ratio, low, high]);
        }
    }
    series.push(Series::new("", Style::BOUND, Marks::Rule(1.0)));
    let mut subtitle = format!(
        "At 1 the two agree. Ours are over {}; a whisker holds the middle 90% of them.",
        counted(data.trials(), "trial")
    );
    if shown.len() < all.len() {
        subtitle += " A published 0 gives no ratio, and is only in the table.";
    }
    Some(Figure {
        name: "published".to_owned(),
        title: "Our figures over the published ones".to_owned(),
        subtitle,
        x: Axis::fit("ours / theirs", Unit::Plain, Scaling::AroundOne, &ratios, &[]),
        y: Axis::rows("", shown.iter().map(|comparison| comparison.subject.clone()).collect()),
        panels: vec![Panel::new("", series)],
    })
}
