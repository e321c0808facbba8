//! `shardlab redis apply`

use std::fs::{File, TryLockError};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::input::read_lossily;
use shardlab_core::text::{counted, grouped, size};
use shardlab_redis::{self as live, ApplyProgress, Job, Outcome, Preview, SlotPlan};
use shardlab_render::TextTable;

use super::login_flags::LoginFlags;
use super::signals::Signals;
use crate::cli::output;
use crate::cli::progress::{Steps, while_working};

/// Move the slots of a plan from `shardlab rebalance`; after any stop, the same command goes on
#[derive(Args)]
#[command(after_help = "It checks the whole plan against the cluster, shows what will move, and asks.
Ctrl-C stops it once the slot in hand has moved.

An ACL user needs  ~* +cluster +info +migrate +restore-asking +select +memory|usage  and should have
+config|get +command|info  too.")]
pub(super) struct Apply {
    /// The plan, as CSV or JSON
    plan: PathBuf,
    /// Make every check and show what would move, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask; without a terminal, nothing moves unless this is given
    #[arg(long)]
    yes: bool,
    /// Rest this long after each slot, such as 100ms
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = pause)]
    pause: Duration,
    /// Let a full cache evict keys to make room, and say how many it did
    #[arg(long)]
    allow_eviction: bool,
    #[command(flatten)]
    login: LoginFlags,
}

fn pause(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).map_err(|_| error!("write a time with its unit, such as 100ms or 2s"))
}

impl Apply {
    pub fn execute(self) -> Result<ExitCode> {
        let file = File::open(&self.plan).in_file(&self.plan)?;
        // Where a file system has no locks, the run goes on without one.
        if !self.dry_run && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            bail!("{}: another run is carrying out this plan; wait for it, or stop it", self.plan.display());
        }
        let plan = read_lossily(&file).and_then(|text| SlotPlan::from_text(&text)).in_file(&self.plan)?;
        let Some(first_node) = plan.nodes().first().copied() else {
            output::say("The plan has no moves.")?;
            return Ok(ExitCode::SUCCESS);
        };
        let login = self.login.login(Some(first_node))?;
        let request = live::Apply { plan, login, pause: self.pause, allows_eviction: self.allow_eviction };
        let prepare = || while_working("checking the plan", || request.prepare());

        let mut job = prepare()?;
        let preview = job.preview();
        // A closed pipe must not pass for success, as it does where output is all that a command is for.
        self.show(&preview, request.plan.len())
            .map_err(|cause| error!("{cause}. This run moved no slot."))?;
        if self.dry_run {
            return Ok(ExitCode::SUCCESS);
        }
        if !self.yes {
            confirm(preview.slots)?;
            // The answer may have taken hours.
            job = prepare()?;
        }
        let signals = Signals::catch()?;
        let outcome = run(&request, job, &signals);
        self.report(&outcome);
        outcome.failure.map_or(Ok(ExitCode::SUCCESS), |failure| signals.status_of(failure))
    }

    fn show(&self, preview: &Preview, planned: usize) -> Result<()> {
        let keys = counted(preview.flows.iter().map(|flow| flow.keys).sum(), "key");
        let will = if self.dry_run { "would" } else { "will" };
        let method = match preview.atomic_slots {
            _ if preview.slots == 0 => String::new(),
            0 => ", key by key".to_owned(),
            all if all == preview.slots => ", by atomic migration".to_owned(),
            some => format!(", {} of them by atomic migration", grouped(some as u64)),
        };
        let slots = grouped(preview.slots as u64);
        let planned = counted(planned as u64, "slot");
        output::paragraph(format_args!("{slots} of the plan's {planned} {will} move, with {keys}{method}."))?;
        for note in &preview.notes {
            output::paragraph(note)?;
        }
        if preview.slots > 0 {
            output::text(output::Format::Table, |out| out.captioned(&table_of(preview)))?;
            output::say("")?;
        }
        if self.dry_run {
            output::say("This was a dry run. Every check passed, and nothing was changed.")?;
        }
        Ok(())
    }

    /// The slots have moved whether or not anyone reads this, so a failure to print is no error.
    fn report(&self, outcome: &Outcome) {
        for warning in &outcome.warnings {
            output::tell("warning", warning);
        }
        if self.allow_eviction {
            let _ =
                output::say(format_args!("The targets evicted {}.", counted(outcome.keys_evicted, "key")));
        }
        if outcome.failure.is_none() {
            let slots = counted(outcome.slots_moved as u64, "slot");
            let keys = counted(outcome.keys_moved, "key");
            let counts = if outcome.warnings.is_empty() && outcome.slots_moved > 0 {
                ", and the counts of keys hold"
            } else {
                ""
            };
            let _ = output::paragraph(format_args!(
                "Done: moved {slots} with {keys}. Every master names the planned owners, no slot is open{counts}."
            ));
        }
    }
}

fn table_of(preview: &Preview) -> TextTable {
    let has_sizes = preview.flows.iter().any(|flow| flow.bytes.is_some());
    let headings = ["from", "to", "slots", "keys", "bytes"];
    let width = if has_sizes { headings.len() } else { headings.len() - 1 };
    let mut rows = Vec::new();
    for flow in &preview.flows {
        let bytes = flow.bytes.map(size).unwrap_or_default();
        let cells =
            [flow.from.clone(), flow.to.clone(), grouped(flow.slots as u64), grouped(flow.keys), bytes];
        rows.push(cells[..width].to_vec());
    }
    TextTable::new("Moves", &headings[..width], 2, rows)
}

fn confirm(slots: usize) -> Result<()> {
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask on, so nothing was moved; give --yes to go ahead");
    }
    if slots == 0 {
        return Ok(());
    }
    write!(io::stderr(), "Move {}? [y/N] ", counted(slots as u64, "slot"))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
        bail!("the answer was not yes, so nothing was moved");
    }
    Ok(())
}

/// A terminal gets a bar, and a log gets a line for each move.
fn run(request: &live::Apply, job: Job, signals: &Signals) -> Outcome {
    let all = grouped(job.preview().slots as u64);
    let steps = Steps::new();
    steps.show("moving slots", "", 0.0);
    request.run(job, &signals.stop, &|progress| match progress {
        ApplyProgress::Moved { slots, to, slots_done, share_done } => {
            let count = format!("{} of {all}", grouped(slots_done as u64));
            steps.show("moving slots", &count, share_done);
            if steps.is_hidden() {
                let which = match slots {
                    [slot] => format!("slot {slot} is"),
                    _ => format!("{} slots from {} on are", slots.len(), slots[0]),
                };
                let _ =
                    output::say(format_args!("{count}: {which} on {to}; about {} left", steps.time_left()));
            }
        }
        ApplyProgress::Disturbed(cause) => {
            // The advice after the semicolon is not needed unless the run gives up.
            let cause = cause.to_string();
            let what = cause.rsplit_once("; ").map_or(cause.as_str(), |(what, _)| what);
            steps.suspend(|| output::tell("warning", format_args!("{what}; looking at the cluster again")));
        }
        ApplyProgress::Verifying => steps.show("verifying", "", 1.0),
    })
}
