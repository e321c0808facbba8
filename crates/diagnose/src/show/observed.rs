//! What `check --loads` shows.

use shardlab_core::error::Result;
use shardlab_core::measure::Balance;
use shardlab_core::notice::Notices;
use shardlab_core::text::{excerpt, figure, grouped, percent, ratio, shortened, size};
use shardlab_import::loads::{Absence, Kind, ObservedNode};
use shardlab_render::{Block, CsvWriter, Document, TextTable};

use super::diagnosis::over_fair_bars;
use super::load_tables::{MOST_NODES, busiest_and_idlest};
use super::{DataFormat, Shown, status};
use crate::ask::CheckedLoads;
use crate::observed::{Column, ObservedDiagnosis};

/// A view is the nodes, or the shards, that are shown.
pub(super) struct ObservedView<'a> {
    pub diagnosis: &'a ObservedDiagnosis,
    pub shown: Vec<usize>,
}

/// Returns the view of the nodes, and that of the shards if they were judged too.
pub(super) fn views(diagnosis: &ObservedDiagnosis) -> Vec<ObservedView<'_>> {
    [diagnosis].into_iter().chain(diagnosis.shards.as_deref()).map(ObservedView::new).collect()
}

fn amount(kind: Kind, value: Option<f64>) -> String {
    match value {
        None => "-".into(),
        Some(value) if kind == Kind::Ownership => percent(value),
        Some(value) if kind == Kind::Bytes => size(value.round() as u64),
        Some(value) if value.fract() == 0.0 && value < 1e18 || (1e3..1e18).contains(&value) => {
            grouped(value.round() as u64)
        }
        Some(value) => figure(value),
    }
}

impl<'a> ObservedView<'a> {
    fn new(diagnosis: &'a ObservedDiagnosis) -> Self {
        let over_fair = |node: usize| diagnosis.worst().and_then(|worst| worst.over_fair[node]);
        let is_named = |node: usize| diagnosis.judged().any(|column| column.busiest == node);
        let mut nodes: Vec<_> = (0..diagnosis.observed.nodes.len()).collect();
        if nodes.len() > MOST_NODES && diagnosis.worst().is_some() {
            nodes.retain(|&node| over_fair(node).is_some() || is_named(node));
        }
        let mut shown = busiest_and_idlest(nodes, |node| over_fair(node).unwrap_or(0.0), is_named);
        shown.sort_unstable();
        Self { diagnosis, shown }
    }

    fn nodes(&self) -> &[ObservedNode] {
        &self.diagnosis.observed.nodes
    }

    /// Returns a row for each shown node, and then the balance.
    pub fn table(&self) -> TextTable {
        let observed = &self.diagnosis.observed;
        let nodes = self.nodes();
        let mut columns = vec![self.column(observed.noun(), |node| excerpt(&nodes[node].name))];
        if nodes.iter().any(|node| node.group != nodes[0].group) && !observed.unit.is_a_part() {
            columns.push(self.column("within", |node| excerpt(nodes[node].group.as_deref().unwrap_or("-"))));
        }
        let text_columns = columns.len();
        if nodes.iter().any(|node| node.weight != 1.0) {
            columns.push(self.column("weight", |node| amount(Kind::Amount, Some(nodes[node].weight))));
        }
        for name in ["slots", "tokens"]
            .into_iter()
            .filter(|name| observed.quantity(name).is_some_and(|each| !each.is_judged))
        {
            columns.push(self.column(name, |node| amount(Kind::Detail, nodes[node].value(name))));
        }
        type Use = fn(&ObservedNode) -> Option<f64>;
        let uses: [(&str, Use); 2] =
            [("disk use", |node| node.disk_use), ("of maxmemory", |node| node.memory_use)];
        for (heading, use_of) in
            uses.into_iter().filter(|(_, use_of)| nodes.iter().any(|node| use_of(node).is_some()))
        {
            columns.push(self.column(heading, |node| use_of(&nodes[node]).map_or("-".into(), percent)));
        }
        for quantity in observed.quantities.iter().filter(|quantity| quantity.is_judged) {
            columns.push(self.column(&excerpt(&quantity.name), |node| {
                amount(quantity.kind, nodes[node].value(&quantity.name))
            }));
            let judged = self.diagnosis.judged().find(|column| column.quantity.name == quantity.name);
            columns.extend(judged.into_iter().flat_map(|judged| self.columns_beside(judged)));
        }

        let mut row_count = 1 + self.shown.len();
        if self.diagnosis.worst().is_some() {
            columns[0].extend(["max/mean", "min/mean", "cv"].map(str::to_owned));
            row_count += 3;
        }
        let row = |row: usize| {
            columns.iter().map(|column| column.get(row).cloned().unwrap_or_default()).collect::<Vec<_>>()
        };
        let mut caption = match nodes.len() {
            ..=MOST_NODES => format!("Observed load on each {}", observed.noun()),
            count => format!(
                "The busiest and the idlest of {} {}s; --format json lists all",
                grouped(count as u64),
                observed.noun()
            ),
        };
        let headings: Vec<_> = columns.iter().map(|column| column[0].as_str()).collect();
        if self.diagnosis.judged().any(|column| uneven_layout(column).is_some()) {
            caption += "; `by layout` is the × fair that the layout alone would give";
        }
        TextTable::new(caption, &headings, text_columns, (1..row_count).map(row).collect())
    }

