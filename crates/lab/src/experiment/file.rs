//! From an experiment file to a plan.

use std::collections::HashSet;

use serde::Deserialize;
use shardlab_core::cluster::{Change, ClusterTemplate};
use shardlab_core::error::{Context, Result, bail, error, unknown};
use shardlab_core::files::Files;
use shardlab_core::scheme::Scheme;
use shardlab_core::spec::{choose, whole_number};
use shardlab_core::trial::Trial;
use shardlab_core::workload::Workload;
use shardlab_core::{limits, memory};
use shardlab_import::Config;
use toml::Spanned;

use super::plan::{Plan, PlannedCluster, PlannedScheme, PlannedStudy, check_row_count};
use super::specs::{self, Block};
use super::{footprint, published};
use crate::results::{Published, Recipe, check_format, check_name};
use crate::study::{
    FieldValues, Fields, STUDIES, Setting, check_cell_count, expand, first_mention, read_scenarios,
};
use crate::toml_text::parse_toml;

/// The fields that a [`Recipe`] does not keep among the rest.
const RECIPE_FIELDS: [&str; 7] = ["format", "name", "description", "seed", "trials", "baseline", "published"];
/// The other fields that belong to no study.
const PLAN_FIELDS: [&str; 8] =
    ["nodes", "config", "pool", "changes", "timing", "snapshot", "scheme", "workload"];

/// The parts of the file that have a fixed form. The others are read through [`Fields`].
#[derive(Deserialize)]
struct TypedFields {
    name: Option<Spanned<String>>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    published: Vec<Spanned<Published>>,
    #[serde(default)]
    scheme: Vec<Block>,
    #[serde(default)]
    workload: Vec<Block>,
}

/// How many trials a run will have. Once that is settled, a plan past the limit of rows can be refused at once.
#[derive(Clone, Copy)]
pub enum Trials {
    /// The caller may still change them.
    Open,
    AsWritten,
    Exactly(u64),
}

pub fn parse(text: &str, default_name: &str, files: Files, trials: Trials) -> Result<Plan> {
    check_format(text)?;
    let values: FieldValues = parse_toml(text)?;
    let fields = Fields { text, values: &values };
    check_names(&fields)?;
    let typed: TypedFields = parse_toml(text)?;
    let recipe = read_recipe(&fields, &typed, default_name, &files)?;

    let changes = fields.each("changes", str::parse::<Change>)?;
    let trials = match trials {
        Trials::Open => 1,
        Trials::AsWritten => recipe.trials,
        Trials::Exactly(count) => count,
    };
    // The size is checked before the schemes are built, so this takes them to keep no copies of their own.
    if let Ok(studies) =
        read_studies(&fields, &Setting { changes: &changes, workloads: &[], own_copies: None })
    {
        check_size(&fields, &typed, &studies, trials)?;
    }
    let snapshot = fields.each("snapshot", |text| Scheme::from_spec_in(&text.parse()?, &files))?;
    let mut warnings = Vec::new();
    let workloads = read_workloads(&fields, &typed.workload, &files, &mut warnings)?;
    let (clusters, schemes) = read_schemes(&fields, &typed.scheme, workloads.len(), &files, &mut warnings)?;
    let own_copies = schemes.iter().find_map(|each| each.scheme.properties().own_copies).map(|own| own.count);
    let studies = read_studies(&fields, &Setting { changes: &changes, workloads: &workloads, own_copies })?;

    let plan = Plan {
        recipe,
        inputs: files.digests(),
        warnings,
        clusters,
        schemes,
        workloads,
        changes,
        scenarios: read_scenarios(&fields)?,
        is_timed: fields.one("timing", read_flag)?.unwrap_or(false),
        studies,
        snapshot,
    };
    plan.check(fields.line("changes"))?;
    fields.blame("baseline", plan.check_baseline())?;
    fields.blame("snapshot", plan.snapshot_schemes())?;
    for (given, figure) in typed.published.iter().zip(&plan.recipe.published) {
        published::check(&plan, figure).at_line(fields.line_of(given))?;
    }
    Ok(plan)
}

fn read_studies(fields: &Fields, setting: &Setting) -> Result<Vec<PlannedStudy>> {
    let mut studies = Vec::new();
    for kind in STUDIES {
        studies.extend((kind.read)(fields, setting)?.map(|study| PlannedStudy::new(kind, study)));
    }
    Ok(studies)
}

fn read_flag(text: &str) -> Result<bool> {
    Ok(choose(text, &[("true", true), ("false", false)])?.0)
}

