//! Whether a target has room. A full one evicts keys without an error, under every policy that lets it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use shardlab_core::error::{Error, Result, error};
use shardlab_core::text::{percent, size};

use super::job::{Move, Stage};
use super::{Apply, Halt, slot_keys};
use crate::link::Link;
use crate::survey::Survey;

/// A target is filled to at most this share of its `maxmemory`. The rest covers buffers and the error of the sizes.
const MOST_FULL: f64 = 0.9;
/// A `volatile-*` policy makes room only if at least this share of the keys expire.
const NEARLY_ALL: f64 = 0.9;
/// A master frees the slots that it has given away in the background.
const TIME_TO_FREE: Duration = Duration::from_secs(2);

/// This is the state of one master's memory.
struct Memory {
    used: u64,
    /// It is `None` where there is no limit.
    limit: Option<u64>,
    policy: String,
    do_keys_expire: bool,
}

impl Memory {
    fn of(link: &mut Link) -> Result<Self> {
        let info = link.info(&["memory", "keyspace"])?;
        let expiring: u64 = info.databases().iter().map(|database| database.keys_that_expire).sum();
        Ok(Self {
            used: info.number("used_memory")?,
            limit: Some(info.number("maxmemory")?).filter(|&limit| limit > 0),
            policy: info.text("maxmemory_policy").to_owned(),
            do_keys_expire: expiring as f64 >= NEARLY_ALL * info.keys() as f64,
        })
    }

    fn can_evict_for(&self, source: &Self) -> bool {
        self.policy.starts_with("allkeys")
            || self.policy.starts_with("volatile") && self.do_keys_expire && source.do_keys_expire
    }

    /// Returns why this master, which is `name`, cannot take `bytes` from `source`, if it cannot.
    fn lack_of_room(&self, name: &str, bytes: u64, source: &Self, apply: &Apply) -> Option<String> {
        let limit = self.limit?;
        let share = (self.used + bytes) as f64 / limit as f64;
        let can_evict = self.can_evict_for(source);
        if bytes == 0 || share <= MOST_FULL || apply.allows_eviction && can_evict {
            return None;
        }
        let other_way = match (can_evict, apply.allows_eviction) {
            (true, _) => ", or give --allow-eviction if it is a cache that may lose keys".to_owned(),
            (false, true) => format!(", since it cannot evict enough of these keys under {}", self.policy),
            (false, false) => String::new(),
        };
        Some(format!(
            "{name} would be at {} of its maxmemory of {}, and may be filled to {:.0}%; raise its maxmemory{other_way}",
            percent(share),
            size(limit),
            MOST_FULL * 100.0
        ))
    }
}

fn no_room_for(slot: u32, lack: String) -> Error {
    error!("with slot {slot}, {lack}")
}

/// Follows the memory of every master through the moves, and notes the bytes of each move on the way.
pub(super) fn check_plan(apply: &Apply, survey: &mut Survey, moves: &mut [Move]) -> Result<()> {
    let mut memories: Vec<Memory> =
        survey.masters.iter_mut().map(|master| Memory::of(&mut master.link)).collect::<Result<_>>()?;
    let is_limited_target =
        |master: usize| memories[master].limit.is_some() && moves.iter().any(|each| each.to == master);
    let is_followed: Vec<bool> = (0..memories.len()).map(is_limited_target).collect();
    for each in moves.iter_mut().filter(|each| each.stage != Stage::HandedOver) {
        if !is_followed[each.to] && !is_followed[each.from] {
            continue;
        }
        let bytes = slot_keys::bytes(&mut survey.masters[each.from].link, each.slot)?;
        let name = &survey.masters[each.to].name;
        if let Some(lack) = memories[each.to].lack_of_room(name, bytes, &memories[each.from], apply) {
            return Err(no_room_for(each.slot, lack));
        }
        each.bytes = Some(bytes);
        memories[each.to].used += bytes;
        memories[each.from].used = memories[each.from].used.saturating_sub(bytes);
    }
    Ok(())
}

/// Checks again just before some slots move together, since clients have gone on writing.
pub(super) fn check_now(apply: &Apply, survey: &mut Survey, moves: &[Move]) -> Result<(), Halt> {
    let Move { slot, from, to, .. } = moves[0];
    let mut target = Memory::of(&mut survey.masters[to].link)?;
    if target.limit.is_none() {
        return Ok(());
    }
    let source = Memory::of(&mut survey.masters[from].link)?;
    let mut bytes = 0;
    for each in moves {
        bytes += slot_keys::bytes(&mut survey.masters[from].link, each.slot)?;
    }
    let deadline = Instant::now() + TIME_TO_FREE;
    while let Some(lack) = target.lack_of_room(&survey.masters[to].name, bytes, &source, apply) {
        if Instant::now() >= deadline {
            return Err(Halt::Final(no_room_for(slot, lack)));
        }
        sleep(TIME_TO_FREE / 20);
        target = Memory::of(&mut survey.masters[to].link)?;
    }
    Ok(())
}
