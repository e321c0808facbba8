//! HAProxy 2.6's `hash-type`. Names and addresses play no part: only ids, order and weights do.

use std::collections::HashSet;
use std::sync::Arc;

use num_integer::Integer;

use super::{check_distinct, check_whole_weights, weights};
use crate::cluster::{Cluster, Listed, Node, Transition};
use crate::error::{Result, error, unsupported};
use crate::hash::{KeyHash, Tag, UriCut, haproxy};
use crate::placement::{Arcs, Placement, Shape, Table};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LoadBound, MorePoints, Properties, Setting, Size, Tuning,
    check_size, setting,
};
use crate::spec::{Options, choose, names_of, option};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "haproxy",
    summary: "HAProxy's hash balancing; uses weight, id and state",
    options: &[
        option("hash-type", "map-based", "map-based or consistent").varying(|| vec!["consistent"]),
        option("hash", "sdbm", "sdbm, djb2, wt6 or crc32").varying(|| names_of(haproxy::ALL)),
        option("avalanche", "", "true by default only for consistent with no hash named")
            .varying(|| vec!["true", "false"]),
        option("balance", "text", "what a key is: text, uri, domain, src (`balance hash src`) or source")
            .varying(|| vec!["uri", "source"]),
        option("depth", "0", "under balance=uri, hash this many directories; 0 means all"),
        option("len", "0", "under balance=uri, hash this many bytes; 0 means all"),
        option("whole", "false", "under balance=uri, hash the query too"),
        option("path-only", "false", "under balance=uri, drop the scheme and the host"),
    ],
    build: |options| {
        let consistent = options.choice("hash-type", &[("map-based", false), ("consistent", true)])?;
        // It is always printed, since dropping `hash=sdbm` from a spec would change its default.
        let implied = if consistent && !options.is_given("hash") { "true" } else { "false" };
        let avalanche = options.read("avalanche", |text| {
            choose(if text.is_empty() { implied } else { text }, &[("false", 0), ("true", 1)])
        })?;
        Ok(Arc::new(Haproxy {
            consistent,
            avalanches: avalanche == 1,
            key_hash: key_hash(options, avalanche)?,
        }))
    },
};

/// A `Balance` says what a key is, and so which of its bytes are hashed.
#[derive(Clone, Copy, PartialEq)]
enum Balance {
    Text,
    Uri,
    Domain,
    /// The hash function gets the bytes of an address.
    Src,
    /// The address is its own hash.
    Source,
}

const BALANCES: &[(&str, Balance)] = &[
    ("text", Balance::Text),
    ("uri", Balance::Uri),
    ("domain", Balance::Domain),
    ("src", Balance::Src),
    ("source", Balance::Source),
];

/// `avalanche` is 1 for the function with that step, and 0 for the one without.
fn key_hash(options: &mut Options, avalanche: usize) -> Result<KeyHash> {
    let function = options.choice("hash", haproxy::ALL)?[avalanche];
    let balance = options.choice("balance", BALANCES)?;
    let cut = UriCut {
        depth: options.integer("depth", 0..=i32::MAX as u64)? as u32,
        len: options.integer("len", 0..=i32::MAX as u64)? as u32,
        keeps_query: options.flag("whole")?,
        path_only: options.flag("path-only")?,
    };
    for name in ["depth", "len", "whole", "path-only"] {
        if balance != Balance::Uri && options.is_given(name) {
            return Err(error!("option `{name}` cuts a URI; add balance=uri").about_option(name));
        }
    }
    Ok(match balance {
        Balance::Uri if cut != UriCut::NOTHING => KeyHash::new(function).with_tag(Tag::Uri(cut)),
        Balance::Text | Balance::Uri => KeyHash::new(function),
        Balance::Domain => KeyHash::new(function).with_tag(Tag::Domain),
        Balance::Src => KeyHash::of_addresses(function),
        Balance::Source => KeyHash::of_addresses(haproxy::SOURCE[avalanche]),
    })
}

const POINTS_PER_WEIGHT: u64 = 16;
const MOST_WEIGHT: u64 = 256;
/// The points of id n are numbered from n times this, in 32 bits.
const ID_STRIDE: u32 = (POINTS_PER_WEIGHT * MOST_WEIGHT) as u32;

const PLACED_BY_POSITION: &str = "Servers without an `id` are placed by their position in the file, so deleting \
    a line renumbers the later ones and moves their keys. Give each server its present number as its `id`.";
const AVALANCHE_IS_OFF: &str =
    "Naming a function in `hash-type` turns `avalanche` off, and similar keys then clump on the ring.";
const MAP_MOVES_MOST: &str =
    "Under `hash-type map-based`, any server that joins, leaves or goes down moves most keys.";

const SOUND_HASHES: &[Setting] = &[
    setting("avalanche", "true", "End the `hash-type` line with `avalanche`"),
    setting("hash", "crc32", "Name the function `crc32` in the `hash-type` line"),
];
const EVEN_SHARES: &[Setting] = &[setting(
    "hash-type",
    "map-based",
    "Use `hash-type map-based`, though any server that later joins or fails then moves most keys",
)];

struct Haproxy {
    consistent: bool,
    avalanches: bool,
    key_hash: KeyHash,
}

