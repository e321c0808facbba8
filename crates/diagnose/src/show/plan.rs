//! What `rebalance` shows.

use std::collections::BTreeMap;

use shardlab_core::error::Result;
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::{and_list, counted, excerpt, grouped, percent, ratio, size};
use shardlab_core::workload::Measure;
use shardlab_render::TextTable;
use shardlab_render::{Block, CsvWriter, Document};

use super::{DataFormat, Shown};
use crate::ask::Planned;
use crate::plan::sides::PlanLoads;
use crate::plan::{MoveKind, Moved, Plan};

impl Shown for Planned {
    fn document(&self) -> Document {
        let mut document = Document::new(self.deployment.to_string());
        document.push_each(Block::Line, self.input.describe());
        document.blocks.extend(blocks(&self.plan, &self.by));
        document.push(Block::List("What to do next", next_steps(&self.plan, &self.deployment)));
        document
    }

    fn named_keys(&self) -> Vec<String> {
        self.input
            .named_keys()
            .into_iter()
            .chain(self.plan.biggest_key.iter().map(|biggest| biggest.key.clone()))
            .collect()
    }

    fn write_csv(&self, csv: &mut CsvWriter) -> Result<()> {
        let moves = self.moves_to_carry_out()?;
        let header: &[&str] = if self.is_of_replicas() {
            &["topic", "partition", "kind", "from", "to"]
        } else {
            &["slot", "from", "to"]
        };
        csv.row(header)?;
        for each in moves {
            let mut row = match &each.what {
                Moved::Slot { slot } => vec![slot.to_string()],
                Moved::Partition { topic, partition, kind } => {
                    let kind = if *kind == MoveKind::Copy { "copy" } else { "leader" };
                    vec![topic.clone().unwrap_or_default(), partition.to_string(), kind.to_owned()]
                }
            };
            row.extend([each.from.clone(), each.to.clone()]);
            csv.row(&row)?;
        }
        Ok(())
    }

    fn tell_beside(&self, _: DataFormat, notices: &mut Notices) {
        side_effects(&self.plan, &self.by).into_iter().for_each(|effect| notices.warn(effect));
    }
}

fn next_steps(plan: &Plan, deployment: &Deployment) -> Vec<String> {
    if plan.moves.is_empty() || deployment.scheme().spec().kind != "redis-cluster" {
        return Vec::new();
    }
    let step = if plan.made_up_keys {
        "For a plan that can be carried out, give --keys the real keys, which `shardlab redis collect` gathers."
    } else {
        "To carry the plan out, save it with `--format csv` and give it to `shardlab redis apply`."
    };
    vec![step.to_owned()]
}

/// Returns the answer for a plan that evens out the measures `by`.
pub(super) fn blocks(plan: &Plan, by: &[Measure]) -> Vec<Block> {
    let mut blocks = Vec::new();
    if plan.made_up_keys {
        let warning = "The keys are made up, so this plan is only an illustration. Do not carry it out.";
        blocks.push(Block::Paragraph(warning.to_owned()));
    }
    blocks.push(Block::Paragraph(expectation(plan, by)));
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
    let least = ratio(plan.lower_bound.max_mean);
    blocks.push(Block::Paragraph(format!("{} No plan takes max/mean below {least}.", cost(plan, by))));
    blocks.extend(side_effects(plan, by).map(Block::Paragraph));
    blocks.extend((!plan.moves.is_empty()).then(|| Block::Table(moves(plan))));
    blocks
}

/// Says what each measure that the plan goes by will come to.
fn expectation(plan: &Plan, by: &[Measure]) -> String {
    let change = |&measure: &Measure| {
        format!(
            "{} by {measure} (now {})",
            ratio(plan.expected[measure]),
            ratio(plan.before.worst_of(measure))
        )
    };
    let mut text = format!(
        "After the plan, expect a max/mean of {}.",
        and_list(&by.iter().map(change).collect::<Vec<_>>())
    );
    let sampled: Vec<String> =
        plan.sampled.iter().filter(|measure| by.contains(measure)).map(Measure::to_string).collect();
    if !sampled.is_empty() {
        text += &format!(
            " The {} are a sample, so the plan was fitted to half of them and judged on the rest. \
             The table has the whole sample, with its noise.",
            and_list(&sampled)
        );
    }
    text
}

fn loads(caption: &str, before: &PlanLoads, after: &PlanLoads) -> TextTable {
    let measures: Vec<_> = after.measures.iter().map(|(measure, _)| measure).collect();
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

fn cost(plan: &Plan, by: &[Measure]) -> String {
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
    let share = |&measure: &Measure| {
        let whole = if has_leaders { "all copies by" } else { "the" };
        format!("{} of {whole} {measure}", percent(plan.shares_moved[measure]))
    };
    let shares: Vec<String> = by.iter().map(share).collect();
    let bound = if by.len() == 1 {
        format!("; the lower bound is {}", percent(plan.lower_bound.moved))
    } else {
        String::new()
    };
    let count = counted(copies as u64, if has_leaders { "replica" } else { "slot" });
    let mut text = format!("It moves {count} with {}{bound}.", and_list(&shares));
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

/// Names the measures of the keys that the plan makes clearly worse, and leaves uneven.
pub(super) fn side_effects(plan: &Plan, by: &[Measure]) -> Option<String> {
    let mut changes = Vec::new();
    let mut measures = plan.by.clone();
    for (measure, &after) in plan.expected.iter() {
        let before = plan.before.worst_of(measure);
        if measure != Measure::Space && after > before + 0.02 && !(plan.reached && by.contains(&measure)) {
            changes.push(format!("by {measure}, from {} to {}", ratio(before), ratio(after)));
            if !by.contains(&measure) {
                measures += &format!(",{measure}");
            }
        }
    }
    let remedy = if measures == plan.by {
        "The measures pull against each other; a looser --max-mean may spare it".to_owned()
    } else {
        format!("To prevent that, use --by {measures}")
    };
    (!changes.is_empty()).then(|| format!("Max/mean gets worse {}. {remedy}.", changes.join(", and ")))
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
        rows.push(cells.take(headings.len()).collect::<Vec<_>>());
    }
    TextTable::new("Moves; --format csv lists each", headings, 2, rows)
}
