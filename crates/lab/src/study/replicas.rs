//! Replicas: how even the copies of keys are, how many a change makes anew, and what failures lose.

use shardlab_core::cluster::Change;
use shardlab_core::error::{Result, unsupported};
use shardlab_core::limits;
use shardlab_core::measure::{Balance, Copies, CopiesMade, Survivors};
use shardlab_core::scheme::{Changed, Deployment, Replication};
use shardlab_core::spec::{choose, whole_number};
use shardlab_core::theory::movement::all_copies_lost;

use super::{CellInTheory, CellInTrial, ExpectedRow, Fields, Needs, Rows, Setting, Study, StudyKind};
use crate::results::{Metric, Unit};

pub(super) const KIND: StudyKind = StudyKind {
    file: "replicas.csv",
    fields: &["replicas", "replicas_by", "failures"],
    metrics: &[COPIES_CV, COPIES_MAX_MEAN, COPIES_MOVED, LOSS_CHANCE, LOST],
    read,
};

const COPIES_CV: Metric = Metric::new("copies_cv", Unit::Plain, "the cv when every copy counts");
pub(crate) const COPIES_MAX_MEAN: Metric =
    Metric::new("copies_max_mean", Unit::Ratio, "the max/mean when every copy counts")
        .charted("Copies on the busiest node", "max / mean of copies");
pub(crate) const COPIES_MOVED: Metric =
    Metric::new("copies_moved", Unit::Share, "the share of copies that a change makes anew")
        .charted("Copies that {change} makes", "share of all copies");
pub(crate) const LOSS_CHANCE: Metric =
    Metric::new("loss_chance", Unit::Share, "the chance that random failures take every copy of something");
const LOST: Metric =
    Metric::new("lost", Unit::Share, "the mean share that loses every copy to random failures");

/// These are measured where some scheme of the experiment keeps copies by itself.
pub(super) const OF_STORES: &[Metric] = &[COPIES_DONORS, QUORUM_LOSS_CHANCE, QUORUM_LOST];
const COPIES_DONORS: Metric =
    Metric::new("copies_donors", Unit::Plain, "how many nodes hand copies over in a change");
pub(crate) const QUORUM_LOSS_CHANCE: Metric = Metric::new(
    "quorum_loss_chance",
    Unit::Share,
    "the chance that random failures leave something without a quorum",
)
.charted("Chance of losing a quorum", "chance of losing one");
const QUORUM_LOST: Metric =
    Metric::new("quorum_lost", Unit::Share, "the mean share that random failures leave without a quorum");

/// These start the labels `replicas:R` and `fail-any:K` in the `change` column.
pub(crate) const REPLICAS_LABEL: &str = "replicas";
pub(crate) const FAILURES_LABEL: &str = "fail-any";

struct ReplicaStudy {
    /// The rule of the schemes that have none of their own.
    rule: Replication,
    has_stores: bool,
    events: Vec<Event>,
}

enum Event {
    /// The cluster as it starts.
    Start,
    Change(Change),
    /// This many random nodes fail together.
    Failures(usize),
}

fn read(fields: &Fields, setting: &Setting) -> Result<Option<Box<dyn Study>>> {
    let has_stores = setting.own_copies.is_some();
    if !has_stores {
        fields.require("replicas_by", "replicas")?;
        fields.require("failures", "replicas")?;
    }
    let own_copies = setting.own_copies.map(|copies| copies as u64);
    let Some(copies) = fields.integer("replicas", 1..=16)?.or(own_copies) else { return Ok(None) };
    let read_domain =
        |text: &str| choose(text, &[("node", false), ("zone", true)]).map(|(by_zone, _)| by_zone);
    let by_zone = fields.one("replicas_by", read_domain)?.unwrap_or(false);
    // By default as many fail as can take every copy, and for a store also as many as can take a quorum.
    let mut failures = vec![copies];
    if has_stores && copies > 1 {
        failures.insert(0, copies.div_ceil(2));
    }
    if fields.has("failures") {
        failures = fields.each("failures", |text| whole_number(text, 1..=limits::NODES as u64))?;
    }
    let mut events = vec![Event::Start];
    events.extend(setting.changes.iter().cloned().map(Event::Change));
    events.extend(failures.into_iter().map(|count| Event::Failures(count as usize)));
    Ok(Some(Box::new(ReplicaStudy {
        rule: Replication { copies: copies as usize, by_zone },
        has_stores,
        events,
    })))
}

