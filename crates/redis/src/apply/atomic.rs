//! Atomic migration, in which the servers move whole slots with all their databases. One that fails or is
//! cancelled leaves every key on the source.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::thread::sleep;
use std::time::{Duration, Instant};

use redis::{Cmd, FromRedisValue, Value};
use shardlab_core::cluster::parse_slot_range;
use shardlab_core::error::{Result, bail, error};

use super::job::{Move, Stage};
use super::plan::SlotPlan;
use super::run::Run;
use super::{Halt, slot_keys};
use crate::link::{Link, command};
use crate::survey::{Master, Survey};

/// Each migration forks the source, so small slots share one, up to these limits.
const MOST_SLOTS_TOGETHER: usize = 128;
const MOST_KEYS_TOGETHER: u64 = 100_000;
const MOST_FAILURES_IN_A_ROW: u32 = 2;
/// Redis may refuse a migration for a moment after the one before has ended.
const TIME_TO_START: Duration = Duration::from_secs(30);
const LONGEST_TIME_BETWEEN_POLLS: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// From Redis 8.4, the target imports.
    Redis,
    /// From Valkey 9, the source exports.
    Valkey,
}

/// A migration is one that a master leads, or has led.
struct Migration {
    id: String,
    slots: Vec<RangeInclusive<u32>>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Running,
    Done,
    /// It has failed for this reason, and Redis tries again until it is cancelled.
    Failing(String),
    Ended(String),
}

impl Dialect {
    /// Returns `None` for a server that has no atomic migration, or does not allow it to this user.
    fn of(link: &mut Link) -> Result<Option<Self>> {
        for dialect in [Self::Redis, Self::Valkey] {
            if link.try_ask(&dialect.list_command())?.is_ok() {
                let empty_start = link.try_ask(&dialect.start_command(&[], "no-node"))?;
                return Ok(
                    Some(dialect).filter(|_| !empty_start.is_err_and(|refusal| refusal.is_forbidden()))
                );
            }
        }
        Ok(None)
    }

    fn leader(self, each: &Move) -> usize {
        if self == Self::Redis { each.to } else { each.from }
    }

    fn list_command(self) -> Cmd {
        command(if self == Self::Redis {
            "CLUSTER MIGRATION STATUS ALL"
        } else {
            "CLUSTER GETSLOTMIGRATIONS"
        })
    }

    fn start_command(self, slots: &[u32], target_id: &str) -> Cmd {
        let ranges: Vec<(u32, u32)> =
            slots.chunk_by(|a, b| a + 1 == *b).map(|range| (range[0], range[range.len() - 1])).collect();
        match self {
            Self::Redis => command("CLUSTER MIGRATION IMPORT").arg(ranges).clone(),
            Self::Valkey => {
                command("CLUSTER MIGRATESLOTS SLOTSRANGE").arg(ranges).arg("NODE").arg(target_id).clone()
            }
        }
    }

    fn cancel_command(self, migration: &Migration) -> Cmd {
        match self {
            Self::Redis => command("CLUSTER MIGRATION CANCEL ID").arg(&migration.id).clone(),
            Self::Valkey => command("CLUSTER CANCELSLOTMIGRATIONS"),
        }
    }

    /// Returns the migrations that this master leads, the newest first.
    fn migrations(self, link: &mut Link) -> Result<Vec<Migration>> {
        let [id, slots, reason, leading] = match self {
            Self::Redis => ["id", "slots", "last_error", "import"],
            Self::Valkey => ["name", "slot_ranges", "message", "EXPORT"],
        };
        let mut migrations = Vec::new();
        for fields in link.ask::<Vec<HashMap<String, Value>>>(&self.list_command())? {
            let text = |name: &str| {
                fields
                    .get(name)
                    .and_then(|value| String::from_redis_value_ref(value).ok())
                    .unwrap_or_default()
            };
            let state = match (self, text("state").as_str()) {
                (_, "completed" | "success") => State::Done,
                (_, "canceled" | "cancelled") | (Self::Valkey, "failed") => State::Ended(text(reason)),
                (Self::Redis, _) if !text(reason).is_empty() => State::Failing(text(reason)),
                _ => State::Running,
            };
            if text("operation") == leading {
                let slots = text(slots).split_whitespace().map(parse_slot_range).collect::<Result<_>>()?;
                migrations.push(Migration { id: text(id), slots, state });
            }
        }
        Ok(migrations)
    }
}

impl Migration {
    fn each_slot(&self) -> impl Iterator<Item = u32> {
        self.slots.iter().cloned().flatten()
    }
}

/// Returns the migrations of a master that have not ended.
fn unfinished(master: &mut Master) -> Result<Vec<(Dialect, Migration)>> {
    let Some(dialect) = Dialect::of(&mut master.link)? else { return Ok(Vec::new()) };
    let mut migrations = dialect.migrations(&mut master.link)?;
    migrations.retain(|migration| matches!(migration.state, State::Running | State::Failing(_)));
    Ok(migrations.into_iter().map(|migration| (dialect, migration)).collect())
}

