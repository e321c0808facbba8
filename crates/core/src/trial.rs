//! Where every random draw comes from.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// One repetition of an experiment. The seed and the index settle its node names and keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trial {
    #[doc(hidden)]
    pub seed: u64,
    #[doc(hidden)]
    pub index: u64,
}

/// Each purpose has its own stream, so drawing more for one never shifts another.
/// Stored results depend on these numbers.
#[derive(Clone, Copy)]
pub enum Purpose {
    NodeNames = 0,
    Uuids = 1,
    Popularity = 2,
    Requests = 3,
    Failures = 4,
    Advice = 5,
    ChangedNodes = 6,
    RandomRings = 7,
    HeldOut = 8,
    Order = 9,
    Drift = 10,
    Sizes = 11,
    Salt = 12,
}

impl Trial {
    /// Trial `index`, counted from 0, of an experiment with this `seed`.
    pub fn new(seed: u64, index: u64) -> Self {
        Self { seed, index }
    }

    /// ChaCha8, whose stream is fixed by its specification; `StdRng` may change between releases.
    #[doc(hidden)]
    pub fn rng(self, purpose: Purpose) -> ChaCha8Rng {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..16].copy_from_slice(&self.index.to_le_bytes());
        key[16] = purpose as u8;
        ChaCha8Rng::from_seed(key)
    }
}

impl Default for Trial {
    /// The first trial of seed 1, which every command but `run` uses.
    fn default() -> Self {
        Self::new(1, 0)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn the_stream_is_the_published_chacha8() {
        // draft-strombergson-chacha-test-vectors, TC1: a 256-bit key and an IV of zeros, 8 rounds.
        let mut bytes = [0; 16];
        Trial::new(0, 0).rng(Purpose::NodeNames).fill_bytes(&mut bytes);
        assert_eq!(hex::encode(bytes), "3e00ef2f895f40d67f5bb8e81f09a5a1");
    }
}
