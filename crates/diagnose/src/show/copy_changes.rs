//! What `diff` shows of copies and partitions.

use shardlab_core::text::{counted, excerpt, grouped, percent, ratio};
use shardlab_core::workload::Measure;
use shardlab_render::Block;
use shardlab_render::TextTable;

use crate::copy_changes::{CopyChanges, PartitionChanges};
use crate::steps::Steps;
use crate::{ByMeasure, Difference, Quantity};

/// Returns what a failure takes, and then the copies to make.
pub(super) fn of_copies(difference: &Difference, copies: &CopyChanges) -> Vec<Block> {
    let mut blocks: Vec<_> = failure(difference, copies).map(Block::Table).into_iter().collect();
    let mut rows = Vec::new();
    for &measure in difference.distinct_measures() {
        let (Some(&moved), Some(&max_mean)) = (copies.moved.get(measure), copies.max_mean.get(measure))
        else {
            continue;
        };
        let amount = match copies.amount[measure] {
            Quantity::Share(_) => String::new(),
            amount => amount.to_string(),
        };
        rows.push(vec![measure.to_string(), amount, percent(moved), ratio(max_mean)]);
    }
    let headings = ["measure", "copied", "share of all copies", "max/mean after"];
    blocks.push(Block::Table(TextTable::new("Copies that must be made", &headings, 1, rows)));
    blocks
}

fn failure(difference: &Difference, copies: &CopyChanges) -> Option<TextTable> {
    let mut headings = vec!["measure", "loses its quorum"];
    headings.extend(copies.without_local_quorum.as_ref().map(|_| "loses a local quorum"));
    headings.push("loses every copy");
    let mut rows = Vec::new();
    for &measure in
        difference.distinct_measures().iter().filter(|&&measure| copies.lost.get(measure).is_some())
    {
        let shares =
            [&copies.without_quorum].into_iter().chain(&copies.without_local_quorum).chain([&copies.lost]);
        rows.push(
            [measure.to_string()].into_iter().chain(shares.map(|shares| percent(shares[measure]))).collect(),
        );
    }
    let exception = if copies.is_one_of_two_enough { ", or one of two" } else { "" };
    let caption =
        &format!("While the nodes are down; a quorum is more than half of a key's copies{exception}");
    copies.has_failures.then(|| TextTable::new(caption, &headings, 1, rows))
}

/// Returns the copies that each step makes, and what it leaves without a quorum.
pub(super) fn of_steps(steps: &Steps, totals: &ByMeasure<f64>, measures: &[Measure]) -> TextTable {
    let measures: Vec<_> =
        measures.iter().copied().filter(|&measure| totals.get(measure).is_some()).collect();
    let mut table = TextTable::new("All copies, step by step", &["step", "change"], 2, Vec::new());
    for measure in &measures {
        let headings = ["copied", "max/mean", "no quorum", "no copy"];
        table.headings.extend(headings.map(|heading| [measure.to_string(), heading.to_owned()]));
    }
    for (number, step) in (1u64..).zip(&steps.steps) {
        let Some(copies) = &step.copies else { continue };
        let mut row = vec![grouped(number), excerpt(&step.change)];
        for &measure in &measures {
            let cell = |figures: &ByMeasure<f64>, show: fn(f64) -> String| {
                figures.get(measure).copied().map(show).unwrap_or_default()
            };
            row.extend([cell(&copies.moved, percent), cell(&copies.max_mean, ratio)]);
            row.extend([cell(&copies.without_quorum, percent), cell(&copies.lost, percent)]);
        }
        table.rows.push(row);
    }
    let mut row = vec!["all".to_owned(), String::new()];
    row.extend(
        measures
            .iter()
            .flat_map(|&measure| [percent(totals[measure]), String::new(), String::new(), String::new()]),
    );
    table.rows.push(row);
    table
}

/// Says how many partitions change hands, and how many keys change partition.
pub(super) fn of_partitions(partitions: &PartitionChanges, has_copies: bool) -> String {
    let PartitionChanges { kind, count, to_count, copies_made, leaders_changed, .. } = *partitions;
    let moved = [Measure::Keys, Measure::Space]
        .into_iter()
        .find_map(|measure| Some((measure, *partitions.moved.get(measure)?)));
    if let Some((measure, share)) = moved.filter(|&(_, share)| share > 0.0 || count != to_count) {
        let from = grouped(count as u64);
        let to = counted(to_count as u64, kind);
        let lead = if count == to_count { format!("Of the {to}") } else { format!("From {from} to {to}") };
        return format!("{lead}, {} of the {measure} goes to a {kind} of another number.", percent(share));
    }
    let all = counted(count as u64, kind);
    let changed = grouped(leaders_changed);
    if has_copies {
        format!("The leader changes for {changed} of the {all}. Copies to make: {}.", grouped(copies_made))
    } else {
        format!("The owner changes for {changed} of the {all}.")
    }
}
