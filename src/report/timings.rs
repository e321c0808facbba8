//! Charts of the lookup benchmark: one panel for each scheme.

use super::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use super::chart_files;
use crate::error::Result;
use crate::group;
use crate::results::Timing;

const OURS: &str = "shardlab";

/// A chart's name, what it times, and each line's work and label, ours before the peer's.
type Subject = (&'static str, &'static str, &'static [(&'static str, &'static str)]);
const SUBJECTS: [Subject; 2] = [
    ("lookup", "look up a key", &[("key", "shardlab, key by key"), ("batch", "shardlab, in batches")]),
    ("build", "build a placement", &[("build", "shardlab")]),
];

/// The name and contents of each chart.
pub(crate) fn draw(timings: &[Timing], png: bool) -> Result<Vec<(String, Vec<u8>)>> {
    let schemes = group::by_key(timings, |timing| &timing.scheme);
    let (with_peers, others): (Vec<_>, Vec<_>) = schemes
        .iter()
        .map(|(_, timings)| &timings[..])
        .partition(|timings| timings.iter().any(|timing| is_peer(timing)));
    let groups = [("peers", "beside other crates", with_peers), ("others", "the other schemes", others)];
    let mut figures = Vec::new();
    for (name, job, lines) in SUBJECTS {
        for (suffix, scope, schemes) in groups.iter().filter(|group| !group.2.is_empty()) {
            let shown = || {
                schemes
                    .iter()
                    .copied()
                    .flatten()
                    .filter(|timing| lines.iter().any(|line| line.0 == timing.work))
            };
            let axis = |label, scaling, value: fn(&&Timing) -> f64| {
                Axis::fit(label, Unit::Plain, scaling, &Vec::from_iter(shown().map(value)), &[])
            };
            figures.extend(shown().next().map(|_| Figure {
                name: format!("{name}-{suffix}"),
                title: format!("Time to {job}: {scope}"),
                subtitle: "Medians on one thread; keys have 15 bytes. Lower is better.".to_owned(),
                x: axis("nodes", Scaling::Setting, |timing| timing.nodes.into()),
                y: axis("nanoseconds", Scaling::Amount, |timing| timing.nanoseconds),
                panels: schemes.iter().map(|timings| panel(timings, lines)).collect(),
            }));
        }
    }
    chart_files(&figures, figures.iter().map(Figure::svg).collect::<Result<_>>()?, png)
}

fn is_peer(timing: &Timing) -> bool {
    !timing.by.starts_with(OURS)
}

fn panel(timings: &[&Timing], lines: &[(&str, &str)]) -> Panel {
    let series = |label: &str, style, work: &str, by: &str| {
        let own = timings.iter().filter(|timing| timing.work == work && timing.by == by);
        let points = Vec::from_iter(own.map(|timing| Point {
            x: timing.nodes.into(),
            y: timing.nanoseconds,
            spread: None,
        }));
        (!points.is_empty()).then(|| Series {
            label: label.to_owned(),
            style: Style::numbered(style),
            marks: Marks::Curve(points),
        })
    };
    let ours = (1..).zip(lines).filter_map(|(style, (work, label))| series(label, style, work, OURS));
    let scheme = &timings[0].scheme;
    match timings.iter().find(|timing| is_peer(timing) && timing.work == lines[0].0) {
        Some(peer) => Panel::new(
            format!("{scheme}, against {}", peer.by),
            ours.chain(series("the peer", 0, &peer.work, &peer.by)).collect(),
        ),
        None => Panel::new(scheme, ours.collect()),
    }
}
