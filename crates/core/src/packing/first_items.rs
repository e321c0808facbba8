//! The first slots of an empty master. A few heavy slots would even out today's load, but new keys fall on
//! all slots alike, and the master would get none of them.

use super::Problem;

/// An empty node gets at least this share of its fair count of items.
const LEAST_SHARE: f64 = 0.5;
/// An item is ordinary if it has at most this many times the mean load, in every measure.
const ORDINARY: f64 = 2.0;

/// Returns the items that go to the empty nodes, each with its new owner.
///
/// They come from whichever node has most items for its weight. Ordinary ones go first, and in order, so that
/// the search can still place the heavy ones, and the ranges of slots stay long.
pub(super) fn for_empty_nodes(problem: Problem) -> Vec<(usize, u32)> {
    let nodes = problem.fair.len();
    let items = problem.owners.len();
    let mut counts = vec![0usize; nodes];
    for &owner in problem.owners {
        counts[owner as usize] += 1;
    }
    let empty: Vec<usize> =
        (0..nodes).filter(|&node| counts[node] == 0 && problem.fair[node] > 0.0).collect();
    if !problem.fills_empty_nodes || empty.is_empty() {
        return Vec::new();
    }

    let mean_loads: Vec<f64> =
        (0..problem.loads.len()).map(|measure| problem.total(measure) / items as f64).collect();
    let heaviness = |item: usize| {
        let over_mean = problem.loads.iter().zip(&mean_loads).map(|(loads, mean)| loads[item] as f64 / mean);
        over_mean.fold(ORDINARY, f64::max)
    };
    let mut on_offer = vec![Vec::new(); nodes];
    for item in (0..items).filter(|&item| !problem.is_fixed[item]) {
        on_offer[problem.owners[item] as usize].push(item);
    }
    for items in &mut on_offer {
        items.sort_by(|&a, &b| heaviness(b).total_cmp(&heaviness(a)));
    }

    let mut moves = Vec::new();
    for taker in empty {
        for _ in 0..(LEAST_SHARE * problem.fair[taker] * items as f64).ceil() as usize {
            let fullness = |node: usize| counts[node] as f64 / problem.fair[node];
            // A node that stays must keep an item itself.
            let can_give =
                |&node: &usize| !on_offer[node].is_empty() && (counts[node] > 1 || problem.fair[node] == 0.0);
            let Some(giver) =
                (0..nodes).filter(can_give).max_by(|&a, &b| fullness(a).total_cmp(&fullness(b)))
            else {
                return moves;
            };
            counts[giver] -= 1;
            moves.extend(on_offer[giver].pop().map(|item| (item, taker as u32)));
        }
    }
    moves
}
