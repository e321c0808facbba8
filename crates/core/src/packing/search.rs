//! One greedy search for a plan.
//!
//! The node that is furthest over its limit gives up the item that most lowers the summed squares of all
//! excesses. Where no move lowers that, one item is forced onto a node whose own lighter items can make way.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::first_items;
use super::{CannotDrain, Problem, Rule, meets};

/// An item is offered to this many of the idlest nodes of each measure.
const TAKERS: usize = 3;
/// A rule may bar those, so under one it is offered to this many.
const TAKERS_UNDER_A_RULE: usize = 64;
/// A step compares this many useful items. With one measure the heaviest that fits is nearly always best.
const ITEMS_FOR_ONE_MEASURE: usize = 4;
const ITEMS_FOR_SEVERAL: usize = 128;
/// Once a plan is this long, each step compares fewer, so that long plans stay quick.
const LONG_PLAN: usize = 512;
const ITEMS_FOR_A_LONG_PLAN: usize = 8;
/// Where measures pull against each other, ever smaller gains can be found without end. So a search stops
/// once it has looked at this many items, and at this many more for each item there is.
const LEAST_LOOKS: usize = 200_000;
const LOOKS_PER_ITEM: usize = 16;
/// It also compares this many of the lightest items that would end a node's excess.
const FINISHING_ITEMS: usize = 4;

/// A stage is the state of a search after one more move.
pub(super) struct Stage {
    /// The item and its new owner. The first stage has none.
    pub last_move: Option<(usize, u32)>,
    /// How many items are not where they started.
    pub items_moved: usize,
    /// How much of the first measure those hold.
    pub load_moved: u64,
    /// The max/mean of each measure, after its leeway.
    pub max_means: SmallVec<[f64; 4]>,
}

/// A style says whether a search may overload the node that takes an item.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// It may, and that node then sheds in its turn. This takes few moves.
    Bold,
    /// It may not, so little more load moves than must.
    Thrifty,
}

/// A ledger is the loads on the nodes in one measure.
#[derive(Clone)]
struct Ledger {
    held: Vec<u64>,
    fair_loads: Vec<f64>,
    limit: f64,
    /// The live nodes, idlest first. The bits of a float that is not negative sort as it does.
    by_ratio: BTreeSet<(u64, u32)>,
    /// Each node's items that may move and have any load, heaviest first.
    movable: Vec<BTreeSet<(Reverse<u64>, usize)>>,
}

impl Ledger {
    fn ratio(&self, node: u32) -> f64 {
        self.held[node as usize] as f64 / self.fair_loads[node as usize]
    }

    fn highest_ratio(&self) -> f64 {
        self.by_ratio.last().map_or(0.0, |&(_, node)| self.ratio(node))
    }

    /// Returns how far a node would be over the limit with `extra` load, which may be negative.
    fn excess(&self, node: u32, extra: f64) -> f64 {
        ((self.held[node as usize] as f64 + extra) / self.fair_loads[node as usize] - self.limit).max(0.0)
    }

    fn set_held(&mut self, node: u32, held: u64) {
        let is_live = self.by_ratio.remove(&(self.ratio(node).to_bits(), node));
        self.held[node as usize] = held;
        if is_live {
            self.by_ratio.insert((self.ratio(node).to_bits(), node));
        }
    }

    /// Returns the node's items of at most this load, heaviest first.
    fn items_up_to(&self, node: u32, load: f64) -> impl Iterator<Item = usize> {
        self.movable[node as usize].range((Reverse(load as u64), 0)..).map(|&(_, item)| item)
    }

    /// Returns the node's items that would end its excess, lightest first.
    fn finishing_items(&self, node: u32) -> impl Iterator<Item = usize> {
        let needed = (self.excess(node, 0.0) * self.fair_loads[node as usize]).ceil() as u64;
        self.movable[node as usize].range(..=(Reverse(needed), usize::MAX)).rev().map(|&(_, item)| item)
    }
}

/// An overload is a node that is over its limit in one measure. The greatest is the furthest over.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Overload {
    excess_bits: u64,
    node: Reverse<u32>,
    measure: usize,
}

#[derive(Clone)]
pub(super) struct Search<'a> {
    problem: Problem<'a>,
    owners: Vec<u32>,
    ledgers: Vec<Ledger>,
    /// The overloads that are still to be tried.
    pending: BTreeSet<Overload>,
    style: Style,
    items_moved: usize,
    load_moved: u64,
}