impl Study for ReplicaStudy {
    fn events(&self) -> Vec<String> {
        let label = |event: &Event| match event {
            Event::Start => format!("{REPLICAS_LABEL}:{}", self.rule.copies),
            Event::Change(change) => change.to_string(),
            Event::Failures(count) => format!("{FAILURES_LABEL}:{count}"),
        };
        self.events.iter().map(label).collect()
    }

    fn needs(&self) -> Needs {
        Needs { reads_keys_again: true, copies: self.rule.copies, ..Needs::default() }
    }

    fn further_columns(&self) -> Vec<String> {
        OF_STORES.iter().filter(|_| self.has_stores).map(|metric| metric.name.to_owned()).collect()
    }

    fn measure(&self, cell: &CellInTrial, rows: &mut Rows) -> Result<()> {
        // A scheme that keeps no copies is marked once, at the first event.
        let Some(deployment) = rows.if_supported(0, cell.deploy()?.with_replication(self.rule))? else {
            return Ok(());
        };
        let Some(copies) = rows.if_supported(0, Copies::new(cell.hashed, &deployment))? else {
            return Ok(());
        };
        for (index, event) in self.events.iter().enumerate() {
            match event {
                Event::Start => self.add_balance(&deployment, &copies, rows, index),
                Event::Change(change) => {
                    let busiest = cell.measurement.loads.keys.busiest();
                    let changed = deployment.change(change, Some(busiest), cell.hashed.keys.trial());
                    let made = changed.and_then(|changed| self.made_by(&copies, &deployment, &changed));
                    let Some(made) = rows.if_supported(index, made)? else { continue };
                    for (measure, amount) in made.amounts.iter() {
                        let row = rows.add(index, measure);
                        row.set(COPIES_MOVED, amount.share());
                        if self.has_stores {
                            row.set(COPIES_DONORS, made.donors as f64);
                        }
                    }
                }
                Event::Failures(count) => self.add_losses(&copies, *count, rows, index)?,
            }
        }
        Ok(())
    }

    fn theory(&self, cell: &CellInTheory, event: usize, row: &mut ExpectedRow) {
        // A system's own copies may be fewer than its rule asks, or be down from the start.
        if let Event::Failures(count) = self.events[event]
            && cell.scheme.scheme.properties().own_copies.is_none()
        {
            let live = cell.scheme.before.cluster.live_count();
            row.set_theory(LOST, Some(all_copies_lost(live, count, self.rule.copies)));
        }
    }
}

impl ReplicaStudy {
    fn add_balance(&self, deployment: &Deployment, copies: &Copies, rows: &mut Rows, event: usize) {
        let (fair, (count, _)) = (deployment.fair_shares_of_copies(), deployment.rule_for_copies());
        for (measure, loads) in copies.loads().iter() {
            let balance = Balance::new(loads, &fair, true);
            let row = rows.add(event, measure);
            row.set(COPIES_CV, balance.cv);
            row.set(COPIES_MAX_MEAN, balance.max_mean);
            if count != self.rule.copies {
                row.note =
                    Some(format!("the scheme's own rf of {count} holds in all its rows of copies").into());
            }
        }
    }

    fn made_by(&self, copies: &Copies, before: &Deployment, changed: &Changed) -> Result<CopiesMade> {
        if let Some(rule) = before.replication() {
            if changed.after.placement().key_hash() != before.placement().key_hash() {
                unsupported!("copies are not followed from one hash to another");
            }
            rule.check(&changed.after)?;
        }
        copies.made_by(&changed.after, &changed.transition)
    }

    fn add_losses(&self, copies: &Copies, failures: usize, rows: &mut Rows, event: usize) -> Result<()> {
        let Some(losses) = rows.if_supported(event, copies.loss(failures, Survivors::One))? else {
            return Ok(());
        };
        let of_quorums = self.has_stores.then(|| copies.loss(failures, Survivors::Quorum)).transpose()?;
        for (measure, loss) in losses.iter() {
            let row = rows.add(event, measure);
            row.set(LOSS_CHANCE, loss.chance);
            row.set(LOST, loss.share);
            if let Some(loss) = of_quorums.as_ref().and_then(|losses| losses.get(measure)) {
                row.set(QUORUM_LOSS_CHANCE, loss.chance);
                row.set(QUORUM_LOST, loss.share);
            }
        }
        Ok(())
    }
}
