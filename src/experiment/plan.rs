//! An experiment with every list and range spelt out.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::observation::{Event, Outline, Sheet};
use super::studies::Studies;
use crate::cluster::{Change, Cluster, ClusterTemplate, Transition};
use crate::error::{Context, Result, bail, unknown};
use crate::results::{Cell, FORMAT, Manifest, Published, Recipe};
use crate::scheme::{Kind, Scheme};
use crate::text::grouped;
use crate::trial::Trial;
use crate::workload::{Measure, Workload};
use crate::{limits, workload};

pub(crate) struct Plan {
    pub recipe: Recipe,
    /// The digest of each file that was read.
    pub(super) inputs: BTreeMap<String, String>,
    /// What the user should know of its configs.
    pub warnings: Vec<String>,
    pub(super) sites: Vec<PlannedCluster>,
    /// In order of site.
    pub(super) layouts: Vec<Layout>,
    pub(super) workloads: Vec<Workload>,
    pub(super) changes: Vec<Change>,
    pub(super) studies: Studies,
}

/// One entry of `nodes`.
pub(super) struct PlannedCluster {
    pub label: String,
    pub template: ClusterTemplate,
}

impl Display for PlannedCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// One scheme on one site.
pub(super) struct Layout {
    pub site: usize,
    pub scheme: Scheme,
    /// Where the experiment file names the scheme.
    pub line: usize,
}

impl Plan {
    pub(super) fn trial(&self, index: u64) -> Trial {
        Trial::new(self.recipe.seed, index)
    }

    pub fn cell_count(&self) -> usize {
        self.layouts.len() * self.workloads.len()
    }

    /// Rows come in this order in every file.
    pub(super) fn cell_index(&self, layout: usize, workload: usize) -> usize {
        layout * self.workloads.len() + workload
    }

    /// The layout and the workload of a cell.
    pub(super) fn cell_parts(&self, cell: usize) -> (usize, usize) {
        (cell / self.workloads.len(), cell % self.workloads.len())
    }

    pub(super) fn outline(&self) -> Outline {
        let events = self.events().into_iter().chain([Event::None]);
        let sheets = Sheet::ALL.into_iter().filter(|sheet| sheet.is_used(&self.studies));
        Outline {
            cells: self.cells(),
            labels: events.map(|event| (event, self.label(event).into())).collect(),
            metrics: sheets.map(|sheet| (sheet, sheet.metrics(&self.studies))).collect(),
        }
    }

    fn cells(&self) -> Vec<Arc<Cell>> {
        let cell = |index| {
            let (layout, workload) = self.cell_parts(index);
            let Layout { site, scheme, .. } = &self.layouts[layout];
            let (site, workload) = (&self.sites[*site], self.workloads[workload].spec().clone());
            Cell::new(
                scheme.spec().clone(),
                scheme.algorithm().vnodes(),
                site.label.clone(),
                site.template.len() as u64,
                workload,
            )
        };
        (0..self.cell_count()).map(cell).collect()
    }

    /// All that the `change` column can name, in the order of the rows.
    fn events(&self) -> Vec<Event> {
        let Studies { replication, failures, headrooms, .. } = &self.studies;
        let events =
            (0..self.changes.len()).map(Event::Change).chain(replication.map(|_| Event::Replication));
        events
            .chain((0..failures.len()).map(Event::Failures))
            .chain((0..headrooms.len()).map(Event::Cascade))
            .collect()
    }

    fn label(&self, event: Event) -> String {
        match event {
            Event::None => String::new(),
            Event::Change(index) => self.changes[index].to_string(),
            Event::Replication => {
                format!("replicas:{}", self.studies.replication.map_or(1, |rule| rule.copies))
            }
            Event::Failures(index) => format!("fail-any:{}", self.studies.failures[index]),
            Event::Cascade(index) => format!("cascade:{}", self.studies.headrooms[index]),
        }
    }