impl<'a> Search<'a> {
    /// Returns the start of every search: empty nodes have their first items, as far as the limit on moves
    /// allows, and the nodes of fair share 0 have given up all theirs.
    pub fn start(problem: Problem<'a>) -> Result<Self, CannotDrain> {
        let filled = Self::drained_after(problem, &first_items::for_empty_nodes(problem))?;
        if filled.items_moved <= problem.most_moves { Ok(filled) } else { Self::drained_after(problem, &[]) }
    }

    fn drained_after(problem: Problem<'a>, first_moves: &[(usize, u32)]) -> Result<Self, CannotDrain> {
        let ledgers = (0..problem.loads.len()).map(|measure| ledger_of(problem, measure)).collect();
        let mut search = Self {
            problem,
            owners: problem.owners.to_vec(),
            ledgers,
            pending: BTreeSet::new(),
            style: Style::Bold,
            items_moved: 0,
            load_moved: 0,
        };
        let mut leaving: Vec<_> = (0..problem.owners.len())
            .filter(|&item| problem.fair[problem.owners[item] as usize] == 0.0)
            .collect();
        if leaving.len() > problem.most_moves {
            return Err(CannotDrain::Moves(leaving.len()));
        }
        for &(item, taker) in first_moves {
            search.give(item, taker);
            search.fix_in_place(item);
        }
        leaving.retain(|&item| search.owners[item] == problem.owners[item]);
        leaving.sort_by_key(|&item| Reverse(problem.loads[0][item]));
        let live: Vec<_> =
            (0..problem.fair.len() as u32).filter(|&node| problem.fair[node as usize] > 0.0).collect();
        for (turn, item) in leaving.into_iter().enumerate() {
            let may_take = |node: &u32| !problem.is_fixed[item] && search.may_take(item, *node);
            // Empty items change no load, so they go to the nodes in turn.
            let taker = if problem.loads.iter().all(|loads| loads[item] == 0) {
                live[turn % live.len()..].iter().chain(&live).copied().find(may_take)
            } else {
                let takers = search.takers().into_iter().filter(may_take);
                let by_peak =
                    |&a: &u32, &b: &u32| search.peak_with(item, a).total_cmp(&search.peak_with(item, b));
                takers.min_by(by_peak).or_else(|| live.iter().copied().filter(may_take).min_by(by_peak))
            };
            search.give(item, taker.ok_or(CannotDrain::Item(item))?);
        }
        Ok(search)
    }

    pub fn into_owners(self) -> Vec<u32> {
        self.owners
    }

    /// Moves items until no node is over the limit of any measure, or nothing more can be done.
    pub fn stages_towards(&self, limits: &[f64], style: Style) -> Vec<Stage> {
        let mut stages = vec![self.stage(None)];
        if self.ledgers.iter().zip(limits).all(|(ledger, &limit)| meets(ledger.highest_ratio(), limit)) {
            return stages;
        }
        let mut search = Self { style, ..self.clone() };
        for (ledger, &limit) in search.ledgers.iter_mut().zip(limits) {
            ledger.limit = limit;
        }
        let mut forced_moves_left =
            if style == Style::Bold { (32 + self.problem.fair.len()).min(256) } else { 0 };
        let looks = Cell::new(0);
        loop {
            search.pending = search.overloads().collect();
            let stages_before = stages.len();
            search.descend(&mut stages, &looks);
            if search.is_spent(&looks) {
                return stages;
            }
            if stages.len() > stages_before {
                // The moves may have made room for a node that had none to make.
                continue;
            }
            let worst = search.overloads().max().filter(|_| forced_moves_left > 0);
            let Some((item, node)) = worst.and_then(|worst| search.forced_move(worst)) else { return stages };
            forced_moves_left -= 1;
            search.give(item, node);
            search.fix_in_place(item);
            stages.push(search.stage(Some((item, node))));
        }
    }

    fn is_spent(&self, looks: &Cell<usize>) -> bool {
        self.items_moved > self.problem.most_moves
            || looks.get() > LEAST_LOOKS + LOOKS_PER_ITEM * self.owners.len()
    }

    fn descend(&mut self, stages: &mut Vec<Stage>, looks: &Cell<usize>) {
        while !self.is_spent(looks)
            && let Some(overload) = self.pending.pop_last()
        {
            let Some((item, taker)) = self.best_move(overload, looks) else { continue };
            let nodes = [self.owners[item], taker];
            for overload in self.overloads_of(nodes) {
                self.pending.remove(&overload);
            }
            self.give(item, taker);
            self.pending.extend(self.overloads_of(nodes));
            stages.push(self.stage(Some((item, taker))));
        }
    }

    fn stage(&self, last_move: Option<(usize, u32)>) -> Stage {
        let with_leeways = self.ledgers.iter().zip(self.problem.leeways);
        let max_means =
            with_leeways.map(|(ledger, leeway)| leeway.target_met_by(ledger.highest_ratio())).collect();
        Stage { last_move, items_moved: self.items_moved, load_moved: self.load_moved, max_means }
    }

