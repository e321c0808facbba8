//! Other names for the keys of a file, so that each trial is another draw of the hash.

use rand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::key_set::KeySet;
use crate::trial::{Purpose, Trial};

impl KeySet {
    /// Puts a random number in place of each word, the same wherever that word comes, and keeps the punctuation.
    /// So keys that share a tag or a path still do. A prefix would not do: under a CRC it moves all keys alike.
    pub(in crate::workload) fn salted(&self, trial: Trial) -> Self {
        let seed = trial.rng(Purpose::Salt).next_u64();
        let is_in_word = |byte: &u8| !byte.is_ascii_punctuation();
        let mut salted = Self::new();
        let mut text = Vec::new();
        for key in self.iter() {
            text.clear();
            for part in key.chunk_by(|a, b| is_in_word(a) == is_in_word(b)) {
                if is_in_word(&part[0]) {
                    // The number fits a signed 64-bit integer, as the ids that some systems hash must.
                    text.extend_from_slice(
                        itoa::Buffer::new().format(xxh3_64_with_seed(part, seed) >> 1).as_bytes(),
                    );
                } else {
                    text.extend_from_slice(part);
                }
            }
            salted.push(&text);
        }
        salted.requests.clone_from(&self.requests);
        salted.bytes.clone_from(&self.bytes);
        salted.doubts.clone_from(&self.doubts);
        salted
    }
}

#[test]
fn salt_changes_every_name_and_keeps_which_keys_share_a_tag() {
    let mut keys = KeySet::new();
    for key in ["{a}:x", "y:{a}", "a", "{b}:x", "{}b"] {
        keys.push(key.as_bytes());
    }
    let [first, second] = [0, 1].map(|index| keys.salted(Trial::new(1, index)));
    let tag = |index| crate::hash::Tag::REDIS.hashed_part(first.key(index));
    assert!(tag(0) == tag(1) && tag(0) == tag(2) && tag(0) != tag(3) && tag(3) != tag(4));
    assert!(first.iter().zip(second.iter()).all(|(one, other)| one != other));
}
