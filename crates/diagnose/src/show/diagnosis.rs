//! What `check` shows.

use shardlab_core::error::Result;
use shardlab_core::group;
use shardlab_core::notice::Notices;
use shardlab_core::text::{and_list, excerpt, grouped, percent, ratio, shortened};
use shardlab_core::workload::Measure;
use shardlab_render::chart::{Axis, Figure, Marks, Panel, Point, Scaling, Series, Style, Unit};
use shardlab_render::{Block, CsvWriter, Document, TextTable};

use super::load_tables::{self, LoadView};
use super::{DataFormat, Shown};
use super::{status, timeline};
use crate::ask::Checked;
use crate::best_fixes::MOST_FIXES;
use crate::{Cause, Diagnosis, Fix, Hotspot, Quantity, Spot};

impl Shown for Checked {
    const HAS_GATE: bool = true;

    /// The answer and the fixes come first, with the chart behind them, and what was read comes last.
    fn document(&self) -> Document {
        let diagnosis = &self.diagnosis;
        let mut document = Document::new(&self.title);
        document.blocks = status::blocks(diagnosis.status, &diagnosis.alerts, &diagnosis.unevenness);
        document.push_each(Block::Paragraph, diagnosis.verdicts.clone());
        let mut fixes = fix_sentences(diagnosis, &diagnosis.fixes);
        fixes.extend(fix_sentences(diagnosis, &diagnosis.migrations));
        fixes.truncate(MOST_FIXES);
        document.push(Block::Ranking("What would help", fixes));
        document.push(Block::Paragraph(format!("This is {}.", self.title)));
        if diagnosis.cause != Some(Cause::Input) {
            document.push_each(Block::Warning, diagnosis.warnings.clone());
        }
        document.blocks.extend(self.timeline.iter().flat_map(timeline::blocks));
        let views = load_tables::views(diagnosis);
        if let Some(measure) = diagnosis.worst {
            for view in &views {
                let over_fair = |node| view.loads.load_over_fair(node, measure).unwrap_or(0.0);
                let lengths = view.shown_nodes().into_iter().map(over_fair).collect();
                document.push(bars(view, measure));
                document.push(Block::Table(TextTable {
                    bars: Some((measure.to_string(), lengths)),
                    ..view.table()
                }));
            }
        }
        document.push_each(Block::Table, load_tables::partitions(diagnosis));
        document.push_each(Block::Table, heavy_keys(diagnosis));
        document.push_each(Block::Table, families(diagnosis));
        document.push(Block::List("Worth knowing", diagnosis.notes.clone()));

        let mut others = diagnosis.loads.distinct_measures().to_vec();
        others.retain(|&measure| Some(measure) != diagnosis.worst);
        document.push_each(Block::Heading, others.first().map(|_| "The other measures"));
        for measure in others {
            document.blocks.extend(views.iter().map(|view| bars(view, measure)));
        }
        document.push(Block::List("What was read", self.input.describe()));
        document
    }

    fn named_keys(&self) -> Vec<String> {
        [self.input.named_keys(), self.diagnosis.named_keys.clone()].concat()
    }

    /// With copies, each measure has a second column, in which every copy counts.
    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        if let Some(timeline) = &self.timeline {
            return timeline::write_csv(timeline, csv);
        }
        let loads = &self.diagnosis.loads;
        let copies = self.diagnosis.copies.as_ref().map(|copies| &copies.loads);
        let mut header = vec!["name".to_owned(), "weight".to_owned()];
        header.extend(loads.total.iter().map(|(measure, _)| measure.to_string()));
        header.extend(
            copies
                .iter()
                .flat_map(|copies| copies.total.iter())
                .map(|(measure, _)| format!("copies_{measure}")),
        );
        csv.row(&header)?;
        for (index, node) in loads.nodes.iter().enumerate() {
            let mut row = vec![node.name.clone(), node.weight.to_string()];
            for loads in [loads].into_iter().chain(copies) {
                row.extend(loads.nodes[index].load.iter().map(|(_, load)| load.exact()));
            }
            csv.row(&row)?;
        }
        Ok(())
    }

    fn tell_beside(&self, format: DataFormat, notices: &mut Notices) {
        if format == DataFormat::Csv {
            status::warn_of(&self.diagnosis.alerts, notices);
            self.assumptions.iter().for_each(|assumptions| notices.note(assumptions));
        }
    }
}

/// One family alone tells nothing.
fn families(diagnosis: &Diagnosis) -> Option<TextTable> {
    const MOST_ROWS: usize = 5;
    let mut measures = diagnosis.loads.distinct_measures().to_vec();
    measures.retain(|&measure| measure != Measure::Space && measure != Measure::Keys);
    let mut rows = Vec::new();
    for family in diagnosis.families.iter().take(MOST_ROWS) {
        let mut row = vec![excerpt(&family.pattern), grouped(family.keys)];
        row.extend(measures.iter().map(|&measure| percent(family.share[measure])));
        rows.push(row);
    }
    let headings: Vec<_> =
        ["pattern", "keys"].into_iter().chain(measures.iter().map(|measure| measure.name())).collect();
    (rows.len() > 1).then(|| TextTable::new("The largest families of keys", &headings, 1, rows))
}

