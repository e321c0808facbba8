//! What is left of a plan, as the cluster stands now.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use shardlab_core::error::{Result, bail, error};
use shardlab_core::scheme::REDIS_SLOTS;
use shardlab_import::cluster_nodes::ListedNode;

use super::atomic::{self, Dialect};
use super::plan::PlannedMove;
use super::shards::{REPLAN, Shards};
use super::{Apply, checks, memory, slot_keys};
use crate::link::Link;
use crate::survey::{Survey, listing_of};

/// News of a change needs a moment to reach every node.
pub(super) const TIME_TO_SETTLE: Duration = Duration::from_secs(5);
const TIME_BETWEEN_SURVEYS: Duration = Duration::from_millis(200);
/// This is the default of `cluster-node-timeout`.
const USUAL_NODE_TIMEOUT: Duration = Duration::from_secs(15);

/// A job is the moves that are still to be made, and the connections to make them with.
pub struct Job {
    pub(super) survey: Survey,
    /// They are in the order in which they are to be made.
    pub(super) moves: Vec<Move>,
    /// A master that is silent for this long may be replaced.
    pub(super) node_timeout: Duration,
    notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub slot: u32,
    pub from: usize,
    pub to: usize,
    pub stage: Stage,
    /// The kind of atomic migration that is to be used, if any.
    pub atomic: Option<Dialect>,
    pub keys: u64,
    /// This is measured only where a master's memory has a limit.
    pub bytes: Option<u64>,
}

/// A stage is how far an earlier run has taken a move.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// The target owns the slot, but another master still has its mark.
    HandedOver,
    HalfMoved,
    NotStarted,
}

/// A preview is what a job will move.
pub struct Preview {
    pub flows: Vec<Flow>,
    pub slots: usize,
    pub atomic_slots: usize,
    pub notes: Vec<String>,
}

/// A flow is all that goes from one master to another.
pub struct Flow {
    pub from: String,
    pub to: String,
    pub slots: usize,
    pub keys: u64,
    pub bytes: Option<u64>,
}

impl Job {
    pub(super) fn first(apply: &Apply) -> Result<Self> {
        let mut survey = settled(apply, Instant::now() + TIME_TO_SETTLE)?;
        let shards = Shards::find(apply, &mut survey, &[])?;
        Self::checked(apply, survey, &shards, true)
    }

    /// Looks at the cluster again after a disturbance. A failover is given the time that it needs.
    pub(super) fn renewed(&self, apply: &Apply, may_be_atomic: bool) -> Result<Self> {
        let deadline = Instant::now() + 2 * self.node_timeout + TIME_TO_SETTLE;
        let mut survey = loop {
            sleep(TIME_BETWEEN_SURVEYS);
            match settled(apply, deadline) {
                Err(_) if Instant::now() < deadline => {}
                outcome => break outcome?,
            }
        };
        let earlier: &[ListedNode] = &self.survey.listing;
        let shards = Shards::find(apply, &mut survey, earlier)?;
        Self::checked(apply, survey, &shards, may_be_atomic)
    }

    fn checked(apply: &Apply, mut survey: Survey, shards: &Shards, may_be_atomic: bool) -> Result<Self> {
        checks::refuse_foreign_marks(&apply.plan, &survey, shards)?;
        let mut moves = Vec::new();
        for planned in &apply.plan.moves {
            moves.extend(what_is_left(planned, &survey, shards)?);
        }
        put_in_order(&mut moves);
        if may_be_atomic {
            atomic::choose(&mut survey, &mut moves)?;
        }
        checks::check_all(&mut survey, &moves)?;
        for (index, master) in survey.masters.iter_mut().enumerate() {
            let mut leaving: Vec<&mut Move> = moves.iter_mut().filter(|each| each.from == index).collect();
            let slots: Vec<u32> = leaving.iter().map(|each| each.slot).collect();
            for (each, keys) in leaving.iter_mut().zip(slot_keys::count(&mut master.link, &slots)?) {
                each.keys = keys;
            }
        }
        memory::check_plan(apply, &mut survey, &mut moves)?;

        let mut notes = shards.stand_ins(&survey);
        for each in moves.iter().filter(|each| each.stage != Stage::NotStarted) {
            notes.push(format!("Slot {} is half-way through its move, and is finished first.", each.slot));
        }
        let setting = survey.masters[0].link.setting("cluster-node-timeout")?;
        let milliseconds = setting.and_then(|text| text.parse().ok());
        let node_timeout = milliseconds.map_or(USUAL_NODE_TIMEOUT, Duration::from_millis);
        Ok(Self { survey, moves, node_timeout, notes })
    }