    fn overload(&self, measure: usize, node: u32) -> Option<Overload> {
        let ledger = &self.ledgers[measure];
        let excess_bits = ledger.excess(node, 0.0).to_bits();
        (!meets(ledger.ratio(node), ledger.limit)).then_some(Overload {
            excess_bits,
            node: Reverse(node),
            measure,
        })
    }

    fn overloads(&self) -> impl Iterator<Item = Overload> {
        self.ledgers.iter().enumerate().flat_map(move |(measure, ledger)| {
            ledger.by_ratio.iter().rev().map_while(move |&(_, node)| self.overload(measure, node))
        })
    }

    fn overloads_of(&self, nodes: [u32; 2]) -> SmallVec<[Overload; 8]> {
        let measures = 0..self.ledgers.len();
        measures
            .flat_map(|measure| nodes.into_iter().filter_map(move |node| self.overload(measure, node)))
            .collect()
    }

    /// Returns the idlest nodes, to which items are offered.
    fn takers(&self) -> Vec<u32> {
        let count = if matches!(self.problem.rule, Rule::Allowed(_)) { TAKERS_UNDER_A_RULE } else { TAKERS };
        let mut takers = Vec::new();
        for ledger in &self.ledgers {
            takers.extend(ledger.by_ratio.iter().take(count).map(|&(_, node)| node));
        }
        takers.sort_unstable();
        takers.dedup();
        takers
    }

    fn may_take(&self, item: usize, node: u32) -> bool {
        let is_allowed = || match self.problem.rule {
            Rule::Any => true,
            Rule::Allowed(allows) => allows(item, node, &self.owners),
            Rule::Listed(lists) => lists[item].contains(&node),
        };
        node != self.owners[item] && is_allowed()
    }

    /// Returns the node's highest load over fair load, if it took the item.
    fn peak_with(&self, item: usize, node: u32) -> f64 {
        let ratio = |(ledger, loads): (&Ledger, &Vec<u64>)| {
            (ledger.held[node as usize] + loads[item]) as f64 / ledger.fair_loads[node as usize]
        };
        self.ledgers.iter().zip(self.problem.loads).map(ratio).fold(0.0, f64::max)
    }

    /// Returns how far the move would lower the summed squares of the excesses, unless that is only rounding.
    fn gain(&self, item: usize, taker: u32) -> Option<f64> {
        let giver = self.owners[item];
        let mut before = 0.0;
        let mut after = 0.0;
        for (ledger, loads) in self.ledgers.iter().zip(self.problem.loads) {
            let load = loads[item] as f64;
            if self.style == Style::Thrifty && load > 0.0 && ledger.excess(taker, load) > 1e-12 {
                return None;
            }
            before += ledger.excess(giver, 0.0).powi(2) + ledger.excess(taker, 0.0).powi(2);
            after += ledger.excess(giver, -load).powi(2) + ledger.excess(taker, load).powi(2);
        }
        (after < before * (1.0 - 1e-9)).then_some(before - after)
    }

    /// Returns the gain of the item's best move, and its taker. Of equal moves, the idlest taker's is best.
    fn best_taker(&self, item: usize, takers: &[u32]) -> Option<(f64, u32)> {
        let mut best: Option<(f64, u32)> = None;
        let takers = if let Rule::Listed(lists) = self.problem.rule { &lists[item] } else { takers };
        for &taker in takers.iter().filter(|&&taker| taker != self.owners[item]) {
            let Some(gain) = self.gain(item, taker) else { continue };
            let is_better = best.is_none_or(|(best_gain, other)| {
                gain > best_gain
                    || gain == best_gain && self.peak_with(item, taker) < self.peak_with(item, other)
            });
            if is_better && self.may_take(item, taker) {
                best = Some((gain, taker));
            }
        }
        best
    }

