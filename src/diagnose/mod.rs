//! Answers about a user's own cluster: why it is uneven, what a change moves, and what to do.
//!
//! Nothing is counted here. Every amount comes from [`crate::measure`].

#[cfg(feature = "cli")]
mod advice;
mod by_measure;
mod cause;
mod check;
mod diff;
mod evidence;
mod fixes;
#[cfg(feature = "cli")]
mod forecast;
mod hotspots;
mod key_text;
mod node_loads;
mod quantity;
mod rebalance;
mod slot_packing;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod wording;

pub use by_measure::ByMeasure;
pub use cause::{Cause, Terms};
pub use check::Diagnosis;
pub use diff::{Difference, Flow, FlowList, MovedKey};
pub use fixes::Fix;
pub use hotspots::{Hotspot, Spot};
pub use node_loads::{NodeLoad, NodeLoads};
pub use quantity::Quantity;
#[cfg(feature = "cli")]
pub(crate) use {
    advice::{Advice, Choice, Floor, Goal},
    key_text::KeyText,
    quantity::Scale,
    rebalance::{EVEN, SlotPlan},
};
