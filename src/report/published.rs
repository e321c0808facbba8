//! Our figures beside those that others have published.

use super::TextTable;
use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::data::Data;
use crate::results::{Published, Statistics};
use crate::text::{counted, grouped};

/// Each published figure that has a row, with that row's statistics and the one that compares.
fn pairs<'a>(data: &Data<'a>) -> Vec<(&'a Published, usize, Statistics, f64)> {
    let pair = |figure: &'a Published| {
        let scheme = data.schemes.specs.iter().position(|spec| spec.to_string() == figure.scheme)?;
        let cluster = data.clusters.iter().position(|cluster| cluster.0 == figure.nodes.to_string())?;
        let is_wanted = |row: &&&crate::results::SummaryRow| {
            row.change.is_empty() && row.measure == figure.measure && *row.metric == figure.metric
        };
        let found = data.rows(scheme, cluster, 0).iter().find(is_wanted)?.statistics?;
        Some((figure, scheme, found, if figure.median { found.p50 } else { found.mean }))
    };
    data.report
        .manifest
        .experiment
        .published
        .iter()
        .filter(|figure| (0.0..1e100).contains(&figure.value))
        .filter_map(pair)
        .collect()
}

fn subject(data: &Data, figure: &Published, scheme: usize) -> String {
    let median = if figure.median { "median " } else { "" };
    format!("{median}{}, {}, {} nodes", figure.metric, data.schemes.labels[scheme], grouped(figure.nodes))
}

pub(super) fn table(data: &Data) -> Option<TextTable> {
    let row = |(figure, scheme, _, ours): (&Published, _, _, f64)| {
        let difference = if figure.value > 0.0 {
            format!("{:+.1}%", (ours / figure.value - 1.0) * 100.0)
        } else {
            String::new()
        };
        let subject = format!("{}: {}", figure.source, subject(data, figure, scheme));
        vec![
            subject,
            figure.measure.clone(),
            figure.value.to_string(),
            crate::results::rounded(ours, 4).to_string(),
            difference,
        ]
    };
    let rows: Vec<_> = pairs(data).into_iter().map(row).collect();
    let headings = ["figure", "measure", "theirs", "ours", "difference"]
        .map(|heading| [String::new(), heading.to_owned()])
        .to_vec();
    (!rows.is_empty()).then(|| TextTable {
        caption: "Published figures, and ours".into(),
        headings,
        rows,
        text_columns: 1,
    })
}

/// One figure for each source.
pub(super) fn figures(data: &Data) -> Vec<Figure> {
    let figure = |(source, pairs): (&String, Vec<(&Published, usize, Statistics, f64)>)| {
        let rows = (0..).map(f64::from).zip(&pairs);
        let ours = rows.clone().map(|(y, (.., found, ours))| Point {
            x: *ours,
            y: y - 0.2,
            spread: Some((found.p05, found.p95)),
        });
        let theirs = rows.map(|(y, (figure, ..))| Point { x: figure.value, y: y + 0.2, spread: None });
        let values: Vec<f64> =
            pairs.iter().flat_map(|(figure, _, found, _)| [figure.value, found.p05, found.p95]).collect();
        let scaling = if values.iter().all(|&value| value >= 1.0) { Scaling::Ratio } else { Scaling::Amount };
        let series = vec![
            Series { label: "ours".into(), style: Style::numbered(1), marks: Marks::Dots(ours.collect()) },
            Series {
                label: "theirs".into(),
                style: Style::numbered(0),
                marks: Marks::Dots(theirs.collect()),
            },
        ];
        Figure {
            name: format!("published {source}"),
            title: format!("Our figures beside those of {source}"),
            subtitle: format!(
                "Over {}; a whisker holds the middle 90% of them.",
                counted(data.trials(), "trial")
            ),
            x: Axis::fit("value, relative to the mean load", Unit::Plain, scaling, &values, &[]),
            y: Axis::rows(
                "",
                pairs.iter().map(|(figure, scheme, ..)| subject(data, figure, *scheme)).collect(),
            ),
            panels: vec![Panel::new("", series)],
        }
    };
    crate::group::by_key(pairs(data), |pair| &pair.0.source).into_iter().map(figure).collect()
}
