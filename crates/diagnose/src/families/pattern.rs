//! The pattern of a key: its text with ids, numbers and tokens folded to `*`.

use rustc_hash::{FxHashMap, FxHashSet};
use shardlab_core::workload::file::KeySet;

/// About this many keys show which fields hold names that are ids.
const SAMPLE: usize = 10_000;
/// A field with more words than this, each used by few keys, holds ids.
const MOST_WORDS: usize = 24;
const FEW_KEYS: usize = 10;
/// Each round finds the ids behind those of the round before.
const ROUNDS: usize = 3;

/// Patterns know where a set of keys has ids that look like words, as in `user:alice`.
#[derive(Default)]
pub(super) struct Patterns {
    /// For the pattern before each such field, the words that are too common there to be ids.
    common_words_after: FxHashMap<Vec<u8>, FxHashSet<Vec<u8>>>,
}

impl Patterns {
    pub fn learn(keys: &KeySet) -> Self {
        let mut patterns = Self::default();
        let mut pattern = Vec::new();
        for _ in 0..ROUNDS {
            let mut words_after: FxHashMap<Vec<u8>, FxHashMap<Vec<u8>, usize>> = FxHashMap::default();
            // The step is odd, since files often take their kinds of key in turn.
            for index in (0..keys.len()).step_by((keys.len() / SAMPLE) | 1) {
                patterns.write_fields(keys.key(index), &mut pattern, |before, word| {
                    *words_after.entry(before.to_vec()).or_default().entry(word.to_vec()).or_default() += 1;
                });
            }
            words_after
                .retain(|_, words| words.values().filter(|&&keys| keys <= FEW_KEYS).count() > MOST_WORDS);
            if words_after.is_empty() {
                break;
            }
            for (before, words) in words_after {
                let common = words.into_iter().filter(|(_, keys)| *keys > FEW_KEYS).map(|(word, _)| word);
                patterns.common_words_after.insert(before, common.collect());
            }
        }
        patterns
    }

    /// Replaces `pattern` with that of `key`.
    pub fn write(&self, key: &[u8], pattern: &mut Vec<u8>) {
        self.write_fields(key, pattern, |_, _| {});
    }

    /// `visit` gets the pattern before each field, and what the field has become.
    #[inline]
    fn write_fields(&self, key: &[u8], pattern: &mut Vec<u8>, mut visit: impl FnMut(&[u8], &[u8])) {
        pattern.clear();
        let mut rest = key;
        loop {
            let (length, classes) = next_field(rest);
            let start = pattern.len();
            write_field(&rest[..length], classes, pattern);
            let (before, word) = pattern.split_at(start);
            if self.common_words_after.get(before).is_some_and(|common| !common.contains(word)) {
                pattern.truncate(start);
                pattern.push(b'*');
            }
            visit(&pattern[..start], &pattern[start..]);
            let Some(&separator) = rest.get(length) else { return };
            pattern.push(separator);
            rest = &rest[length + 1..];
        }
    }
}

// Each byte is of one class, so that one pass tells all that a field holds.
const SEPARATOR: u8 = 1;
const JOINER: u8 = 2;
const DIGIT: u8 = 4;
const HEX_LETTER: u8 = 8;
const OTHER: u8 = 16;
const AT_SIGN: u8 = 32;

static CLASSES: [u8; 256] = {
    let mut classes = [OTHER; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b':' | b'/' | b'|' | b'{' | b'}' | b'?' | b'&' | b'=' | b'#' | b',' | b';' | b' ' => SEPARATOR,
            b'-' | b'_' | b'.' => JOINER,
            b'0'..=b'9' => DIGIT,
            b'a'..=b'f' | b'A'..=b'F' => HEX_LETTER,
            b'@' => AT_SIGN,
            _ => OTHER,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn class_of(byte: &u8) -> u8 {
    CLASSES[usize::from(*byte)]
}

/// Returns the length of the first field, and the classes of its bytes.
#[inline]
fn next_field(text: &[u8]) -> (usize, u8) {
    let mut classes = 0;
    for (place, class) in text.iter().map(class_of).enumerate() {
        if class == SEPARATOR {
            return (place, classes);
        }
        classes |= class;
    }
    (text.len(), classes)
}

/// Folds from the first id in the field to its last, so that a UUID is one `*` and `img_7.png` is `img_*.png`.
#[inline]
fn write_field(field: &[u8], classes: u8, pattern: &mut Vec<u8>) {
    let is_number_or_hex = classes & DIGIT != 0 && classes & OTHER == 0;
    if is_number_or_hex || classes & AT_SIGN != 0 {
        return pattern.push(b'*');
    }
    if classes & DIGIT == 0 && field.len() < 8 {
        return pattern.extend_from_slice(field);
    }
    let mut folded = None;
    let mut start = 0;
    for word in field.split(|byte| class_of(byte) == JOINER) {
        if let Some(stem) = stem_of_id(word) {
            let (first, _) = folded.unwrap_or((start + stem, 0));
            folded = Some((first, start + word.len()));
        }
        start += word.len() + 1;
    }
    let Some((first, end)) = folded else { return pattern.extend_from_slice(field) };
    pattern.extend_from_slice(&field[..first]);
    pattern.push(b'*');
    pattern.extend_from_slice(&field[end..]);
}

/// If the word is an id, returns how many letters at its start are a name, as in `user42`.
fn stem_of_id(word: &[u8]) -> Option<usize> {
    let Some(letters) = word.iter().position(u8::is_ascii_digit) else {
        let is_hex = word.len() >= 8 && word.iter().all(u8::is_ascii_hexdigit);
        return (is_hex || word.len() >= 20).then_some(0);
    };
    let (stem, number) = word.split_at(letters);
    if !number.iter().all(u8::is_ascii_digit) {
        return Some(0);
    }
    match stem {
        b"v" if number.len() <= 2 => None,
        _ if stem.iter().all(u8::is_ascii_hexdigit) => Some(0),
        _ => Some(letters),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern_of(patterns: &Patterns, key: &str) -> String {
        let mut pattern = Vec::new();
        patterns.write(key.as_bytes(), &mut pattern);
        String::from_utf8(pattern).unwrap()
    }

    #[test]
    fn ids_numbers_and_tokens_are_folded() {
        for (key, expected) in [
            ("cart:1407", "cart:*"),
            ("sess:550e8400-face-41d4-a716-446655440000", "sess:*"),
            ("reset:maria.keller@example.org", "reset:*"),
            ("{shop9}:order:12:lines", "{shop*}:order:*:lines"),
            ("/api/v2/img_77.png?w=640", "/api/v2/img_*.png?w=*"),
            ("token:x7Kq9ZpL2m", "token:*"),
            ("config:feature_flags", "config:feature_flags"),
            ("", ""),
        ] {
            assert_eq!(pattern_of(&Patterns::default(), key), expected);
        }
    }

    #[test]
    fn a_field_of_many_rare_words_holds_ids() {
        let mut keys = KeySet::new();
        for (first, second) in ('g'..='z').flat_map(|first| ('g'..='z').map(move |second| (first, second))) {
            keys.push(format!("user:{first}{second}:cart").as_bytes());
            keys.push(format!("user:{first}{second}:profile").as_bytes());
        }
        let patterns = Patterns::learn(&keys);
        assert_eq!(pattern_of(&patterns, "user:alice:cart"), "user:*:cart");
        assert_eq!(pattern_of(&patterns, "user:gg:profile"), "user:*:profile");
    }
}
