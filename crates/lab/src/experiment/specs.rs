//! Spells out the `[[scheme]]` and `[[workload]]` tables of an experiment file.

use std::collections::HashSet;
use std::fmt::Display;

use shardlab_core::error::{Context, Result, error};
use shardlab_core::spec::Spec;
use toml::Spanned;

use crate::study::{FieldValues, Fields, check_cell_count, count_values, expand, first_mention};

/// A block is one `[[scheme]]` or `[[workload]]` table.
pub(super) type Block = Spanned<FieldValues>;

/// These are easily written below a table's heading, where TOML makes them part of the table.
const TOP_LEVEL_FIELDS: [&str; 9] =
    ["name", "seed", "trials", "nodes", "changes", "replicas", "headroom", "baseline", "timing"];

/// A scheme or a workload, and the line of the block that it came from.
pub(super) struct Listed<T> {
    pub item: T,
    pub line: usize,
}

/// Returns how many specs the blocks stand for, without spelling them out. What is wrong with a
/// block is left for [`build_all`] to name.
pub(super) fn count_all(blocks: &[Block]) -> f64 {
    let count = |value: &Spanned<toml::Value>| count_values(value.get_ref()).unwrap_or(1.0);
    blocks.iter().map(|block| block.get_ref().values().map(count).product::<f64>()).sum()
}

/// Builds every combination of the options of each block. `heading` is `scheme` or `workload`.
pub(super) fn build_all<T: Display>(
    text: &str,
    heading: &str,
    blocks: &[Block],
    build: impl Fn(&Spec) -> Result<T>,
) -> Result<Vec<Listed<T>>> {
    let mut built = Vec::new();
    let mut seen = HashSet::new();
    for block in blocks {
        let fields = Fields { text, values: block.get_ref() };
        let line = fields.line_of(block);
        if !fields.has("kind") {
            return Err(
                error!("this [[{heading}]] has no `kind`; add one from `shardlab list`").at_line(line)
            );
        }
        for spec in combinations(&fields, built.len())? {
            let item = build(&spec).map_err(|error| {
                let culprit = error.option().unwrap_or("kind");
                let line = if fields.has(culprit) { fields.line(culprit) } else { line };
                error.at_line(line)
            })?;
            built.push(Listed { item: first_mention(item, &mut seen).at_line(line)?, line });
        }
    }
    Ok(built)
}

/// Returns the specs of one block, in which the option written last varies fastest.
fn combinations(fields: &Fields, specs_so_far: usize) -> Result<Vec<Spec>> {
    let values_of = |name: &str| fields.blame(name, expand(fields.values[name].get_ref()));
    let kinds: Result<Vec<Spec>> = values_of("kind")?.iter().map(|kind| kind.parse()).collect();
    let mut specs = kinds.at_line(fields.line("kind"))?;

    let mut options: Vec<&String> = fields.values.keys().filter(|name| *name != "kind").collect();
    options.sort_by_key(|&name| fields.values[name].span().start);
    for option in options {
        let line = fields.line(option);
        if TOP_LEVEL_FIELDS.contains(&option.as_str()) {
            let fix = "move it above the first [[scheme]] and [[workload]]";
            return Err(error!("`{option}` is a field of the experiment; {fix}").at_line(line));
        }
        if specs.iter().any(|spec| spec.options.contains_key(option)) {
            return Err(error!("`{option}` is set in `kind` too; keep one").at_line(line));
        }
        let values = values_of(option)?;
        check_cell_count(specs_so_far as f64 + specs.len() as f64 * values.len() as f64).at_line(line)?;
        specs = specs.iter().flat_map(|spec| values.iter().map(|value| spec.with(option, value))).collect();
    }
    Ok(specs)
}
