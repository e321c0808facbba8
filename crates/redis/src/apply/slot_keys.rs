//! The keys of a slot on one master. The server's commands for them see only the database that is selected.

use redis::Cmd;
use shardlab_core::error::Result;

use crate::link::{Link, command};

/// A slot with more keys than this in one database is judged by so many of them.
const MOST_MEASURED: u64 = 100_000;
/// This many sizes are asked for in one round trip, so that clients are served in between.
const SIZES_AT_ONCE: usize = 1000;

/// Returns the databases that have any keys.
pub(super) fn databases(link: &mut Link) -> Result<Vec<u32>> {
    Ok(link.info(&["keyspace"])?.databases().iter().map(|database| database.number).collect())
}

/// Returns up to `most` keys of the database that is selected.
pub(super) fn list(link: &mut Link, slot: u32, most: u64) -> Result<Vec<Vec<u8>>> {
    link.ask(command("CLUSTER GETKEYSINSLOT").arg(slot).arg(most))
}

/// Returns how many keys each slot has, in all databases.
pub(super) fn count(link: &mut Link, slots: &[u32]) -> Result<Vec<u64>> {
    let mut counts = vec![0; slots.len()];
    if slots.is_empty() {
        return Ok(counts);
    }
    let questions: Vec<Cmd> = slots.iter().map(|&slot| count_command(slot)).collect();
    for database in databases(link)? {
        link.select(database)?;
        for (sum, count) in counts.iter_mut().zip(link.ask_all::<u64>(&questions)?) {
            *sum += count;
        }
    }
    Ok(counts)
}

/// Returns the memory that the slot's keys use, in all databases.
pub(super) fn bytes(link: &mut Link, slot: u32) -> Result<u64> {
    let mut total = 0;
    for database in databases(link)? {
        link.select(database)?;
        let keys = list(link, slot, MOST_MEASURED)?;
        let mut measured = 0;
        for batch in keys.chunks(SIZES_AT_ONCE) {
            measured += bytes_of_keys(link, batch)?;
        }
        if keys.len() as u64 == MOST_MEASURED {
            measured = measured / MOST_MEASURED * link.ask::<u64>(&count_command(slot))?;
        }
        total += measured;
    }
    Ok(total)
}

fn bytes_of_keys(link: &mut Link, keys: &[Vec<u8>]) -> Result<u64> {
    let questions: Vec<Cmd> = keys.iter().map(|key| command("MEMORY USAGE").arg(key).clone()).collect();
    let mut sum = 0;
    for (question, reply) in questions.iter().zip(link.pipeline(&questions)?) {
        // A key that has just gone has no size, and in a half-moved slot it gets a redirect.
        if !reply.as_ref().is_err_and(|refusal| refusal.code() == "ASK") {
            sum += link.accept::<Option<u64>>(question, reply)?.unwrap_or(0);
        }
    }
    Ok(sum)
}

fn count_command(slot: u32) -> Cmd {
    command("CLUSTER COUNTKEYSINSLOT").arg(slot).clone()
}
