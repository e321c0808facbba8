//! The further copies of slots. They are dealt evenly over the other nodes or zones, and stay where they are
//! through a change as far as evenness allows. A node that is down keeps its own.

use std::collections::BTreeSet;

use super::Replication;
use crate::cluster::{Cluster, NO_OWNER, Transition};
use crate::error::{Result, unsupported};
use crate::hash::splitmix::draw;
use crate::memory;
use crate::placement::Holders;

/// Returns the holders of each slot, with its owner first.
pub(super) fn deal(owners: &[u32], cluster: &Cluster, rule: Replication) -> Result<Holders> {
    let mut dealer = Dealer::new(owners, cluster, rule)?;
    let weights: Vec<f64> = cluster.nodes().iter().map(|node| node.weight).collect();
    dealer.fill(|node, held| (held as f64 + 0.5) / weights[node]);
    Ok(dealer.into_holders())
}

/// Returns the holders after a change that has left the slots with these `owners`.
pub(super) fn after(
    before: &Holders,
    owners: &[u32],
    transition: &Transition,
    rule: Replication,
) -> Result<Holders> {
    let mut targets = vec![0.0; transition.after.len()];
    deal(owners, &transition.after, rule)?.iter().flatten().for_each(|&node| targets[node as usize] += 1.0);
    let mut dealer = Dealer::new(owners, &transition.after, rule)?;
    for (slot, old) in before.iter().enumerate().take(owners.len()) {
        // The old owner is the last to keep a copy, as it gave the slot away to lose load.
        for node in old[1..].iter().chain(&old[..1]).filter_map(|&node| transition.taker_of(node)) {
            if dealer.lists[slot].len() < dealer.copies && dealer.may_take(slot, node) {
                dealer.give(slot, node);
            }
        }
    }
    let surplus = |node: usize, held: u64| held as f64 - targets[node];
    dealer.fill(surplus);
    dealer.even_out(surplus);
    Ok(dealer.into_holders())
}

struct Dealer {
    copies: usize,
    /// This is equal for nodes that may not share a slot, and `NO_OWNER` for one that takes none.
    domain_of: Vec<u32>,
    lists: Vec<Vec<u32>>,
    held: Vec<u64>,
    /// The slots in an order that takes one of each owner in turn, so that each owner's copies are spread too.
    order: Vec<usize>,
}

/// A place in the queue for copies: how loaded the node is, a lot that breaks ties, and the node.
type Place = (i64, u64, u32);

impl Dealer {
    fn new(owners: &[u32], cluster: &Cluster, rule: Replication) -> Result<Self> {
        memory::check_if_large(
            owners.len() as u64 * (64 + 8 * rule.copies as u64),
            "use fewer slots or copies",
        )?;
        if owners.contains(&NO_OWNER) {
            unsupported!("a slot without an owner has no copies; assign every slot first");
        }
        let (domain_of, domains) =
            rule.failure_domains(cluster.numbered().filter(|(_, node)| node.weight > 0.0), cluster.len());
        let mut held = vec![0; cluster.len()];
        let mut turns = Vec::new();
        for &owner in owners {
            turns.push(held[owner as usize]);
            held[owner as usize] += 1;
        }
        let part_of = |slot: usize| turns[slot] as f64 / held[owners[slot] as usize] as f64;
        let mut order: Vec<usize> = (0..owners.len()).collect();
        order.sort_by(|&a, &b| part_of(a).total_cmp(&part_of(b)));
        let lists = owners.iter().map(|&owner| vec![owner]).collect();
        Ok(Self { copies: rule.copies.min(domains), domain_of, lists, held, order })
    }

    fn may_take(&self, slot: usize, node: u32) -> bool {
        let domain = self.domain_of[node as usize];
        domain != NO_OWNER && self.lists[slot].iter().all(|&holder| self.domain_of[holder as usize] != domain)
    }

    fn give(&mut self, slot: usize, node: u32) {
        self.lists[slot].push(node);
        self.held[node as usize] += 1;
    }

    fn place_of(&self, node: u32, load: &impl Fn(usize, u64) -> f64) -> Place {
        let held = self.held[node as usize];
        // These bits sort as the number does, below 0 too.
        let bits = load(node as usize, held).to_bits() as i64;
        (if bits < 0 { bits ^ i64::MAX } else { bits }, draw(node.into(), held), node)
    }

    fn queue(&self, load: &impl Fn(usize, u64) -> f64) -> BTreeSet<Place> {
        let takers = (0..).zip(&self.domain_of).filter(|(_, domain)| **domain != NO_OWNER);
        takers.map(|(node, _)| self.place_of(node, load)).collect()
    }

    /// Gives each missing copy to the node with the least `load` that may take it.
    fn fill(&mut self, load: impl Fn(usize, u64) -> f64) {
        let mut queue = self.queue(&load);
        for slot in self.order.clone() {
            while self.lists[slot].len() < self.copies
                && let Some(&place) = queue.iter().find(|place| self.may_take(slot, place.2))
            {
                queue.remove(&place);
                self.give(slot, place.2);
                queue.insert(self.place_of(place.2, &load));
            }
        }
    }

    /// Moves further copies from nodes that have a `surplus` to those that lack some.
    fn even_out(&mut self, surplus: impl Fn(usize, u64) -> f64) {
        let mut queue = self.queue(&surplus);
        let surplus_of = |dealer: &Self, node: u32| surplus(node as usize, dealer.held[node as usize]);
        for (slot, copy) in (1..self.copies)
            .flat_map(|copy| self.order.iter().map(move |&slot| (slot, copy)))
            .collect::<Vec<_>>()
        {
            let giver = self.lists[slot].remove(copy);
            let mut lacking = queue
                .iter()
                .map(|place| place.2)
                .take_while(|&node| surplus_of(self, giver) > 0.0 && surplus_of(self, node) < 0.0);
            let taker = lacking.find(|&node| self.may_take(slot, node)).unwrap_or(giver);
            self.lists[slot].insert(copy, taker);
            if taker != giver {
                for (node, change) in [(giver, -1), (taker, 1)] {
                    queue.remove(&self.place_of(node, &surplus));
                    self.held[node as usize] = self.held[node as usize].saturating_add_signed(change);
                    queue.insert(self.place_of(node, &surplus));
                }
            }
        }
    }

    fn into_holders(self) -> Holders {
        self.lists.into_iter().collect()
    }
}
