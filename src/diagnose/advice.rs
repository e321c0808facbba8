//! The fewest virtual nodes that meet a target, and the other schemes that would.

use serde::Serialize;

use super::diff::movement_to;
use super::forecast::{DRAWS_PER_TASK, Forecast, Profile, Shares};
use crate::cluster::{Change, Cluster, Transition};
use crate::error::Result;
use crate::hash::Tag;
use crate::limits;
use crate::measure::{HashedKeys, PlacedKeys};
use crate::placement::Arcs;
use crate::scheme::{Changed, Deployment, MovementLaw, Scheme, ShareLaw, TEXTBOOK, points_for};
use crate::theory::balance::hottest_key_floor;
use crate::trial::Trial;
use crate::workload::{Measure, TrialKeys, Workload};

/// From this confidence on, the closed form for a ring is within 1%.
const CLOSED_FORM_FROM: f64 = 0.9;

/// A goal is a max/mean, and the share of clusters that must stay within it.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub max_mean: f64,
    pub confidence: f64,
}

/// Advice is what would meet a goal, on a cluster whose layout is yet to be drawn.
pub(crate) struct Advice {
    /// The fewest virtual nodes that do. It is `None` if no count is enough.
    pub vnodes: Option<u64>,
    /// The schemes that meet the goal, the ring first.
    pub options: Vec<Choice>,
    pub floor: Option<Floor>,
    /// The max/mean of a perfectly even layout, at the goal's confidence.
    pub even_layout: f64,
    /// How many clusters were simulated for each figure. It is 0 if a closed form gave them.
    pub draws: u64,
}

/// A floor is the max/mean that the heaviest key or tag sets, whatever the layout.
#[derive(Clone, Copy)]
pub(crate) struct Floor {
    pub measure: Measure,
    pub max_mean: f64,
}

/// A choice is one scheme that meets the goal, and what it costs.
#[derive(Serialize)]
pub(crate) struct Choice {
    pub scheme: String,
    /// The max/mean at the goal's confidence, in the worst measure.
    pub max_mean: f64,
    pub memory_bytes: usize,
    /// The mean share of the keys that [`Advice::ADD`] moves, where the scheme can make that change.
    pub moved_add: Option<f64>,
    /// The same for [`Advice::REMOVE`].
    pub moved_remove: Option<f64>,
}

impl Advice {
    pub const ADD: &str = "add:1";
    pub const REMOVE: &str = "remove:middle";

    /// `keys` must be in memory, and `tag` says which of them stay together.
    pub fn new(cluster: &Cluster, tag: Tag, keys: &TrialKeys, goal: Goal) -> Result<Self> {
        let (cluster, trial) = (&cluster.without_slot_map(), keys.trial());
        let fair = cluster.fair_shares();
        let draws =
            if keys.is_empty() && goal.confidence >= CLOSED_FORM_FROM { 0 } else { draws_for(cluster, goal) };
        let profiles = Profile::all(keys, tag);
        let floor = highest_floor(&profiles, &fair);
        let forecast =
            Forecast { fair: &fair, profiles, confidence: goal.confidence, draws, seed: trial.seed };
        let even_layout = forecast.max_mean(&Shares::Fixed(fair.clone()));

        let mut advice = Self { vnodes: None, options: Vec::new(), floor, even_layout, draws };
        if even_layout > goal.max_mean {
            return Ok(advice);
        }
        let on_ring = |vnodes| forecast.max_mean(&Shares::Points(points_of(cluster, vnodes)));
        advice.vnodes = fewest(most_vnodes(cluster), |vnodes| on_ring(vnodes) <= goal.max_mean);
        if let Some(vnodes) = advice.vnodes {
            advice.options.push(Choice {
                scheme: format!("ring:vnodes={vnodes}").parse::<Scheme>()?.to_string(),
                max_mean: on_ring(vnodes),
                memory_bytes: Arcs::bytes_for(points_of(cluster, vnodes).iter().sum::<u64>() as usize),
                moved_add: ideal(cluster, Self::ADD, trial),
                moved_remove: ideal(cluster, Self::REMOVE, trial),
            });
        }
        for kind in TEXTBOOK {
            let Some((deployment, shares)) = with_fixed_shares(kind.name.parse()?, cluster) else { continue };
            let max_mean =
                if shares == fair { even_layout } else { forecast.max_mean(&Shares::Fixed(shares)) };
            if max_mean <= goal.max_mean {
                advice.options.push(Choice {
                    scheme: deployment.scheme().to_string(),
                    max_mean,
                    memory_bytes: deployment.placement().bytes(),
                    moved_add: moved(&deployment, Self::ADD, trial),
                    moved_remove: moved(&deployment, Self::REMOVE, trial),
                });
            }
        }
        Ok(advice)
    }
}