/// Returns whether some of the plan's slots are being migrated, and refuses a migration of any others.
pub(super) fn is_busy_with(plan: &SlotPlan, survey: &mut Survey) -> Result<bool> {
    let mut is_busy = false;
    for master in &mut survey.masters {
        for (_, migration) in unfinished(master)? {
            if let Some(slot) = migration.each_slot().find(|&slot| plan.move_of(slot).is_none()) {
                bail!(
                    "{} is in another atomic migration, of slot {slot}; wait until that has ended",
                    master.name
                );
            }
            is_busy |= migration.state == State::Running;
        }
    }
    Ok(is_busy)
}

/// Cancels what a run that was killed has left failing.
pub(super) fn cancel_leftovers(survey: &mut Survey) -> Result<()> {
    for master in &mut survey.masters {
        for (dialect, migration) in unfinished(master)? {
            if matches!(migration.state, State::Failing(_)) {
                master.link.ask::<()>(&dialect.cancel_command(&migration))?;
            }
        }
    }
    Ok(())
}

/// Gives a dialect to each move whose masters share one. A half-moved slot must be finished key by key.
pub(super) fn choose(survey: &mut Survey, moves: &mut [Move]) -> Result<()> {
    let dialects: Vec<Option<Dialect>> =
        survey.masters.iter_mut().map(|master| Dialect::of(&mut master.link)).collect::<Result<_>>()?;
    for each in moves.iter_mut().filter(|each| each.stage == Stage::NotStarted) {
        each.atomic = dialects[each.from].filter(|_| dialects[each.from] == dialects[each.to]);
    }
    Ok(())
}

/// Returns how many of the first moves can be made in one migration, which is at least one.
pub(super) fn count_together(moves: &[Move]) -> usize {
    let first = &moves[0];
    let mut keys = first.keys;
    let can_join = |each: &&Move| {
        keys += each.keys;
        first.atomic.is_some() && (each.from, each.to) == (first.from, first.to) && keys <= MOST_KEYS_TOGETHER
    };
    1 + moves[1..].iter().take(MOST_SLOTS_TOGETHER - 1).take_while(can_join).count()
}

impl Run<'_> {
    /// The moves all have one source and one target.
    pub(super) fn move_atomically(&mut self, dialect: Dialect, moves: &[Move]) -> Result<(), Halt> {
        let first = &moves[0];
        let mut slots: Vec<u32> = moves.iter().map(|each| each.slot).collect();
        slots.sort_unstable();
        let counts = slot_keys::count(&mut self.job.survey.masters[first.from].link, &slots)?;
        for (&slot, keys) in slots.iter().zip(counts) {
            self.ledger.note_keys(slot, keys);
        }
        self.epochs.wait_for_target(&mut self.job.survey, first)?;
        self.start_migration(dialect, first, &slots)?;
        self.await_migration(dialect, first, &slots)?;
        self.atomic_failures_in_a_row = 0;
        self.epochs.note(&self.job.survey.masters[first.to].link.info(&["cluster"])?)?;
        Ok(())
    }

    fn start_migration(&mut self, dialect: Dialect, first: &Move, slots: &[u32]) -> Result<()> {
        let start = dialect.start_command(slots, &self.job.survey.masters[first.to].id);
        let leader = &mut self.job.survey.masters[dialect.leader(first)].link;
        let deadline = Instant::now() + TIME_TO_START;
        loop {
            match leader.try_ask(&start)? {
                Err(refusal) if refusal.says("in progress") && Instant::now() < deadline => {
                    sleep(Duration::from_millis(2));
                }
                reply => return leader.accept(&start, reply),
            }
        }
    }

    fn await_migration(&mut self, dialect: Dialect, first: &Move, slots: &[u32]) -> Result<(), Halt> {
        let started = Instant::now();
        loop {
            sleep((started.elapsed() / 10).clamp(Duration::from_millis(1), LONGEST_TIME_BETWEEN_POLLS));
            let leader = &mut self.job.survey.masters[dialect.leader(first)];
            let is_ours = |migration: &Migration| migration.each_slot().eq(slots.iter().copied());
            let Some(migration) = dialect.migrations(&mut leader.link)?.into_iter().find(is_ours) else {
                return Err(
                    error!("{} has forgotten the migration of slot {}", leader.name, first.slot).into()
                );
            };
            let halt = match &migration.state {
                State::Done => return Ok(()),
                State::Running => {
                    match self.ledger.check_evictions(self.apply, &mut self.job.survey.masters[first.to]) {
                        Ok(()) => continue,
                        Err(halt) => halt,
                    }
                }
                State::Failing(reason) | State::Ended(reason) => {
                    self.failure_of_migration(first.slot, reason)
                }
            };
            // The migration may have ended meanwhile, so that there is nothing to cancel.
            let leader = &mut self.job.survey.masters[dialect.leader(first)];
            let _ = leader.link.try_ask(&dialect.cancel_command(&migration))?;
            return Err(halt);
        }
    }

    /// Some failures last, as where Valkey's source has no `primaryauth` to log in to the target with. The servers
    /// word those in many ways, so it is the repeat that tells. Every key is still on the source.
    fn failure_of_migration(&mut self, slot: u32, reason: &str) -> Halt {
        self.atomic_failures_in_a_row += 1;
        let sequel = if self.may_be_atomic() { "" } else { ", so the slots move key by key" };
        error!("the atomic migration of slot {slot} failed with \"{reason}\"{sequel}; see the logs of both masters").into()
    }

    pub(super) fn may_be_atomic(&self) -> bool {
        self.atomic_failures_in_a_row < MOST_FAILURES_IN_A_ROW
    }
}
