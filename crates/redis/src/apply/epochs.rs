//! The race of epochs, which loses keys where a master both takes slots and gives them.
//!
//! A target takes a slot by raising its epoch above all that it knows of. If the source has just raised its
//! own, the news of that may still be on its way, and it still claims the slot. When it arrives the higher
//! epoch wins, and the target deletes the slot's keys. So a target must first have heard of every epoch.

use std::thread::sleep;
use std::time::{Duration, Instant};

use shardlab_core::error::{Result, bail};

use super::job::Move;
use crate::info::Info;
use crate::survey::{Survey, listing_of};

const TIME_TO_HEAR: Duration = Duration::from_secs(30);
const TIME_BETWEEN_POLLS: Duration = Duration::from_millis(1);

/// This holds the highest epoch that any master has shown.
#[derive(Default)]
pub(super) struct Epochs {
    highest: u64,
}

/// This is what one master says of epochs.
#[derive(Clone, Copy)]
pub(super) struct MasterEpochs {
    /// The one with which it claims its slots.
    pub own: u64,
    /// The highest that it has heard of.
    current: u64,
}

impl Epochs {
    pub fn note_all(&mut self, survey: &mut Survey) -> Result<()> {
        for master in &mut survey.masters {
            self.note(&master.link.info(&["cluster"])?)?;
        }
        Ok(())
    }

    /// `info` is a master's `CLUSTER INFO`.
    pub fn note(&mut self, info: &Info) -> Result<MasterEpochs> {
        let epochs = MasterEpochs {
            own: info.number("cluster_my_epoch")?,
            current: info.number("cluster_current_epoch")?,
        };
        self.highest = self.highest.max(epochs.current);
        Ok(epochs)
    }

    /// Waits until the target's claim is sure to beat the source's, and returns the source's epochs.
    pub fn wait_for_target(&mut self, survey: &mut Survey, each: &Move) -> Result<MasterEpochs> {
        let deadline = Instant::now() + TIME_TO_HEAR;
        let highest_before = self.highest;
        loop {
            let source = self.note_master(survey, each.from)?;
            let target = self.note_master(survey, each.to)?;
            // A target that has the highest epoch itself does not raise it, so that must not be a tie.
            if target.current == self.highest && (target.own < target.current || target.own > source.own) {
                if self.highest > highest_before {
                    check_source_is_owner(survey, each)?;
                }
                return Ok(source);
            }
            if Instant::now() >= deadline {
                let name = &survey.masters[each.to].name;
                bail!("{name} does not hear of epoch {}; check its links to the other nodes", self.highest);
            }
            sleep(TIME_BETWEEN_POLLS);
        }
    }

    /// A master that has become a replica may have emptied itself, so that its slot only seems to have left.
    fn note_master(&mut self, survey: &mut Survey, master: usize) -> Result<MasterEpochs> {
        let master = &mut survey.masters[master];
        let info = master.link.info(&["cluster", "replication"])?;
        if !info.is_of_master() {
            bail!("{} is no longer a master", master.name);
        }
        self.note(&info)
    }
}

/// An epoch that no move of ours explains may be a failover, of which the source itself has not heard yet.
fn check_source_is_owner(survey: &mut Survey, each: &Move) -> Result<()> {
    let (_, view) = listing_of(&mut survey.masters[each.to].link)?;
    let owner = view.iter().find(|node| node.slots.iter().any(|range| range.contains(&each.slot)));
    let source = &survey.masters[each.from];
    if owner.is_none_or(|owner| owner.id != source.id) {
        bail!("{} no longer owns slot {}", source.name, each.slot);
    }
    Ok(())
}
