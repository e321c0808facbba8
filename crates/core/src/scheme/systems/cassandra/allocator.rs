//! Cassandra's replication-aware token allocator, which picks each joining node's tokens to even out ownership.
//!
//! Only the first token of a ring is random, so the ring is the same every time, up to rotation.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::linked_tokens::LinkedTokens;
use super::replicated::GrowingRing;
use crate::cluster::Racks;
use crate::error::{Result, unsupported};
use crate::text::grouped;

/// Among several racks each node that joins looks at every range, so the work grows with the square of the tokens.
const MOST_TOKENS: u64 = 100_000;

pub(super) fn check_work(tokens: u64) -> Result<()> {
    if tokens > MOST_TOKENS {
        unsupported!("the allocator is run for up to {} tokens in all; use fewer", grouped(MOST_TOKENS));
    }
    Ok(())
}

/// Returns the fraction of the ring from one position up to another. From a position to itself it is 1.
pub(super) fn span(from: u64, to: u64) -> f64 {
    if from == to { 1.0 } else { to.wrapping_sub(from) as f64 / 2f64.powi(64) }
}

/// Returns the position that lies `fraction` of the way from one position up to another.
pub(super) fn cut(from: u64, to: u64, fraction: f64) -> u64 {
    from.wrapping_add((span(from, to) * fraction * 2f64.powi(64)) as u64)
}

/// An allocator is a ring that nodes join one at a time.
pub(super) struct Allocator<'a> {
    /// The node of each position.
    ring: BTreeMap<u64, u32>,
    /// Positions that several nodes have, which only RandomPartitioner's tokens can give.
    coinciding: Vec<(u64, u32)>,
    racks: &'a Racks,
    copies: usize,
    /// The ring that the last node joined, and that node, if its data centre has only one rack.
    last_join: Option<(GrowingRing, u32)>,
}

impl<'a> Allocator<'a> {
    pub fn new(points: Vec<(u64, u32)>, racks: &'a Racks, copies: usize) -> Self {
        let mut allocator =
            Self { ring: BTreeMap::new(), coinciding: Vec::new(), racks, copies, last_join: None };
        for (position, node) in points {
            if *allocator.ring.entry(position).or_insert(node) != node {
                allocator.coinciding.push((position, node));
            }
        }
        allocator
    }

    pub fn into_points(self) -> Vec<(u64, u32)> {
        self.ring.into_iter().chain(self.coinciding).collect()
    }

    /// Gives `node` its `count` tokens. `first_token` is used only if it starts a ring.
    pub fn join(&mut self, node: u32, count: usize, first_token: u64) -> Result<()> {
        for mut token in self.tokens_for(node, count, first_token)? {
            while self.ring.contains_key(&token) {
                token = token.wrapping_add(1);
                self.last_join = None;
            }
            self.ring.insert(token, node);
        }
        Ok(())
    }

    fn tokens_for(&mut self, node: u32, count: usize, first_token: u64) -> Result<Vec<u64>> {
        if let Some((ring, last_node)) = &mut self.last_join
            && ring.serves(count)
            && self.racks.share_a_rack(*last_node, node)
        {
            return Ok(ring.join(node));
        }
        self.last_join = None;
        let Racks { rack_of, datacenter_of } = self.racks;
        let all = self.ring.iter().map(|(&position, &owner)| (position, owner));
        let mut ring: Vec<_> =
            all.filter(|&(_, owner)| datacenter_of[owner as usize] == datacenter_of[node as usize]).collect();
        let racks_so_far: FxHashSet<_> = ring.iter().map(|&(_, owner)| rack_of[owner as usize]).collect();
        // Cassandra counts one rack where the node's own is new.
        let racks = if racks_so_far.contains(&rack_of[node as usize]) { racks_so_far.len() } else { 1 };
        if racks > 1 && racks < self.copies {
            unsupported!(
                "the allocator lets no node join {racks} racks at rf {}; use one rack, at least as many as rf, or allocator=random",
                self.copies
            );
        }
        if self.copies == 1 || racks == self.copies {
            // Each rack then holds one whole copy, so only the node's own rack matters.
            ring.retain(|&(_, owner)| self.copies == 1 || self.racks.share_a_rack(owner, node));
            let has_few = ring.len() < count;
            return Ok(if has_few { seeded(&ring, count, first_token) } else { unreplicated(&ring, count) });
        }
        let group_of = |owner: u32| if racks == 1 { owner } else { rack_of[owner as usize] };
        let groups: FxHashSet<_> = ring.iter().map(|&(_, owner)| group_of(owner)).collect();
        if ring.len() < count || groups.len() < self.copies {
            return Ok(seeded(&ring, count, first_token));
        }
        let mut growing = GrowingRing::new(LinkedTokens::new(&ring, group_of, self.copies), count);
        let tokens = growing.join(group_of(node));
        let has_one_rack = racks_so_far.iter().all(|&rack| rack == rack_of[node as usize]);
        if has_one_rack {
            self.last_join = Some((growing, node));
        }
        Ok(tokens)
    }
}

/// Cuts the largest range again and again, a little off its middle. This starts a ring.
fn seeded(ring: &[(u64, u32)], count: usize, first_token: u64) -> Vec<u64> {
    let mut random = JavaRandom::new(ring.len() as u64);
    let mut positions: Vec<_> = ring.iter().map(|&(position, _)| position).collect();
    let mut tokens = Vec::new();
    while tokens.len() < count {
        let mut largest: Option<(u64, u64)> = None;
        for (place, &to) in positions.iter().enumerate() {
            let from = positions[(place + positions.len() - 1) % positions.len()];
            if largest.is_none_or(|(start, end)| span(from, to) > span(start, end)) {
                largest = Some((from, to));
            }
        }
        let token = match largest {
            Some((from, to)) => cut(from, to, 1.0 - 1.0 / 5f64.sqrt() + 0.075 * random.next_double()),
            None => first_token,
        };
        positions.insert(positions.partition_point(|&position| position < token), token);
        tokens.push(token);
    }
    tokens
}

