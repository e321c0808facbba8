//! What a run has done and seen, through all its disturbances.

use std::collections::{BTreeMap, BTreeSet};

use redis::Value;
use shardlab_core::error::{Result, error};
use shardlab_core::text::counted;

use super::job::Job;
use super::{Apply, Halt};
use crate::link::command;
use crate::survey::{Master, Survey};

/// To move a slot takes about as long as to move this many keys.
const KEYS_PER_SLOT: u64 = 200;
/// The run itself causes these commands that write.
const OWN_COMMANDS: [&str; 4] = ["migrate", "restore", "restore-asking", "trimslots"];

pub(super) struct Ledger {
    /// The work that each slot is, of those that are still to be moved.
    work_left: BTreeMap<u32, u64>,
    all_work: u64,
    pub moved: BTreeSet<u32>,
    /// The keys that each slot had on its source, when its move began.
    pub keys: BTreeMap<u32, u64>,
    /// This rises with every batch of keys and every slot, and so shows whether an attempt got anywhere.
    pub steps: u64,
    /// These are by the master's id.
    at_start: BTreeMap<String, Counters>,
    evicted_by_targets: BTreeMap<String, u64>,
}

/// These are running totals of one master.
struct Counters {
    evicted: u64,
    expired: u64,
    calls: BTreeMap<String, u64>,
}

impl Counters {
    fn of(master: &mut Master) -> Result<Self> {
        let info = master.link.info(&["stats", "commandstats"])?;
        Ok(Self {
            evicted: info.number("evicted_keys")?,
            expired: info.number("expired_keys")?,
            calls: info.calls(),
        })
    }
}

impl Ledger {
    pub fn new(job: &Job) -> Self {
        let work_left: BTreeMap<u32, u64> =
            job.moves.iter().map(|each| (each.slot, each.keys + KEYS_PER_SLOT)).collect();
        Self {
            all_work: work_left.values().sum(),
            work_left,
            moved: BTreeSet::new(),
            keys: BTreeMap::new(),
            steps: 0,
            at_start: BTreeMap::new(),
            evicted_by_targets: BTreeMap::new(),
        }
    }

    /// Takes in a job, which may have new masters. A slot that it no longer has was moved after all.
    pub fn start(&mut self, job: &mut Job) -> Result<()> {
        for master in &mut job.survey.masters {
            if !self.at_start.contains_key(&master.id) {
                self.at_start.insert(master.id.clone(), Counters::of(master)?);
            }
        }
        let left: BTreeSet<u32> = job.moves.iter().map(|each| each.slot).collect();
        let arrived: Vec<u32> = self.work_left.keys().copied().filter(|slot| !left.contains(slot)).collect();
        self.note_moved(&arrived);
        Ok(())
    }

    /// Only the first count holds, since a second attempt finds some of the keys gone.
    pub fn note_keys(&mut self, slot: u32, keys: u64) {
        self.keys.entry(slot).or_insert(keys);
    }

    pub fn note_moved(&mut self, slots: &[u32]) {
        for slot in slots {
            self.work_left.remove(slot);
            self.moved.insert(*slot);
            self.steps += 1;
        }
    }

    pub fn slots_left(&self) -> usize {
        self.work_left.len()
    }

    pub fn share_done(&self) -> f64 {
        1.0 - self.work_left.values().sum::<u64>() as f64 / self.all_work as f64
    }

    pub fn keys_moved(&self) -> u64 {
        self.moved.iter().filter_map(|slot| self.keys.get(slot)).sum()
    }

    pub fn keys_evicted(&self) -> u64 {
        self.evicted_by_targets.values().sum()
    }

    /// Notes what a target has evicted since the run began, and halts the run if it must evict nothing.
    pub fn check_evictions(&mut self, apply: &Apply, target: &mut Master) -> Result<(), Halt> {
        let now = target.link.info(&["stats"])?.number("evicted_keys")?;
        let evicted = now.saturating_sub(self.at_start.get(&target.id).map_or(now, |start| start.evicted));
        self.evicted_by_targets.insert(target.id.clone(), evicted);
        if evicted > 0 && !apply.allows_eviction {
            return Err(Halt::Final(error!(
                "{} has evicted {}; raise its maxmemory, or give --allow-eviction if it is a cache that may lose keys",
                target.name,
                counted(evicted, "key")
            )));
        }
        Ok(())
    }

    /// Returns whether anything but the run has happened on a master that could have removed keys.
    pub fn could_others_have_removed_keys(&self, survey: &mut Survey) -> Result<bool> {
        for master in &mut survey.masters {
            let Some(start) = self.at_start.get(&master.id) else { return Ok(true) };
            let now = Counters::of(master)?;
            if now.expired != start.expired || now.evicted != start.evicted {
                return Ok(true);
            }
            for (name, calls) in &now.calls {
                let is_own = OWN_COMMANDS.contains(&name.as_str()) || name.starts_with("cluster");
                if start.calls.get(name) != Some(calls) && !is_own && may_write(master, name)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn may_write(master: &mut Master, name: &str) -> Result<bool> {
    const FLAGS: usize = 2;
    let Ok(reply) = master.link.try_ask(command("COMMAND INFO").arg(name))? else { return Ok(true) };
    let flags = || reply.as_sequence()?.first()?.as_sequence()?.get(FLAGS)?.as_sequence();
    Ok(flags().is_none_or(|flags| flags.contains(&Value::SimpleString("write".to_owned()))))
}
