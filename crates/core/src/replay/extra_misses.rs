//! What one change costs: the misses after it, less those of the same run without it.

use super::figures::ChangeFigures;
use super::pipeline::Pipeline;

/// Each look comes this part later than the one before, counted from the change.
const STEP: u64 = 128;
const RECOVERED: f64 = 0.9;

/// This follows one change until the next.
pub(super) struct ExtraMisses {
    /// The run as it goes on without the change.
    pub without: Pipeline,
    position: u64,
    change: String,
    /// At each look, the requests since the change, and the extra misses so far under each tier.
    looks: Vec<(u64, Vec<i64>)>,
}

impl ExtraMisses {
    pub fn new(before: &Pipeline, position: u64, change: String) -> Self {
        Self { without: before.clone(), position, change, looks: vec![(0, vec![0; before.tiers.len()])] }
    }

    /// Returns the position of the next look.
    pub fn next_look(&self) -> u64 {
        let (since, _) = self.looks[self.looks.len() - 1];
        self.position + since + (since / STEP).max(1)
    }

    pub fn look(&mut self, with: &Pipeline, position: u64) {
        let pairs = with.tiers.iter().zip(&self.without.tiers);
        let extra = pairs.map(|(with, without)| with.misses as i64 - without.misses as i64);
        self.looks.push((position - self.position, extra.collect()));
    }

    /// Misses of the warm-up count in no figure.
    pub fn end_warmup(&mut self) {
        self.without.end_warmup();
        self.looks.iter_mut().for_each(|(_, extra)| extra.fill(0));
    }

    /// `tier` is `None` for a run without caches.
    pub fn figures(&self, tier: Option<usize>) -> ChangeFigures {
        let extra_misses = tier.map(|tier| self.looks[self.looks.len() - 1].1[tier]);
        let recovered_after = tier.zip(extra_misses).filter(|&(_, all)| all > 0).and_then(|(tier, all)| {
            let look = self.looks.iter().find(|(_, extra)| extra[tier] as f64 >= RECOVERED * all as f64)?;
            Some(look.0)
        });
        let peak_extra_misses = tier.and_then(|tier| self.looks.iter().map(|(_, extra)| extra[tier]).max());
        ChangeFigures {
            at: self.position,
            change: self.change.clone(),
            extra_misses,
            peak_extra_misses,
            recovered_after,
        }
    }
}
