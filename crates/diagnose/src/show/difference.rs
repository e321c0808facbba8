//! What `diff` shows.

use shardlab_core::error::Result;
use shardlab_core::text::{counted, excerpt, grouped, percent, ratio};
use shardlab_core::workload::Measure;
use shardlab_render::{Block, CsvWriter, Document, TextTable};

use super::{Shown, copy_changes};
use crate::ask::Compared;
use crate::copy_changes::CopyChanges;
use crate::steps::{StepTaken, Steps};
use crate::{ByMeasure, Difference, Flow, MissRate, Quantity};

/// The table shows at most this many flows. CSV and JSON have them all.
const MOST_FLOWS: usize = 30;

impl Shown for Compared {
    const HAS_GATE: bool = true;

    fn document(&self) -> Document {
        let mut document = Document::new(&self.title);
        document.push_each(Block::Line, self.input.describe());
        document.push_each(Block::Paragraph, self.reservations.clone());
        document.blocks.extend(match &self.steps {
            Some(steps) => of_steps(steps, &self.difference, self.replay_command.as_deref()),
            None => of_whole(&self.difference, self.replay_command.as_deref()),
        });
        document
    }

    fn named_keys(&self) -> Vec<String> {
        self.input.named_keys()
    }

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        let difference = &self.difference;
        if self.lists_keys {
            csv.row(&["key", "from", "to"])?;
            for moved in difference.moved_keys() {
                csv.row(&[
                    moved.key,
                    moved.from.unwrap_or("").as_bytes(),
                    moved.to.unwrap_or("").as_bytes(),
                ])?;
            }
        } else if let Some(steps) = &self.steps {
            write_steps(steps, csv)?;
        } else {
            csv.row(&flow_headings(&difference.flows.measures()))?;
            for flow in difference.flows.iter() {
                let mut row = vec![flow.from.unwrap_or("").to_owned(), flow.to.unwrap_or("").to_owned()];
                row.extend(flow.amount.iter().map(|(_, amount)| amount.exact()));
                csv.row(&row)?;
            }
        }
        Ok(())
    }
}

/// Returns the answer for one comparison.
pub(super) fn of_whole(difference: &Difference, replay_command: Option<&str>) -> Vec<Block> {
    let mut blocks = Vec::new();
    let has_copies = difference.copies.is_some();
    if let Some(copies) = &difference.copies {
        blocks.extend(copy_changes::of_copies(difference, copies));
    }
    // A node that is down stays the first copy, which then tells nothing of the load.
    if difference.copies.as_ref().is_none_or(|copies| copies.has_leaders || !copies.has_failures) {
        blocks.push(Block::Table(totals(difference)));
    }
    blocks.extend(
        difference
            .partitions
            .as_ref()
            .map(|partitions| Block::Paragraph(copy_changes::of_partitions(partitions, has_copies))),
    );
    blocks.extend(outage(difference).filter(|_| !has_copies).map(Block::Paragraph));
    blocks.extend(reasons(difference));
    // A store with copies is no cache.
    if difference.distinct_measures().contains(&Measure::Requests) && !has_copies {
        blocks.extend(misses("the change", &difference.misses, replay_command));
    }
    blocks.extend(flows(difference).map(Block::Table));
    blocks
}

/// Returns the answer for a chain of changes. `whole` compares its two ends.
pub(super) fn of_steps(steps: &Steps, whole: &Difference, replay_command: Option<&str>) -> Vec<Block> {
    let mut measures = whole.distinct_measures().to_vec();
    // Beside keys, the space would only widen the table.
    measures.retain(|&measure| {
        steps.moved_total.get(measure).is_some()
            && (measure != Measure::Space || whole.distinct_measures().len() == 1)
    });
    let mut blocks = Vec::new();
    if whole.copies.as_ref().is_none_or(|copies| copies.has_leaders) || steps.copies_moved_total().is_none() {
        blocks.push(Block::Table(step_table(steps, &measures)));
    }
    match steps.copies_moved_total() {
        Some(totals) => blocks.insert(0, Block::Table(copy_changes::of_steps(steps, &totals, &measures))),
        None => blocks.extend(
            measures.iter().filter_map(|&measure| worst_steps(steps, whole, measure)).map(Block::Paragraph),
        ),
    }
    if measures.contains(&Measure::Requests)
        && whole.copies.is_none()
        && let Some((number, step)) = steps.worst(Measure::Requests, |step| &step.moved)
    {
        blocks.extend(misses(&format!("step {number}"), &step.misses, replay_command));
    }
    blocks.extend(reasons(whole));
    blocks
}

