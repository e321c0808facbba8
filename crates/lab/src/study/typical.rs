//! Finds a transition that can stand for a change in every trial, so that theory need look at only one.

use shardlab_core::cluster::{Change, Cluster, Step, Transition};
use shardlab_core::trial::Trial;

/// A typical transition has the counts and weights that its change gives in any trial.
pub struct Typical {
    pub transition: Transition,
    /// Whether this change, or one before it, picks its nodes at random.
    pub is_random: bool,
}

impl Typical {
    /// Returns `None` for a change to the busiest node, which is no fair draw, and wherever it matters
    /// which nodes chance picks. `follows_chance` says whether an earlier change picked any.
    pub fn of(cluster: &mut Cluster, change: &Change, follows_chance: bool, trial: Trial) -> Option<Self> {
        let step = change.without_chance(cluster).resolve(cluster, None, trial).ok()?;
        let transition = Transition::of_step_in_chain(cluster, step, trial).ok()?;
        let picks_at_random = change.is_random(cluster);
        let is_random = follows_chance || picks_at_random;
        let any_pick_is_alike = match transition.step {
            Step::Add { .. } | Step::Recover(_) | Step::Set { .. } => true,
            Step::Fail(_) if picks_at_random => true,
            Step::FailZone(_) => false,
            // The node may be up in one trial and down in another.
            _ => cluster.is_whole(),
        };
        let has_one_weight = || cluster.nodes().iter().all(|node| node.weight == cluster.nodes()[0].weight);
        (!is_random || any_pick_is_alike && has_one_weight()).then_some(Self { transition, is_random })
    }
}
