//! nginx's `ip_hash`, which keeps a whole IPv4 network of 256 addresses on one server.

use super::nginx::MOST_PICKS;
use super::{USUAL_WEIGHTS, check_whole_weights, listed_weights, weights};
use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Lookup, NO_OWNER, Placement, Shape, Table};
use crate::scheme::{Algorithm, ChangeFacts, Claims, Facts, Properties, Size, check_size};

const FIRST_STATE: u64 = 89;
const HASH: HashFunction = HashFunction::new("nginx ip_hash", 13, |bytes| next_state(FIRST_STATE, bytes));

const PITFALLS: [&str; 2] = [
    "`ip_hash` takes only the first three bytes of an IPv4 address, so all the clients of one such network share a server.",
    "Under `ip_hash`, adding or deleting a server line moves most clients; marking a server `down` moves only its own.",
];

fn next_state(state: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(state, |state, &byte| (state * 113 + u64::from(byte)) % 6271)
}

pub(super) struct IpHash;

impl Algorithm for IpHash {
    fn key_hash(&self) -> KeyHash {
        KeyHash::of_networks(HASH)
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: false },
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_whole_weights(&cluster.as_listed().lines, USUAL_WEIGHTS)?;
        check_size(weights(cluster).map(|(_, weight)| weight))
    }

    /// The hash has 6,271 values, which is no power of two, so it has no exact shares of the space.
    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let picks = Picks {
            table: Table::repeating(listed_weights(&cluster.as_listed())),
            up: cluster.nodes().iter().map(|node| node.up).collect(),
        };
        Ok(Placement::new(self.key_hash(), Shape::OpaqueOnKeys(Box::new(picks))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let entries = weights(cluster).map(|(_, weight)| weight).sum();
        Facts { size: Size::Entries(entries), share_law: None, pitfalls: PITFALLS.to_vec() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts { movement_law: None, caveat: None })
    }
}

/// While it picks a server that is down, nginx goes on hashing the same bytes.
struct Picks {
    table: Table,
    up: Vec<bool>,
}

impl Lookup<[u8]> for Picks {
    fn owner(&self, key: &[u8]) -> u32 {
        KeyHash::of_networks(HASH).with_hashed_bytes(key, |bytes| {
            let states =
                std::iter::successors(Some(HASH.hash(bytes)), |&state| Some(next_state(state, bytes)));
            let mut picks = states.take(MOST_PICKS).map(|state| self.table.owner(state));
            picks.find(|&node| self.up[node as usize]).unwrap_or(NO_OWNER)
        })
    }

    fn bytes(&self) -> usize {
        size_of_val(self.table.owners()) + self.up.len()
    }
}