/// Large clusters get fewer draws, but always enough that some twenty miss the goal.
fn draws_for(cluster: &Cluster, goal: Goal) -> u64 {
    let affordable = (2_000_000 / cluster.len() as u64).min(20_000);
    affordable.max((20.0 / (1.0 - goal.confidence)) as u64).next_multiple_of(DRAWS_PER_TASK)
}

fn highest_floor(profiles: &[Profile], fair: &[f64]) -> Option<Floor> {
    let largest_fair_share = fair.iter().copied().fold(0.0, f64::max);
    let floor_of = |profile: &Profile| {
        let max_mean = hottest_key_floor(*profile.heaviest.first()?, largest_fair_share);
        Some(Floor { measure: profile.measure, max_mean })
    };
    profiles.iter().filter_map(floor_of).max_by(|a, b| a.max_mean.total_cmp(&b.max_mean))
}

fn points_of(cluster: &Cluster, vnodes: u64) -> Vec<u64> {
    cluster.nodes().iter().map(|node| points_for(node, vnodes)).collect()
}

/// Returns the most virtual nodes that keep the ring within the limit of points.
fn most_vnodes(cluster: &Cluster) -> u64 {
    let weight: f64 = cluster.live().map(|(_, node)| node.weight).sum();
    ((limits::POINTS - cluster.len() as u64) as f64 / weight).min(limits::POINTS as f64) as u64
}

/// Returns the least count up to `most` that is enough, given that more never hurt.
fn fewest(most: u64, is_enough: impl Fn(u64) -> bool) -> Option<u64> {
    if most == 0 {
        return None;
    }
    let mut enough = 1;
    while !is_enough(enough) {
        if enough == most {
            return None;
        }
        enough = (enough * 4).min(most);
    }
    let mut too_few = enough / 4;
    while enough - too_few > 1 {
        let count = too_few.midpoint(enough);
        if is_enough(count) {
            enough = count;
        } else {
            too_few = count;
        }
    }
    Some(enough)
}

/// Returns the deployment and its shares, if those do not depend on the luck of the names.
fn with_fixed_shares(scheme: Scheme, cluster: &Cluster) -> Option<(Deployment, Vec<f64>)> {
    let law = scheme.facts(cluster).ok()?.share_law?;
    if matches!(law, ShareLaw::Points(_)) {
        return None;
    }
    let deployment = Deployment::new(scheme, cluster.clone()).ok()?;
    if law == ShareLaw::Fair {
        return Some((deployment, cluster.fair_shares()));
    }
    let no_keys = TrialKeys::none(Trial::default());
    let hashed = HashedKeys::unstored(&no_keys, deployment.placement().key_hash());
    let mut shares = PlacedKeys::new(&hashed, &deployment).loads().space?.shares();
    shares.truncate(cluster.len());
    Some((deployment, shares))
}

fn ideal(cluster: &Cluster, change: &str, trial: Trial) -> Option<f64> {
    Some(Transition::of_change(cluster, &change.parse().ok()?, None, trial).ok()?.ideal)
}

/// Returns the share that a change moves: from theory, else of the space, else of uniform keys.
fn moved(deployment: &Deployment, change: &str, trial: Trial) -> Option<f64> {
    let Changed { after, transition, facts } =
        deployment.change(&change.parse::<Change>().ok()?, None, trial).ok()?;
    if matches!(facts.movement_law, Some(MovementLaw::Ideal | MovementLaw::Contest)) {
        return Some(transition.ideal);
    }
    let movement_of = |keys: &TrialKeys| {
        let hashed = HashedKeys::unstored(keys, deployment.placement().key_hash());
        movement_to(&PlacedKeys::new(&hashed, deployment), &after)
    };
    match movement_of(&TrialKeys::none(trial)).space {
        Some(of_space) => Some(of_space.moved),
        None => Some(movement_of(&"uniform".parse::<Workload>().ok()?.trial_keys(trial)).keys.moved),
    }
}
