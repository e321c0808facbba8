//! What `replay` shows.

mod charts;

use shardlab_core::error::Result;
use shardlab_core::replay::Figures;
use shardlab_core::text::{excerpt, figure, grouped, percent, ratio};
use shardlab_render::{Block, CsvWriter, Document, TextTable};

use super::Shown;
use crate::ask::{Replayed, ReplayedRun};

const MOST_ROWS: usize = 32;

/// A column of the table of runs: its two lines of heading, its figure, and how that is written.
type Column = ([&'static str; 2], fn(&ReplayedRun) -> Option<f64>, fn(f64) -> String);

/// A column that no run has a figure for is left out.
const COLUMNS: [Column; 8] = [
    (["", "max/mean"], |run| run.figures.max_mean, ratio),
    (["", "misses"], |run| run.figures.miss_ratio, percent),
    (["in", "theory"], |run| run.theory.miss_ratio, percent),
    (["byte", "misses"], |run| run.figures.byte_miss_ratio, percent),
    (["front", "hits"], |run| run.front.as_ref().map(|_| run.figures.front_hit_ratio), percent),
    (["off", "owner"], |run| run.figures.off_owner, percent),
    (["key", "copies"], |run| run.figures.key_copies, figure),
    (["", "unserved"], |run| Some(run.figures.unserved).filter(|&share| share > 0.0), percent),
];

impl Shown for Replayed {
    const HAS_GATE: bool = true;

    fn document(&self) -> Document {
        let mut runs: Vec<&ReplayedRun> = self.runs.iter().chain(&self.baselines).collect();
        let charts = charts::all(&runs);
        let rank = |figures: &Figures| {
            [figures.unserved, figures.max_mean.unwrap_or(0.0), figures.miss_ratio.unwrap_or(1.0)]
        };
        runs.sort_by(|a, b| {
            rank(&a.figures).partial_cmp(&rank(&b.figures)).unwrap_or(std::cmp::Ordering::Equal)
        });

        let mut document = Document::new(&self.title);
        document.push(Block::Table(table_of_runs(&runs)));
        document.push_each(Block::Paragraph, self.findings.clone());
        if runs.iter().all(|run| run.cache.is_none()) {
            let hint = "The nodes have no caches, so no miss is counted. To see that cost, add one: --cache lru:items=10000";
            document.push(Block::Paragraph(hint.into()));
        }
        document.push_each(Block::Table, table_of_changes(&runs));
        document.push_each(Block::Figure, charts.into_iter().map(Box::new));
        if let [run] = &self.runs[..] {
            document.push_each(Block::Table, table_of_windows(run));
            document.push(Block::Table(table_of_nodes(run)));
        }
        document.push(Block::List("What was read", self.input.describe()));
        document
    }

    fn named_keys(&self) -> Vec<String> {
        self.input.named_keys()
    }

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        let mut header = vec!["route", "cache", "front", "requests"];
        header.extend(Figures::RATIOS.map(|(name, _)| name));
        csv.row(&header)?;
        for run in &self.runs {
            let mut row = vec![run.route.clone()];
            row.extend([&run.cache, &run.front].map(|spec| spec.clone().unwrap_or_default()));
            row.push(run.figures.requests.to_string());
            row.extend(
                Figures::RATIOS
                    .map(|(_, of)| of(&run.figures).map_or(String::new(), |value| value.to_string())),
            );
            csv.row(&row)?;
        }
        Ok(())
    }
}

/// Returns the headings of the specs that any run has, and each run's cells under them.
fn spec_columns(runs: &[&ReplayedRun]) -> (Vec<&'static str>, Vec<Vec<String>>) {
    let specs = |run: &ReplayedRun| [Some(run.route.clone()), run.cache.clone(), run.front.clone()];
    let used: Vec<usize> =
        (0..3).filter(|&column| runs.iter().any(|run| specs(run)[column].is_some())).collect();
    let cells = |run: &&ReplayedRun| {
        used.iter().map(|&column| specs(run)[column].take().unwrap_or("-".into())).collect()
    };
    (
        used.iter().map(|&column| ["route", "cache", "front"][column]).collect(),
        runs.iter().map(cells).collect(),
    )
}

fn table_of_runs(runs: &[&ReplayedRun]) -> TextTable {
    let (headings, rows) = spec_columns(runs);
    let caption =
        if runs.len() > 1 { "The most even run is first, and of equals that with fewest misses" } else { "" };
    let mut table = TextTable::new(caption, &headings, headings.len(), rows);
    for (heading, figure_of, write) in COLUMNS {
        if runs.iter().any(|run| figure_of(run).is_some()) {
            table.headings.push(heading.map(str::to_owned));
            for (row, run) in table.rows.iter_mut().zip(runs) {
                row.push(figure_of(run).map_or("-".into(), write));
            }
        }
    }
    table
}

fn table_of_changes(runs: &[&ReplayedRun]) -> Option<TextTable> {
    let (mut headings, specs) = spec_columns(runs);
    let mut rows = Vec::new();
    for number in 0..runs[0].figures.changes.len() {
        for (run, specs) in runs.iter().zip(&specs) {
            let change = &run.figures.changes[number];
            let Some(extra) = change.extra_misses else { continue };
            let sign = if extra < 0 { "-" } else { "" };
            let mut row = vec![excerpt(&change.change)];
            row.extend(specs.iter().cloned());
            row.extend([
                grouped(change.at),
                format!("{sign}{}", grouped(extra.unsigned_abs())),
                grouped(change.peak_extra_misses.unwrap_or(0).unsigned_abs()),
                change.recovered_after.map_or("-".into(), grouped),
            ]);
            rows.push(row);
        }
    }
    rows.first()?;
    headings.insert(0, "change");
    let text_columns = headings.len();
    headings.extend(["at request", "extra misses", "at their peak", "9 in 10 within"]);
    Some(TextTable::new(
        "What each change cost until the next, against the same run without it",
        &headings,
        text_columns,
        rows,
    ))
}

fn table_of_windows(run: &ReplayedRun) -> Option<TextTable> {
    let mut windows: Vec<_> = run.figures.windows.iter().collect();
    windows.first()?;
    let caption = if windows.len() > MOST_ROWS / 2 {
        windows.sort_by(|a, b| b.max_mean.unwrap_or(0.0).total_cmp(&a.max_mean.unwrap_or(0.0)));
        windows.truncate(MOST_ROWS / 4);
        windows.sort_by_key(|window| window.position);
        format!(
            "The least even of {} windows; --format json lists all",
            grouped(run.figures.windows.len() as u64)
        )
    } else {
        "Windows".to_owned()
    };
    let mut rows = Vec::new();
    for window in windows {
        let mut row = vec![
            grouped(window.position),
            grouped(window.requests),
            window.max_mean.map_or("-".into(), ratio),
        ];
        row.extend(window.miss_ratio.map(percent));
        rows.push(row);
    }
    let headings = ["from request", "requests", "max/mean", "misses"];
    Some(TextTable::new(caption, &headings[..rows[0].len()], 0, rows))
}

fn table_of_nodes(run: &ReplayedRun) -> TextTable {
    let mut nodes: Vec<_> = run.figures.nodes.iter().collect();
    let mut caption = "Each node".to_owned();
    if nodes.len() > MOST_ROWS {
        caption = format!("The busiest of {} nodes; --format json lists all", grouped(nodes.len() as u64));
        nodes.sort_by_key(|node| std::cmp::Reverse(node.requests));
        nodes.truncate(MOST_ROWS / 2);
    }
    let mut rows = Vec::new();
    for node in &nodes {
        let mut row = vec![excerpt(&node.name), grouped(node.requests)];
        row.extend(node.misses.map(grouped));
        rows.push(row);
    }
    let lengths = nodes.iter().map(|node| node.requests as f64).collect();
    let headings = &["node", "requests", "misses"][..rows[0].len()];
    TextTable { bars: Some(("requests".into(), lengths)), ..TextTable::new(caption, headings, 1, rows) }
}
