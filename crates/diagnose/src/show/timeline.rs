//! What `check --window` shows: the worst windows as a table, and all of them as a chart.

use shardlab_core::error::Result;
use shardlab_core::measure::WindowSize;
use shardlab_core::text::{excerpt, grouped, percent, ratio, shortened};
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use shardlab_render::{Block, CsvWriter, TextTable};

use crate::secrets::Replacements;
use crate::windows::{JudgedWindow, Timeline};

const MOST_ROWS: usize = 12;
const MOST_POINTS: usize = 1000;

/// Returns `None` if no window could be judged.
pub(super) fn table(timeline: &Timeline) -> Option<TextTable> {
    let mut windows: Vec<_> = timeline.judged().collect();
    let caption = match windows.len() {
        0 => return None,
        1..=MOST_ROWS => format!("Windows of {}", timeline.size),
        count => format!(
            "The worst of {} windows of {}; --format csv lists all",
            grouped(count as u64),
            timeline.size
        ),
    };
    windows.sort_by(|a, b| b.max_mean.total_cmp(&a.max_mean));
    windows.truncate(MOST_ROWS);
    windows.sort_by(|a, b| a.start.total_cmp(&b.start));
    let row = |window: &JudgedWindow| {
        vec![
            timeline.label(window),
            excerpt(&window.node),
            shortened(window.key.as_deref().unwrap_or("-"), Replacements::NARROW),
            percent(window.key_requests as f64 / window.requests as f64),
            grouped(window.requests),
            ratio(window.max_mean),
        ]
    };
    let headings = ["start", "busiest", "its hottest key", "share", "requests", "max/mean"];
    Some(TextTable::new(caption, &headings, 3, windows.into_iter().map(row).collect()))
}

pub(super) fn blocks(timeline: &Timeline) -> Vec<Block> {
    let Some(table) = table(timeline) else { return Vec::new() };
    vec![Block::Figure(Box::new(chart(timeline))), Block::Table(table)]
}

pub(super) fn write_csv(timeline: &Timeline, csv: &mut CsvWriter) -> Result<()> {
    csv.row(&["start", "requests", "max_mean", "node", "key", "key_requests", "too_small"])?;
    for window in &timeline.windows {
        csv.row(&[
            window.start.to_string(),
            window.requests.to_string(),
            window.max_mean.to_string(),
            window.node.clone(),
            window.key.clone().unwrap_or_default(),
            window.key_requests.to_string(),
            window.too_small.to_string(),
        ])?;
    }
    Ok(())
}

fn chart(timeline: &Timeline) -> Figure {
    // Of windows that would share a pixel, the worst is drawn.
    let judged: Vec<_> = timeline.judged().collect();
    let runs = judged.chunks(judged.len().div_ceil(MOST_POINTS));
    let windows: Vec<_> =
        runs.filter_map(|run| run.iter().max_by(|a, b| a.max_mean.total_cmp(&b.max_mean))).collect();
    let first = &timeline.windows[0];
    let last = judged[judged.len() - 1];
    let (unit, per_unit) = match (timeline.size, last.start - first.start) {
        (WindowSize::Requests(_), _) => ("requests", 1.0),
        (_, ..=600.0) => ("seconds", 1.0),
        (_, ..=36_000.0) => ("minutes", 60.0),
        _ => ("hours", 3600.0),
    };
    let xs: Vec<_> = windows.iter().map(|window| (window.start - first.start) / per_unit).collect();
    let curve = |y_of: &dyn Fn(&JudgedWindow) -> f64| {
        Marks::Curve(xs.iter().zip(&windows).map(|(&x, window)| Point::new(x, y_of(window))).collect())
    };

    let mut series = Vec::new();
    for (node, name) in timeline.drawn_nodes.iter().enumerate() {
        series.push(Series::new(
            &shortened(name, 40),
            Style::numbered(node),
            curve(&|window| window.over_fair[node]),
        ));
    }
    if series.is_empty() {
        series.push(Series::new("the busiest node", Style::numbered(1), curve(&|window| window.max_mean)));
    }
    series.push(Series::new("fair load", Style::BOUND, Marks::Level(1.0)));
    let highest: Vec<_> = windows.iter().map(|window| window.max_mean).collect();
    let x_label = match timeline.size {
        WindowSize::Requests(_) => "requests before the window".to_owned(),
        WindowSize::Seconds(_) => format!("{unit} from {}", timeline.label(first)),
    };
    Figure {
        name: "windows".into(),
        title: format!("Requests over time, in windows of {}", timeline.size),
        subtitle: "A node at 2 carries twice its share.".into(),
        x: Axis::fit(&x_label, Unit::Plain, Scaling::Linear, &xs, &[]),
        y: Axis::fit("load over fair load", Unit::Plain, Scaling::Linear, &highest, &[1.0]),
        panels: vec![Panel::new("", series)],
    }
}
