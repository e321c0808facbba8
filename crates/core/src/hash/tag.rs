//! Hash tags: the part of a key that is hashed, so that related keys share a node.

use super::url::{self, UriCut};

/// A `Tag` is the rule that picks the part of a key to hash. A key with no such part is hashed whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    None,
    /// The part runs from the first opening byte to the first closing byte after it, unless that is empty.
    Between(u8, u8),
    /// The part is the first match of the Java pattern `\{(.+?)\}`.
    Jedis,
    /// The part is the first match of the Ruby pattern `^\{(.+?)\}`, so it must open the key or a line.
    Leading,
    /// The part is what HAProxy's `balance uri` keeps.
    Uri(UriCut),
    /// The part is what HAProxy's `use_domain_only` keeps of a host name.
    Domain,
}

impl Tag {
    pub const REDIS: Self = Self::Between(b'{', b'}');

    #[inline(always)]
    pub fn hashed_part(self, key: &[u8]) -> &[u8] {
        match self {
            Self::None => key,
            Self::Between(open, _) if lacks(key, open) => key,
            Self::Between(open, close) => between(key, open, close).unwrap_or(key),
            Self::Jedis => jedis(key).unwrap_or(key),
            Self::Leading => leading(key).unwrap_or(key),
            Self::Uri(cut) => cut.of(key),
            Self::Domain => url::domain(key),
        }
    }

    /// If a setting cuts every key, and no tag is written in the keys, returns how to turn that off.
    pub fn how_to_hash_whole_keys(self) -> Option<&'static str> {
        match self {
            Self::Uri(_) => Some("Hash the whole URI, with `balance uri whole` and no `depth` or `len`"),
            Self::Domain => Some("Hash the whole host name, by dropping `use_domain_only`"),
            Self::None | Self::Between(..) | Self::Jedis | Self::Leading => None,
        }
    }
}

/// True only if `byte` is not in `key`. Most keys have no tag, and this tells eight bytes at a time.
#[inline(always)]
fn lacks(key: &[u8], byte: u8) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let Some(last) = key.last_chunk() else { return false };
    // A byte that matches becomes zero, and only subtracting 1 from zero can newly set a top bit.
    let matches = |bytes: &[u8; 8]| {
        let differences = u64::from_le_bytes(*bytes) ^ (ONES * u64::from(byte));
        differences.wrapping_sub(ONES) & !differences & ONES << 7 != 0
    };
    match key.first_chunk() {
        Some(first) if key.len() <= 16 => !(matches(first) | matches(last)),
        _ => !matches(last) && !key.as_chunks().0.iter().any(matches),
    }
}

fn between(key: &[u8], open: u8, close: u8) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|&byte| byte == open)? + 1..];
    let length = rest.iter().position(|&byte| byte == close)?;
    (length > 0).then(|| &rest[..length])
}

fn leading(key: &[u8]) -> Option<&[u8]> {
    key.split(|&byte| byte == b'\n').find_map(|line| {
        let rest = line.strip_prefix(b"{")?;
        // The first byte belongs to the tag, even if it is a closing brace.
        let length = 1 + rest.iter().skip(1).position(|&byte| byte == b'}')?;
        Some(&rest[..length])
    })
}

/// Unlike in Redis, a tag may start with `}`, and may not span a line break.
fn jedis(key: &[u8]) -> Option<&[u8]> {
    let mut start = None;
    for at in 0..key.len() {
        match (&key[at..], start) {
            ([b'\n' | b'\r', ..] | [0xc2, 0x85, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..], _) => start = None,
            ([b'{', ..], None) => start = Some(at + 1),
            ([b'}', ..], Some(start)) if at > start => return Some(&key[start..at]),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jedis_tags_follow_the_java_pattern() {
        for (key, tag) in [
            ("{}{a}", "}{a"),
            ("{{a}}", "{a"),
            ("{a\n{b}", "b"),
            ("{a\u{2028}}", "{a\u{2028}}"),
            ("{}", "{}"),
        ] {
            assert_eq!(Tag::Jedis.hashed_part(key.as_bytes()), tag.as_bytes());
        }
    }
}
