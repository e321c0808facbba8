//! What `check --loads` shows, as tables and as a page.

use maud::html;

use super::diagnosis::{list, over_fair_bars};
use super::load_tables::{MOST_NODES, busiest_and_idlest};
use super::{TextTable, page};
use crate::diagnose::observed::{Column, ObservedDiagnosis};
use crate::error::Result;
use crate::import::loads::{Kind, ObservedNode};
use crate::measure::Balance;
use crate::text::{excerpt, figure, grouped, printable, ratio, shortened, size};

/// A view is the nodes, or the shards, that are shown.
pub(crate) struct ObservedView<'a> {
    pub diagnosis: &'a ObservedDiagnosis,
    pub shown: Vec<usize>,
}

/// Returns the view of the nodes, and that of the shards if they were judged too.
pub(crate) fn views(diagnosis: &ObservedDiagnosis) -> Vec<ObservedView<'_>> {
    [diagnosis].into_iter().chain(diagnosis.shards.as_deref()).map(ObservedView::new).collect()
}

fn amount(kind: Kind, value: Option<f64>) -> String {
    match value {
        None => "-".into(),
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
        let mut nodes = Vec::from_iter(0..diagnosis.observed.nodes.len());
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
        let (observed, nodes) = (&self.diagnosis.observed, self.nodes());
        let mut columns = vec![self.column(observed.noun, |node| excerpt(&nodes[node].name))];
        if nodes.iter().any(|node| node.group != nodes[0].group)
            && !matches!(observed.noun, "shard" | "partition")
        {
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
            Vec::from_iter(columns.iter().map(|column| column.get(row).cloned().unwrap_or_default()))
        };
        let mut caption = match nodes.len() {
            ..=MOST_NODES => format!("Observed load on each {}", observed.noun),
            count => format!(
                "The busiest and the idlest of {} {}s; --format json lists all",
                grouped(count as u64),
                observed.noun
            ),
        };
        let headings = Vec::from_iter(columns.iter().map(|column| column[0].as_str()));
        if headings.contains(&"by layout") {
            caption += "; `by layout` is the × fair that the layout alone would give";
        }
        TextTable::new(caption, &headings, text_columns, (1..row_count).map(row).collect())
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
        let left_out = |node: usize| self.nodes()[node].left_out_as.unwrap_or("-").to_owned();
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

/// Returns the page. `inputs` says what was read.
pub(crate) fn page(title: &str, inputs: &[String], diagnosis: &ObservedDiagnosis) -> Result<String> {
    let mut sections = Vec::new();
    for view in views(diagnosis) {
        for column in view.diagnosis.judged() {
            let (name, noun) = (excerpt(&column.quantity.name), view.diagnosis.observed.noun);
            let at_shown =
                |figures: &[Option<f64>]| Vec::from_iter(view.shown.iter().map(|&node| figures[node]));
            let mut ticks =
                Vec::from_iter(uneven_layout(column).map(|ratios| ("by layout", at_shown(ratios))));
            ticks.extend(column.predicted_over_fair.as_ref().map(|ratios| ("predicted", at_shown(ratios))));
            let names = view.shown.iter().map(|&node| shortened(&view.nodes()[node].name, 40)).collect();
            let mut chart = over_fair_bars(&name, names, &at_shown(&column.over_fair), &ticks);
            chart.name = format!("observed-{}", sections.len());
            chart.title = format!("Observed {name} on each {noun}");
            chart.subtitle = format!("At 2, the {noun} carries twice its share.");
            sections.push(page::figure(&chart, &chart.svg()?, ""));
        }
        sections.push(view.table().markup());
    }
    let title = printable(title);
    let body = html! {
        h1 { (title) }
        @for verdict in &diagnosis.verdicts { p { (printable(verdict)) } }
        @for warning in &diagnosis.observed.warnings { p { strong { "Warning: " } (printable(warning)) } }
        @for section in sections { (section) }
        (list("What would help", &diagnosis.fix_sentences()))
        (list("What to collect next", &diagnosis.to_collect))
        (list("Worth knowing", &diagnosis.notes))
        (list("What was read", inputs))
    };
    Ok(page::document(&title, body))
}
