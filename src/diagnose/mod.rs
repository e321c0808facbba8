//! Answers about a user's own cluster: why it is uneven, what a change moves, and what to do.
//!
//! Nothing is counted here. Every amount comes from [`crate::measure`].

#[cfg(feature = "cli")]
mod advice;
mod by_measure;
mod cause;
mod check;
mod copies;
mod copy_changes;
#[cfg(feature = "cli")]
mod copy_rings;
mod diff;
mod evidence;
mod fixes;
#[cfg(feature = "cli")]
mod forecast;
mod hash_fault;
mod hotspots;
#[cfg(feature = "cli")]
mod identify;
mod key_text;
mod luck;
mod misses;
mod missing_keys;
mod node_loads;
mod notes;
#[cfg(feature = "cli")]
pub(crate) mod observed;
#[cfg(feature = "cli")]
mod own_system;
mod partitions;
mod plan;
mod quantity;
mod reasons;
mod search;
#[cfg(feature = "cli")]
mod steps;
mod terms;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod variants;
#[cfg(feature = "cli")]
mod windows;
mod wording;

pub use by_measure::ByMeasure;
pub use cause::Cause;
pub use check::Diagnosis;
pub use diff::{Difference, Flow, FlowList, MovedKey};
pub use fixes::Fix;
pub use hotspots::{Hotspot, Spot};
pub use misses::MissRate;
pub use node_loads::{NodeLoad, NodeLoads};
pub use quantity::Quantity;
pub use terms::Terms;
#[cfg(feature = "cli")]
pub(crate) use {
    advice::{Advice, Choice, Floor, Goal},
    copy_changes::{CopyChanges, PartitionChanges},
    evidence::EVEN,
    identify::Identification,
    key_text::KeyText,
    partitions::PartitionLoads,
    plan::{Move, MoveKind, Moved, Plan, PlanLoads, PlanRequest},
    quantity::Scale,
    steps::{StepTaken, Steps},
    windows::{JudgedWindow, Timeline},
    wording::and_list,
};
