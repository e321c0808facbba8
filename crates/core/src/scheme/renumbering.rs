//! How a scheme that can only lose its last bucket is made to lose any node.

use crate::cluster::{Step, Transition};

const RENUMBERED_BY_LIST: &str = "buckets follow the new list, so nodes whose place in it changed are renumbered; \
    to move less, put the last node in the place of one that leaves";

/// What happens when an inner node goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Renumbering {
    /// The last node takes the lost one's number.
    Swap,
    /// Every later node moves up.
    Close,
}

impl Renumbering {
    /// Such a scheme keeps no state, so a new list is numbered as it stands.
    pub fn starts_afresh(renumbering: Option<Self>, transition: &Transition) -> bool {
        renumbering.is_some() && transition.step == Step::Relist
    }

    /// Returns what readers must be told, if the change renumbers a node.
    pub fn caveat(self, transition: &Transition) -> Option<&'static str> {
        if transition.step == Step::Relist {
            return shifts_a_node(transition).then_some(RENUMBERED_BY_LIST);
        }
        loses_an_inner_node(transition).then_some(match self {
            Self::Swap => "only the last bucket can go, so the last node takes the lost one's number",
            Self::Close => "only the last bucket can go, so every later node is renumbered",
        })
    }
}

/// Whether a node that stays has another place in the list afterwards.
fn shifts_a_node(transition: &Transition) -> bool {
    (0..)
        .zip(&transition.successors)
        .any(|(place, successor)| successor.is_some_and(|new_place| new_place != place))
}

/// Whether a node goes whose bucket may not be among the last.
fn loses_an_inner_node(transition: &Transition) -> bool {
    let loses_any = transition.before.live().any(|(node, _)| !transition.stays_live(node));
    // Buckets follow the list only until it has had a gap.
    let only_the_last_go = transition.before.has_never_had_gap() && transition.only_the_last_go();
    loses_any && !only_the_last_go
}
