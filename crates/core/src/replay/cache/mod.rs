//! Caches: how one is written, and the kinds that there are.

mod policies;
mod store;

use std::fmt::{self, Display};
use std::str::FromStr;

pub(super) use store::{BYTES_PER_ITEM, Store, Visit};

use crate::error::{Error, Result, bail, unknown};
use crate::files::Files;
use crate::limits;
use crate::spec::{OptionInfo, Options, Spec, byte_size, option};
use policies::{Fifo, Fixed, Lru, Sieve};

/// A cache kind is a name that a cache's spec can start with.
pub struct CacheKind {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
    /// Serves the visits in order, and lists those that miss.
    serve: fn(&mut Store, &[Visit], &mut Vec<Visit>),
}

const SIZE: &[OptionInfo] = &[
    option("items", "", "how many items a node of weight 1 holds"),
    option("bytes", "", "or how many bytes, such as 64MB"),
];

const PERFECT: &str = "perfect";

pub const CACHE_KINDS: &[CacheKind] = &[
    CacheKind {
        name: "lru",
        summary: "evicts the item used longest ago",
        options: SIZE,
        serve: Store::serve::<Lru>,
    },
    CacheKind {
        name: "fifo",
        summary: "evicts the item admitted longest ago",
        options: SIZE,
        serve: Store::serve::<Fifo>,
    },
    CacheKind {
        name: "sieve",
        summary: "evicts the next item that has had no hit since a hand last passed it (Zhang et al., 2024)",
        options: SIZE,
        serve: Store::serve::<Sieve>,
    },
    CacheKind {
        name: PERFECT,
        summary: "only in front: holds the hottest keys from the start, and no others",
        options: &[SIZE[0]],
        serve: Store::serve::<Fixed>,
    },
    CacheKind { name: "unlimited", summary: "evicts nothing", options: &[], serve: Store::serve::<Fifo> },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Capacity {
    Items(u64),
    Bytes(u64),
    Unlimited,
}

/// A cache spec is parsed from text such as `lru:items=1000`, and prints in that form.
#[derive(Clone, Copy)]
pub struct CacheSpec {
    pub kind: &'static CacheKind,
    pub capacity: Capacity,
}

impl CacheSpec {
    /// The kind `none` stands for no cache, so that a list can compare with that.
    pub fn from_spec(spec: &Spec) -> Result<Option<Self>> {
        let name = spec.kind.to_lowercase();
        if name == "none" && spec.options.is_empty() {
            return Ok(None);
        }
        let Some(kind) = CACHE_KINDS.iter().find(|kind| kind.name == name) else {
            return Err(unknown(
                "cache",
                &spec.kind,
                CACHE_KINDS.iter().map(|kind| kind.name).chain(["none"]),
            ));
        };
        let files = Files::default();
        let mut options = Options::new(spec, kind.options, &files)?;
        let capacity = match (options.is_given("items"), options.is_given("bytes")) {
            _ if kind.options.is_empty() => Capacity::Unlimited,
            (true, false) => Capacity::Items(options.integer("items", 1..=limits::REQUESTS)?),
            (false, true) => Capacity::Bytes(options.text("bytes", positive_size)?),
            _ => bail!("give the cache one size, as in {name}:items=10000 or {name}:bytes=64MB"),
        };
        Ok(Some(Self { kind, capacity }))
    }

    pub fn parse_or_none(text: &str) -> Result<Option<Self>> {
        Self::from_spec(&Spec::from_str(text)?)
    }

    /// Returns how many of the hottest keys it holds, if it is perfect.
    pub(super) fn perfect_items(self) -> Option<usize> {
        (self.kind.name == PERFECT).then(|| self.capacity.for_weight(1.0) as usize)
    }

    pub(super) fn serve(self, store: &mut Store, visits: &[Visit], misses: &mut Vec<Visit>) {
        misses.clear();
        (self.kind.serve)(store, visits, misses);
    }
}

fn positive_size(text: &str) -> Result<u64> {
    match byte_size(text)? {
        0 => Err(Error::new("a cache of no bytes holds nothing; write `none` for no cache")),
        bytes => Ok(bytes),
    }
}

impl Capacity {
    /// Returns the items or bytes that a node of this weight holds.
    pub(super) fn for_weight(self, weight: f64) -> u64 {
        match self {
            // The last bit of a product such as 100 × 0.29 must not cost an item.
            Self::Items(size) | Self::Bytes(size) if weight != 1.0 => (size as f64 * weight + 1e-6) as u64,
            Self::Items(size) | Self::Bytes(size) => size,
            Self::Unlimited => u64::MAX,
        }
    }
}

impl PartialEq for CacheSpec {
    fn eq(&self, other: &Self) -> bool {
        self.kind.name == other.kind.name && self.capacity == other.capacity
    }
}

impl Display for CacheSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.capacity {
            Capacity::Items(items) => write!(f, "{}:items={items}", self.kind.name),
            Capacity::Bytes(bytes) => write!(f, "{}:bytes={bytes}", self.kind.name),
            Capacity::Unlimited => f.write_str(self.kind.name),
        }
    }
}