fn check_names(fields: &Fields) -> Result<()> {
    let of_studies = STUDIES.iter().flat_map(|study| study.fields.iter().copied());
    let known: Vec<&str> = RECIPE_FIELDS.into_iter().chain(PLAN_FIELDS).chain(of_studies).collect();
    for (name, value) in fields.values {
        if !known.contains(&name.as_str()) {
            return Err(unknown("field", name, known).at_line(fields.line(name)));
        }
        if ["scheme", "workload"].contains(&name.as_str()) && !value.get_ref().is_array() {
            bail!("`{name}` must be a list of tables; head each one [[{name}]], with double brackets");
        }
    }
    Ok(())
}

/// Refuses a plan that is sure to be too large, from the lengths of its lists alone.
fn check_size(fields: &Fields, typed: &TypedFields, studies: &[PlannedStudy], trials: u64) -> Result<()> {
    let Some(nodes) = fields.values.get("nodes").map(Spanned::get_ref) else { return Ok(()) };
    let (Ok(clusters), schemes, workloads) =
        (expand(nodes), own_schemes(&typed.scheme), specs::count_all(&typed.workload))
    else {
        return Ok(());
    };
    // A single list past the limit gets an error of its own, with its line.
    if schemes.max(workloads) > limits::CELLS as f64 {
        return Ok(());
    }
    let cells = clusters.len() as f64 * schemes * workloads.max(1.0);
    check_cell_count(cells)?;
    let events: usize = studies.iter().map(|planned| planned.outline.events.len()).sum();
    // Every workload has the measures `space` and `keys`, and may have more.
    check_row_count(cells as u128 * 2 * events as u128 * u128::from(trials))?;

    let counts = clusters.iter().filter_map(|text| whole_number(text, 1..=limits::NODES as u64).ok());
    let needed = counts.sum::<u64>() * footprint::NODE;
    // Asking the system takes longer than a small plan does.
    if needed > 32 << 20 {
        fields.blame("nodes", memory::check(needed, memory::available(), "use fewer or smaller clusters"))?;
    }
    Ok(())
}

/// Returns how many schemes the blocks stand for, less those that come with a config.
fn own_schemes(blocks: &[Block]) -> f64 {
    specs::count_all(
        &blocks.iter().filter(|block| !block.get_ref().contains_key("config")).cloned().collect::<Vec<_>>(),
    )
}

fn read_recipe(fields: &Fields, typed: &TypedFields, default_name: &str, files: &Files) -> Result<Recipe> {
    let name = typed.name.as_ref().map_or(default_name, |name| name.get_ref());
    check_name(name).at_line(fields.line("name"))?;
    let mut published = Vec::new();
    for given in &typed.published {
        published.push(published::canonical(given.get_ref(), files).at_line(fields.line_of(given))?);
    }
    let baseline = fields.one("baseline", |text| Scheme::from_spec_in(&text.parse()?, files))?;
    // The table is parsed again, since this form keeps the fields in their order.
    let mut rest: toml::Table = parse_toml(fields.text)?;
    rest.retain(|field, _| !RECIPE_FIELDS.contains(&field));
    Ok(Recipe {
        name: name.to_owned(),
        description: typed.description.clone(),
        seed: fields.integer("seed", limits::SEEDS)?.unwrap_or(1),
        trials: fields.integer("trials", limits::TRIALS)?.unwrap_or(32),
        baseline: baseline.map(|scheme| scheme.to_string()),
        rest,
        published,
    })
}