    fn best_move(&self, overload: Overload, looks: &Cell<usize>) -> Option<(usize, u32)> {
        let (ledger, Reverse(giver), takers) =
            (&self.ledgers[overload.measure], overload.node, self.takers());
        // A heavier item would leave any taker worse off than the giver is, or a thrifty search's over the limit.
        let ceiling = match self.style {
            Style::Bold => ledger.ratio(giver) * (1.0 - 1e-12),
            Style::Thrifty => ledger.limit * (1.0 + 1e-12),
        };
        let room = |&taker: &u32| (ceiling - ledger.ratio(taker)) * ledger.fair_loads[taker as usize];
        let heaviest = takers.iter().map(room).fold(0.0, f64::max);
        let count = match self.ledgers.len() {
            1 => ITEMS_FOR_ONE_MEASURE,
            _ if self.items_moved < LONG_PLAN => ITEMS_FOR_SEVERAL,
            _ => ITEMS_FOR_A_LONG_PLAN,
        };
        let with_taker = |item: usize| {
            looks.set(looks.get() + 1);
            Some((item, self.best_taker(item, &takers)?))
        };
        let heavy = ledger.items_up_to(giver, heaviest).filter_map(with_taker).take(count);
        let finishing = ledger.finishing_items(giver).take(FINISHING_ITEMS).filter_map(with_taker);

        let load_of = |item: usize| self.problem.loads[overload.measure][item];
        let mut best: Option<(usize, (f64, u32))> = None;
        for (item, (gain, taker)) in heavy.chain(finishing) {
            if best.is_none_or(|(other, (best_gain, _))| {
                gain > best_gain || gain == best_gain && load_of(item) < load_of(other)
            }) {
                best = Some((item, (gain, taker)));
            }
        }
        best.map(|(item, (_, taker))| (item, taker))
    }

    /// Finds an item, and a taker that would end below the giver once it had shed what is no heavier than that item.
    fn forced_move(&self, overload: Overload) -> Option<(usize, u32)> {
        const MOST_TRIED: usize = 8;
        let (ledger, Reverse(giver)) = (&self.ledgers[overload.measure], overload.node);
        let mut takers: Vec<_> = ledger.by_ratio.iter().map(|&(_, node)| node).collect();
        takers.retain(|&node| node != giver);
        let items = ledger.finishing_items(giver).chain(ledger.items_up_to(giver, f64::INFINITY));
        let movable = items.filter(|&item| takers.iter().any(|&taker| self.may_take(item, taker)));
        for item in movable.take(MOST_TRIED) {
            let load = self.problem.loads[overload.measure][item];
            let least_ratio = |taker: u32| {
                let lighter = ledger
                    .items_up_to(taker, load as f64)
                    .map(|other| self.problem.loads[overload.measure][other]);
                (ledger.held[taker as usize] - lighter.sum::<u64>() + load) as f64
                    / ledger.fair_loads[taker as usize]
            };
            let allowed = takers.iter().filter(|&&taker| self.may_take(item, taker)).take(MOST_TRIED);
            let best = allowed
                .map(|&taker| (least_ratio(taker).max(ledger.limit), taker))
                .min_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((ratio, taker)) = best
                && !meets(ledger.ratio(giver), ratio)
            {
                return Some((item, taker));
            }
        }
        None
    }

    fn give(&mut self, item: usize, taker: u32) {
        let giver = std::mem::replace(&mut self.owners[item], taker);
        let home = self.problem.owners[item];
        if giver == home {
            self.items_moved += 1;
            self.load_moved += self.problem.loads[0][item];
        } else if taker == home {
            self.items_moved -= 1;
            self.load_moved -= self.problem.loads[0][item];
        }
        for (ledger, loads) in self.ledgers.iter_mut().zip(self.problem.loads) {
            ledger.set_held(giver, ledger.held[giver as usize] - loads[item]);
            ledger.set_held(taker, ledger.held[taker as usize] + loads[item]);
            if ledger.movable[giver as usize].remove(&(Reverse(loads[item]), item)) {
                ledger.movable[taker as usize].insert((Reverse(loads[item]), item));
            }
        }
    }

    fn fix_in_place(&mut self, item: usize) {
        for (ledger, loads) in self.ledgers.iter_mut().zip(self.problem.loads) {
            ledger.movable[self.owners[item] as usize].remove(&(Reverse(loads[item]), item));
        }
    }
}

fn ledger_of(problem: Problem, measure: usize) -> Ledger {
    let nodes = problem.fair.len();
    let total = problem.total(measure);
    let mut held = vec![0; nodes];
    let mut movable = vec![Vec::new(); nodes];
    for (item, (&owner, &load)) in problem.owners.iter().zip(&problem.loads[measure]).enumerate() {
        held[owner as usize] += load;
        if load > 0 && !problem.is_fixed[item] {
            movable[owner as usize].push((Reverse(load), item));
        }
    }
    let mut ledger = Ledger {
        held,
        fair_loads: problem.fair.iter().map(|fair| fair * total).collect(),
        limit: f64::INFINITY,
        by_ratio: BTreeSet::new(),
        movable: movable.into_iter().map(BTreeSet::from_iter).collect(),
    };
    let live = (0..nodes as u32).filter(|&node| problem.fair[node as usize] > 0.0);
    ledger.by_ratio = live.map(|node| (ledger.ratio(node).to_bits(), node)).collect();
    ledger
}
