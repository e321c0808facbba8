//! Hash tags: the part of a key that is hashed, so that related keys share a node.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    None,
    /// From the first opening byte to the first closing byte after it, unless that is empty.
    Between(u8, u8),
}

impl Tag {
    pub const REDIS: Self = Self::Between(b'{', b'}');

    #[inline]
    pub fn hashed_part(self, key: &[u8]) -> &[u8] {
        match self {
            Self::None => key,
            Self::Between(open, close) => between(key, open, close).unwrap_or(key),
        }
    }
}

fn between(key: &[u8], open: u8, close: u8) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|&byte| byte == open)? + 1..];
    let length = rest.iter().position(|&byte| byte == close)?;
    (length > 0).then(|| &rest[..length])
}
