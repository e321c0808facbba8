//! One run: the moves in order, and a fresh look at the cluster whenever something disturbs them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use shardlab_core::error::{Error, Result, error};
use shardlab_core::text::{counted, grouped};

use super::epochs::Epochs;
use super::job::{Job, Move, Stage};
use super::ledger::Ledger;
use super::{Apply, ApplyProgress, Halt, Outcome, atomic, memory, verify};

/// A run gives up after this many attempts in a row that move nothing.
const MOST_IDLE_ATTEMPTS: usize = 4;

pub(super) struct Run<'a> {
    pub apply: &'a Apply,
    pub job: Job,
    pub ledger: Ledger,
    pub epochs: Epochs,
    pub atomic_failures_in_a_row: u32,
    pub warnings: Vec<String>,
    /// The slots whose move has begun and not ended.
    in_hand: Vec<u32>,
    stop: &'a AtomicBool,
    report: &'a dyn Fn(ApplyProgress),
}

impl<'a> Run<'a> {
    pub fn new(apply: &'a Apply, job: Job, stop: &'a AtomicBool, report: &'a dyn Fn(ApplyProgress)) -> Self {
        Self {
            apply,
            ledger: Ledger::new(&job),
            job,
            epochs: Epochs::default(),
            atomic_failures_in_a_row: 0,
            warnings: Vec::new(),
            in_hand: Vec::new(),
            stop,
            report,
        }
    }

    pub fn finish(mut self) -> Outcome {
        let mut result = self.move_despite_disturbances();
        if result.is_ok() {
            (self.report)(ApplyProgress::Verifying);
            result = self.verify().map_err(|cause| cause.at("the last check failed"));
        }
        Outcome {
            slots_moved: self.ledger.moved.len(),
            keys_moved: self.ledger.keys_moved(),
            keys_evicted: self.ledger.keys_evicted(),
            failure: result.err().map(|cause| self.with_standing(&cause)),
            warnings: self.warnings,
        }
    }

    fn with_standing(&self, cause: &Error) -> Error {
        let moved = counted(self.ledger.moved.len() as u64, "slot");
        let half_moved = verify::half_moved_slots(self.apply, &self.in_hand);
        match self.ledger.slots_left() {
            0 => error!("{cause}. This run moved {moved}.{half_moved}"),
            left => error!(
                "{cause}. This run moved {moved}, and left {}.{half_moved} The same command goes on from there.",
                grouped(left as u64)
            ),
        }
    }

    fn move_despite_disturbances(&mut self) -> Result<()> {
        let mut idle_attempts = 0;
        loop {
            let steps_before = self.ledger.steps;
            let cause = match self.move_all() {
                Ok(()) => return Ok(()),
                Err(Halt::Final(cause)) => return Err(cause),
                Err(Halt::Disturbed(cause)) => cause,
            };
            idle_attempts = if self.ledger.steps > steps_before { 1 } else { idle_attempts + 1 };
            if idle_attempts == MOST_IDLE_ATTEMPTS {
                return Err(cause);
            }
            (self.report)(ApplyProgress::Disturbed(&cause));
            self.job = self.job.renewed(self.apply, self.may_be_atomic())?;
        }
    }

    fn move_all(&mut self) -> Result<(), Halt> {
        self.ledger.start(&mut self.job)?;
        self.epochs.note_all(&mut self.job.survey)?;
        atomic::cancel_leftovers(&mut self.job.survey)?;
        let moves = self.job.moves.clone();
        let mut left = &moves[..];
        while let Some(next) = left.first() {
            // A half-moved slot is never left for a signal.
            if self.is_stopped() && next.stage == Stage::NotStarted {
                return Err(Halt::Final(error!("interrupted")));
            }
            let count = if self.apply.pause.is_zero() { atomic::count_together(left) } else { 1 };
            let (together, rest) = left.split_at(count);
            self.move_together(together)?;
            left = rest;
            if !left.is_empty() {
                self.pause();
            }
        }
        Ok(())
    }

    /// The moves have one source and one target. There are several only for an atomic migration.
    fn move_together(&mut self, moves: &[Move]) -> Result<(), Halt> {
        let first = &moves[0];
        let slots: Vec<u32> = moves.iter().map(|each| each.slot).collect();
        if first.stage != Stage::HandedOver {
            self.ledger.check_evictions(self.apply, &mut self.job.survey.masters[first.to])?;
            memory::check_now(self.apply, &mut self.job.survey, moves)?;
        }
        self.in_hand.clone_from(&slots);
        match first.atomic {
            Some(dialect) => self.move_atomically(dialect, moves)?,
            None => self.move_key_by_key(first)?,
        }
        self.in_hand.clear();
        self.ledger.note_moved(&slots);
        (self.report)(ApplyProgress::Moved {
            slots: &slots,
            to: &self.job.survey.masters[first.to].name,
            slots_done: self.ledger.moved.len(),
            share_done: self.ledger.share_done(),
        });
        self.ledger.check_evictions(self.apply, &mut self.job.survey.masters[first.to])?;
        verify::missing_keys(&self.ledger, &mut self.job.survey, first.to, &slots)?;
        Ok(())
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn pause(&self) {
        let started = Instant::now();
        while started.elapsed() < self.apply.pause && !self.is_stopped() {
            sleep(self.apply.pause.saturating_sub(started.elapsed()).min(Duration::from_millis(50)));
        }
    }
}
