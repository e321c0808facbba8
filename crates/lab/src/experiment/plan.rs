//! An experiment with every list and range spelt out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use shardlab_core::cluster::{Change, Cluster, ClusterTemplate, Scenario, Step, Transition};
use shardlab_core::error::{Context, Error, Result, bail, unknown};
use shardlab_core::replay::RouteSpec;
use shardlab_core::scheme::{Kind, Scheme};
use shardlab_core::spec::OptionInfo;
use shardlab_core::text::{grouped, shortened};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{self, Workload};
use shardlab_core::{group, limits};

use super::trial_rows::{Outline, StudyOutline};
use crate::results::{
    Cell, ComparisonRow, Defaults, FORMAT, Manifest, Part, Recipe, ReplayRow, RunLabel, RunPart, StepRow,
    Swept, TimeRow,
};
use crate::study::{Needs, Study, StudyKind};

/// A plan is all that an experiment will measure. Its cells are every planned scheme under every workload.
pub struct Plan {
    pub recipe: Recipe,
    /// The digest of each file that was read.
    pub(super) inputs: BTreeMap<String, String>,
    /// What the user should know of its configs and key files.
    pub warnings: Vec<String>,
    pub(super) clusters: Vec<PlannedCluster>,
    /// They come in the order of their clusters.
    pub(super) schemes: Vec<PlannedScheme>,
    pub(super) workloads: Vec<Workload>,
    pub(super) changes: Vec<Change>,
    pub(super) scenarios: Vec<Scenario>,
    /// Whether lookups, builds and updates are timed after the trials.
    pub(super) is_timed: bool,
    /// The first is always balance.
    pub(super) studies: Vec<PlannedStudy>,
    /// The schemes whose first trial is kept node by node.
    pub(super) snapshot: Vec<Scheme>,
}

/// A planned cluster is one entry of `nodes`, or the nodes of one config.
pub(super) struct PlannedCluster {
    /// The count or the file, as it was written.
    pub label: String,
    pub template: ClusterTemplate,
}

impl Display for PlannedCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// A planned scheme is one scheme on one planned cluster.
pub(super) struct PlannedScheme {
    /// An index into the plan's clusters.
    pub cluster: usize,
    pub scheme: Scheme,
    /// The line of the experiment file that names the scheme.
    pub line: usize,
}

/// A planned study is a study that the experiment asks for, and the shape of its file.
pub(super) struct PlannedStudy {
    pub study: Box<dyn Study>,
    pub outline: StudyOutline,
}

impl PlannedStudy {
    pub fn new(kind: &StudyKind, study: Box<dyn Study>) -> Self {
        let metrics = kind.metrics.iter().map(|metric| metric.name.into());
        let columns = metrics.chain(study.further_columns().into_iter().map(Into::into)).collect();
        let events = study.events().into_iter().map(Into::into).collect();
        Self {
            outline: StudyOutline { file: kind.file.to_owned(), columns, events, steps: study.steps() },
            study,
        }
    }
}

impl Plan {
    pub(super) fn trial(&self, index: u64) -> Trial {
        Trial::new(self.recipe.seed, index)
    }

    pub(super) fn draw_clusters(&self, trial: Trial) -> Vec<Cluster> {
        self.clusters.iter().map(|planned| planned.template.draw(trial)).collect()
    }

    /// Returns the planned schemes, cluster by cluster.
    pub(super) fn schemes_by_cluster(&self) -> impl Iterator<Item = (&PlannedCluster, &[PlannedScheme])> {
        let groups = self.schemes.chunk_by(|a, b| a.cluster == b.cluster);
        groups.map(|schemes| (&self.clusters[schemes[0].cluster], schemes))
    }

    pub fn cell_count(&self) -> usize {
        self.schemes.len() * self.workloads.len()
    }

    /// Cells come in this order in every file.
    pub(super) fn cell_index(&self, scheme: usize, workload: usize) -> usize {
        scheme * self.workloads.len() + workload
    }

    pub(super) fn scheme_of(&self, cell: usize) -> usize {
        cell / self.workloads.len()
    }

    pub(super) fn workload_of(&self, cell: usize) -> usize {
        cell % self.workloads.len()
    }

    /// Returns the most that any of the studies needs.
    pub(super) fn needs(&self) -> Needs {
        let mut most = Needs::default();
        for needs in self.studies.iter().map(|planned| planned.study.needs()) {
            most.reads_keys_again |= needs.reads_keys_again;
            most.replayed_bytes_per_key += needs.replayed_bytes_per_key;
            most.copies = most.copies.max(needs.copies);
        }
        most
    }

    /// Returns the runs of its replay, if it has one.
    fn runs(&self) -> Vec<RunLabel> {
        let events = self.studies.iter().flat_map(|planned| planned.outline.replay_events());
        events.filter(|event| event.start.is_none()).map(|event| event.run).collect()
    }

