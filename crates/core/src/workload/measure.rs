//! The things that a load can be counted in.

use std::fmt::{self, Display};

/// A `Measure` is what a load is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Measure {
    /// The exact share of the hash space, whatever the keys.
    Space,
    /// Distinct keys.
    Keys,
    /// Requests, which weigh each key by its popularity.
    Requests,
    /// The keys' sizes, where a file gives them.
    Bytes,
}

impl Measure {
    #[doc(hidden)]
    pub const ALL: [Self; 4] = [Self::Space, Self::Keys, Self::Requests, Self::Bytes];

    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Space => "space",
            Self::Keys => "keys",
            Self::Requests => "requests",
            Self::Bytes => "bytes",
        }
    }
}

impl Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
