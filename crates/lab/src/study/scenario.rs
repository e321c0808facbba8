//! Scenarios: balance, movement and memory after each of a chain of changes.

use std::sync::Arc;

use shardlab_core::cluster::{Change, Cluster, Scenario};
use shardlab_core::error::{Context, Error, Result};
use shardlab_core::measure::{Balance, MeasureId, PerMeasure, StepOutcome, SteppedKeys};
use shardlab_core::scheme::{History, Scheme, ShareLaw};
use shardlab_core::trial::Trial;

use super::balance::{self, CV, MAX_MEAN, MEMORY_BYTES, MIN_MEAN, UNSERVED};
use super::cell::ChangeInTheory;
use super::movement::{self, IDEAL, MOVED, NEEDLESS};
use super::replicas::{COPIES_MAX_MEAN, COPIES_MOVED};
use super::share_theory::ShareTheory;
use super::{
    CellInTrial, Fields, Needs, RowInTheory, Rows, Setting, Study, StudyKind, Typical, read_scenarios,
};
use crate::results::{Metric, StepLabel, Unit};

pub(super) const KIND: StudyKind = StudyKind {
    file: "steps.csv",
    fields: &["scenario"],
    // The files take the first of these out, and put it beside the step's labels.
    metrics: &[
        LIVE_NODES,
        CV,
        MAX_MEAN,
        MIN_MEAN,
        MOVED,
        IDEAL,
        NEEDLESS,
        MOVED_TOTAL,
        IDEAL_TOTAL,
        UNSERVED,
        MEMORY_BYTES,
    ],
    read,
};

const LIVE_NODES: Metric = Metric::new("live_nodes", Unit::Plain, "how many nodes are live after a step");
pub(crate) const MOVED_TOTAL: Metric =
    Metric::new("moved_total", Unit::Share, "the shares that a scenario's steps have moved, added up")
        .charted("What has moved in all", "share of {measure} moved, in all");
pub(crate) const IDEAL_TOTAL: Metric =
    Metric::new("ideal_total", Unit::Share, "the ideal shares of a scenario's steps, added up");

/// With fewer slots than this for each node, whole slots can move over 1% more or less than the ideal.
const SLOTS_FOR_IDEAL: usize = 100;

/// Its events are the steps of each scenario in turn, each from its step 0.
struct ScenarioStudy {
    scenarios: Vec<Scenario>,
    /// Whether some scheme keeps copies by itself, so that its steps have columns for those.
    has_stores: bool,
}

fn read(fields: &Fields, setting: &Setting) -> Result<Option<Box<dyn Study>>> {
    let scenarios = read_scenarios(fields)?;
    Ok(if scenarios.is_empty() {
        None
    } else {
        Some(Box::new(ScenarioStudy { scenarios, has_stores: setting.own_copies.is_some() }))
    })
}

impl ScenarioStudy {
    /// Returns each scenario with the event of its step 0.
    fn with_first_events(&self) -> Vec<(&Scenario, usize)> {
        let (mut all, mut event) = (Vec::new(), 0);
        for scenario in &self.scenarios {
            all.push((scenario, event));
            event += 1 + scenario.changes.len();
        }
        all
    }
}

impl Study for ScenarioStudy {
    fn events(&self) -> Vec<String> {
        let mut events = Vec::new();
        for scenario in &self.scenarios {
            events.push(String::new());
            events.extend(scenario.changes.iter().map(Change::to_string));
        }
        events
    }

    fn steps(&self) -> Vec<StepLabel> {
        let mut steps = Vec::new();
        for scenario in &self.scenarios {
            let name: Arc<str> = scenario.name.as_str().into();
            steps.extend(
                (0..=scenario.changes.len() as u64).map(|step| StepLabel { scenario: name.clone(), step }),
            );
        }
        steps
    }

    fn further_columns(&self) -> Vec<String> {
        [COPIES_MAX_MEAN, COPIES_MOVED]
            .iter()
            .filter(|_| self.has_stores)
            .map(|metric| metric.name.to_owned())
            .collect()
    }

    fn needs(&self) -> Needs {
        Needs { reads_keys_again: true, ..Needs::default() }
    }

    fn check(&self, cluster: &Cluster, label: &str, trial: Trial) -> Result<()> {
        self.scenarios.iter().try_for_each(|scenario| scenario.check(cluster, label, trial))
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        for (scenario, first_event) in self.with_first_events() {
            measure_steps(cell, scenario, first_event, rows)?;
        }
        Ok(())
    }

    fn theory_of_rows(&self, rows: &mut [RowInTheory]) {
        for (scenario, first_event) in self.with_first_events() {
            let start = rows.partition_point(|row| row.event < first_event);
            let end = rows.partition_point(|row| row.event <= first_event + scenario.changes.len());
            expect_steps(scenario, &mut rows[start..end]);
        }
    }
}

/// The running totals of a scenario. A measure has none from the first step that could not compare it.
struct Totals {
    moved: PerMeasure<f64>,
    ideal: f64,
}