    fn chart(&self, column: &Column) -> Block {
        let name = excerpt(&column.quantity.name);
        let noun = self.diagnosis.observed.noun();
        let at_shown = |figures: &[Option<f64>]| -> Vec<Option<f64>> {
            self.shown.iter().map(|&node| figures[node]).collect()
        };
        let mut ticks = Vec::new();
        ticks.extend(uneven_layout(column).map(|ratios| ("by layout", at_shown(ratios))));
        ticks.extend(column.predicted_over_fair.as_ref().map(|ratios| ("predicted", at_shown(ratios))));
        let names = self.shown.iter().map(|&node| shortened(&self.nodes()[node].name, 40)).collect();
        let mut chart = over_fair_bars(&name, names, &at_shown(&column.over_fair), &ticks);
        chart.title = format!("Observed {name} on each {noun}");
        chart.subtitle = format!("At 2, the {noun} carries twice its share.");
        Block::Figure(Box::new(chart))
    }

    /// Returns a heading and the cells under it.
    fn column(&self, heading: &str, cell_of: impl Fn(usize) -> String) -> Vec<String> {
        [heading.to_owned()].into_iter().chain(self.shown.iter().map(|&node| cell_of(node))).collect()
    }

    fn columns_beside(&self, judged: &Column) -> Vec<Vec<String>> {
        let mut columns = Vec::new();
        if let Some(predicted) = &judged.predicted {
            columns.push(self.column("predicted", |node| {
                amount(judged.quantity.kind, predicted[node].map(rounded_if_large))
            }));
        }
        let left_out = |node: usize| self.nodes()[node].left_out_as.map_or("-", Absence::name).to_owned();
        let mut over_fair =
            self.column("× fair", |node| judged.over_fair[node].map_or_else(|| left_out(node), ratio));
        let Balance { max_mean, min_mean, cv, .. } = judged.balance;
        over_fair.extend([ratio(max_mean), ratio(min_mean), figure(cv)]);
        columns.push(over_fair);
        if let Some(by_layout) = uneven_layout(judged) {
            columns.push(self.column("by layout", |node| by_layout[node].map_or("-".into(), ratio)));
        }
        columns
    }
}

fn rounded_if_large(value: f64) -> f64 {
    if value >= 100.0 { value.round() } else { value }
}

/// A layout that gives every node its fair share is not worth a column.
fn uneven_layout(column: &Column) -> Option<&Vec<Option<f64>>> {
    column
        .layout_over_fair
        .as_ref()
        .filter(|ratios| ratios.iter().flatten().any(|ratio| (ratio - 1.0).abs() >= 0.005))
}

impl Shown for CheckedLoads {
    const HAS_GATE: bool = true;

    fn document(&self) -> Document {
        let diagnosis = &self.diagnosis;
        let mut document = Document::new(&self.title);
        let unevenness = diagnosis.unevenness.as_deref().unwrap_or_default();
        document.blocks = status::blocks(diagnosis.status(), &diagnosis.alerts, unevenness);
        document.push_each(
            Block::Paragraph,
            diagnosis.mismatch.iter().map(|why| format!("Some load is not judged, since {why}.")),
        );
        document.push_each(Block::Paragraph, diagnosis.verdicts.clone());
        document.push(Block::Ranking("What would help", diagnosis.fix_sentences()));
        if !diagnosis.even_verdicts.is_empty() {
            document.push(Block::Paragraph(diagnosis.even_verdicts.join(" ")));
        }
        document.push(Block::Paragraph(format!("{}.", self.title)));
        document.push_each(Block::Warning, diagnosis.observed.warnings.clone());
        for view in views(diagnosis) {
            document.blocks.extend(view.diagnosis.judged().map(|column| view.chart(column)));
            let bars = view.diagnosis.worst().map(|worst| {
                let lengths = view.shown.iter().map(|&node| worst.over_fair[node].unwrap_or(0.0));
                (excerpt(&worst.quantity.name), lengths.collect())
            });
            document.push(Block::Table(TextTable { bars, ..view.table() }));
        }
        document.push(Block::List("What to collect next", diagnosis.to_collect.clone()));
        document.push(Block::List("Worth knowing", diagnosis.notes.clone()));
        document.push(Block::List("What was read", self.read.clone()));
        document
    }

    fn named_keys(&self) -> Vec<String> {
        [self.input.named_keys(), self.diagnosis.named_keys.clone()].concat()
    }

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        let diagnosis = &self.diagnosis;
        let observed = &diagnosis.observed;
        let predictions: Vec<_> = diagnosis
            .columns
            .iter()
            .filter_map(|column| Some((&column.quantity.name, column.predicted.as_ref()?)))
            .collect();
        let mut header = vec!["name".to_owned(), "weight".to_owned()];
        header.extend(observed.quantities.iter().map(|quantity| quantity.name.clone()));
        header.extend(predictions.iter().map(|(name, _)| format!("predicted_{name}")));
        csv.row(&header)?;
        let cell = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        for (index, node) in observed.nodes.iter().enumerate() {
            let mut row = vec![node.name.clone(), node.weight.to_string()];
            row.extend(observed.quantities.iter().map(|quantity| cell(node.value(&quantity.name))));
            row.extend(predictions.iter().map(|(_, loads)| cell(loads[index])));
            csv.row(&row)?;
        }
        Ok(())
    }

    fn tell_beside(&self, format: DataFormat, notices: &mut Notices) {
        if format == DataFormat::Csv {
            status::warn_of(&self.diagnosis.alerts, notices);
            self.read.iter().for_each(|sentence| notices.note(sentence));
        }
    }
}
