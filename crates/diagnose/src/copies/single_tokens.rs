//! Rings on which each node has one token that its operator chose. Their order and their spacing decide the load.

use shardlab_core::cluster::{Holdings, Token};
use shardlab_core::placement::Shape;

use crate::evidence::{EVEN, Evidence};
use crate::variants::Variant;

pub(super) fn has_single_tokens(evidence: &Evidence) -> bool {
    evidence.cluster.has_tokens() && evidence.points.iter().all(|&points| points <= 1)
}

/// Faults are what is wrong with the tokens of one data centre.
pub(super) struct Faults {
    are_unevenly_spaced: bool,
    has_neighbours_in_one_rack: bool,
}

impl Faults {
    pub fn around(evidence: &Evidence, node: usize) -> Self {
        let (_, racks) = evidence.deployment.rule_for_copies();
        let mut ring = Vec::new();
        if let Shape::Arcs(arcs) = evidence.deployment.placement().shape() {
            ring.extend(arcs.points().iter().copied().zip(arcs.owners().iter().copied()));
        }
        ring.retain(|&(_, owner)| racks.datacenter_of[owner as usize] == racks.datacenter_of[node]);
        let neighbours = || ring.iter().zip(ring.iter().cycle().skip(1));
        let longest = neighbours().map(|(from, to)| to.0.wrapping_sub(from.0)).max().unwrap_or(0);
        let share_a_rack = || neighbours().map(|(from, to)| racks.share_a_rack(from.1, to.1));
        Self {
            are_unevenly_spaced: longest as f64 * ring.len() as f64 > EVEN * 2f64.powi(64),
            has_neighbours_in_one_rack: share_a_rack().any(|shares| shares)
                && !share_a_rack().all(|shares| shares),
        }
    }

    pub fn explanation(&self) -> String {
        let order = "neighbours on the ring share a rack, so further copies pass them by and pile up on the first node of the next rack";
        match (self.are_unevenly_spaced, self.has_neighbours_in_one_rack) {
            (false, true) => format!("The tokens are evenly spaced, but {order}."),
            (true, true) => format!("The tokens are not evenly spaced, and {order}."),
            (true, false) => "Each node has one token, and the tokens are not evenly spaced.".into(),
            (false, false) => "Each node has one token, whatever its weight.".into(),
        }
    }

    /// Returns the ring with each data centre's tokens evenly spaced, and its racks in turn.
    pub fn variant(&self, evidence: &Evidence) -> Option<Variant> {
        let (deployment, (_, racks)) = (evidence.deployment, evidence.deployment.rule_for_copies());
        let order = racks.alternating(evidence.cluster);
        let mut holdings = vec![Holdings::default(); evidence.cluster.len()];
        for datacenter in 0..racks.datacenter_count() as u32 {
            let nodes: Vec<_> =
                order.iter().filter(|&&node| racks.datacenter_of[node as usize] == datacenter).collect();
            for (place, &&node) in (0..).zip(&nodes) {
                // Tokens must differ between data centres too.
                let position: Token = (place << 64) / nodes.len() as Token + Token::from(datacenter);
                holdings[node as usize].tokens = vec![Token::from(i64::MIN) + position];
            }
        }
        let action = match (self.are_unevenly_spaced, self.has_neighbours_in_one_rack) {
            (false, _) => "Alternate the racks round the ring, with `nodetool move`",
            (true, false) => "Space the tokens evenly, with `nodetool move`",
            (true, true) => {
                "Space the tokens evenly and alternate the racks round the ring, with `nodetool move`"
            }
        };
        let deployment =
            deployment.afresh(deployment.scheme().clone(), evidence.cluster.with_holdings(holdings)).ok()?;
        Some(Variant { action: action.into(), deployment, has_new_weights: true })
    }
}