impl Algorithm for Haproxy {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: false },
            tuning: Tuning {
                sound_hashes: SOUND_HASHES,
                more_points: self.consistent.then_some(MorePoints::MultiplyWeights),
                even_shares: EVEN_SHARES,
                could_move_to_slots: false,
            },
            load_bound: Some(LoadBound::Haproxy),
            how_to_set: &[
                ("hash-type", "Use `hash-type {value}`"),
                ("hash", "Name the function `{value}` in the `hash-type` line"),
            ],
            ..Properties::default()
        }
    }

    /// A server that is listed twice has no one number.
    fn ids(&self, nodes: &[Node]) -> Option<Vec<u32>> {
        nodes.iter().all(|node| node.listings.is_empty()).then(|| ids(nodes))
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        let cluster = &cluster.as_listed().lines;
        if let Some(node) = cluster.nodes().iter().find(|node| node.id == Some(0)) {
            return Err(node.blame(error!("HAProxy has no id 0; use one from 1, or leave it empty")));
        }
        let given: Vec<_> = cluster.nodes().iter().map(|node| node.id.map(|id| id.to_string())).collect();
        check_distinct(cluster, "id", given.iter().map(Option::as_deref))?;
        check_whole_weights(cluster, 0..=MOST_WEIGHT)?;
        if !self.consistent {
            return Ok(());
        }
        if ids(cluster.nodes()).iter().map(|id| id.wrapping_mul(ID_STRIDE)).collect::<HashSet<_>>().len()
            < cluster.len()
        {
            unsupported!("ids that differ by a multiple of 1,048,576 have the same points; use smaller ids");
        }
        check_size(weights(cluster).map(|(_, weight)| weight * POINTS_PER_WEIGHT))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let listed = cluster.as_listed();
        let shape = if self.consistent { Shape::Arcs(ring(&listed)) } else { Shape::Table(map(&listed)) };
        Ok(Placement::new(self.key_hash, shape))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let weight: u64 = weights(cluster).map(|(_, weight)| weight).sum();
        // The points follow from the ids, so every trial has the same ring and no law of chance applies.
        if !self.consistent {
            return Facts { size: Size::Entries(weight), share_law: None, pitfalls: vec![MAP_MOVES_MOST] };
        }
        let mut pitfalls = Vec::new();
        if cluster.nodes().iter().any(|node| node.id.is_none()) {
            pitfalls.push(PLACED_BY_POSITION);
        }
        if !self.avalanches {
            pitfalls.push(AVALANCHE_IS_OFF);
        }
        Facts { size: Size::Points(weight * POINTS_PER_WEIGHT), share_law: None, pitfalls }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}

/// A server without an id takes the next free one from a counter that every server advances.
fn ids(nodes: &[Node]) -> Vec<u32> {
    let taken: HashSet<u32> = nodes.iter().filter_map(|node| node.id).collect();
    let (mut ids, mut counter) = (Vec::new(), 0);
    for node in nodes {
        counter += 1;
        while node.id.is_none() && taken.contains(&counter) {
            counter += 1;
        }
        ids.push(node.id.unwrap_or(counter));
    }
    ids
}

/// Returns the points of the ring in order, each with its line.
fn points(lines: &Cluster) -> Vec<(u32, u32)> {
    let ids = ids(lines.nodes());
    let mut points = Vec::new();
    for (index, node) in lines.live() {
        let first = ids[index as usize].wrapping_mul(ID_STRIDE);
        let count = node.weight as u64 * POINTS_PER_WEIGHT;
        points.extend((0..count as u32).map(|number| (haproxy::avalanche(first + number), index)));
    }
    points.sort_unstable();
    points
}

/// Under a bound on loads, this server takes a request for which none has room.
pub(crate) fn server_of_last_point(cluster: &Cluster) -> Option<usize> {
    let listed = cluster.as_listed();
    points(&listed.lines).last().map(|&(_, line)| listed.node_of(line) as usize)
}

/// A key goes to the nearest point on either side, and on a tie to the one before it.
/// So each point's arc ends halfway to the next point.
fn ring(listed: &Listed) -> Arcs {
    let points = points(&listed.lines);
    let mut arc_ends = Vec::with_capacity(points.len());
    for (place, &(point, node)) in points.iter().enumerate() {
        let (next_point, _) = points[(place + 1) % points.len()];
        let halfway = point.wrapping_add(next_point.wrapping_sub(point) / 2);
        arc_ends.push((u64::from(halfway), listed.node_of(node)));
    }
    Arcs::new(arc_ends)
}

/// The map lists the servers in the order in which a weighted round robin would pick them.
fn map(listed: &Listed) -> Table {
    let cluster = &listed.lines;
    let unit = weights(cluster).fold(0, |unit: u64, (_, weight)| unit.gcd(&weight)) as i64;
    let (nodes, weights): (Vec<u32>, Vec<i64>) =
        cluster.live().map(|(index, node)| (index, node.weight as i64 / unit)).unzip();
    let total: i64 = weights.iter().sum();
    let mut scores = vec![0; nodes.len()];
    let mut table = Vec::new();
    for _ in 0..total {
        // The first server with the most whole rounds due wins; `to_beat` is one round more than it has.
        let mut best = 0;
        let mut to_beat = i64::MIN;
        for (server, (score, weight)) in scores.iter_mut().zip(&weights).enumerate() {
            *score += weight;
            if *score >= to_beat {
                (best, to_beat) = (server, (score.div_euclid(total) + 1) * total);
            }
        }
        scores[best] -= total;
        table.push(listed.node_of(nodes[best]));
    }
    Table::new(table)
}