    pub(super) fn routes(&self) -> impl Iterator<Item = RouteSpec> {
        group::distinct(self.runs().into_iter().map(|run| run.route))
            .into_iter()
            .filter_map(|route| route.parse().ok())
    }

    fn swept(&self, defaults: &Defaults) -> Vec<Swept> {
        let mut specs: Vec<_> =
            self.schemes.iter().map(|planned| (Part::Scheme, planned.scheme.spec().clone())).collect();
        specs.extend(self.workloads.iter().map(|workload| (Part::Workload, workload.spec().clone())));
        for run in self.runs() {
            specs.extend(Part::OF_RUN.into_iter().filter_map(|part| Some((part, part.of_run(&run)?))));
        }
        let mut headers =
            vec![StepRow::header(), ReplayRow::header(true), ComparisonRow::header(true), TimeRow::header()];
        headers.extend(self.studies.iter().map(|planned| planned.outline.header()));
        let taken =
            String::from_utf8_lossy(&headers.concat()).split([',', '\n']).map(str::to_owned).collect();
        Swept::find(&group::distinct(specs), defaults, &taken)
    }

    pub(super) fn outline(&self) -> Outline {
        let mut cells = Vec::with_capacity(self.cell_count());
        for PlannedScheme { cluster, scheme, .. } in &self.schemes {
            let PlannedCluster { label, template } = &self.clusters[*cluster];
            let vnodes = scheme.properties().vnodes;
            let nodes = template.len() as u64;
            for workload in &self.workloads {
                cells.push(Cell::new(
                    scheme.spec().clone(),
                    vnodes,
                    label.clone(),
                    nodes,
                    workload.spec().clone(),
                ));
            }
        }
        Outline { cells, studies: self.studies.iter().map(|planned| planned.outline.clone()).collect() }
    }

    /// Returns the most rows that the per-trial files can have, or refuses more than the limit.
    pub fn row_count(&self) -> Result<u64> {
        let measures: usize = self.workloads.iter().map(|workload| 2 + workload.weightings().len()).sum();
        let events: usize = self.studies.iter().map(|planned| planned.outline.events.len()).sum();
        let rows = (self.schemes.len() * measures) as u128 * events as u128 * u128::from(self.recipe.trials);
        check_row_count(rows)
    }

    /// Refuses a `set` of an option that none of the schemes has.
    fn check_options_set(&self, changes: &[Change]) -> Result<()> {
        let mut names = BTreeSet::new();
        for planned in &self.schemes {
            names.extend(Kind::named(&planned.scheme.spec().kind)?.options.iter().map(|option| option.name));
        }
        match changes.iter().filter_map(Change::setting).find(|(option, _)| !names.contains(option)) {
            Some((option, _)) => Err(unknown("option to set", option, names)),
            None => Ok(()),
        }
    }

    /// Tries every change, scheme and study on the first trial's clusters, without placing anything.
    pub(super) fn check(&self, changes_line: usize) -> Result<()> {
        self.check_options_set(&self.changes).at_line(changes_line)?;
        for scenario in &self.scenarios {
            self.check_options_set(&scenario.changes).at_line(scenario.line)?;
        }
        let trial = self.trial(0);
        for (planned, schemes) in self.schemes_by_cluster() {
            let cluster = planned.template.draw(trial);
            let mut transitions = Vec::new();
            for change in &self.changes {
                let transition = Transition::likely(&cluster, change, trial);
                transitions.push(
                    transition
                        .at(format_args!("change `{change}` on nodes `{planned}`"))
                        .at_line(changes_line)?,
                );
            }
            for PlannedScheme { scheme, line, .. } in schemes {
                self.check_scheme(scheme, &cluster, &transitions, &planned.label).at_line(line)?;
            }
            for PlannedStudy { study, .. } in &self.studies {
                study.check(&cluster, &planned.label, trial)?;
            }
            for scenario in &self.scenarios {
                let largest = grown_as_in(scenario, &cluster, trial)?;
                for PlannedScheme { scheme, .. } in schemes {
                    let place = format!("`{scheme}` on nodes `{planned}` in scenario `{}`", scenario.name);
                    check_scenario(scheme, scenario, &largest).at(place).at_line(scenario.line)?;
                }
            }
        }
        Ok(())
    }

    /// What is merely unsupported passes, since the run will mark it.
    fn check_scheme(
        &self,
        scheme: &Scheme,
        cluster: &Cluster,
        transitions: &[Transition],
        label: &str,
    ) -> Result<()> {
        match scheme.check(cluster) {
            Err(error) if error.is_unsupported() => return Ok(()),
            checked => checked.at(format_args!("`{scheme}` on nodes `{label}`"))?,
        }
        for (change, transition) in self.changes.iter().zip(transitions) {
            if let Err(error) = scheme.change_facts(transition)
                && !error.is_unsupported()
            {
                return Err(error.at(format_args!("`{scheme}` on nodes `{label}` after `{change}`")));
            }
        }
        Ok(())
    }

