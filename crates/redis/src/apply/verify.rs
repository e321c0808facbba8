//! What the cluster really shows, once slots have moved.

use std::thread::sleep;
use std::time::{Duration, Instant};

use shardlab_core::error::{Result, bail, error};
use shardlab_core::text::{counted, listed};

use super::job::{self, TIME_TO_SETTLE};
use super::ledger::Ledger;
use super::run::Run;
use super::shards::Shards;
use super::{Apply, Halt, slot_keys};
use crate::survey::Survey;

/// A master deletes the keys of a slot that it has lost only when the news arrives.
const TIME_FOR_NEWS: Duration = Duration::from_secs(1);

/// Returns how many keys fewer than they came with the slots have on `target`.
/// It is an error if neither clients nor expiry nor eviction can have removed any.
pub(super) fn missing_keys(
    ledger: &Ledger,
    survey: &mut Survey,
    target: usize,
    slots: &[u32],
) -> Result<u64, Halt> {
    let counts = slot_keys::count(&mut survey.masters[target].link, slots)?;
    let mut missing = 0;
    let mut first_short = None;
    for (slot, now) in slots.iter().zip(counts) {
        if let Some(&before) = ledger.keys.get(slot).filter(|&&before| before > now) {
            missing += before - now;
            first_short = first_short.or(Some((slot, before, now)));
        }
    }
    if let Some((slot, before, now)) = first_short
        && !ledger.could_others_have_removed_keys(survey)?
    {
        return Err(Halt::Final(error!(
            "keys are missing: slot {slot} had {}, and has {now} on {}, though no client wrote and no key expired; \
             read the logs of its masters, and restore the keys from a backup",
            counted(before, "key"),
            survey.masters[target].name
        )));
    }
    Ok(missing)
}

impl Run<'_> {
    /// Checks that every master names the planned owners, that no mark is left, and that the counts hold.
    pub(super) fn verify(&mut self) -> Result<()> {
        if !self.ledger.moved.is_empty() {
            sleep(TIME_FOR_NEWS);
        }
        let mut survey = job::settled(self.apply, Instant::now() + self.job.node_timeout + TIME_TO_SETTLE)?;
        if let Some((master, mark)) = survey.marks().next() {
            bail!("{} still has a mark on slot {}", survey.masters[master].name, mark.slot);
        }
        let shards = Shards::find(self.apply, &mut survey, &self.job.survey.listing)?;
        let mut slots_by_target = vec![Vec::new(); survey.masters.len()];
        for planned in &self.apply.plan.moves {
            let target = shards.master_for(&planned.to, &survey)?;
            if !survey.claims(target, planned.slot) {
                bail!(
                    "slot {} is not on {}; run `redis-cli --cluster check`",
                    planned.slot,
                    survey.masters[target].name
                );
            }
            slots_by_target[target].push(planned.slot);
        }
        let mut missing = 0;
        for (target, slots) in slots_by_target.iter().enumerate().filter(|(_, slots)| !slots.is_empty()) {
            self.ledger.check_evictions(self.apply, &mut survey.masters[target]).map_err(Halt::into_error)?;
            missing += missing_keys(&self.ledger, &mut survey, target, slots).map_err(Halt::into_error)?;
        }
        if missing > 0 {
            self.warnings.push(format!(
                "the slots have {} fewer than they left with; clients wrote, or keys expired or were evicted meanwhile, \
                 so the counts cannot be compared",
                counted(missing, "key")
            ));
        }
        Ok(())
    }
}

/// Says which slots are half-moved, with a space in front. Where the cluster cannot tell, those `in_hand` may be.
pub(super) fn half_moved_slots(apply: &Apply, in_hand: &[u32]) -> String {
    let survey = job::entry(apply).and_then(|mut entry| Survey::take(&mut entry, &apply.login));
    let (mut slots, is_certain) = match survey {
        Ok(survey) => (survey.marks().map(|(_, mark)| mark.slot).collect(), true),
        Err(_) => (in_hand.to_vec(), false),
    };
    slots.retain(|&slot| apply.plan.move_of(slot).is_some());
    slots.sort_unstable();
    slots.dedup();
    let numbers: Vec<String> = slots.iter().map(u32::to_string).collect();
    let numbers = listed(&numbers.iter().map(String::as_str).collect::<Vec<_>>());
    let (noun, verb) = match (slots.len(), is_certain) {
        (0, _) => return String::new(),
        (1, true) => ("Slot", "is"),
        (1, false) => ("Slot", "may be"),
        (_, true) => ("Slots", "are"),
        (_, false) => ("Slots", "may be"),
    };
    format!(
        " {noun} {numbers} {verb} half-moved. Do not undo that with SETSLOT STABLE, which would strand the keys that have moved."
    )
}
