//! Carries out a plan on a live cluster, so that no key is lost.
//!
//! [`Apply::prepare`] finds what is left to do and checks all of it. [`Apply::run`] then moves the slots.
//! Nothing is remembered between runs: the cluster itself shows how far an earlier one came.

mod atomic;
mod checks;
mod epochs;
mod job;
mod key_by_key;
mod ledger;
mod memory;
mod plan;
mod run;
mod shards;
mod slot_keys;
mod verify;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use self::job::{Job, Preview};
pub use self::plan::SlotPlan;
use shardlab_core::error::{Error, Result, error};

use self::run::Run;
use super::login::Login;

/// A request to carry out a plan.
pub struct Apply {
    pub plan: SlotPlan,
    pub login: Login,
    /// The rest after each slot.
    pub pause: Duration,
    /// Whether a target that can evict keys may be filled until it does.
    pub allows_eviction: bool,
}

/// This says how far a run has come.
pub enum ApplyProgress<'a> {
    Moved {
        slots: &'a [u32],
        to: &'a str,
        slots_done: usize,
        share_done: f64,
    },
    /// Something went wrong that a fresh look at the cluster may get past.
    Disturbed(&'a Error),
    Verifying,
}

/// An outcome is what a run did.
pub struct Outcome {
    pub slots_moved: usize,
    pub keys_moved: u64,
    /// How many keys the targets evicted meanwhile.
    pub keys_evicted: u64,
    pub warnings: Vec<String>,
    /// Why the run ended early or failed its last check. It also says how the cluster was left.
    pub failure: Option<Error>,
}

impl Apply {
    /// Checks the whole plan against the cluster, and changes nothing.
    pub fn prepare(&self) -> Result<Job> {
        Job::first(self).map_err(|cause| {
            let half_moved = verify::half_moved_slots(self, &[]);
            error!("{cause}. This run moved no slot.{half_moved}")
        })
    }

    /// Moves the slots, and then checks the cluster. Once `stop` is set, it ends after the slot in hand.
    pub fn run(&self, job: Job, stop: &AtomicBool, report: &dyn Fn(ApplyProgress)) -> Outcome {
        Run::new(self, job, stop, report).finish()
    }
}

/// A halt is why moving has stopped.
enum Halt {
    /// A node failed, stalled or changed its role. Work may go on once the cluster has settled.
    Disturbed(Error),
    Final(Error),
}

impl Halt {
    fn into_error(self) -> Error {
        let (Self::Disturbed(error) | Self::Final(error)) = self;
        error
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Disturbed(error)
    }
}
