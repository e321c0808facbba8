//! A ring from which points are unlinked, so that a whole sweep costs constant work for each point.

use super::loads::Loads;
use super::per_measure::{Amount, Amounts, PerMeasure};

/// A point's label says whose it is, and which of that owner's points.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PointLabel {
    pub owner: u32,
    pub number: u32,
}

/// A linked ring is a doubly linked list of points, with the loads kept up to date as points go.
pub(super) struct LinkedRing {
    /// For each node, the places on the ring of the points that it still has, in order of their numbers.
    places: Vec<Vec<u32>>,
    links: Vec<Link>,
    held: PerMeasure<Held>,
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
    owner: u32,
}

/// What each arc and each node holds of one measure.
struct Held {
    arcs: Vec<Amount>,
    loads: Loads,
}

impl LinkedRing {
    /// Takes the points in their order round the ring. The owner `nodes` stands for all absent nodes.
    pub fn new(labels: impl ExactSizeIterator<Item = PointLabel>, nodes: usize, arcs: &Amounts) -> Self {
        let count = labels.len() as u32;
        let mut places = vec![Vec::new(); nodes + 1];
        let mut links = Vec::with_capacity(labels.len());
        for (place, PointLabel { owner, number }) in (0..).zip(labels) {
            links.push(Link { previous: (place + count - 1) % count, next: (place + 1) % count, owner });
            let own_places = &mut places[owner as usize];
            let number = if owner as usize == nodes { own_places.len() } else { number as usize };
            own_places.resize(own_places.len().max(number + 1), 0);
            own_places[number] = place;
        }
        let owners: Vec<u32> = links.iter().map(|link| link.owner).collect();
        let held = arcs
            .map(|arcs| Held { arcs: arcs.clone(), loads: Loads::sum(nodes, &owners, arcs.iter().copied()) });
        Self { places, links, held }
    }

    /// Cuts each owner down to its count of points, and returns the loads.
    pub fn trim(&mut self, points_kept: &[u32]) -> PerMeasure<Loads> {
        for (owner, &count) in points_kept.iter().enumerate() {
            for number in count as usize..self.places[owner].len() {
                self.unlink(self.places[owner][number]);
            }
            self.places[owner].truncate(count as usize);
        }
        self.held.map(|held| held.loads.clone())
    }

    /// Takes a point out, and hands its arc to the next point.
    fn unlink(&mut self, place: u32) {
        let Link { previous, next, owner } = self.links[place as usize];
        self.links[previous as usize].next = next;
        self.links[next as usize].previous = previous;
        let heir = self.links[next as usize].owner;
        for Held { arcs, loads } in self.held.values_mut() {
            let amount = arcs[place as usize];
            arcs[next as usize] += amount;
            loads.by_owner[owner as usize] -= amount;
            loads.by_owner[heir as usize] += amount;
        }
    }
}