    pub fn preview(&self) -> Preview {
        let name = |master: usize| self.survey.masters[master].name.clone();
        let mut flows = BTreeMap::new();
        for each in &self.moves {
            let flow = flows.entry((name(each.from), name(each.to))).or_insert_with(|| Flow {
                from: name(each.from),
                to: name(each.to),
                slots: 0,
                keys: 0,
                bytes: Some(0),
            });
            flow.slots += 1;
            flow.keys += each.keys;
            flow.bytes = flow.bytes.zip(each.bytes).map(|(sum, bytes)| sum + bytes);
        }
        Preview {
            flows: flows.into_values().collect(),
            slots: self.moves.len(),
            atomic_slots: self.moves.iter().filter(|each| each.atomic.is_some()).count(),
            notes: self.notes.clone(),
        }
    }
}

/// Returns a connection to the first node of the plan that answers.
pub(super) fn entry(apply: &Apply) -> Result<Link> {
    let mut first_failure = None;
    for address in apply.plan.nodes() {
        match Link::open(address, &apply.login).and_then(|mut link| listing_of(&mut link).map(|_| link)) {
            Ok(link) => return Ok(link),
            Err(cause) => first_failure = first_failure.or(Some(cause)),
        }
    }
    Err(first_failure.unwrap_or_else(|| error!("the plan has no moves")))
}

/// Surveys the cluster until it is in good order, or until the deadline has passed.
pub(super) fn settled(apply: &Apply, mut deadline: Instant) -> Result<Survey> {
    let mut entry = entry(apply)?;
    loop {
        // An atomic migration goes on after the run that started it has been killed.
        let attempt = Survey::take(&mut entry, &apply.login).and_then(|mut survey| {
            if atomic::is_busy_with(&apply.plan, &mut survey)? {
                deadline = deadline.max(Instant::now() + TIME_TO_SETTLE);
                bail!("an atomic migration is running; wait until it has ended");
            }
            survey.check_agreement()?;
            check_states(&mut survey)?;
            Ok(survey)
        });
        if attempt.is_ok() || Instant::now() >= deadline {
            return attempt;
        }
        sleep(TIME_BETWEEN_SURVEYS);
        entry = self::entry(apply)?;
    }
}

fn check_states(survey: &mut Survey) -> Result<()> {
    for master in &mut survey.masters {
        // When the source of a slot is replaced, the target may take the slot to have no live owner.
        let has_lost_an_owner =
            master.marks.iter().any(|mark| mark.slot < REDIS_SLOTS && master.owner_of(mark.slot).is_none());
        if master.link.info(&["cluster"])?.text("cluster_state") != "ok" && !has_lost_an_owner {
            bail!("{} says that the cluster is down; mend it first", master.name);
        }
    }
    Ok(())
}

/// Returns `None` for a move that has been made.
fn what_is_left(planned: &PlannedMove, survey: &Survey, shards: &Shards) -> Result<Option<Move>> {
    let slot = planned.slot;
    let to = shards.master_for(&planned.to, survey)?;
    let marked = survey.marks().find(|(_, mark)| mark.slot == slot).map(|(master, _)| master);
    let (from, stage) = match (survey.claims(to, slot), marked) {
        (true, None) => return Ok(None),
        (true, Some(master)) => (master, Stage::HandedOver),
        (false, None) => (shards.master_for(&planned.from, survey)?, Stage::NotStarted),
        (false, Some(_)) => (shards.master_for(&planned.from, survey)?, Stage::HalfMoved),
    };
    if stage != Stage::HandedOver && !survey.claims(from, slot) {
        bail!("slot {slot} is not on {}; {REPLAN}", survey.masters[from].name);
    }
    Ok(Some(Move { slot, from, to, stage, atomic: None, keys: 0, bytes: None }))
}

/// Open slots come first. Among neighbouring moves from one source the order makes no difference to any
/// master's memory, so those to one target are put together, and can then share an atomic migration.
fn put_in_order(moves: &mut [Move]) {
    moves.sort_by_key(|each| each.stage == Stage::NotStarted);
    for neighbours in moves.chunk_by_mut(|a, b| a.from == b.from && a.stage == b.stage) {
        neighbours.sort_by_key(|each| each.to);
    }
}
