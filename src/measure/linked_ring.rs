//! A ring from which points are unlinked, so that a whole sweep costs constant work per point.

use super::hashed_keys::Amounts;
use super::{Amount, Loads, PerMeasure};

pub(super) struct LinkedRing {
    /// Where on the ring each node has the points that it still has, in the order of their labels.
    places: Vec<Vec<u32>>,
    links: Vec<Link>,
    /// What each arc holds, and what each node does.
    sums: PerMeasure<(Vec<Amount>, Loads)>,
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
    owner: u32,
}

impl LinkedRing {
    /// Takes each point's owner, and its place among the owner's. The owner `nodes` is a stranger.
    pub fn new(labels: impl ExactSizeIterator<Item = (u32, u32)>, nodes: usize, arcs: &Amounts) -> Self {
        let count = labels.len() as u32;
        let (mut places, mut links) = (vec![Vec::new(); nodes + 1], Vec::with_capacity(labels.len()));
        for (place, (owner, number)) in (0..).zip(labels) {
            links.push(Link { previous: (place + count - 1) % count, next: (place + 1) % count, owner });
            let own = &mut places[owner as usize];
            let number = if owner as usize == nodes { own.len() } else { number as usize };
            own.resize(own.len().max(number + 1), 0);
            own[number] = place;
        }
        let owners: Vec<u32> = links.iter().map(|link| link.owner).collect();
        let sums = arcs.map(|arcs| (arcs.clone(), Loads::tally(nodes, &owners, arcs.iter().copied())));
        Self { places, links, sums }
    }

    /// Cuts each node down to its count of points, and gives the loads.
    pub fn trim(&mut self, counts: impl Iterator<Item = u32>) -> PerMeasure<Loads> {
        for (node, count) in counts.chain([0]).enumerate() {
            for number in count as usize..self.places[node].len() {
                self.unlink(self.places[node][number]);
            }
            self.places[node].truncate(count as usize);
        }
        self.sums.map(|(_, loads)| loads.clone())
    }

    fn unlink(&mut self, place: u32) {
        let Link { previous, next, owner } = self.links[place as usize];
        self.links[previous as usize].next = next;
        self.links[next as usize].previous = previous;
        let heir = self.links[next as usize].owner;
        for (arcs, loads) in self.sums.iter_mut() {
            let amount = arcs[place as usize];
            arcs[next as usize] += amount;
            loads.0[owner as usize] -= amount;
            loads.0[heir as usize] += amount;
        }
    }
}
