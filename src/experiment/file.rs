//! Reads an experiment file into a plan. Every error names its line.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::{Spanned, Value};

use super::plan::{Layout, Plan, Site};
use super::{built_in, sweep};
use crate::cluster::Roster;
use crate::error::{Context, Result, bail, error};
use crate::results::{Recipe, check_format, check_name};
use crate::spec::{Spec, whole_number};
use crate::text::{self, excerpt, line_at, parse_toml};
use crate::{Change, Config, Scheme, Workload, limits};

type Field = Option<Spanned<Value>>;
/// A `[[scheme]]` or `[[workload]]` table.
type Block = Spanned<BTreeMap<String, Spanned<Value>>>;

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
    #[serde(default)]
    scheme: Vec<Block>,
    #[serde(default)]
    workload: Vec<Block>,
}

/// Where the files that an experiment names are found.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Folder(&'a Path),
    BuiltIn,
}

pub(super) fn parse(text: &str, default_name: &str, origin: Origin) -> Result<Plan> {
    check_format(text)?;
    let mut rest: toml::Table = parse_toml(text)?;
    if let Some(block) = ["scheme", "workload"]
        .into_iter()
        .find(|block| rest.get(*block).is_some_and(|value| !value.is_array()))
    {
        bail!("`{block}` must be a list of tables; head each one [[{block}]], with double brackets");
    }
    rest.retain(|field, _| !["format", "name", "description", "seed", "trials"].contains(&field));
    let file: File = parse_toml(text)?;
    let mut reader = Reader { text, origin, inputs: BTreeMap::new(), warnings: Vec::new() };

    let name = file.name.as_ref().map_or(default_name, |name| name.get_ref());
    check_name(name).at_line(file.name.as_ref().map_or(1, |name| reader.line(name)))?;
    let seed = reader.number("seed", &file.seed, limits::SEEDS)?.unwrap_or(1);
    let trials = reader.number("trials", &file.trials, limits::TRIALS)?.unwrap_or(32);
    let recipe = Recipe { name: name.to_owned(), description: file.description, seed, trials, rest };

    let (config_blocks, scheme_blocks): (Vec<Block>, Vec<Block>) =
        file.scheme.into_iter().partition(|block| block.get_ref().contains_key("config"));
    let mut sites = reader.each("nodes", &file.nodes, Reader::site)?;
    let mut layouts = Vec::new();
    for (site, scheme, line) in reader.configs(&file.config, &file.pool, &config_blocks)? {
        layouts.push(Layout { site: sites.len(), scheme, line });
        sites.push(site);
    }
    let changes = reader.each("changes", &file.changes, |_, text| text.parse::<Change>())?;
    let schemes = reader.blocks("scheme", &scheme_blocks, Scheme::from_spec)?;
    let mut workloads = reader.blocks("workload", &file.workload, Workload::from_spec)?;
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
    let workloads = workloads.into_iter().map(|(workload, _)| workload).collect();
    let changes_line = file.changes.as_ref().map_or(1, |changes| reader.line(changes));
    let plan =
        Plan { recipe, inputs: reader.inputs, warnings: reader.warnings, sites, layouts, workloads, changes };
    plan.check(changes_line)?;
    Ok(plan)
}

struct Reader<'a> {
    text: &'a str,
    origin: Origin<'a>,
    inputs: BTreeMap<String, String>,
    warnings: Vec<String>,
}

