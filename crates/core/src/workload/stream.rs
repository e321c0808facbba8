//! One trial's requests in order: as a log has them, or drawn at random.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::weighted::WeightedAliasIndex;

use super::drift::Drift;
use super::file::{KeySet, RequestLog};
use super::request::{BLOCK, Request};
use super::{KeySource, Measure, TrialKeys, Weighting, Workload};
use crate::error::{Result, bail, error};
use crate::limits;
use crate::text::grouped;
use crate::trial::{Purpose, Trial};

/// Where nothing says how many requests there are, each key gets this many on average.
const REQUESTS_PER_KEY: u64 = 10;
/// A table can count far more requests than are worth drawing.
const MOST_DRAWN_FROM_COUNTS: u64 = 100_000_000;

/// A stream can be gone through any number of times, and gives the same requests each time.
pub struct Stream {
    /// A request names its key by its index here.
    pub keys: Arc<KeySet>,
    /// The same keys, with their weights.
    pub weighted: TrialKeys,
    /// How many requests there are.
    pub len: u64,
    /// Each key's size, for the requests that bring none.
    sizes: Option<Arc<Vec<u64>>>,
    /// How often each key is asked for, in any unit. With none, all are asked for alike.
    odds: Option<Arc<Vec<u64>>>,
    source: Source,
}

enum Source {
    Log(Arc<RequestLog>),
    Drawn(Draws),
}

struct Draws {
    sampler: Option<WeightedAliasIndex<f64>>,
    drift: Option<Drift>,
    trial: Trial,
}

impl Workload {
    /// Returns the requests of one trial.
    #[doc(hidden)]
    pub fn stream(&self, trial: Trial) -> Result<Stream> {
        self.keys.check_fits_in_memory()?;
        let trial_keys = self.trial_keys(trial);
        let sizes = trial_keys.weightings.iter().find(|weights| weights.measure == Measure::Bytes);
        let len = self.requests_in_replay()?;
        let source = match self.log()? {
            Some(log) => Source::Log(log),
            None => Source::Drawn(self.draws(trial)?),
        };
        let sizes = sizes.map(|sizes| sizes.amounts.clone());
        Ok(Stream {
            keys: trial_keys.listing(),
            weighted: trial_keys,
            len,
            sizes,
            odds: self.odds().cloned(),
            source,
        })
    }

    /// Returns how many requests a stream has, or refuses one that is past a limit.
    #[doc(hidden)]
    pub fn requests_in_replay(&self) -> Result<u64> {
        let len = self.log()?.map_or_else(|| self.requests_to_draw(), |log| log.len());
        let shuffled_ranks = self.drift.map_or(0, |drift| {
            (len / drift.every).saturating_mul(drift.ranks_of(self.keys.count() as usize) as u64)
        });
        if len > limits::REPLAYED {
            bail!("a replay takes at most {} requests; use fewer", grouped(limits::REPLAYED));
        }
        if shuffled_ranks > limits::REPLAYED {
            bail!(
                "the drift would shuffle more than {} ranks in all; raise `drift_every`, or lower `drift_share`",
                grouped(limits::REPLAYED)
            );
        }
        Ok(len)
    }

    /// Returns the odds of a request for each key, in any unit, unless all keys are equally likely.
    #[doc(hidden)]
    pub fn odds(&self) -> Option<&Arc<Vec<u64>>> {
        self.weightings.iter().find_map(|weighting| match weighting {
            Weighting::Drawn(popularity) => Some(popularity.odds()),
            Weighting::Counted(Measure::Requests, counts) => Some(counts),
            _ => None,
        })
    }

    /// Whether the hot keys change over time.
    #[doc(hidden)]
    pub fn drifts(&self) -> bool {
        self.drift.is_some()
    }