/// A donor is a node that gives parts of its ranges to the one that joins.
#[derive(Default)]
struct Donor {
    ranges: Vec<(u64, u64)>,
    owned: f64,
}

/// Takes from the nodes that own most, where each range has one copy.
fn unreplicated(ring: &[(u64, u32)], count: usize) -> Vec<u64> {
    let mut by_node: BTreeMap<u32, Donor> = BTreeMap::new();
    for (place, &(to, node)) in ring.iter().enumerate() {
        let (from, _) = ring[(place + ring.len() - 1) % ring.len()];
        let donor = by_node.entry(node).or_default();
        donor.ranges.push((from, to));
        donor.owned += span(from, to);
    }
    let nodes = by_node.len();
    let mut richest: Vec<_> = by_node.into_values().collect();
    richest.sort_by(|a, b| b.owned.total_cmp(&a.owned));

    let (mut donors, mut owned_in_all) = (Vec::new(), 0.0);
    for donor in richest.into_iter().take(count) {
        // A node gives only if it would otherwise end with more than the newcomer.
        if donor.owned <= (owned_in_all + donor.owned) / (donors.len() + 2) as f64 {
            break;
        }
        owned_in_all += donor.owned;
        donors.push(donor);
    }

    // The targets are spread out a little, so that the next node to join finds some donors richer than others.
    let donor_count = donors.len();
    let mean = owned_in_all / (donors.len() + 1) as f64;
    let spread = mean * ((count + 1) as f64 / (nodes + 1) as f64).min(1.0) * 2.0 / (2 * count + 1) as f64;
    let mut tokens = Vec::new();
    for (number, mut donor) in donors.into_iter().enumerate() {
        let target = mean + spread / 2.0 - number as f64 * spread / donor_count as f64;
        donor.ranges.sort_by(|a, b| span(b.0, b.1).total_cmp(&span(a.0, a.1)));
        donor.ranges.truncate(count / donor_count + usize::from(number < count % donor_count));
        let in_ranges: f64 = donor.ranges.iter().map(|&(from, to)| span(from, to)).sum();
        let fraction = ((donor.owned - target) / in_ranges).clamp(0.1, 0.9);
        tokens.extend(donor.ranges.iter().map(|&(from, to)| cut(from, to, fraction)));
    }
    tokens
}

/// `java.util.Random`, which the allocator seeds with the count of tokens.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_deec_e66d;

    fn new(seed: u64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    fn next_bits(&mut self, bits: u32) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << 48);
        self.0 >> (48 - bits)
    }

    fn next_double(&mut self) -> f64 {
        ((self.next_bits(26) << 27) + self.next_bits(27)) as f64 / 2f64.powi(53)
    }
}

#[test]
fn every_token_is_the_one_that_cassandra_allocated() {
    type Row = (String, usize, String, String, String, String);
    let text = include_str!("../../../../../../tests/fixtures/systems/cassandra/allocator-exact.csv");
    let rows: Vec<Row> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let mut compared = 0;
    for case in rows.chunk_by(|a, b| a.0 == b.0) {
        let rack_of: Vec<_> = case.iter().map(|row| row.3[1..].parse().unwrap()).collect();
        let racks = Racks { rack_of, datacenter_of: vec![0; case.len()] };
        let mut allocator = Allocator::new(Vec::new(), &racks, case[0].1);
        for (node, (name, _, address, _, origin, tokens)) in (0..).zip(case) {
            let position = |token: &str| crate::hash::cassandra::position_of(token.parse().unwrap());
            let real: Vec<_> = tokens.split(' ').map(position).collect();
            if origin != "allocated" {
                allocator.ring.extend(real.iter().map(|&token| (token, node)));
                continue;
            }
            allocator.join(node, real.len(), 0).unwrap();
            let ours: Vec<_> = allocator.ring.iter().filter(|(_, owner)| **owner == node).collect();
            assert_eq!(ours.len(), real.len());
            for ((&found, _), &expected) in ours.into_iter().zip(&real) {
                assert!((found.abs_diff(expected) as f64) < 1e-9 * 2f64.powi(64), "{name}: {address}");
                compared += 1;
            }
        }
    }
    assert!(compared > 100);
}

#[test]
fn kept_gains_give_the_tokens_that_fresh_ones_do() {
    // With few tokens, many ranges have gains that differ only in their last bits.
    for (copies, count, nodes) in [(3, 16, 70), (2, 4, 250), (5, 8, 60), (3, 1, 500)] {
        let racks = Racks::single(nodes);
        let [kept, fresh] = [true, false].map(|keeps_gains| {
            let mut allocator = Allocator::new(Vec::new(), &racks, copies);
            for node in 0..nodes as u32 {
                allocator.last_join.take_if(|_| !keeps_gains);
                // A node with more tokens starts the gains afresh.
                allocator.join(node, if node == 40 { 2 * count } else { count }, 12_345).unwrap();
            }
            assert!(allocator.last_join.is_some());
            allocator.into_points()
        });
        assert!(kept == fresh, "{copies} copies, {count} tokens");
    }
}