impl Reader<'_> {
    fn line<T>(&self, value: &Spanned<T>) -> usize {
        line_at(self.text.as_bytes(), value.span().start)
    }

    fn number(&self, name: &str, field: &Field, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let read = |value: &Spanned<Value>| {
            whole_number(&value.get_ref().to_string(), range)
                .at(format_args!("`{name}`"))
                .at_line(self.line(value))
        };
        field.as_ref().map(read).transpose()
    }

    /// Reads each value of a list or range. An absent field has none.
    fn each<T: Display>(
        &mut self,
        name: &str,
        field: &Field,
        read: impl Fn(&mut Self, &str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(value) =
            field.as_ref().filter(|value| value.get_ref().as_array().is_none_or(|list| !list.is_empty()))
        else {
            return Ok(Vec::new());
        };
        let line = self.line(value);
        let mut seen = HashSet::new();
        let read_one = |text: &String| read(self, text).and_then(|item| first_mention(item, &mut seen));
        let items = sweep::expand(value.get_ref()).and_then(|texts| texts.iter().map(read_one).collect());
        items.at(format_args!("`{name}`")).at_line(line)
    }

    fn site(&mut self, text: &str) -> Result<Site> {
        if text.parse::<f64>().is_ok() {
            let count = whole_number(text, 1..=limits::NODES as u64)?;
            return Ok(Site { label: count.to_string(), roster: Roster::unnamed(count as usize)? });
        }
        Ok(Site { label: text.to_owned(), roster: Roster::parse(&self.input(text)?).at(text)? })
    }

    /// Each real config named at the top or in a `[[scheme]]`: its nodes, its scheme and its line.
    fn configs(
        &mut self,
        paths: &Field,
        pool: &Field,
        blocks: &[Block],
    ) -> Result<Vec<(Site, Scheme, usize)>> {
        if let (None, Some(pool)) = (paths, pool) {
            return Err(
                error!("`pool` picks from a `config`, and there is none; add one").at_line(self.line(pool))
            );
        }
        let mut requests = vec![(paths.clone(), pool.clone())];
        for block in blocks.iter().map(Spanned::get_ref) {
            if let Some((field, value)) =
                block.iter().find(|(field, _)| !["config", "pool"].contains(&field.as_str()))
            {
                return Err(error!("the config settles `{field}`; beside it only `pool` may stand")
                    .at_line(self.line(value)));
            }
            requests.push((block.get("config").cloned(), block.get("pool").cloned()));
        }
        let (mut configs, mut seen) = (Vec::new(), HashSet::new());
        for (paths, pools) in requests {
            let line = paths.as_ref().map_or(1, |paths| self.line(paths));
            let pools = self.each("pool", &pools, |_, name| Ok(name.to_owned()))?;
            let pools: Vec<Option<&str>> =
                if pools.is_empty() { vec![None] } else { pools.iter().map(|pool| Some(&**pool)).collect() };
            for path in self.each("config", &paths, |_, path| Ok(path.to_owned()))? {
                for &pool in &pools {
                    let (site, scheme) = self.config(&path, pool).at_line(line)?;
                    configs.push((first_mention(site, &mut seen).at_line(line)?, scheme, line));
                }
            }
        }
        Ok(configs)
    }

    fn config(&mut self, path: &str, pool: Option<&str>) -> Result<(Site, Scheme)> {
        let config = Config::parse(&self.input(path)?, pool).at(path)?;
        self.warnings.extend(config.warnings.iter().map(|warning| format!("{path}: {warning}")));
        let label = pool.map_or(path.to_owned(), |pool| format!("{path}#{pool}"));
        Ok((Site { label, roster: config.cluster.into() }, config.scheme))
    }

    /// The text of a file that the experiment names. Its digest goes into the manifest.
    fn input(&mut self, path: &str) -> Result<String> {
        let text = match self.origin {
            Origin::Folder(folder) => text::read_file(&folder.join(path))?,
            Origin::BuiltIn => match built_in::INPUTS.iter().find(|input| input.0 == path) {
                Some((_, text)) => (*text).to_owned(),
                None => bail!("{path} is not built in"),
            },
        };
        self.inputs.insert(path.to_owned(), hex::encode(Sha256::digest(&text)));
        Ok(text)
    }

    /// Builds every combination of the options of each block, and gives the block's line with it.
    fn blocks<T: Display>(
        &self,
        name: &str,
        blocks: &[Block],
        build: fn(&Spec) -> Result<T>,
    ) -> Result<Vec<(T, usize)>> {
        let (mut built, mut seen) = (Vec::new(), HashSet::new());
        for block in blocks {
            let line = self.line(block);
            for spec in self.specs(name, block, built.len())? {
                let item = build(&spec).map_err(|error| {
                    let culprit = block.get_ref().get(error.option().unwrap_or("kind"));
                    error.at_line(culprit.map_or(line, |value| self.line(value)))
                })?;
                built.push((first_mention(item, &mut seen).at_line(line)?, line));
            }
        }
        Ok(built)
    }

    fn specs(&self, name: &str, block: &Block, so_far: usize) -> Result<Vec<Spec>> {
        let Some(kinds) = block.get_ref().get("kind") else {
            return Err(error!("this [[{name}]] has no `kind`; add one from `shardlab list`"))
                .at_line(self.line(block));
        };
        let expand = |field: &str, value: &Spanned<Value>| {
            sweep::expand(value.get_ref()).at(format_args!("`{field}`")).at_line(self.line(value))
        };
        let bare = |kind| Spec { kind, options: BTreeMap::new() };
        let mut specs: Vec<Spec> = expand("kind", kinds)?.into_iter().map(bare).collect();
        // The option written last varies fastest.
        let mut options: Vec<_> = block.get_ref().iter().filter(|(option, _)| *option != "kind").collect();
        options.sort_by_key(|(_, value)| value.span().start);
        for (option, value) in options {
            let values = expand(option, value)?;
            sweep::check_count(so_far as f64 + specs.len() as f64 * values.len() as f64)
                .at_line(self.line(value))?;
            specs =
                specs.iter().flat_map(|spec| values.iter().map(|value| spec.with(option, value))).collect();
        }
        Ok(specs)
    }
}

fn first_mention<T: Display>(item: T, seen: &mut HashSet<String>) -> Result<T> {
    if !seen.insert(item.to_string()) {
        bail!("`{}` is listed twice; keep one", excerpt(&item.to_string()));
    }
    Ok(item)
}