    /// Refuses a baseline that is not run, or that has nothing to be compared with.
    pub(super) fn check_baseline(&self) -> Result<()> {
        let Some(baseline) = &self.recipe.baseline else { return Ok(()) };
        let names = BTreeSet::from_iter(self.schemes.iter().map(|planned| planned.scheme.to_string()));
        if !names.contains(baseline) {
            let names = shortened(&names.into_iter().collect::<Vec<_>>().join("; "), 400);
            bail!(
                "the experiment does not run `{baseline}`; add it as a [[scheme]], or name one of: {names}"
            );
        }
        let has_rival = |schemes: &[PlannedScheme]| {
            schemes.len() > 1 && schemes.iter().any(|planned| planned.scheme.to_string() == *baseline)
        };
        if !self.schemes_by_cluster().any(|(_, schemes)| has_rival(schemes)) {
            bail!("no other scheme runs on the same nodes as `{baseline}`; add one, or remove the baseline");
        }
        Ok(())
    }

    /// A cluster with very many different weights is left out, to keep the manifest short.
    fn weights_from_files(&self) -> BTreeMap<String, BTreeMap<String, u64>> {
        const MOST_WEIGHTS: usize = 200;
        let mut weights = BTreeMap::new();
        for planned in
            self.clusters.iter().filter(|planned| planned.label != planned.template.len().to_string())
        {
            let counts = planned.template.draw(self.trial(0)).live_nodes_by_weight();
            if counts.len() <= MOST_WEIGHTS {
                weights.insert(planned.label.clone(), counts);
            }
        }
        weights
    }

    pub fn manifest(&self, shard: Option<RunPart>) -> Result<Manifest> {
        let mut defaults = BTreeMap::new();
        for planned in &self.schemes {
            let kind = &planned.scheme.spec().kind;
            if !defaults.contains_key(kind) {
                defaults.insert(kind.clone(), defaults_of(Kind::named(kind)?.options));
            }
        }
        for kind in workload::KINDS {
            if self.workloads.iter().any(|workload| workload.spec().kind == kind.name) {
                defaults.insert(kind.name.to_owned(), defaults_of(kind.options));
            }
        }
        let of_files = self.workloads.iter().filter(|workload| workload.keys().is_stored());
        Ok(Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            files: Default::default(),
            experiment: self.recipe.clone(),
            swept: self.swept(&defaults),
            defaults,
            code: super::fingerprint::of_registered_code(self),
            weights: self.weights_from_files(),
            keys: of_files.map(|workload| (workload.spec().to_string(), workload.keys().count())).collect(),
            inputs: self.inputs.clone(),
            shard,
            processor: (self.is_timed && shard.is_none_or(|part| part.index == 1))
                .then(super::stopwatch::processor),
            digests: BTreeMap::new(),
        })
    }
}

/// Returns the cluster with as many nodes as it has at any step of the scenario.
pub(super) fn grown_as_in(scenario: &Scenario, start: &Cluster, trial: Trial) -> Result<Cluster> {
    match scenario.most_nodes(start) - start.len() {
        0 => Ok(start.clone()),
        count => Ok(Transition::of_step(start, Step::Add { count, weight: 1.0 }, trial)?.after),
    }
}

/// Tries the scheme on the scenario's `largest` cluster, and each option that the scenario sets.
fn check_scenario(scheme: &Scheme, scenario: &Scenario, largest: &Cluster) -> Result<()> {
    let try_all = || {
        let mut scheme = scheme.clone();
        scheme.check(largest).or_else(pass_if_unsupported)?;
        for (option, value) in scenario.changes.iter().filter_map(Change::setting) {
            scheme = scheme.with_option(option, value)?;
            scheme.check(largest).or_else(pass_if_unsupported)?;
        }
        Ok(())
    };
    try_all().or_else(pass_if_unsupported)
}

fn pass_if_unsupported(error: Error) -> Result<()> {
    if error.is_unsupported() { Ok(()) } else { Err(error) }
}

pub(super) fn check_row_count(rows: u128) -> Result<u64> {
    if rows > limits::RESULT_ROWS.into() {
        let rows = grouped(rows);
        let most = grouped(limits::RESULT_ROWS);
        bail!(
            "that makes {rows} result rows or more, over the limit of {most}; use fewer trials or a coarser sweep"
        );
    }
    Ok(rows as u64)
}

fn defaults_of(options: &[OptionInfo]) -> BTreeMap<String, String> {
    let with_default = options.iter().filter(|option| !option.default.is_empty());
    with_default.map(|option| (option.name.to_owned(), option.default.to_owned())).collect()
}