/// Returns each key, tag or slot that is a twentieth of a node's load in some measure, once.
pub(super) fn heavy_keys(diagnosis: &Diagnosis) -> Option<TextTable> {
    let loads = &diagnosis.loads;
    let least_share = 0.05 / loads.nodes.len() as f64;
    let mut heavy: Vec<&Hotspot> = diagnosis.hottest.iter().filter(|hot| hot.share >= least_share).collect();
    heavy.sort_by(|a, b| b.share.total_cmp(&a.share));
    let measures: Vec<Measure> =
        loads.distinct_measures().iter().copied().filter(|&measure| measure != Measure::Space).collect();
    let mut rows = Vec::new();
    for (_, mentions) in group::by_key(heavy, |hot| &hot.spot) {
        // A slot that one key fills is no news in another measure either.
        let hot = mentions[0];
        if hot.is_repeat || hot.amounts[Measure::Keys].value() == 1.0 && matches!(hot.spot, Spot::Slot(_)) {
            continue;
        }
        let mut row =
            vec![hot.spot.kind().into(), hot.spot.label(), excerpt(hot.node.as_deref().unwrap_or("(none)"))];
        for &measure in &measures {
            let amount = hot.amounts[measure];
            row.push(match amount {
                Quantity::Share(_) => amount.to_string(),
                _ if measure == Measure::Keys && amount.value() == 1.0 => amount.to_string(),
                _ => format!("{amount} ({})", percent(amount.value() / loads.total[measure].value())),
            });
        }
        rows.push(row);
    }
    let headings: Vec<_> =
        ["kind", "name", "node"].into_iter().chain(measures.iter().map(|measure| measure.name())).collect();
    (!rows.is_empty()).then(|| TextTable::new("Heavy keys", &headings, 3, rows))
}

/// Returns a sentence for each action, with what it does in every measure that it helps.
pub(super) fn fix_sentences(diagnosis: &Diagnosis, fixes: &[Fix]) -> Vec<String> {
    let mut sentences = Vec::new();
    for (action, mut fixes) in group::by_key(fixes, |fix| &fix.action) {
        // Where the keys are uneven, what a fix does for the space adds nothing.
        fixes.retain(|fix| fix.measure != Measure::Space || diagnosis.worst == Some(Measure::Space));
        if fixes.is_empty() {
            continue;
        }
        if let [only] = fixes[..] {
            sentences.push(only.to_string());
            continue;
        }
        fixes.sort_by_key(|fix| fix.measure);
        let results: Vec<_> =
            fixes.iter().map(|fix| format!("{} by {}", ratio(fix.max_mean), fix.measure)).collect();
        sentences.push(format!("{action}: max/mean would be {}, and {}.", and_list(&results), fixes[0].cost));
    }
    sentences
}

fn bars(view: &LoadView, measure: Measure) -> Block {
    let (mut ratios, mut names) = (Vec::new(), Vec::new());
    for index in view.shown_nodes() {
        let node = &view.loads.nodes[index];
        ratios.push(view.loads.load_over_fair(index, measure));
        names.push(format!("{}{}", shortened(&node.name, 40), if node.up { "" } else { " (down)" }));
    }
    let title = format!("{} on each node, by {measure}", view.subject);
    Block::Figure(Box::new(Figure { title, ..over_fair_bars(measure.name(), names, &ratios, &[]) }))
}

/// Returns an untitled chart with a bar for each named node, and on it a tick for each of `ticks`.
pub(super) fn over_fair_bars(
    label: &str,
    names: Vec<String>,
    ratios: &[Option<f64>],
    ticks: &[(&str, Vec<Option<f64>>)],
) -> Figure {
    let points = |ratios: &[Option<f64>]| {
        (0..).zip(ratios).filter_map(|(row, x)| Some(Point::new((*x)?, f64::from(row)))).collect::<Vec<_>>()
    };
    let mut series = vec![
        Series::new(label, Style::numbered(1), Marks::Bars(points(ratios), 0.6)),
        Series::new("fair load", Style::BOUND, Marks::Rule(1.0)),
    ];
    let mut values: Vec<_> = ratios.iter().flatten().copied().collect();
    for ((label, ratios), style) in ticks.iter().zip([Style::THEORY, Style::numbered(2)]) {
        series.push(Series::new(label, style.as_tick(), Marks::Dots(points(ratios))));
        values.extend(ratios.iter().flatten());
    }
    Figure {
        name: label.into(),
        title: String::new(),
        subtitle: "A node at 2 carries twice its share.".into(),
        x: Axis::fit("load over fair load", Unit::Plain, Scaling::Linear, &values, &[1.0]),
        y: Axis::rows("", names),
        panels: vec![Panel::new("", series)],
    }
}
