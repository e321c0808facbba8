//! Refuses, before the first move, a plan that would fail half-way.

use std::collections::BTreeSet;

use shardlab_core::error::{Result, bail};

use super::job::{Move, Stage};
use super::plan::SlotPlan;
use super::shards::{REPLAN, Shards};
use crate::link::{Link, command};
use crate::survey::Survey;

/// Each of these is a command that moving keys needs, with arguments that make it change nothing.
const OF_EVERY_MASTER: &[&str] = &["CLUSTER SETSLOT -1 STABLE"];
const OF_A_SOURCE: &[&str] = &["CLUSTER GETKEYSINSLOT 0 0", "MIGRATE none 0 any-key no-database 0"];
const OF_A_TARGET: &[&str] =
    &["SELECT no-database", "RESTORE-ASKING any-key no-time no-value", "CLUSTER COUNTKEYSINSLOT 0"];

/// A mark is the plan's own if it is on one end of a planned move, and names the other end.
pub(super) fn refuse_foreign_marks(plan: &SlotPlan, survey: &Survey, shards: &Shards) -> Result<()> {
    for (master, mark) in survey.marks() {
        let master = &survey.masters[master];
        let is_own = plan.move_of(mark.slot).is_some_and(|planned| {
            let (here, there) =
                if mark.is_importing { (&planned.to, &planned.from) } else { (&planned.from, &planned.to) };
            shards.has_member(here, &master.id, survey) && shards.has_member(there, &mark.peer, survey)
        });
        if !is_own {
            bail!(
                "slot {} is half-way through another move on {}; finish that first, with its own plan or `redis-cli --cluster fix`",
                mark.slot,
                master.name
            );
        }
    }
    Ok(())
}

pub(super) fn check_all(survey: &mut Survey, moves: &[Move]) -> Result<()> {
    let key_by_key: Vec<&Move> = moves.iter().filter(|each| each.atomic.is_none()).collect();
    for (index, master) in survey.masters.iter_mut().enumerate() {
        if !key_by_key.is_empty() {
            check_allowed(&mut master.link, OF_EVERY_MASTER)?;
        }
        if key_by_key.iter().any(|each| each.from == index) {
            check_allowed(&mut master.link, OF_A_SOURCE)?;
        }
        if key_by_key.iter().any(|each| each.to == index) {
            check_allowed(&mut master.link, OF_A_TARGET)?;
        }
        if moves.iter().any(|each| each.to == index) {
            check_takes_writes(&mut master.link)?;
        }
    }
    let pairs: BTreeSet<(usize, usize)> = moves.iter().map(|each| (each.from, each.to)).collect();
    for (from, to) in pairs {
        check_pair(survey, from, to)?;
    }
    check_no_target_is_drained_first(survey, moves)
}

fn check_allowed(link: &mut Link, probes: &[&str]) -> Result<()> {
    for probe in probes.iter().map(|words| command(words)) {
        // A busy node is not waited for, since the rights are checked before anything else.
        link.send(std::slice::from_ref(&probe))?;
        if let Err(refusal) = link.receive()?
            && refusal.is_forbidden()
        {
            return Err(link.refused(&probe, &refusal));
        }
    }
    Ok(())
}

fn check_takes_writes(target: &mut Link) -> Result<()> {
    let needed = target.setting("min-replicas-to-write")?.and_then(|text| text.parse::<u64>().ok());
    let present = target.info(&["replication"])?.number("min_slaves_good_slaves").ok();
    if needed.zip(present).is_some_and(|(needed, present)| present < needed) {
        bail!(
            "{} takes no writes, as it has fewer replicas than its min-replicas-to-write; mend that first",
            target.address
        );
    }
    Ok(())
}

fn check_pair(survey: &mut Survey, from: usize, to: usize) -> Result<()> {
    let [source, target] = [from, to].map(|master| survey.masters[master].name.clone());
    if !survey.masters[from].knows(to) || !survey.masters[to].knows(from) {
        bail!("{source} and {target} do not know each other; wait until they do, or {REPLAN}");
    }
    let databases = survey.masters[from].link.info(&["keyspace"])?.databases();
    if let Some(highest) = databases.iter().map(|database| database.number).max()
        && let Err(cause) = survey.masters[to].link.select(highest)
    {
        bail!("{source} has keys in database {highest}, which would be left behind, as {cause}");
    }
    Ok(())
}

/// A master that gives away its last slot turns into a replica, and can then take no other.
fn check_no_target_is_drained_first(survey: &mut Survey, moves: &[Move]) -> Result<()> {
    let mut slot_counts: Vec<usize> =
        (0..survey.masters.len()).map(|master| survey.slot_count(master)).collect();
    let mut drained = BTreeSet::new();
    for each in moves.iter().filter(|each| each.stage != Stage::HandedOver) {
        let target = &mut survey.masters[each.to];
        if drained.remove(&each.to)
            && target.link.setting("cluster-allow-replica-migration")?.as_deref() != Some("no")
        {
            bail!(
                "{} would lose its last slot and turn into a replica before it gets slot {}; put that move first",
                target.name,
                each.slot
            );
        }
        slot_counts[each.to] += 1;
        slot_counts[each.from] -= 1;
        if slot_counts[each.from] == 0 {
            drained.insert(each.from);
        }
    }
    Ok(())
}
