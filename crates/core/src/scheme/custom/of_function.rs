//! The algorithm of a registered function from a cluster to a placement.

use std::sync::Arc;

use super::setup::{Settings, Setup};
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail};
use crate::hash::KeyHash;
use crate::placement::Placement;
use crate::scheme::{Algorithm, ChangeFacts, Facts, History, MorePoints, Properties, Size, Tuning};

const RENUMBERED: &str = "nodes were renumbered, and this scheme keeps no state. If it places keys by a node's \
    place in the list, register it with `register_buckets` or `register_stateful`";

type Place<State> = dyn Fn(&Setup, &mut State) -> Result<Placement> + Send + Sync;

pub(super) struct FunctionScheme<State> {
    pub settings: Settings,
    pub place: Arc<Place<State>>,
    pub has_state: bool,
}

impl<State: Send + Sync + 'static> FunctionScheme<State> {
    fn place_from(&self, setup: &Setup, mut state: State) -> Result<Placement> {
        let placement = (self.place)(setup, &mut state)?;
        if placement.key_hash() != self.settings.key_hash {
            bail!(
                "the placement hashes keys in another way than the `hash` option says; make it with `Setup`"
            );
        }
        Ok(placement.with_state(state))
    }
}

impl<State: Clone + Default + Send + Sync + 'static> Algorithm for FunctionScheme<State> {
    fn key_hash(&self) -> KeyHash {
        self.settings.key_hash
    }

    fn properties(&self) -> Properties {
        let vnodes = self.settings.values.get("vnodes").and_then(|text| text.parse().ok());
        let more_points = vnodes.map(|present| MorePoints::RaiseOption { option: "vnodes", present });
        Properties {
            history: if self.has_state { History::Registered } else { History::None },
            tuning: Tuning { more_points, ..Tuning::TEXTBOOK },
            vnodes,
            advice_for_unowned_keys: Some("the lookup must return the index of a node of the cluster"),
            reads_any_column: true,
            ..Properties::default()
        }
    }

    fn check(&self, _cluster: &Cluster) -> Result<()> {
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        self.place_from(&Setup::new(&self.settings, cluster, None), State::default())
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let Some(state) = before.state::<State>() else {
            bail!("the placement was made by another scheme; give one of this scheme's")
        };
        self.place_from(&Setup::new(&self.settings, &transition.after, Some(transition)), state.clone())
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        // The size of what the registered function builds cannot be known beforehand.
        Facts { size: Size::Lookup(0), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let caveat = (!self.has_state && renumbers_a_node(transition)).then_some(RENUMBERED);
        Ok(ChangeFacts { movement_law: None, caveat })
    }
}

/// Whether a node that stays live has another place afterwards, among all the nodes or among the live ones.
fn renumbers_a_node(transition: &Transition) -> bool {
    let live_after: Vec<_> = transition.after.live().map(|(node, _)| node).collect();
    transition.before.live().enumerate().any(|(place, (node, _))| {
        let keeps_place = transition.taker_of(node) == Some(node) && live_after.get(place) == Some(&node);
        transition.stays_live(node) && !keeps_place
    })
}
