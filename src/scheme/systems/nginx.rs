//! nginx 1.22's upstream `hash`, with and without `consistent`.

use std::sync::Arc;

use super::{USUAL_WEIGHTS, check_whole_weights, weights, while_all_up};
use crate::cluster::{Cluster, Transition};
use crate::error::Result;
use crate::hash::memcached::CRC32_15;
use crate::hash::{KeyHash, standard};
use crate::placement::{Arcs, Lookup, NO_OWNER, Placement, Shape, Table};
use crate::scheme::{
    Algorithm, Claims, Dial, Kind, MovementLaw, ShareLaw, Size, check_size, those_that_hold,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "nginx",
    summary: "nginx's upstream hash; uses weight and state",
    options: &[option("consistent", "false", "as in `hash KEY consistent`")],
    build: |options| Ok(Arc::new(Nginx { consistent: options.flag("consistent")? })),
};

const POINTS_PER_WEIGHT: u64 = 160;
/// After picking this many servers that are down, nginx turns to round robin.
const MOST_PICKS: usize = 21;

struct Nginx {
    consistent: bool,
}

impl Nginx {
    fn sizes<'a>(&self, cluster: &'a Cluster) -> impl Iterator<Item = u64> + 'a {
        let per_weight = if self.consistent { POINTS_PER_WEIGHT } else { 1 };
        weights(cluster).map(move |(_, weight)| weight * per_weight)
    }
}

impl Algorithm for Nginx {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(if self.consistent { standard::CRC32 } else { CRC32_15 })
    }

    fn dial(&self) -> Option<Dial> {
        self.consistent.then_some(Dial::Weights)
    }

    fn traps(&self, _cluster: &Cluster) -> Vec<&'static str> {
        those_that_hold([(
            !self.consistent,
            "Without `consistent`, adding or deleting a server line moves most keys; marking a server `down` moves only its own.",
        )])
    }

    fn claims(&self) -> Claims {
        Claims { minimal: self.consistent, weighted: true, order_free: self.consistent }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_whole_weights(cluster, USUAL_WEIGHTS).and_then(|()| check_size(self.sizes(cluster)))
    }

    fn size(&self, cluster: &Cluster) -> Size {
        (if self.consistent { Size::Points } else { Size::Entries })(self.sizes(cluster).sum())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let up: Vec<bool> = cluster.nodes().iter().map(|node| node.up).collect();
        let shape = match (self.consistent, cluster.is_whole()) {
            (true, _) => Shape::Arcs(ring(cluster, &up)),
            (false, true) => Shape::Table(Table::repeating(weights(cluster))),
            (false, false) => {
                Shape::OpaqueOnKeys(Box::new(Rehash { table: Table::repeating(weights(cluster)), up }))
            }
        };
        Ok(Placement::new(self.key_hash(), shape).without_owner_for_the_empty_key())
    }

    fn model(&self, cluster: &Cluster) -> Option<ShareLaw> {
        while_all_up(cluster, || ShareLaw::Points(self.sizes(cluster).collect())).filter(|_| self.consistent)
    }

    fn motion(&self, transition: &Transition) -> Option<MovementLaw> {
        (self.consistent && transition.is_whole()).then_some(MovementLaw::Contest)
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
fn ring(cluster: &Cluster, up: &[bool]) -> Arcs {
    let mut points = Vec::new();
    for ((index, weight), node) in weights(cluster).zip(cluster.nodes()) {
        let (host, port) = host_and_port(&node.name);
        // Each point is the CRC of the host, a zero, the port and the point before.
        let mut input = [host.as_bytes(), &[0], port.as_bytes(), &[0; 4]].concat();
        let previous = input.len() - 4;
        for _ in 0..weight * POINTS_PER_WEIGHT {
            let point = standard::crc32(&input);
            input[previous..].copy_from_slice(&point.to_le_bytes());
            points.push((u64::from(point), index));
        }
    }
    points.sort_by_key(|point| point.0);
    points.dedup_by_key(|point| point.0);
    let serving = |start: usize| {
        let mut picks = (start..start + MOST_PICKS).map(|place| points[place % points.len()].1);
        (points[start].0, picks.find(|&node| up[node as usize]).unwrap_or(NO_OWNER))
    };
    Arcs::new((0..points.len()).map(serving).collect())
}

/// Plain `hash` with a server down: the key is hashed again, behind the number of the try.
struct Rehash {
    table: Table,
    up: Vec<bool>,
}

impl Lookup<[u8]> for Rehash {
    fn owner(&self, key: &[u8]) -> u32 {
        let mut hash = 0;
        let mut picks = (0..MOST_PICKS).map(|attempt| {
            hash += match attempt {
                0 => CRC32_15.hash(key),
                _ => CRC32_15.hash(&[attempt.to_string().as_bytes(), key].concat()),
            };
            self.table.owner(hash)
        });
        picks.find(|&node| self.up[node as usize]).unwrap_or(NO_OWNER)
    }

    fn bytes(&self) -> usize {
        size_of_val(self.table.owners()) + self.up.len()
    }
}