fn step_table(steps: &Steps, measures: &[Measure]) -> TextTable {
    let has_unserved = steps.steps.iter().any(|step| step.unserved.iter().any(|(_, &share)| share > 0.0));
    let mut table = TextTable::new("Step by step", &["step", "change"], 2, Vec::new());
    if let Some(copies) = steps.steps.last().and_then(|step| step.copies.as_ref()) {
        table.caption = format!("{}, step by step", first_copies(copies));
    }
    table.headings.extend([["live", "nodes"], ["ideal", "share"]].map(|lines| lines.map(str::to_owned)));
    for measure in measures {
        table.headings.push([measure.to_string(), "moved".into()]);
        table.headings.push([format!("max/mean of {measure}"), "before → after".into()]);
        table.headings.extend(has_unserved.then(|| [measure.to_string(), "unserved".into()]));
    }
    for (number, step) in (1..).zip(&steps.steps) {
        let mut row = vec![
            grouped(number as u64),
            excerpt(&step.change),
            grouped(step.live_nodes as u64),
            percent(step.ideal),
        ];
        for &measure in measures {
            row.push(percent(step.moved[measure]));
            row.push(from_to(&step.max_mean_before, &step.max_mean, measure));
            row.extend(has_unserved.then(|| percent(step.unserved[measure])));
        }
        table.rows.push(row);
    }
    let mut total = vec!["all".to_owned(), String::new(), String::new(), percent(steps.ideal_total)];
    let at_end = steps.steps.last().map_or(&steps.max_mean_at_start, |last| &last.max_mean);
    for &measure in measures {
        total.extend([
            percent(steps.moved_total[measure]),
            from_to(&steps.max_mean_at_start, at_end, measure),
        ]);
        total.extend(has_unserved.then(String::new));
    }
    table.rows.push(total);
    table
}

fn from_to(before: &ByMeasure<f64>, after: &ByMeasure<f64>, measure: Measure) -> String {
    format!("{} → {}", ratio(before[measure]), ratio(after[measure]))
}

fn worst_steps(steps: &Steps, whole: &Difference, measure: Measure) -> Option<String> {
    let name = |(number, step): (usize, &StepTaken)| format!("step {number} ({})", excerpt(&step.change));
    let mover = steps.worst(measure, |step| &step.moved)?;
    let uneven = steps.worst(measure, |step| &step.max_mean)?;
    let most_unserved =
        steps.worst(measure, |step| &step.unserved).filter(|(_, step)| step.unserved[measure] > 0.0);
    let unserved = most_unserved.map_or(String::new(), |worst| {
        let share = percent(worst.1.unserved[measure]);
        format!(
            " After {}, {share} has no live owner, so there max/mean understates the trouble.",
            name(worst)
        )
    });
    Some(format!(
        "By {measure}, the worst step for movement is {}, at {}, and for balance {}, at a max/mean of {}. \
         The steps move {} in all, and {} ends on another node than it started on.{unserved}",
        name(mover),
        percent(mover.1.moved[measure]),
        name(uneven),
        ratio(uneven.1.max_mean[measure]),
        percent(steps.moved_total[measure]),
        percent(whole.moved[measure])
    ))
}

/// Keys without a live owner do not move and load no node, so the table alone would make a failure look harmless.
fn outage(difference: &Difference) -> Option<String> {
    let (measure, found) = difference.main_movement.filter(|(_, found)| found.unserved > 0.0)?;
    Some(format!(
        "Afterwards {} of {} has no live owner, since the scheme does not send it elsewhere. max/mean leaves that part out.",
        percent(found.unserved),
        whole_of(measure)
    ))
}

fn whole_of(measure: Measure) -> &'static str {
    if measure == Measure::Space { "the hash space" } else { "the keys" }
}

/// Returns why more moves from the start to the end than must, and what would move after each fix.
fn reasons(difference: &Difference) -> Vec<Block> {
    let Some((measure, found)) = difference.main_movement else { return Vec::new() };
    let of = whole_of(measure);
    let reasons = difference.explanation.reasons.iter().map(|reason| reason.text.clone());
    let fixes = difference.explanation.fixes.iter().map(|fix| {
        format!("{}: {} of {of} would move, not {}.", fix.action, percent(fix.moved), percent(found.moved))
    });
    let lists = [
        ("Why more moves than must", reasons.collect::<Vec<_>>()),
        ("What would move less", fixes.collect()),
    ];
    lists
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(heading, items)| Block::List(heading, items))
        .collect()
}