    /// The most rows that the per-trial files can have; refused if over the limit.
    pub fn row_count(&self) -> Result<u64> {
        let measures: usize = self.workloads.iter().map(|workload| 2 + workload.weightings().len()).sum();
        let rows = (self.layouts.len() * measures) as u128
            * (1 + self.events().len() + self.studies.replication.map_or(0, |_| self.changes.len())) as u128
            * u128::from(self.recipe.trials);
        if rows > limits::RESULT_ROWS.into() {
            let (rows, most) = (grouped(rows), grouped(limits::RESULT_ROWS));
            bail!(
                "that makes {rows} result rows, over the limit of {most}; use fewer trials or a coarser sweep"
            );
        }
        Ok(rows as u64)
    }

    /// Tries every change and scheme on the first trial's clusters, without placing anything.
    pub(super) fn check(&self, changes_line: usize) -> Result<()> {
        for layouts in self.layouts.chunk_by(|a, b| a.site == b.site) {
            let site = &self.sites[layouts[0].site];
            let cluster = site.template.draw(self.trial(0));
            let mut clusters = vec![(format!("on nodes `{site}`"), cluster.clone())];
            for change in &self.changes {
                let after = self.likely_cluster_after(&cluster, change);
                let after =
                    after.at(format_args!("change `{change}` on nodes `{site}`")).at_line(changes_line)?;
                clusters.push((format!("on nodes `{site}` after `{change}`"), after));
            }
            for Layout { scheme, line, .. } in layouts {
                for (place, cluster) in &clusters {
                    match scheme.algorithm().check(cluster) {
                        Err(error) if error.is_unsupported() => break,
                        checked => checked.at(format_args!("`{scheme}` {place}")).at_line(line)?,
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn check_trigger(&self) -> Result<()> {
        self.sites.iter().filter(|_| !self.studies.headrooms.is_empty()).try_for_each(|site| {
            let after = self.likely_cluster_after(&site.template.draw(self.trial(0)), &self.studies.trigger);
            after.map(drop).at(format_args!("the first failure of a cascade on nodes `{site}`"))
        })
    }

    /// Refuses a published figure that would have nothing beside it.
    pub(super) fn check_measures(&self, figure: &Published) -> Result<()> {
        let matches = |layout: &Layout| {
            layout.scheme.to_string() == figure.scheme
                && self.sites[layout.site].label == figure.nodes.to_string()
        };
        if !self.layouts.iter().any(matches) {
            bail!("the experiment does not run `{}` on {} nodes; add it", figure.scheme, figure.nodes);
        } else if !(figure.value > 0.0 && figure.value < 1e100 || figure.value == 0.0) {
            bail!("{} is not a possible figure; use a number from 0", figure.value);
        }
        let metrics = Sheet::Balance.metrics(&self.studies);
        let fields = [
            ("measure", &figure.measure, Measure::ALL.map(Measure::name).to_vec()),
            ("metric", &figure.metric, metrics.iter().map(|name| &**name).collect()),
        ];
        match fields.into_iter().find(|(_, given, known)| !known.contains(&given.as_str())) {
            Some((field, given, known)) => Err(unknown(field, given, known)),
            None => Ok(()),
        }
    }

    pub(super) fn likely_cluster_after(&self, cluster: &Cluster, change: &Change) -> Result<Cluster> {
        Ok(Transition::new(cluster, change.resolve(cluster, || cluster.heaviest())?, self.trial(0))?.after)
    }

    pub fn manifest(&self) -> Result<Manifest> {
        let mut kinds = BTreeMap::new();
        for layout in &self.layouts {
            let kind = &layout.scheme.spec().kind;
            if !kinds.contains_key(kind) {
                kinds.insert(kind.clone(), Kind::named(kind)?.options);
            }
        }
        let is_used = |name| self.workloads.iter().any(|workload| workload.spec().kind == name);
        kinds.extend(
            workload::KINDS
                .iter()
                .filter(|kind| is_used(kind.name))
                .map(|kind| (kind.name.to_owned(), kind.options)),
        );
        let defaults = kinds.into_iter().map(|(kind, options)| {
            let set = options.iter().filter(|option| !option.default.is_empty());
            (kind, set.map(|option| (option.name.to_owned(), option.default.to_owned())).collect())
        });
        Ok(Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            files: Default::default(),
            experiment: self.recipe.clone(),
            defaults: defaults.collect(),
            inputs: self.inputs.clone(),
            shard: None,
            digests: BTreeMap::new(),
        })
    }
}