fn read_workloads(
    fields: &Fields,
    blocks: &[Block],
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Vec<Workload>> {
    let has_replay = fields.has("replay");
    let listed =
        specs::build_all(fields.text, "workload", blocks, |spec| Workload::from_spec_in(spec, files))?;
    let mut workloads: Vec<Workload> = listed.into_iter().map(|listed| listed.item).collect();
    if workloads.is_empty() {
        workloads.push("uniform".parse()?);
    }
    for workload in &workloads {
        if workload.drifts() && !has_replay {
            warnings.push(format!(
                "{workload}: only a [replay] follows a drift; the counts are of the popularity before it"
            ));
        }
        warnings.extend(workload.warnings().iter().map(|warning| format!("{workload}: {warning}")));
    }
    Ok(workloads)
}

/// Returns the clusters, and every scheme on each. A config's own scheme runs on its nodes alone.
fn read_schemes(
    fields: &Fields,
    blocks: &[Block],
    workloads: usize,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<(Vec<PlannedCluster>, Vec<PlannedScheme>)> {
    let (config_blocks, scheme_blocks): (Vec<Block>, Vec<Block>) =
        blocks.iter().cloned().partition(|block| block.get_ref().contains_key("config"));
    let mut clusters = fields.each("nodes", |text| read_cluster(text, files))?;
    let listed_clusters = clusters.len();
    let mut planned = Vec::new();
    for Imported { cluster, scheme, line } in read_configs(fields, &config_blocks, files, warnings)? {
        planned.push(PlannedScheme { cluster: clusters.len(), scheme, line });
        clusters.push(cluster);
    }
    let schemes =
        specs::build_all(fields.text, "scheme", &scheme_blocks, |spec| Scheme::from_spec_in(spec, files))?;
    if clusters.is_empty() {
        bail!("there are no nodes; add a line such as `nodes = [10]` above the first [[scheme]]");
    }
    if schemes.is_empty() && listed_clusters > 0 {
        bail!(
            "there is no scheme for the `nodes`; add [[scheme]] and under it a line such as `kind = \"ring\"`"
        );
    }
    check_cell_count(clusters.len() as f64 * schemes.len() as f64 * workloads as f64)?;

    let imported: HashSet<_> =
        planned.iter().map(|each| (each.cluster, each.scheme.spec().clone())).collect();
    for cluster in 0..clusters.len() {
        for listed in &schemes {
            if imported.is_empty() || !imported.contains(&(cluster, listed.item.spec().clone())) {
                planned.push(PlannedScheme { cluster, scheme: listed.item.clone(), line: listed.line });
            }
        }
    }
    planned.sort_by_key(|each| each.cluster);
    for cluster in &clusters[..listed_clusters] {
        warnings.extend(ignored_columns(cluster, schemes.iter().map(|listed| &listed.item)));
    }
    Ok((clusters, planned))
}

/// Returns a warning for each column of a nodes file that all the schemes ignore.
fn ignored_columns<'a>(cluster: &PlannedCluster, schemes: impl Iterator<Item = &'a Scheme>) -> Vec<String> {
    if cluster.label.parse::<u64>().is_ok() {
        return Vec::new();
    }
    let nodes = cluster.template.draw(Trial::default());
    let by_all = schemes.map(|scheme| scheme.ignored_columns(&nodes)).reduce(|mut by_all, by_one| {
        by_all.retain(|column| by_one.contains(column));
        by_all
    });
    let columns = by_all.into_iter().flatten();
    columns
        .map(|column| {
            format!("{}: no scheme uses the `{}` column; {}", cluster.label, column.name, column.advice)
        })
        .collect()
}

/// `text` is one entry of `nodes`: a count or the path of a nodes file.
fn read_cluster(text: &str, files: &Files) -> Result<PlannedCluster> {
    if text.parse::<f64>().is_ok() {
        let count = whole_number(text, 1..=limits::NODES as u64)?;
        return Ok(PlannedCluster {
            label: count.to_string(),
            template: ClusterTemplate::unnamed(count as usize)?,
        });
    }
    Ok(PlannedCluster {
        label: text.to_owned(),
        template: shardlab_import::sniff::nodes_in(&files.text(text)?).at(text)?,
    })
}

/// The nodes and the scheme of one pool of a real config, and the line that names the config.
struct Imported {
    cluster: PlannedCluster,
    scheme: Scheme,
    line: usize,
}

/// Reads each config that is named at the top level or in a `[[scheme]]`.
fn read_configs(
    top: &Fields,
    blocks: &[Block],
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Vec<Imported>> {
    if top.has("pool") && !top.has("config") {
        return Err(
            error!("`pool` picks from a `config`, and there is none; add one").at_line(top.line("pool"))
        );
    }
    let mut tables = vec![*top];
    for block in blocks {
        let fields = Fields { text: top.text, values: block.get_ref() };
        if let Some(other) = fields.values.keys().find(|name| !["config", "pool"].contains(&name.as_str())) {
            return Err(error!("the config settles `{other}`; beside it only `pool` may stand")
                .at_line(fields.line(other)));
        }
        tables.push(fields);
    }
    let mut imported = Vec::new();
    let mut seen = HashSet::new();
    for fields in tables {
        let line = fields.line("config");
        let names = fields.each("pool", |name| Ok(name.to_owned()))?;
        let pools =
            if names.is_empty() { vec![None] } else { names.iter().map(|name| Some(&**name)).collect() };
        for path in fields.each("config", |path| Ok(path.to_owned()))? {
            for &pool in &pools {
                let read = |text: String| Config::from_text_of(path.as_ref(), &text, pool, files).at(&path);
                let config = files.config(&path).and_then(read).at_line(line)?;
                warnings.extend(config.warnings.iter().map(|warning| format!("{path}: {warning}")));
                let label = pool.map_or(path.clone(), |pool| format!("{path}#{pool}"));
                let cluster =
                    first_mention(PlannedCluster { label, template: config.cluster.into() }, &mut seen);
                imported.push(Imported { cluster: cluster.at_line(line)?, scheme: config.scheme, line });
            }
        }
    }
    Ok(imported)
}
