//! The distinct keys of a workload: made from a template, or read from files.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::{self, BLOCK};
use super::file::KeySet;
use super::key_writer::{Field, KeyWriter};
use crate::error::{Result, bail};
use crate::template::Template;
use crate::text::excerpt;
use crate::trial::Trial;

/// A `KeySource` is where the distinct keys of a workload come from. Workloads with equal sources
/// have the same keys in every trial.
#[derive(Clone, Debug)]
pub enum KeySource {
    Generated { template: Template<Field>, count: u64 },
    Stored(Arc<KeySet>),
}

impl PartialEq for KeySource {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Generated { template, count }, Self::Generated { template: other, count: others }) => {
                template == other && count == others
            }
            (Self::Stored(keys), Self::Stored(others)) => Arc::ptr_eq(keys, others),
            _ => false,
        }
    }
}

impl KeySource {
    pub fn generated(text: &str, count: u64) -> Result<Self> {
        let template = Template::new(text, &[("{i}", Field::Number), ("{uuid}", Field::Uuid)]);
        if !template.has(Field::Number) && !template.has(Field::Uuid) {
            bail!("`{}` makes every key the same; put {{i}} or {{uuid}} in it", excerpt(text));
        }
        Ok(Self::Generated { template, count })
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Generated { count, .. } => *count,
            Self::Stored(keys) => keys.len() as u64,
        }
    }

    pub fn is_stored(&self) -> bool {
        matches!(self, Self::Stored(_))
    }

    pub fn is_same_in_every_trial(&self) -> bool {
        matches!(self, Self::Stored(keys) if !keys.is_salted)
    }

    /// Returns the keys under the names that they have in `trial`.
    pub(super) fn named_for(&self, trial: Trial) -> Self {
        match self {
            Self::Stored(keys) if keys.is_salted => Self::Stored(Arc::new(keys.salted(trial))),
            _ => self.clone(),
        }
    }

    /// Does what [`KeySource::for_each`] does, but stops at the first error.
    pub fn try_for_each<E>(
        &self,
        trial: Trial,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Generated { template, count } => {
                let mut writer = KeyWriter::new(template, *count, trial, 0);
                let mut key = Vec::new();
                for _ in 0..*count {
                    key.clear();
                    writer.push(&mut key);
                    visit(&key)?;
                }
            }
            Self::Stored(keys) => {
                for key in keys.iter() {
                    visit(key)?;
                }
            }
        }
        Ok(())
    }

    /// Visits the keys at `places`, up to a thousand at a time. This is faster than one by one.
    pub fn for_each_block(&self, trial: Trial, places: Range<usize>, mut visit: impl FnMut(&[&[u8]])) {
        match self {
            Self::Generated { template, count } => blocks::for_each(template, *count, trial, places, visit),
            Self::Stored(keys) => {
                for start in places.clone().step_by(BLOCK) {
                    let end = places.end.min(start + BLOCK);
                    let block: Vec<&[u8]> = (start..end).map(|place| keys.key(place)).collect();
                    visit(&block);
                }
            }
        }
    }

    /// Estimates a key's length: that of the first key, plus the digits that later numbers gain.
    pub fn key_bytes(&self) -> u64 {
        if self.count() == 0 {
            return 0;
        }
        let mut first_length = 0;
        self.for_each_block(Trial::default(), 0..1, |keys| first_length = keys[0].len());
        first_length as u64 + u64::from(self.count().ilog10())
    }

    /// Visits the trial's keys; `{i}` counts from the trial's index times the number of keys.
    pub fn for_each(&self, trial: Trial, mut visit: impl FnMut(&[u8])) {
        let Ok(()) = self.try_for_each::<std::convert::Infallible>(trial, |key| {
            visit(key);
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(template: &str, count: u64, trial: Trial) -> Vec<String> {
        let mut keys = Vec::new();
        KeySource::generated(template, count)
            .unwrap()
            .for_each(trial, |key| keys.push(crate::text::key_text(key)));
        keys
    }

    #[test]
    fn numbers_carry_on_from_trial_to_trial() {
        for (count, index) in [(3, 0), (2500, 0), (1234, 8), (99_999, 1)] {
            let numbers = count * index..count * (index + 1);
            let expected: Vec<String> = numbers.clone().map(|i| format!("{{u{i}}}:{i}")).collect();
            assert_eq!(keys("{u{i}}:{i}", count, Trial::new(1, index)), expected);
            let expected: Vec<String> = numbers.map(|i| format!("user:{i}/cart")).collect();
            assert_eq!(keys("user:{i}/cart", count, Trial::new(1, index)), expected);
        }
    }

    #[test]
    fn blocks_hold_the_keys_that_are_made_one_by_one() {
        let long = format!("{}{{i}}", "x".repeat(2000));
        for template in ["user:{i}", "{i}/{i}:end", "{uuid}", "{uuid}-{i}-{uuid}", &long] {
            // The second trial passes 100,000, and the last wraps round.
            for (count, index) in [(12_345, 0), (12_345, 8), (4000, u64::MAX / 4000)] {
                let source = KeySource::generated(template, count).unwrap();
                let trial = Trial::new(3, index);
                let mut plain = Vec::new();
                source.for_each(trial, |key| plain.push(key.to_vec()));
                for places in [0..plain.len(), 777..3999] {
                    let mut made = Vec::new();
                    source.for_each_block(trial, places.clone(), |keys| {
                        made.extend(keys.iter().map(|key| key.to_vec()))
                    });
                    assert!(made == plain[places], "{template:.20}, trial {index}");
                }
            }
        }
    }

    #[test]
    fn uuids_are_version_4_and_follow_the_seed() {
        let drawn = keys("{uuid}", 50, Trial::new(1, 0));
        assert!(drawn.iter().all(|key| uuid::Uuid::parse_str(key).unwrap().get_version_num() == 4));
        assert_eq!(drawn, keys("{uuid}", 50, Trial::new(1, 0)));
        assert_ne!(drawn, keys("{uuid}", 50, Trial::new(2, 0)));
    }
}
