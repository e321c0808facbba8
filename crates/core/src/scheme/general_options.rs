//! The options that `ring`, `modulo` and `rendezvous` share, by which a client library is described.

use crate::cluster::{Cluster, Node};
use crate::error::{Result, error};
use crate::hash::{HashFunction, KeyHash, Tag};
use crate::spec::{OptionInfo, Options, option};

pub(super) const KEY: OptionInfo = option(
    "key",
    "whole",
    "what is hashed: whole, tag (Redis's rule), leading_tag (one that opens the key) or series (as in Thanos)",
)
.varying(|| vec!["tag", "leading_tag"]);
pub(super) const TENANT: OptionInfo =
    option("tenant", "", "under key=series, the tenant; default-tenant by default");

pub(super) const WEIGHTS_ARE_IGNORED: &str = "This scheme ignores weights, so it treats all the nodes alike.";

/// Reads `hash`, `key` and `tenant`.
pub(super) fn key_hash(options: &mut Options) -> Result<KeyHash> {
    let function = HashFunction::from_options(options)?;
    let tags = [
        ("whole", Some(Tag::None)),
        ("tag", Some(Tag::REDIS)),
        ("leading_tag", Some(Tag::Leading)),
        ("series", None),
    ];
    match options.choice(KEY.name, &tags)? {
        Some(_) if options.is_given(TENANT.name) => {
            Err(error!("only a series has a `tenant`; add key=series").about_option(TENANT.name))
        }
        Some(tag) => Ok(KeyHash::new(function).with_tag(tag)),
        None => options.read_or(TENANT.name, "default-tenant", |tenant| {
            Ok((KeyHash::of_series(function, tenant), tenant.to_owned()))
        }),
    }
}

/// This is what becomes of the keys of a node that is down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Down {
    /// The keys are placed on the live nodes alone. Under the other rules the node keeps its points or entries.
    Rebuild,
    Unserved,
    /// They go on round the ring to the first live node.
    Next,
    /// They are hashed again, behind the number of the try.
    Rehash,
}

impl Down {
    /// The last two are for rings alone.
    pub const NAMES: [(&str, Self); 4] = [
        ("rebuild", Self::Rebuild),
        ("unserved", Self::Unserved),
        ("next", Self::Next),
        ("rehash", Self::Rehash),
    ];

    /// Whether the node is one of those that the ring or table is built from.
    pub fn includes(self, node: &Node) -> bool {
        self != Self::Rebuild || node.is_live()
    }

    /// Whether all the keys go to the nodes that hold points or entries, as the usual laws assume.
    pub fn follows_laws_on(self, cluster: &Cluster) -> bool {
        self == Self::Rebuild || cluster.is_whole()
    }
}
