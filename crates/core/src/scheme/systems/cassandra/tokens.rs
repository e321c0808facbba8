//! Tokens as positions on the ring: those that a file lists, and random ones.

use xxhash_rust::xxh3::xxh3_64;

use crate::cluster::{Cluster, Node, Token, not_a_token};
use crate::error::{Result, bail, error};
use crate::hash::cassandra::position_of;
use crate::hash::splitmix::draw;
use crate::text::excerpt;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Partitioner {
    /// Tokens run from -2^63 to 2^63 - 1.
    Murmur3,
    /// Tokens run from 0 to 2^127.
    Random,
}

/// Returns a node's random token of this number. Its name is the seed, so each trial has other tokens.
pub(super) fn random(node: &Node, number: u64) -> u64 {
    draw(xxh3_64(node.name.as_bytes()), number)
}

/// Returns the partitioner that the listed tokens show, and each one's position and node, in order.
pub(super) fn listed(cluster: &Cluster) -> Result<(Partitioner, Vec<(u64, u32)>)> {
    let mut tokens: Vec<(Token, u32)> = Vec::new();
    for (index, node) in cluster.numbered() {
        let holdings = node.holdings();
        if let Some(cell) = &holdings.unreadable_tokens {
            return Err(node.blame(not_a_token(cell)));
        }
        tokens.extend(holdings.tokens.iter().map(|&token| (token, index)));
    }
    tokens.sort_unstable();
    if let Some(&[(token, first), (_, second)]) = tokens.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let other = excerpt(&cluster.nodes()[first as usize].name);
        let cause = error!("token {token} belongs to `{other}` already; list each token once");
        return Err(cluster.nodes()[second as usize].blame(cause));
    }

    let is_wide = |&(token, _): &(Token, u32)| token > i64::MAX.into();
    if !tokens.iter().any(is_wide) {
        let points = tokens.iter().map(|&(token, node)| (position_of(token as i64), node));
        return Ok((Partitioner::Murmur3, points.collect()));
    }
    if tokens[0].0 < 0 {
        bail!(
            "token {} is negative, as under Murmur3Partitioner, but {} is too large for that; check the tokens",
            tokens[0].0,
            tokens[tokens.len() - 1].0
        );
    }
    // The top 64 of 127 bits are kept. Tokens that then coincide stay in their order.
    Ok((Partitioner::Random, tokens.iter().map(|&(token, node)| ((token >> 63) as u64, node)).collect()))
}
