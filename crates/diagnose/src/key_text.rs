//! A key as a field of an answer.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

/// It serialises exactly: as the field `key`, or as `key_hex` if the bytes are not UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct KeyText<'a>(pub &'a [u8]);

impl<'a> KeyText<'a> {
    /// Returns the field's name and its value.
    pub fn field(self) -> (&'static str, Cow<'a, str>) {
        match str::from_utf8(self.0) {
            Ok(text) => ("key", text.into()),
            Err(_) => ("key_hex", hex::encode(self.0).into()),
        }
    }
}

impl Serialize for KeyText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([self.field()])
    }
}
