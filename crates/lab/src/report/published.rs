//! Our figures beside those that others have published.

use shardlab_core::group;
use shardlab_core::text::{counted, grouped, rounded};
use shardlab_render::TextTable;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Shape, Style, Unit};

use super::data::Data;
use super::legends::{BETWEEN_SPECS, IN_FRONT};
use crate::results::{Bound, Published, Statistics, SummaryRow};

/// Ours agrees with a figure that is within this part of it, whatever the spread of the trials.
const TOLERANCE: f64 = 0.05;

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
        let row = our_row(data, theirs)?;
        let mut ours = row.statistics?;
        if theirs.inverse {
            ours = Statistics {
                mean: 1.0 / ours.mean,
                interval: None,
                p05: 1.0 / ours.p95,
                p50: 1.0 / ours.p50,
                p95: 1.0 / ours.p05,
            };
        }
        let figure = format!(
            "{}{}{}",
            if theirs.median { "median " } else { "" },
            if theirs.inverse { "1 / " } else { "" },
            theirs.metric
        );
        let mut pieces =
            vec![figure, data.schemes.labels[scheme].clone(), format!("{} nodes", grouped(theirs.nodes))];
        if theirs.workload.is_some() || theirs.bound.is_some() && data.workloads.specs.len() > 1 {
            pieces.push(data.workloads.labels[data.indices_of(&row.cell)?.workload].clone());
        }
        let has_routes = data.report.replays.iter().any(|row| *row.run.route != *theirs.route);
        pieces.extend(
            [&theirs.route, &theirs.cache]
                .into_iter()
                .skip(usize::from(!has_routes))
                .filter(|spec| !spec.is_empty())
                .cloned(),
        );
        pieces.extend((!theirs.front.is_empty()).then(|| format!("{IN_FRONT}{}", theirs.front)));
        ours.p95.is_finite().then(|| Self { theirs, scheme, ours, subject: pieces.join(BETWEEN_SPECS) })
    }

    /// Returns our median or our mean, whichever they published.
    fn our_value(&self) -> f64 {
        if self.theirs.median { self.ours.p50 } else { self.ours.mean }
    }

    fn verdict(&self) -> &'static str {
        let (ours, theirs) = (self.our_value(), self.theirs.value);
        let is_near = (ours - theirs).abs() <= TOLERANCE * theirs;
        // A figure that sits on its bound falls to either side of it by chance.
        let (low, high) = self.ours.interval.unwrap_or((ours, ours));
        match self.theirs.bound {
            None if is_near => "agrees",
            None if (self.ours.p05..=self.ours.p95).contains(&theirs) => "overlaps",
            Some(Bound::Upper) if low <= theirs => "is below",
            Some(Bound::Lower) if high >= theirs => "is above",
            _ => "MISSES",
        }
    }
}

fn our_row<'a>(data: &Data<'a>, theirs: &Published) -> Option<&'a SummaryRow> {
    let of_run = data
        .report
        .replays
        .iter()
        .filter(|row| row.run.specs() == [&theirs.route, &theirs.cache, &theirs.front]);
    let counted = data.report.rows.iter().filter(|_| !theirs.is_of_replay());
    let mut rows = counted.chain(of_run.map(|row| &row.summary)).filter(|row| {
        [&*row.metric, &*row.measure, &*row.change] == [&theirs.metric, &theirs.measure, &theirs.change]
            && row.cell.cluster == theirs.nodes.to_string()
            && row.cell.scheme.to_string() == theirs.scheme
    });
    let by_mean = |a: &&SummaryRow, b: &&SummaryRow| {
        let [a, b] = [a, b].map(|row| row.statistics.map_or(0.0, |statistics| statistics.mean));
        a.total_cmp(&b)
    };
    match (&theirs.workload, theirs.bound) {
        (Some(workload), _) => rows.find(|row| row.cell.workload.to_string() == *workload),
        (None, Some(Bound::Upper)) => rows.max_by(by_mean),
        (None, Some(Bound::Lower)) => rows.min_by(by_mean),
        (None, None) => rows.find(|row| row.cell.workload == *data.workloads.specs[0]),
    }
}

/// Returns what had to be guessed, each thing once.
pub(super) fn notes(data: &Data) -> Vec<String> {
    let noted = data.report.manifest.experiment.published.iter().filter(|theirs| !theirs.note.is_empty());
    group::distinct(noted.map(|theirs| format!("{}: {}", theirs.source, theirs.note)))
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
            comparison.verdict().to_owned(),
        ]);
    }
    if rows.is_empty() {
        return None;
    }
    let headings = ["figure", "measure", "theirs", "ours", "difference", "so ours"];
    let caption = "Published figures, and ours. They agree if they are within 5%, and overlap if theirs is within the middle 90% of our trials";
    Some(TextTable::new(caption, &headings, 1, rows))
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
    let mut names: Vec<Vec<&str>> =
        shown.iter().map(|comparison| comparison.subject.split(BETWEEN_SPECS).collect()).collect();
    let mut common = names[0].clone();
    common.retain(|piece| names.iter().all(|name| name.contains(piece)));
    if !common.is_empty() && names.iter().all(|name| name.len() > common.len()) {
        names.iter_mut().for_each(|name| name.retain(|piece| !common.contains(piece)));
        subtitle += &format!(" All are of {}.", common.join(BETWEEN_SPECS));
    }
    if shown.len() < all.len() {
        subtitle += " A published 0 gives no ratio, and is only in the table.";
    }
    Some(Figure {
        name: "published".to_owned(),
        title: "Our figures over the published ones".to_owned(),
        subtitle,
        x: Axis::fit("ours / theirs", Unit::Plain, Scaling::AroundOne, &ratios, &[]),
        y: Axis::rows("", names.iter().map(|name| name.join(BETWEEN_SPECS)).collect()),
        panels: vec![Panel::new("", series)],
    })
}
