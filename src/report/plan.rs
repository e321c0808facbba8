//! What `rebalance` shows.

use std::collections::BTreeMap;

use super::TextTable;
use super::difference::Block;
use crate::diagnose::{Plan, PlanLoads};
use crate::text::{counted, excerpt, grouped, percent, ratio, size};
use crate::workload::Measure;

/// Returns the answer for a plan that evens out the measures `by`.
pub(crate) fn blocks(plan: &Plan, by: &[Measure]) -> Vec<Block> {
    let mut blocks = Vec::new();
    match plan.before.leaders.as_ref().zip(plan.after.leaders.as_ref()) {
        Some((before, after)) => {
            blocks.push(Block::Table(loads(
                "All replicas on each broker",
                &plan.before.all,
                &plan.after.all,
            )));
            blocks.push(Block::Table(loads("Leaders, after a preferred election", before, after)));
        }
        None => blocks.push(Block::Table(loads("Load on each node", &plan.before.all, &plan.after.all))),
    }
    let [before, after, least] =
        [plan.before.max_mean, plan.after.max_mean, plan.lower_bound.max_mean].map(ratio);
    let measures = plan.by.replace(',', " and ");
    let mut text = format!(
        "By {measures}, max/mean goes from {before} to {after}; the lower bound for any plan is {least}. "
    );
    text += &cost(plan, by[0]);
    blocks.push(Block::Text(text));
    blocks.extend(side_effects(plan, by).map(Block::Text));
    blocks.extend((!plan.moves.is_empty()).then(|| Block::Table(moves(plan))));
    blocks
}

fn loads(caption: &str, before: &PlanLoads, after: &PlanLoads) -> TextTable {
    let measures = Vec::from_iter(after.measures.iter().map(|(measure, _)| measure));
    let mut table = TextTable::new(caption, &["node", "weight"], 1, Vec::new());
    for measure in &measures {
        table.headings.extend([[measure.to_string(), "before".into()], [String::new(), "after".into()]]);
    }
    for (old, new) in before.nodes.iter().zip(&after.nodes) {
        let mut row = vec![excerpt(&new.name), new.weight.to_string()];
        row.extend(
            measures
                .iter()
                .flat_map(|&measure| [old.load[measure].to_string(), new.load[measure].to_string()]),
        );
        table.rows.push(row);
    }
    table.rows.sort_by(|a, b| alphanumeric_sort::compare_str(&a[0], &b[0]));
    let mut row = vec!["max/mean".to_owned(), String::new()];
    row.extend(
        measures
            .iter()
            .flat_map(|&measure| [ratio(before.measures[measure]), ratio(after.measures[measure])]),
    );
    table.rows.push(row);
    table
}

fn cost(plan: &Plan, first: Measure) -> String {
    let has_leaders = plan.after.leaders.is_some();
    if plan.moves.is_empty() {
        let noun = if has_leaders { "replica" } else { "slot" };
        return if plan.reached {
            format!("No {noun} needs to move.")
        } else {
            format!("No {noun} was found whose move would help.")
        };
    }
    let copies = plan.moves.iter().filter(|each| each.copies_data()).count();
    let whole = if has_leaders { format!("all copies by {first}") } else { format!("the {first}") };
    let mut text = format!(
        "It moves {} with {} of {whole}; the lower bound is {}.",
        counted(copies as u64, if has_leaders { "replica" } else { "slot" }),
        percent(plan.moved),
        percent(plan.lower_bound.moved)
    );
    if has_leaders {
        text += &format!(" It changes {}.", counted((plan.moves.len() - copies) as u64, "preferred leader"));
    }
    if let Some((bytes, biggest)) = plan.amount_moved.get(Measure::Bytes).zip(plan.biggest_key.as_ref()) {
        text += &format!(
            " It copies {bytes}, and its biggest key is {}, of {}.",
            excerpt(&biggest.key),
            size(biggest.bytes)
        );
    }
    text
}

/// Names the measures of the keys that the plan does not go by, and makes clearly worse.
fn side_effects(plan: &Plan, by: &[Measure]) -> Option<String> {
    let (before, after) = (&plan.before.all.measures, &plan.after.all.measures);
    let (mut changes, mut measures) = (Vec::new(), plan.by.clone());
    for (measure, &now) in after.iter() {
        if measure != Measure::Space && !by.contains(&measure) && now > before[measure] + 0.02 {
            changes.push(format!("by {measure}, from {} to {}", ratio(before[measure]), ratio(now)));
            measures += &format!(",{measure}");
        }
    }
    (!changes.is_empty()).then(|| {
        format!("Max/mean gets worse {}. To prevent that, use --by {measures}.", changes.join(", and "))
    })
}

/// Counts the moves between each pair of nodes.
fn moves(plan: &Plan) -> TextTable {
    let mut between: BTreeMap<(&str, &str), [u64; 2]> = BTreeMap::new();
    for each in &plan.moves {
        between.entry((&each.from, &each.to)).or_default()[usize::from(!each.copies_data())] += 1;
    }
    let headings: &[&str] = if plan.after.leaders.is_some() {
        &["from", "to", "replicas", "leaders"]
    } else {
        &["from", "to", "slots"]
    };
    let mut rows = Vec::new();
    for ((from, to), counts) in between {
        let cells = [excerpt(from), excerpt(to)].into_iter().chain(counts.map(grouped));
        rows.push(Vec::from_iter(cells.take(headings.len())));
    }
    TextTable::new("Moves; --format csv lists each", headings, 2, rows)
}
