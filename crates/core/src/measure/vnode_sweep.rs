//! Measures a ring at many counts of virtual nodes, with a single pass over the keys.

use std::cmp::Reverse;

use super::finest_ring::FinestRing;
use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::measurement::{ChangeOutcome, Measurement};
use super::movement::MovedAmounts;
use super::per_measure::{Amount, PerMeasure};
use crate::cluster::{Change, Cluster, Node, Step, Transition};
use crate::error::Result;
use crate::group;
use crate::placement::Arcs;
use crate::scheme::{LabelledPoints, Scheme, points_for};
use crate::trial::Trial;

/// One ring of the sweep.
struct Ring {
    /// Its index among the schemes that were asked for.
    scheme: usize,
    vnodes: u64,
    measurement: Measurement,
}

/// Gives what [`measure_scheme`](super::measure_scheme) would for each of `schemes`, which must all
/// have `points` as their nested points. No change may set an option.
pub fn measure_vnode_sweep(
    hashed: &HashedKeys,
    points: &LabelledPoints,
    schemes: &[&Scheme],
    cluster: &Cluster,
    changes: &[Change],
) -> Result<Vec<Measurement>> {
    let vnodes_of = |scheme: usize| schemes[scheme].properties().vnodes.unwrap_or(1);
    let mut finest_first: Vec<usize> = (0..schemes.len()).collect();
    finest_first.sort_by_key(|&scheme| Reverse(vnodes_of(scheme)));
    let counts: Vec<u64> = finest_first.iter().map(|&scheme| vnodes_of(scheme)).collect();
    // A cluster that suits the finest ring suits them all.
    let finest_scheme = schemes[finest_first[0]];
    finest_scheme.check(cluster)?;

    let trial = hashed.keys.trial();
    let mut every_node = cluster.nodes().to_vec();
    for change in changes {
        every_node.extend(possible_arrivals(change, cluster, trial)?);
    }
    let finest = FinestRing::new(hashed, points, &every_node, counts[0]);

    let mut rings = Vec::new();
    for (&scheme, loads) in finest_first.iter().zip(finest.loads_at(cluster.nodes(), &counts)) {
        let vnodes = vnodes_of(scheme);
        let size: u64 = cluster.nodes().iter().map(|node| points_for(node, vnodes)).sum();
        let measurement = Measurement {
            bytes: Arcs::bytes_for(size as usize),
            loads,
            unserved: None,
            outcomes: Vec::new(),
        };
        rings.push(Ring { scheme, vnodes, measurement });
    }
    for change in changes {
        // The busiest node differs from ring to ring. Rings that agree on it are measured together.
        let names_the_busiest = change.names_the_busiest(cluster);
        let busiest_of = |ring: &&mut Ring| names_the_busiest.then(|| ring.measurement.loads.keys.busiest());
        for (busiest, mut members) in group::by_key(&mut rings, busiest_of) {
            let transition = Transition::of_change(cluster, change, busiest, trial)?;
            let caveat = finest_scheme.change_facts(&transition)?.caveat;
            let moved = moved_on_each(&finest, &members, &transition);
            for (ring, moved) in members.iter_mut().zip(moved) {
                let outcome = ChangeOutcome::new(&ring.measurement.loads, &moved, &transition, caveat);
                ring.measurement.outcomes.push(Ok(outcome));
            }
        }
    }
    rings.sort_by_key(|ring| ring.scheme);
    Ok(rings.into_iter().map(|ring| ring.measurement).collect())
}

/// Returns every node that may join or take a new weight, whichever node turns out to be busiest.
fn possible_arrivals(change: &Change, cluster: &Cluster, trial: Trial) -> Result<Vec<Node>> {
    let likely = Transition::likely(cluster, change, trial)?;
    if let Step::Reweight(_, weight) = likely.step
        && change.names_the_busiest(cluster)
    {
        return Ok(cluster.nodes().iter().map(|node| node.clone().with_weight(weight)).collect());
    }
    let nodes = likely.after.nodes().iter().zip(&likely.untouched);
    Ok(nodes.filter(|(_, untouched)| !**untouched).map(|(node, _)| node.clone()).collect())
}

/// Returns what a transition moves on each of `rings`, which come finest first.
///
/// Keys move only to or from the points that come or go, so the loads alone tell what moved.
fn moved_on_each(
    finest: &FinestRing,
    rings: &[&mut Ring],
    transition: &Transition,
) -> Vec<PerMeasure<MovedAmounts>> {
    let counts: Vec<u64> = rings.iter().map(|ring| ring.vnodes).collect();
    let old_nodes = transition.before.nodes();
    let new_nodes = transition.after.nodes();
    let afters = finest.loads_at(new_nodes, &counts);
    let mut moved = Vec::new();
    if let Step::Replace(places) = &transition.step {
        // On a ring that has both, the leavers and the newcomers hold exactly what moves.
        let mut both = old_nodes.to_vec();
        both.extend(places.iter().map(|&place| new_nodes[place].clone()));
        let movers: Vec<_> = places.iter().copied().chain(old_nodes.len()..both.len()).collect();
        for (after, with_both) in afters.iter().zip(finest.loads_at(&both, &counts)) {
            moved.push(after.zip(&with_both, |after, with_both| {
                let amount = movers.iter().map(|&node| with_both.by_owner[node]).sum();
                moved_amounts(after, amount, &with_both.carried_over(transition), transition)
            }));
        }
    } else {
        for (after, ring) in afters.iter().zip(rings) {
            moved.push(after.zip(&ring.measurement.loads, |after, before| {
                let kept = before.carried_over(transition);
                let gains =
                    after.by_owner.iter().zip(&kept.by_owner).map(|(new, old)| new.saturating_sub(*old));
                moved_amounts(after, gains.sum(), &kept, transition)
            }));
        }
    }
    moved
}

/// An untouched node inherited whatever it has beyond what it `kept`, and nothing moved needlessly.
fn moved_amounts(after: &Loads, moved: Amount, kept: &Loads, transition: &Transition) -> MovedAmounts {
    let mut inherited = Loads::empty(transition.after.len());
    for node in (0..transition.after.len()).filter(|&node| transition.untouched[node]) {
        inherited.by_owner[node] = after.by_owner[node].saturating_sub(kept.by_owner[node]);
    }
    MovedAmounts { after: after.clone(), moved, needless: 0, inherited, donors: None }
}
