//! Where the copies of each arc go, by a walk round the ring that takes notice of racks and data centres.

use super::Holders;
use crate::cluster::Racks;

/// A ring walk takes the next distinct nodes, until each data centre has its copies.
///
/// It takes a second node of a rack only where the data centre has fewer racks than copies. This is
/// Cassandra's NetworkTopologyStrategy, and on [`Racks::single`] its SimpleStrategy.
pub struct RingWalk<'a> {
    racks: &'a Racks,
    /// There is one for each data centre.
    quotas: Vec<Quota>,
    total_copies: usize,
}

#[derive(Clone, Copy, Default)]
struct Quota {
    copies: usize,
    /// How many of them may be in a rack that has one already.
    repeats: usize,
}

impl<'a> RingWalk<'a> {
    /// `owners` names every node that is on the ring, in any order and any number of times.
    pub fn new(racks: &'a Racks, copies: usize, owners: &[u32]) -> Self {
        let mut quotas = vec![Quota { copies: 0, repeats: copies }; racks.datacenter_count()];
        let mut has_node = vec![false; racks.rack_of.len()];
        let mut has_rack = vec![false; racks.rack_count()];
        for &owner in owners {
            let quota = &mut quotas[racks.datacenter_of[owner as usize] as usize];
            if !std::mem::replace(&mut has_node[owner as usize], true) {
                quota.copies = copies.min(quota.copies + 1);
            }
            if !std::mem::replace(&mut has_rack[racks.rack_of[owner as usize] as usize], true) {
                quota.repeats = quota.repeats.saturating_sub(1);
            }
        }
        Self { racks, total_copies: quotas.iter().map(|quota| quota.copies).sum(), quotas }
    }

    /// Returns the holders of each arc in the order of the walk, given the owner of each point.
    pub fn holders(&self, owners: &[u32]) -> Holders {
        let mut nodes = vec![0; owners.len() * self.total_copies];
        self.for_each_arc(owners, |arc, holders| {
            nodes[arc * self.total_copies..][..self.total_copies].copy_from_slice(holders);
        });
        Holders::of_equal_lists(nodes, self.total_copies)
    }

    /// Visits each arc with its holders, from the last arc to the first.
    ///
    /// A walk can take only its own first node and those that the walk from the next point takes. So only
    /// one walk goes round the ring, however seldom some rack appears on it.
    pub fn for_each_arc(&self, owners: &[u32], mut visit: impl FnMut(usize, &[u32])) {
        let (mut of_next, mut chosen, mut left) = (Vec::new(), Vec::new(), Vec::new());
        self.walk(owners.iter().copied(), &mut of_next, &mut left);
        for (arc, &owner) in owners.iter().enumerate().rev() {
            self.walk([owner].into_iter().chain(of_next.iter().copied()), &mut chosen, &mut left);
            visit(arc, &chosen);
            std::mem::swap(&mut of_next, &mut chosen);
        }
    }

    /// Fills `chosen` with the candidates that the rule takes. `left` is room to work in.
    #[inline]
    fn walk(&self, candidates: impl Iterator<Item = u32>, chosen: &mut Vec<u32>, left: &mut Vec<Quota>) {
        chosen.clear();
        left.clone_from(&self.quotas);
        for node in candidates {
            let quota = &mut left[self.racks.datacenter_of[node as usize] as usize];
            if quota.copies == 0 || chosen.contains(&node) {
                continue;
            }
            if chosen.iter().any(|&other| self.racks.share_a_rack(node, other)) {
                if quota.repeats == 0 {
                    continue;
                }
                quota.repeats -= 1;
            }
            quota.copies -= 1;
            chosen.push(node);
            if chosen.len() == self.total_copies {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn each_arc_has_the_holders_of_a_whole_walk_from_it() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        for _ in 0..500 {
            let rack_of: Vec<u32> = (0..rng.random_range(1..12)).map(|_| rng.random_range(0..6)).collect();
            let racks = Racks { datacenter_of: rack_of.iter().map(|rack| rack / 4).collect(), rack_of };
            let nodes = racks.rack_of.len() as u32;
            let mut owners: Vec<u32> =
                (0..rng.random_range(1..40)).map(|_| rng.random_range(0..nodes)).collect();
            let walk = RingWalk::new(&racks, rng.random_range(1..6), &owners);
            for found in walk.holders(&owners).iter() {
                let mut expected = Vec::new();
                walk.walk(owners.iter().copied(), &mut expected, &mut Vec::new());
                assert_eq!(found, expected);
                owners.rotate_left(1);
            }
        }
    }
}
