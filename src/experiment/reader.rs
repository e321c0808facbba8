//! Reads the fields of an experiment file. Every error names its line.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use toml::{Spanned, Value};

use super::plan::PlannedCluster;
use super::sweep;
use crate::cluster::ClusterTemplate;
use crate::error::{Context, Result, bail, error};
use crate::files::Files;
use crate::import::Config;
use crate::input::line_at;
use crate::limits;
use crate::scheme::Scheme;
use crate::spec::{Spec, whole_number};
use crate::text::excerpt;

pub(super) type Field = Option<Spanned<Value>>;
/// A `[[scheme]]` or `[[workload]]` table.
pub(super) type Block = Spanned<BTreeMap<String, Spanned<Value>>>;

pub(super) struct Reader<'a> {
    pub text: &'a str,
    pub files: Files<'a>,
    pub warnings: Vec<String>,
}

impl Reader<'_> {
    pub fn line<T>(&self, value: &Spanned<T>) -> usize {
        line_at(self.text.as_bytes(), value.span().start)
    }

    pub fn number(&self, name: &str, field: &Field, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let read = |value: &Spanned<Value>| {
            whole_number(&value.get_ref().to_string(), range)
                .at(format_args!("`{name}`"))
                .at_line(self.line(value))
        };
        field.as_ref().map(read).transpose()
    }

    /// Reads each value of a list or range. An absent field has none.
    pub fn each<T: Display>(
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

    pub fn site(&mut self, text: &str) -> Result<PlannedCluster> {
        if text.parse::<f64>().is_ok() {
            let count = whole_number(text, 1..=limits::NODES as u64)?;
            return Ok(PlannedCluster {
                label: count.to_string(),
                template: ClusterTemplate::unnamed(count as usize)?,
            });
        }
        Ok(PlannedCluster {
            label: text.to_owned(),
            template: ClusterTemplate::parse(&self.files.text(text)?).at(text)?,
        })
    }

    /// Each real config named at the top or in a `[[scheme]]`: its nodes, its scheme and its line.
    pub fn configs(
        &mut self,
        paths: &Field,
        pool: &Field,
        blocks: &[Block],
    ) -> Result<Vec<(PlannedCluster, Scheme, usize)>> {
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

    fn config(&mut self, path: &str, pool: Option<&str>) -> Result<(PlannedCluster, Scheme)> {
        let config = Config::parse(&self.files.text(path)?, pool).at(path)?;
        self.warnings.extend(config.warnings.iter().map(|warning| format!("{path}: {warning}")));
        let label = pool.map_or(path.to_owned(), |pool| format!("{path}#{pool}"));
        Ok((PlannedCluster { label, template: config.cluster.into() }, config.scheme))
    }

    /// Reads a field that takes a single value.
    pub fn one<T: Display>(
        &mut self,
        name: &str,
        field: &Field,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut values = self.each(name, field, |_, text| read(text))?;
        match field {
            Some(value) if values.len() > 1 => {
                Err(error!("`{name}` takes one value; keep one").at_line(self.line(value)))
            }
            _ => Ok(values.pop()),
        }
    }

    /// Builds every combination of the options of each block, and gives the block's line with it.
    pub fn blocks<T: Display>(
        &self,
        name: &str,
        blocks: &[Block],
        build: fn(&Spec, &Files) -> Result<T>,
    ) -> Result<Vec<(T, usize)>> {
        let (mut built, mut seen) = (Vec::new(), HashSet::new());
        for block in blocks {
            let line = self.line(block);
            for spec in self.specs(name, block, built.len())? {
                let item = build(&spec, &self.files).map_err(|error| {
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

        let mut specs = expand("kind", kinds)?
            .iter()
            .map(|kind| kind.parse())
            .collect::<Result<Vec<Spec>>>()
            .at_line(self.line(kinds))?;
        // The option written last varies fastest.
        let mut options: Vec<_> = block.get_ref().iter().filter(|(option, _)| *option != "kind").collect();
        options.sort_by_key(|(_, value)| value.span().start);
        for (option, value) in options {
            if ["name", "seed", "trials", "nodes", "changes", "replicas", "headroom"]
                .contains(&option.as_str())
            {
                return Err(error!("`{option}` is a field of the experiment; move it above the first [[scheme]] and [[workload]]").at_line(self.line(value)));
            }
            if specs.iter().any(|spec| spec.options.contains_key(option)) {
                return Err(error!("`{option}` is set in `kind` too; keep one").at_line(self.line(value)));
            }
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