/// A scenario ends at the first step that the scheme cannot make.
fn measure_steps(cell: &CellInTrial, scenario: &Scenario, first_event: usize, rows: &mut Rows) -> Result<()> {
    let mut keys = cell.stepped_keys()?;
    keys.expect_steps(scenario.changes.len());
    let mut totals = Totals { moved: keys.loads().map(|_| 0.0), ideal: 0.0 };
    add_rows(rows, first_event, &keys, None, &totals)?;
    for (number, change) in (1..).zip(&scenario.changes) {
        // The plan has found these nodes in one trial, so only chance can have taken them away in this one.
        let step = keys.resolve(change).map_err(|cause| {
            Error::unsupported(format!("after what earlier steps picked in some trials, {cause}"))
        });
        let outcome = step.and_then(|step| keys.take(step));
        let outcome = rows.if_supported(first_event + number, outcome);
        let Some(outcome) =
            outcome.at(format_args!("scenario `{}`, step {number}, `{change}`", scenario.name))?
        else {
            break;
        };
        totals.moved = totals.moved.zip(&outcome.shares, |total, shares| total + shares.moved);
        totals.ideal += outcome.ideal;
        add_rows(rows, first_event + number, &keys, Some(&outcome), &totals)?;
    }
    Ok(())
}

fn add_rows(
    rows: &mut Rows,
    event: usize,
    keys: &SteppedKeys,
    outcome: Option<&StepOutcome>,
    totals: &Totals,
) -> Result<()> {
    let copies_max_mean = keys.max_mean_of_copies()?;
    let unserved = keys.unserved_despite_copies();
    let cluster = keys.cluster();
    let fair = cluster.fair_shares();
    let live_nodes = cluster.live_count();
    for (measure, loads) in keys.loads().iter() {
        let row = rows.add(event, measure);
        let balance = Balance::new(loads, &fair, true);
        row.note = outcome.and_then(|outcome| outcome.facts.caveat).map(Into::into);
        row.set(LIVE_NODES, live_nodes as f64);
        row.set(CV, balance.cv);
        row.set(MAX_MEAN, balance.max_mean);
        row.set(MIN_MEAN, balance.min_mean);
        let despite_copies = unserved.as_ref().and_then(|shares| shares.get(measure));
        row.set(UNSERVED, despite_copies.copied().unwrap_or_else(|| loads.unserved(cluster)));
        if let Some(&max_mean) = copies_max_mean.as_ref().and_then(|all| all.get(measure)) {
            row.set(COPIES_MAX_MEAN, max_mean);
        }
        if let Some(amount) = outcome.and_then(|outcome| outcome.copies_made.as_ref()?.amounts.get(measure)) {
            row.set(COPIES_MOVED, amount.share());
        }
        if let Some(outcome) = outcome
            && let Some(shares) = outcome.shares.get(measure)
        {
            row.set(MOVED, shares.moved);
            row.set(IDEAL, outcome.ideal);
            row.set(NEEDLESS, shares.needless);
        }
        if let Some(&moved) = totals.moved.get(measure) {
            row.set(MOVED_TOTAL, moved);
            row.set(IDEAL_TOTAL, totals.ideal);
        }
        if measure == MeasureId::Keys {
            row.set(MEMORY_BYTES, keys.bytes() as f64);
        }
    }
    Ok(())
}

/// Goes through the steps once, for all the workloads and measures of one scheme on one cluster.
/// `rows` are in the order of their steps.
fn expect_steps(scenario: &Scenario, rows: &mut [RowInTheory]) {
    let Some(start) = rows.first().map(|row| row.cell.scheme) else { return };
    let mut rows_by_step = rows.chunk_by_mut(|a, b| a.event == b.event);
    for row in rows_by_step.next().into_iter().flatten() {
        balance::expect(&row.cell, &start.before, &mut row.expected);
    }
    // Slots that were dealt by hand follow no law, and may stay as they were dealt.
    if start.scheme.has_movable_slots() && !start.before.has_law() {
        return;
    }
    let mut scheme = start.scheme.clone();
    let mut cluster = start.before.cluster.clone();
    let mut law = share_law(&scheme, &cluster);
    let mut follows_chance = false;
    let mut moved_total = Some(0.0);
    for (change, rows) in scenario.changes.iter().zip(rows_by_step) {
        let Some(Typical { transition, is_random }) =
            Typical::of(&mut cluster, change, follows_chance, start.trial)
        else {
            return;
        };
        let (Ok(facts), Ok(next)) = (scheme.change_facts(&transition), scheme.after(&transition.step)) else {
            return;
        };
        let nodes = cluster.len().max(transition.after.len());
        let is_coarse = matches!(scheme.properties().history, History::Slots(slots) if (slots as usize) < SLOTS_FOR_IDEAL * nodes);
        let law_before = std::mem::replace(&mut law, share_law(&next, &transition.after));
        let in_theory = ChangeInTheory {
            transition: &transition,
            law: facts.movement_law.filter(|_| !is_coarse),
            after: ShareTheory::new(&transition.after, law.clone()),
            whole_slots: None,
        };
        let expected = movement::expected(&ShareTheory::new(&cluster, law_before), &in_theory);
        moved_total = moved_total.zip(expected.moved).map(|(total, moved)| total + moved);
        for row in rows {
            balance::expect(&row.cell, &in_theory.after, &mut row.expected);
            if row.cell.falls_independently() {
                row.expected.set_theory(MOVED, expected.moved);
                row.expected.set_theory(NEEDLESS, expected.needless);
                row.expected.set_theory(MOVED_TOTAL, moved_total);
            }
        }
        (scheme, cluster, follows_chance) = (next, transition.after.clone(), is_random);
    }
}

fn share_law(scheme: &Scheme, cluster: &Cluster) -> Option<ShareLaw> {
    scheme.facts(cluster).ok()?.share_law
}
