//! From an experiment file to a plan.

use std::collections::HashSet;

use serde::Deserialize;
use toml::Spanned;

use super::plan::{Layout, Plan};
use super::reader::{Block, Field, Reader};
use super::studies::Studies;
use super::sweep;
use crate::cluster::Change;
use crate::error::{Context, Result, bail, error};
use crate::files::Files;
use crate::input::parse_toml;
use crate::limits;
use crate::measure::Replication;
use crate::results::{Published, Recipe, check_format, check_name};
use crate::scheme::Scheme;
use crate::spec::{choose, number, whole_number};
use crate::workload::Workload;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: Option<u64>,
    name: Option<Spanned<String>>,
    #[serde(default)]
    description: String,
    seed: Field,
    trials: Field,
    nodes: Field,
    config: Field,
    pool: Field,
    changes: Field,
    percentiles: Field,
    replicas: Field,
    replicas_by: Field,
    failures: Field,
    headroom: Field,
    trigger: Field,
    snapshot: Field,
    #[serde(default)]
    published: Vec<Spanned<Published>>,
    #[serde(default)]
    scheme: Vec<Block>,
    #[serde(default)]
    workload: Vec<Block>,
}

pub(super) fn parse(text: &str, default_name: &str, files: Files) -> Result<Plan> {
    check_format(text)?;
    let mut rest: toml::Table = parse_toml(text)?;
    if let Some(block) = ["scheme", "workload"]
        .into_iter()
        .find(|block| rest.get(*block).is_some_and(|value| !value.is_array()))
    {
        bail!("`{block}` must be a list of tables; head each one [[{block}]], with double brackets");
    }
    rest.retain(|field, _| {
        !["format", "name", "description", "seed", "trials", "published"].contains(&field)
    });
    let file: File = parse_toml(text)?;
    let mut reader = Reader { text, files, warnings: Vec::new() };

    let name = file.name.as_ref().map_or(default_name, |name| name.get_ref());
    check_name(name).at_line(file.name.as_ref().map_or(1, |name| reader.line(name)))?;
    let seed = reader.number("seed", &file.seed, limits::SEEDS)?.unwrap_or(1);
    let trials = reader.number("trials", &file.trials, limits::TRIALS)?.unwrap_or(32);
    let published =
        file.published.iter().map(|figure| canonical(figure.get_ref(), &reader).at_line(reader.line(figure)));
    let published = published.collect::<Result<_>>()?;
    let recipe = Recipe {
        name: name.to_owned(),
        description: file.description.clone(),
        seed,
        trials,
        rest,
        published,
    };
    let studies = studies(&file, &mut reader)?;

    let (config_blocks, scheme_blocks): (Vec<Block>, Vec<Block>) =
        file.scheme.iter().cloned().partition(|block| block.get_ref().contains_key("config"));
    let mut sites = reader.each("nodes", &file.nodes, Reader::site)?;
    let mut layouts = Vec::new();
    for (site, scheme, line) in reader.configs(&file.config, &file.pool, &config_blocks)? {
        layouts.push(Layout { site: sites.len(), scheme, line });
        sites.push(site);
    }
    let changes = reader.each("changes", &file.changes, |_, text| text.parse::<Change>())?;
    let schemes = reader.blocks("scheme", &scheme_blocks, Scheme::from_spec_in)?;
    let mut workloads = reader.blocks("workload", &file.workload, Workload::from_spec_in)?;
    if sites.is_empty() {
        bail!("there are no nodes; add a line such as `nodes = [10]` above the first [[scheme]]");
    } else if schemes.is_empty() && layouts.len() < sites.len() {
        bail!(
            "there is no scheme for the `nodes`; add [[scheme]] and under it a line such as `kind = \"ring\"`"
        );
    } else if workloads.is_empty() {
        workloads.push(("uniform".parse()?, 1));
    }
    sweep::check_count(sites.len() as f64 * schemes.len() as f64 * workloads.len() as f64)?;

    // A config's own scheme runs on its nodes alone; every other scheme runs everywhere.
    let imported: HashSet<_> =
        layouts.iter().map(|layout| (layout.site, layout.scheme.spec().clone())).collect();
    for site in 0..sites.len() {
        let others = schemes.iter().filter(|(scheme, _)| !imported.contains(&(site, scheme.spec().clone())));
        layouts.extend(others.map(|(scheme, line)| Layout { site, scheme: scheme.clone(), line: *line }));
    }
    layouts.sort_by_key(|layout| layout.site);
    let workloads: Vec<Workload> = workloads.into_iter().map(|(workload, _)| workload).collect();
    for workload in &workloads {
        reader.warnings.extend(workload.warnings().iter().map(|warning| format!("{workload}: {warning}")));
    }
    let (inputs, warnings) = (reader.files.digests(), std::mem::take(&mut reader.warnings));
    let plan = Plan { recipe, inputs, warnings, sites, layouts, workloads, changes, studies };
    let line = |field: &Field| field.as_ref().map_or(1, |value| reader.line(value));
    plan.check(line(&file.changes))?;
    plan.check_trigger().at_line(line(&file.trigger).max(line(&file.headroom)))?;
    plan.snapshot_layouts().at("`snapshot`").at_line(line(&file.snapshot))?;
    file.published
        .iter()
        .zip(&plan.recipe.published)
        .try_for_each(|(given, figure)| plan.check_measures(figure).at_line(reader.line(given)))?;
    Ok(plan)
}

fn canonical(figure: &Published, reader: &Reader) -> Result<Published> {
    let scheme = Scheme::from_spec_in(&figure.scheme.parse()?, &reader.files)?.to_string();
    Ok(Published { scheme, ..figure.clone() })
}

fn studies(file: &File, reader: &mut Reader) -> Result<Studies> {
    let needs = [
        ("replicas_by", &file.replicas_by, "replicas", &file.replicas),
        ("failures", &file.failures, "replicas", &file.replicas),
        ("trigger", &file.trigger, "headroom", &file.headroom),
    ];
    for (name, field, other_name, other) in needs {
        if let (Some(value), None) = (field, other) {
            return Err(
                error!("`{name}` does nothing without `{other_name}`; add that").at_line(reader.line(value))
            );
        }
    }
    let domains = [("node", false), ("zone", true)];
    let by_zone =
        reader.one("replicas_by", &file.replicas_by, |text| Ok(choose(text, &domains)?.0))?.unwrap_or(false);
    let replication = reader
        .number("replicas", &file.replicas, 1..=16)?
        .map(|copies| Replication { copies: copies as usize, by_zone });
    let mut failures = reader.each("failures", &file.failures, |_, text| {
        Ok(whole_number(text, 1..=limits::NODES as u64)? as usize)
    })?;
    failures.extend(replication.filter(|_| file.failures.is_none()).map(|rule| rule.copies));
    let percentiles = reader.each("percentiles", &file.percentiles, |_, text| number(text, 0.0..=100.0))?;
    let trigger = reader.one("trigger", &file.trigger, |who| format!("fail:{who}").parse())?;
    Ok(Studies {
        percentiles: if file.percentiles.is_some() { percentiles } else { vec![1.0, 99.0] },
        replication,
        failures,
        headrooms: reader.each("headroom", &file.headroom, |_, text| number(text, 0.0..=1000.0))?,
        trigger: trigger.map_or_else(|| "fail:middle".parse(), Ok)?,
        snapshot: reader.each("snapshot", &file.snapshot, |reader, text| {
            Scheme::from_spec_in(&text.parse()?, &reader.files)
        })?,
    })
}
