//! Reads the `[[scenario]]` blocks of an experiment file.

use serde::Deserialize;
use shardlab_core::cluster::{Change, Scenario};
use shardlab_core::error::{Context, Result, bail, error, unknown};
use shardlab_core::limits;
use shardlab_core::spec::whole_number;
use shardlab_core::text::{excerpt, grouped};
use toml::{Spanned, Value};

use super::{FieldValues, Fields};
use crate::toml_text::parse_toml;

const EXAMPLE: &str = r#"steps = ["add:1", { change = "remove:random", times = 3 }]"#;

#[derive(Deserialize)]
struct Blocks {
    scenario: Vec<Spanned<FieldValues>>,
}

/// `top` is the top level of the file.
pub(crate) fn read_scenarios(top: &Fields) -> Result<Vec<Scenario>> {
    let Some(value) = top.values.get("scenario").map(Spanned::get_ref) else { return Ok(Vec::new()) };
    if !value.as_array().is_some_and(|blocks| blocks.iter().all(Value::is_table)) {
        let cause =
            error!("`scenario` must be a list of tables; head each one [[scenario]], with double brackets");
        return Err(cause.at_line(top.line("scenario")));
    }
    let mut scenarios: Vec<Scenario> = Vec::new();
    for block in parse_toml::<Blocks>(top.text)?.scenario {
        let fields = Fields { text: top.text, values: block.get_ref() };
        let scenario = read_block(&fields, top.line_of(&block))?;
        if scenarios.iter().any(|other| other.name == scenario.name) {
            let cause = error!("two scenarios are named `{}`; rename one", excerpt(&scenario.name));
            return Err(cause.at_line(fields.line("name")));
        }
        scenarios.push(scenario);
    }
    Ok(scenarios)
}

fn read_block(fields: &Fields, line: usize) -> Result<Scenario> {
    const NAMES: [&str; 2] = ["name", "steps"];
    if let Some(name) = fields.values.keys().find(|name| !NAMES.contains(&name.as_str())) {
        let cause = unknown("scenario field", name, NAMES);
        return Err(error!("{cause}. The experiment's own fields go above the first [[…]]")
            .at_line(fields.line(name)));
    }
    let name = fields.one("name", |name| Ok(name.trim().to_owned()))?.filter(|name| !name.is_empty());
    let name = name
        .ok_or_else(|| error!("the scenario has no name; add a line such as name = \"growth\""))
        .at_line(line)?;
    let steps = match fields.values.get("steps").map(Spanned::get_ref) {
        Some(Value::Array(steps)) => &steps[..],
        Some(only) => std::slice::from_ref(only),
        None => &[],
    };
    if steps.is_empty() {
        return Err(error!("the scenario has no steps; add a line such as {EXAMPLE}").at_line(line));
    }
    let mut changes = Vec::new();
    for step in steps {
        let (change, times) = fields.blame("steps", read_step(step))?;
        if (changes.len() + times) as u64 > limits::STEPS {
            let cause = error!(
                "a scenario has at most {} steps; take larger ones, such as add:10",
                grouped(limits::STEPS)
            );
            return Err(cause.at_line(fields.line("steps")));
        }
        changes.extend(std::iter::repeat_n(change, times));
    }
    Ok(Scenario { name, changes, line: fields.line("steps") })
}

/// Returns a change, and how many times it is made.
fn read_step(step: &Value) -> Result<(Change, usize)> {
    const NAMES: [&str; 2] = ["change", "times"];
    if let Value::String(change) = step {
        return Ok((change.parse()?, 1));
    }
    if let Some(name) =
        step.as_table().and_then(|table| table.keys().find(|name| !NAMES.contains(&name.as_str())))
    {
        return Err(unknown("step field", name, NAMES));
    }
    let Some(change) = step.get("change").and_then(Value::as_str) else {
        bail!("`{}` is not a step; write {EXAMPLE}", excerpt(&step.to_string()));
    };
    let times = step.get("times").map_or(Ok(1), |times| whole_number(&times.to_string(), 1..=limits::STEPS));
    Ok((change.parse()?, times.at("`times`")? as usize))
}
