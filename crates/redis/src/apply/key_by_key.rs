//! Moves one slot with `MIGRATE`. Every step is safe to repeat, so a half-moved slot starts again at the first.

use std::slice;
use std::time::{Duration, Instant};

use redis::{Cmd, cmd};
use shardlab_core::error::{Result, error};

use super::job::{Move, Stage};
use super::run::Run;
use super::{Halt, slot_keys};
use crate::link::command;
use crate::survey::Master;

const KEYS_AT_ONCE: u64 = 100;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(250);

fn set_slot(slot: u32, state: &str, node: &Master) -> Cmd {
    command("CLUSTER SETSLOT").arg(slot).arg(state).arg(&node.id).clone()
}

impl Run<'_> {
    pub(super) fn move_key_by_key(&mut self, each: &Move) -> Result<(), Halt> {
        if each.stage == Stage::HandedOver {
            return Ok(self.announce(each)?);
        }
        let started = Instant::now();
        self.mark(each)?;
        // From here on the source makes no new key in the slot, so its count and its databases are final.
        let source = &mut self.job.survey.masters[each.from].link;
        let databases = slot_keys::databases(source)?;
        self.ledger.note_keys(each.slot, slot_keys::count(source, &[each.slot])?[0]);
        self.migrate_keys(each, &databases, started)?;

        let source_epochs = self.epochs.wait_for_target(&mut self.job.survey, each)?;
        // Only the owner tells the cluster of a slot, so the target goes first.
        let target = &mut self.job.survey.masters[each.to];
        let claim = set_slot(each.slot, "NODE", target);
        target.link.ask::<()>(&claim)?;
        let target_epochs = self.epochs.note(&target.link.info(&["cluster"])?)?;
        // Even if the target's claim is too weak, its keys are safest once the source has dropped its own.
        self.announce(each)?;
        if target_epochs.own <= source_epochs.own {
            return Err(Halt::Final(error!(
                "the new master of slot {} has no higher epoch than the old one, and may lose its keys; \
                 run `redis-cli --cluster check`, and make sure that nothing else is moving slots",
                each.slot
            )));
        }
        Ok(())
    }

    fn mark(&mut self, each: &Move) -> Result<()> {
        let masters = &mut self.job.survey.masters;
        if masters[each.to].owner_of(each.slot).is_none() {
            // The target forgot the owner in a failover, and serves nothing until it has one.
            let owner = set_slot(each.slot, "NODE", &masters[each.from]);
            masters[each.to].link.ask::<()>(&owner)?;
        }
        let importing = set_slot(each.slot, "IMPORTING", &masters[each.from]);
        masters[each.to].link.ask::<()>(&importing)?;
        let migrating = set_slot(each.slot, "MIGRATING", &masters[each.to]);
        masters[each.from].link.ask(&migrating)
    }

    /// `last_answer` is a time since which the target has answered.
    fn migrate_keys(&mut self, each: &Move, databases: &[u32], mut last_answer: Instant) -> Result<(), Halt> {
        // A target that stalls for longer may be replaced, and would then wake up to take keys and lose them.
        let timeout = (self.job.node_timeout / 2).clamp(SHORTEST_TIMEOUT, LONGEST_TIMEOUT);
        for &database in databases {
            loop {
                let source = &mut self.job.survey.masters[each.from].link;
                source.select(database)?;
                let keys = slot_keys::list(source, each.slot, KEYS_AT_ONCE)?;
                if keys.is_empty() {
                    break;
                }
                self.ledger.check_evictions(self.apply, &mut self.job.survey.masters[each.to])?;
                if last_answer.elapsed() > timeout {
                    return Err(error!("a master stalled while slot {} was moving", each.slot).into());
                }
                let migrate = self.migrate_command(each, database, timeout, &keys);
                self.job.survey.masters[each.from].link.ask::<()>(&migrate)?;
                self.ledger.steps += 1;
                last_answer = Instant::now();
            }
        }
        Ok(())
    }

    fn migrate_command(&self, each: &Move, database: u32, timeout: Duration, keys: &[Vec<u8>]) -> Cmd {
        let target = &self.job.survey.masters[each.to].link;
        let mut migrate = cmd("MIGRATE");
        migrate.arg(&target.address.host).arg(target.address.port).arg("").arg(database);
        // While the source still has a key, its copy is the one that clients use.
        migrate.arg(timeout.as_millis() as u64).arg("REPLACE");
        let login = &self.apply.login;
        if let Some(password) = login.password.as_ref().filter(|_| target.has_logged_in) {
            migrate.arg(if login.user.is_some() { "AUTH2" } else { "AUTH" }).arg(&login.user).arg(password);
        }
        migrate.arg("KEYS").arg(keys);
        migrate
    }

    /// Tells the source and then all other masters, so that none spreads the old owner. They all answer at once.
    fn announce(&mut self, each: &Move) -> Result<()> {
        let masters = &mut self.job.survey.masters;
        let news = set_slot(each.slot, "NODE", &masters[each.to]);
        let mut others: Vec<usize> = (0..masters.len()).filter(|&master| master != each.to).collect();
        if each.stage == Stage::HandedOver {
            others.push(each.to);
        }
        others.sort_by_key(|&master| master != each.from);
        for &master in &others {
            masters[master].link.send(slice::from_ref(&news))?;
        }
        for &master in &others {
            let link = &mut masters[master].link;
            let mut reply = link.receive()?;
            if reply.as_ref().is_err_and(|refusal| ["BUSY", "NOREPLICAS"].contains(&refusal.code())) {
                reply = link.try_ask(&news)?;
            }
            match reply {
                // A master that has lost its last slot may have become a replica.
                Err(refusal) if refusal.says("SETSLOT only with") || refusal.code() == "LOADING" => {}
                reply => link.accept(&news, reply)?,
            }
        }
        Ok(())
    }
}
