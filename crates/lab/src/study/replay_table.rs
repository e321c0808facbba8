//! Reads the `[replay]` table of an experiment file.

use std::collections::HashSet;
use std::fmt::Display;

use serde::Deserialize;
use shardlab_core::cluster::Change;
use shardlab_core::error::{Context, Result, bail, error, unknown};
use shardlab_core::limits;
use shardlab_core::replay::{CacheSpec, RouteSpec, Run};
use shardlab_core::spec::{Spec, whole_number};
use toml::{Spanned, Value};

use super::{FieldValues, Fields, check_cell_count, expand, first_mention};
use crate::toml_text::parse_toml;

const NAMES: [&str; 7] = ["route", "cache", "front", "warmup", "window", "at", "baseline"];
const CHANGE_EXAMPLE: &str = r#"at = [{ request = 500_000, change = "add:1" }]"#;

pub(super) struct ReplayTable {
    pub runs: Vec<Run>,
    pub warmup: u64,
    pub window: Option<u64>,
    /// The changes in the order in which they are made, each after so many requests.
    pub changes: Vec<(u64, Change)>,
    /// The route that the others are tested against.
    pub baseline: Option<RouteSpec>,
    pub line: usize,
}

#[derive(Deserialize)]
struct File {
    replay: FieldValues,
}

/// `top` is the top level of the file.
pub(super) fn read(top: &Fields) -> Result<Option<ReplayTable>> {
    let Some(value) = top.values.get("replay").map(Spanned::get_ref) else { return Ok(None) };
    let line = top.line("replay");
    if !value.is_table() {
        return Err(
            error!("`replay` must be one table; head it [replay], with single brackets").at_line(line)
        );
    }
    let values = parse_toml::<File>(top.text)?.replay;
    let fields = Fields { text: top.text, values: &values };
    if let Some(name) = values.keys().find(|name| !NAMES.contains(&name.as_str())) {
        let cause = unknown("replay field", name, NAMES);
        return Err(
            error!("{cause}. The experiment's own fields go above [replay]").at_line(fields.line(name))
        );
    }

    let routes = list(&fields, "route", "owner", RouteSpec::from_spec, ToString::to_string)?;
    let name_of = |cache: &Option<CacheSpec>| cache.map_or("none".to_owned(), |cache| cache.to_string());
    let caches = list(&fields, "cache", "none", CacheSpec::from_spec, name_of)?;
    let fronts = list(&fields, "front", "none", CacheSpec::from_spec, name_of)?;
    if routes.len() * caches.len() * fronts.len() > limits::RUNS {
        return Err(error!("the routes, caches and fronts make more than {} runs; use fewer", limits::RUNS)
            .at_line(line));
    }
    let baseline = fields.one("baseline", |text| {
        let route: RouteSpec = text.parse()?;
        if !routes.contains(&route) {
            bail!("the replay does not run `{route}`; add it to `route`");
        }
        Ok(route)
    })?;
    let mut changes =
        fields.blame("at", values.get("at").map_or(Ok(Vec::new()), |at| changes(at.get_ref())))?;
    changes.sort_by_key(|&(request, _)| request);
    Ok(Some(ReplayTable {
        runs: Run::each_of(&routes, &caches, &fronts),
        warmup: fields.one("warmup", |text| whole_number(text, 0..=u64::MAX))?.unwrap_or(0),
        window: fields.one("window", |text| whole_number(text, 1..=u64::MAX))?,
        changes,
        baseline,
        line,
    }))
}

/// Builds each spec of a field, or the `default` one.
fn list<T, Name: Display>(
    fields: &Fields,
    name: &str,
    default: &str,
    build: impl Fn(&Spec) -> Result<T>,
    name_of: impl Fn(&T) -> Name,
) -> Result<Vec<T>> {
    let default = Value::String(default.to_owned());
    let mut seen = HashSet::new();
    let mut built = Vec::new();
    for spec in fields.blame(name, specs(fields.values.get(name).map_or(&default, Spanned::get_ref)))? {
        let item = fields.blame(name, build(&spec))?;
        fields.blame(name, first_mention(name_of(&item), &mut seen))?;
        built.push(item);
    }
    Ok(built)
}

/// A value is a spec, a table of a `kind` and its options, or a list of those. The option written last varies fastest.
fn specs(value: &Value) -> Result<Vec<Spec>> {
    match value {
        Value::Array(items) if !items.is_empty() => {
            Ok(items.iter().map(specs).collect::<Result<Vec<_>>>()?.concat())
        }
        Value::Table(table) => {
            let Some(kinds) = table.get("kind") else {
                bail!(r#"a table needs a `kind`, as in {{ kind = "lru", items = 1000 }}"#)
            };
            let mut all = specs(kinds)?;
            for (option, values) in table.iter().filter(|(option, _)| *option != "kind") {
                let values = expand(values).at(format_args!("`{option}`"))?;
                check_cell_count(all.len() as f64 * values.len() as f64)?;
                all =
                    all.iter().flat_map(|spec| values.iter().map(|value| spec.with(option, value))).collect();
            }
            Ok(all)
        }
        other => expand(other)?.iter().map(|text| text.parse()).collect(),
    }
}

/// Returns the changes of the replay of an experiment that has run.
pub(crate) fn changes_in(experiment: &toml::Table) -> Vec<(u64, Change)> {
    experiment.get("replay").and_then(|replay| changes(replay.get("at")?).ok()).unwrap_or_default()
}

fn changes(value: &Value) -> Result<Vec<(u64, Change)>> {
    let read = |request: &str, change: &str| -> Result<_> {
        Ok((whole_number(request, 0..=u64::MAX)?, change.parse()?))
    };
    match value {
        Value::Array(items) => Ok(items.iter().map(changes).collect::<Result<Vec<_>>>()?.concat()),
        Value::Table(table) if table.len() == 2 => match (table.get("request"), table.get("change")) {
            (Some(request), Some(Value::String(change))) => Ok(vec![read(&request.to_string(), change)?]),
            _ => bail!("write each change as in {CHANGE_EXAMPLE}"),
        },
        _ => bail!("write each change as in {CHANGE_EXAMPLE}"),
    }
}
