//! Hot keys that change over time, while the law of popularity stays.

use rand::Rng;
use rand::seq::{SliceRandom, index};

use crate::error::{Result, bail};
use crate::limits;
use crate::spec::{Options, number};

/// A drift shuffles a `share` of the ranks among their own keys, after `every` so many requests.
#[derive(Clone, Copy, Debug)]
pub(super) struct Drift {
    pub every: u64,
    pub share: f64,
}

impl Drift {
    pub fn from_options(options: &mut Options) -> Result<Option<Self>> {
        let Some(every) = options.optional_integer("drift_every", 1..=limits::REQUESTS)? else {
            if options.is_given("drift_share") {
                bail!(
                    "`drift_share` says how much changes each time; add how often, as in drift_every=100000"
                );
            }
            return Ok(None);
        };
        let share = options.read_or("drift_share", "0.1", |text| {
            number(text, 0.0..=1.0).map(|share| (share, share.to_string()))
        })?;
        Ok(Some(Self { every, share }))
    }

    pub fn ranks_of(self, keys: usize) -> usize {
        (self.share * keys as f64).round() as usize
    }

    pub fn shuffle(self, key_of_rank: &mut [u32], rng: &mut impl Rng) {
        let ranks = index::sample(rng, key_of_rank.len(), self.ranks_of(key_of_rank.len()));
        let mut keys: Vec<u32> = ranks.iter().map(|rank| key_of_rank[rank]).collect();
        keys.shuffle(rng);
        for (rank, key) in ranks.iter().zip(keys) {
            key_of_rank[rank] = key;
        }
    }
}