/// Returns nothing if no request moves.
fn misses(event: &str, curve: &[MissRate], replay_command: Option<&str>) -> Vec<Block> {
    if curve.first().is_none_or(|first| first.rate == 0.0) {
        return Vec::new();
    }
    let rows = curve.iter().map(|point| vec![grouped(point.after_requests), percent(point.rate)]).collect();
    let caption =
        format!("If the caches are warm and never evict, each key that moves misses once. After {event}:");
    let mut blocks =
        vec![Block::Table(TextTable::new(caption, &["requests later", "extra misses"], 0, rows))];
    let caution = "A cache that evicts would have missed many of those keys anyway.";
    match replay_command {
        Some(command) => blocks.extend([
            Block::Paragraph(format!("{caution} To count its extra misses, put its size in this command:")),
            Block::Command(command.to_owned()),
        ]),
        None => blocks
            .push(Block::Paragraph(format!("{caution} `shardlab replay --at` counts its extra misses."))),
    }
    blocks
}

pub fn owner_name(owner: Option<&str>) -> String {
    excerpt(owner.unwrap_or("(none)"))
}

fn first_copies(copies: &CopyChanges) -> &'static str {
    if copies.has_leaders { "Leaders" } else { "First copies" }
}

fn totals(difference: &Difference) -> TextTable {
    let has_unserved = difference.unserved.iter().any(|(_, &share)| share > 0.0);
    let mut headings = vec!["measure", "moved", "share", "ideal", "needless", "max/mean after"];
    headings.extend(has_unserved.then_some("unserved"));
    let mut rows = Vec::new();
    for &measure in difference.distinct_measures() {
        let amount = match difference.moved_amount[measure] {
            Quantity::Share(_) => String::new(),
            amount => amount.to_string(),
        };
        let mut row = vec![
            measure.to_string(),
            amount,
            percent(difference.moved[measure]),
            percent(difference.ideal),
            percent(difference.needless[measure]),
            ratio(difference.max_mean[measure]),
        ];
        row.extend(has_unserved.then(|| percent(difference.unserved[measure])));
        rows.push(row);
    }
    let caption = difference
        .copies
        .as_ref()
        .map_or("What moves".into(), |copies| format!("{} that change", first_copies(copies)));
    TextTable::new(caption, &headings, 1, rows)
}

fn flows(difference: &Difference) -> Option<TextTable> {
    let mut measures = difference.flows.measures();
    measures.retain(|measure| difference.distinct_measures().contains(measure));
    let mut flows: Vec<Flow> = difference.flows.iter().take(MOST_FLOWS + 1).collect();
    let &last_measure = measures.last().filter(|_| !flows.is_empty())?;
    let mut caption = difference
        .copies
        .as_ref()
        .map_or("Flows".into(), |copies| format!("Flows of {}", first_copies(copies).to_lowercase()));
    if flows.len() > MOST_FLOWS {
        let (largest, count) = difference.flows.largest(MOST_FLOWS, last_measure);
        caption =
            format!("The {MOST_FLOWS} largest of {}; --format csv lists all", counted(count as u64, "flow"));
        flows = largest;
    }
    let mut rows = Vec::new();
    for flow in flows {
        let mut row = vec![owner_name(flow.from), owner_name(flow.to)];
        row.extend(measures.iter().map(|&measure| flow.amount[measure].to_string()));
        rows.push(row);
    }
    Some(TextTable::new(caption, &flow_headings(&measures), 2, rows))
}

pub(super) fn flow_headings(measures: &[Measure]) -> Vec<&'static str> {
    ["from", "to"].into_iter().chain(measures.iter().map(|measure| measure.name())).collect()
}

/// Writes a row for each step and measure.
fn write_steps(steps: &Steps, csv: &mut CsvWriter) -> Result<()> {
    let header = "step,change,live_nodes,measure,moved,ideal,needless,max_mean_before,max_mean,unserved";
    csv.row(&header.split(',').collect::<Vec<_>>())?;
    for (number, step) in (1u64..).zip(&steps.steps) {
        for (measure, _) in steps.moved_total.iter() {
            let mut row = vec![
                number.to_string(),
                step.change.clone(),
                step.live_nodes.to_string(),
                measure.to_string(),
            ];
            let figures = [
                step.moved[measure],
                step.ideal,
                step.needless[measure],
                step.max_mean_before[measure],
                step.max_mean[measure],
                step.unserved[measure],
            ];
            row.extend(figures.map(|figure| figure.to_string()));
            csv.row(&row)?;
        }
    }
    Ok(())
}
