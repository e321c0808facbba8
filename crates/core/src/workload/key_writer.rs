//! Generated keys, written one at a time from their template.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::template::{Template, push_number};
use crate::trial::{Purpose, Trial};

/// A `Field` is a placeholder in the template of a key: `{i}` or `{uuid}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Number,
    Uuid,
}

/// A `KeyWriter` writes a trial's generated keys in turn.
pub(super) struct KeyWriter<'a> {
    template: &'a Template<Field>,
    /// The next key's `{i}`.
    pub number: u64,
    rng: ChaCha8Rng,
}

impl<'a> KeyWriter<'a> {
    /// Starts at `place` among the trial's `count` keys.
    pub fn new(template: &'a Template<Field>, count: u64, trial: Trial, place: u64) -> Self {
        const WORDS_PER_UUID: u128 = 4;
        let mut rng = trial.rng(Purpose::Uuids);
        rng.set_word_pos(u128::from(place) * template.count(Field::Uuid) as u128 * WORDS_PER_UUID);
        Self { template, number: trial.index.wrapping_mul(count).wrapping_add(place), rng }
    }

    pub fn push(&mut self, out: &mut Vec<u8>) {
        self.template.render(out, |field, out| match field {
            Field::Number => push_number(out, self.number),
            Field::Uuid => push_uuid(out, &mut self.rng),
        });
        self.number = self.number.wrapping_add(1);
    }
}

fn push_uuid(out: &mut Vec<u8>, rng: &mut impl Rng) {
    let mut bytes = [0; 16];
    rng.fill_bytes(&mut bytes);
    let uuid = uuid::Builder::from_random_bytes(bytes).into_uuid();
    out.extend_from_slice(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()).as_bytes());
}
