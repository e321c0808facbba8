//! nginx 1.22's upstream `hash`, with and without `consistent`, and `ip_hash`.

use std::sync::Arc;

use super::nginx_ip_hash::IpHash;
use super::{USUAL_WEIGHTS, check_whole_weights, listed_weights, ring_facts, weights};
use crate::cluster::{Cluster, Listed, Transition};
use crate::error::{Result, bail};
use crate::hash::memcached::CRC32_15;
use crate::hash::{KeyHash, standard};
use crate::placement::{Arcs, Lookup, NO_OWNER, Placement, Shape, Table};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, MorePoints, MovementLaw, Properties, Setting, Size, Tuning,
    check_size, setting,
};
use crate::sort;
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "nginx",
    summary: "nginx's upstream hash or ip_hash; uses weight and state",
    options: &[
        option("consistent", "false", "as in `hash KEY consistent`").varying(|| vec!["true"]),
        option("binary_remote_addr", "false", "keys are IP addresses, and their bytes are hashed")
            .varying(|| vec!["true"]),
        option("balance", "hash", "hash, or ip_hash, whose keys are IP addresses")
            .varying(|| vec!["ip_hash"]),
    ],
    build: |options| {
        let consistent = options.flag("consistent")?;
        let hashes_addresses = options.flag("binary_remote_addr")?;
        if !options.choice("balance", &[("hash", false), ("ip_hash", true)])? {
            return Ok(Arc::new(Nginx { consistent, hashes_addresses }));
        }
        if consistent || hashes_addresses {
            bail!("`ip_hash` has no further options; leave out `consistent` and `binary_remote_addr`");
        }
        Ok(Arc::new(IpHash))
    },
};

const POINTS_PER_WEIGHT: u64 = 160;
/// After picking this many servers that are down, nginx turns to round robin.
pub(super) const MOST_PICKS: usize = 21;

const A_LINE_MOVES_MOST: &str = "Without `consistent`, adding or deleting a server line moves most keys; \
    marking a server `down` moves only its own.";

const EVEN_SHARES: &[Setting] = &[setting(
    "consistent",
    "false",
    "Drop `consistent` from the `hash` line, though any later resize then moves most keys",
)];

struct Nginx {
    consistent: bool,
    hashes_addresses: bool,
}

impl Nginx {
    /// Returns each server's count of points on the ring, or of entries in the table.
    fn sizes<'a>(&self, cluster: &'a Cluster) -> impl Iterator<Item = u64> + 'a {
        let per_weight = if self.consistent { POINTS_PER_WEIGHT } else { 1 };
        weights(cluster).map(move |(_, weight)| weight * per_weight)
    }
}

impl Algorithm for Nginx {
    fn key_hash(&self) -> KeyHash {
        let function = if self.consistent { standard::CRC32 } else { CRC32_15 };
        if self.hashes_addresses { KeyHash::of_addresses(function) } else { KeyHash::new(function) }
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: self.consistent, weighted: true, order_free: self.consistent },
            tuning: Tuning {
                more_points: self.consistent.then_some(MorePoints::MultiplyWeights),
                even_shares: EVEN_SHARES,
                ..Tuning::default()
            },
            how_to_set: if self.consistent {
                &[("consistent", "Drop `consistent` from the `hash` line")]
            } else {
                &[("consistent", "End the `hash` line with `consistent`")]
            },
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_whole_weights(&cluster.as_listed().lines, USUAL_WEIGHTS)?;
        check_size(self.sizes(cluster))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let up: Vec<bool> = cluster.nodes().iter().map(|node| node.up).collect();
        let listed = cluster.as_listed();
        let shape = match (self.consistent, cluster.is_whole()) {
            (true, _) => Shape::Arcs(ring(&listed, &up)),
            (false, true) => Shape::Table(Table::repeating(listed_weights(&listed))),
            (false, false) => Shape::OpaqueOnKeys(Box::new(Rehash {
                key_hash: self.key_hash(),
                table: Table::repeating(listed_weights(&listed)),
                up,
            })),
        };
        let placement = Placement::new(self.key_hash(), shape).without_owner_for_the_empty_key();
        if self.consistent {
            return Ok(placement.with_points_of_live_nodes(cluster, self.sizes(cluster)));
        }
        Ok(placement)
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        if self.consistent {
            return ring_facts(cluster, self.sizes(cluster).collect());
        }
        Facts {
            size: Size::Entries(self.sizes(cluster).sum()),
            share_law: None,
            pitfalls: vec![A_LINE_MOVES_MOST],
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::following_if(self.consistent && transition.is_whole(), MovementLaw::Contest))
    }
}

fn host_and_port(name: &str) -> (&str, &str) {
    match (name.split_at_checked("unix:".len()), name.rsplit_once(':')) {
        (Some((start, path)), _) if start.eq_ignore_ascii_case("unix:") => (path, ""),
        (_, Some((host, port))) if port.bytes().all(|byte| byte.is_ascii_digit()) => (host, port),
        _ => (name, ""),
    }
}

/// Servers that are down keep their points, and pass the keys on to the next one that is up.
fn ring(listed: &Listed, up: &[bool]) -> Arcs {
    let total_weight: u64 = listed_weights(listed).map(|(_, weight)| weight).sum();
    let mut points = Vec::with_capacity((total_weight * POINTS_PER_WEIGHT) as usize);
    for ((index, weight), node) in listed_weights(listed).zip(listed.lines.nodes()) {
        let (host, port) = host_and_port(&node.name);
        // Each point is the CRC of the host, a zero, the port and the point before.
        let of_address = standard::crc32(&[host.as_bytes(), &[0], port.as_bytes()].concat());
        let mut point = 0;
        points.extend((0..weight * POINTS_PER_WEIGHT).map(|_| {
            point = standard::crc32_with_word(of_address, point);
            (point, index)
        }));
    }
    sort::by_position(&mut points, |&(position, _)| position.into());
    points.dedup_by_key(|&mut (position, _)| position);
    let served = points.iter().enumerate().map(|(start, &(position, own_node))| {
        if up[own_node as usize] {
            return (position.into(), own_node);
        }
        let mut picks =
            points[start..].iter().chain(points.iter().cycle()).take(MOST_PICKS).map(|&(_, node)| node);
        (position.into(), picks.find(|&node| up[node as usize]).unwrap_or(NO_OWNER))
    });
    Arcs::from_sorted(served)
}

/// Plain `hash` with a server down: the key is hashed again, behind the number of the try.
struct Rehash {
    key_hash: KeyHash,
    table: Table,
    up: Vec<bool>,
}

impl Rehash {
    fn owner_of_bytes(&self, key: &[u8]) -> u32 {
        let mut hash = 0;
        for attempt in 0..MOST_PICKS {
            hash += match attempt {
                0 => CRC32_15.hash(key),
                _ => CRC32_15.hash(&[attempt.to_string().as_bytes(), key].concat()),
            };
            let node = self.table.owner(hash);
            if self.up[node as usize] {
                return node;
            }
        }
        NO_OWNER
    }
}

impl Lookup<[u8]> for Rehash {
    fn owner(&self, key: &[u8]) -> u32 {
        self.key_hash.with_hashed_bytes(key, |bytes| self.owner_of_bytes(bytes))
    }

    fn bytes(&self) -> usize {
        size_of_val(self.table.owners()) + self.up.len()
    }
}