    /// Returns how many requests a replay draws where they have no order.
    #[doc(hidden)]
    pub fn requests_to_draw(&self) -> u64 {
        let by_default = REQUESTS_PER_KEY * self.keys.count();
        if let KeySource::Stored(keys) = &self.keys {
            let counted = keys.requests.as_ref().map(|counts| counts.iter().sum::<u64>());
            return counted.map_or(by_default, |total| total.min(by_default.max(MOST_DRAWN_FROM_COUNTS)));
        }
        let asked_for = self.weightings.iter().find_map(|weighting| match weighting {
            Weighting::Drawn(popularity) => popularity.sampled_requests(),
            _ => None,
        });
        asked_for.unwrap_or(by_default)
    }

    fn draws(&self, trial: Trial) -> Result<Draws> {
        let sampler =
            self.odds().map(|odds| WeightedAliasIndex::new(odds.iter().map(|&own| own as f64).collect()));
        let sampler = sampler.transpose().map_err(|cause| error!("cannot draw requests: {cause}"))?;
        Ok(Draws { sampler, drift: self.drift, trial })
    }
}

impl Stream {
    pub fn has_sizes(&self) -> bool {
        self.sizes.is_some()
    }

    pub fn has_times(&self) -> bool {
        matches!(&self.source, Source::Log(log) if log.has_times())
    }

    /// Returns the `count` keys that are asked for most, before any drift.
    pub fn hottest_keys(&self, count: usize) -> Vec<u32> {
        let mut keys: Vec<u32> = (0..self.keys.len() as u32).collect();
        if let Some(odds) = &self.odds {
            keys.sort_by_key(|&key| std::cmp::Reverse(odds[key as usize]));
        }
        keys.truncate(count);
        keys
    }

    /// Returns the chance of each key, if every request is drawn by the same chances.
    pub fn steady_chances(&self) -> Option<Vec<f64>> {
        let Source::Drawn(Draws { drift: None, .. }) = &self.source else { return None };
        Some(chances(self.odds.as_deref().map(Vec::as_slice), self.keys.len()))
    }

    /// Visits the requests in blocks, each with its times in seconds if the stream has times.
    pub fn for_each_block(&self, mut visit: impl FnMut(&[Request], &[f64]) -> Result<()>) -> Result<()> {
        let sizes = self.sizes.as_deref().map(Vec::as_slice);
        match &self.source {
            Source::Log(log) => log.for_each_block(sizes, visit),
            Source::Drawn(draws) => draws.for_each_block(self, sizes, |requests| visit(requests, &[])),
        }
    }
}

/// Returns `odds` as parts of 1. With none, each of the `keys` has the same.
pub fn chances(odds: Option<&[u64]>, keys: usize) -> Vec<f64> {
    let Some(odds) = odds else { return vec![1.0 / keys as f64; keys] };
    let total = odds.iter().sum::<u64>() as f64;
    odds.iter().map(|&own| own as f64 / total).collect()
}

impl Draws {
    fn for_each_block(
        &self,
        stream: &Stream,
        sizes: Option<&[u64]>,
        mut visit: impl FnMut(&[Request]) -> Result<()>,
    ) -> Result<()> {
        let keys = stream.keys.len() as u32;
        let mut rng = self.trial.rng(Purpose::Order);
        let mut drift_rng = self.trial.rng(Purpose::Drift);
        let mut key_of_rank: Vec<u32> = if self.drift.is_some() { (0..keys).collect() } else { Vec::new() };
        let steady_for = self.drift.map_or(u64::MAX, |drift| drift.every);
        let mut block = Vec::with_capacity(BLOCK);
        let mut done = 0;
        while done < stream.len {
            let count = (stream.len - done).min(steady_for - done % steady_for).min(BLOCK as u64);
            block.clear();
            for _ in 0..count {
                let rank = match &self.sampler {
                    Some(sampler) => rng.sample(sampler) as u32,
                    None => rng.random_range(..keys),
                };
                let key = key_of_rank.get(rank as usize).copied().unwrap_or(rank);
                block.push(Request { key, bytes: sizes.map_or(0, |sizes| sizes[key as usize]) });
            }
            visit(&block)?;
            done += count;
            if let Some(drift) = self.drift.filter(|drift| done % drift.every == 0) {
                drift.shuffle(&mut key_of_rank, &mut drift_rng);
            }
        }
        Ok(())
    }
}
