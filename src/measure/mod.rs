//! The only code that counts: loads, movement, copies and cascades, in exact integers.
//!
//! It works in three layers. [`HashedKeys`] sums a trial's keys into any cells, such as arcs or
//! buckets. [`PlacedKeys`] is those keys under one deployment, and gives the load on each node.
//! [`Pieces`] is those keys under two deployments, and gives what moves. `SteppedKeys` follows them
//! through a chain of changes.

#[cfg(feature = "experiments")]
mod cascade;
#[cfg(feature = "experiments")]
mod changing_ring;
mod copies;
#[cfg(feature = "experiments")]
mod finest_ring;
mod flows;
mod hashed_keys;
mod key_groups;
#[cfg(feature = "cli")]
mod key_profile;
mod largest;
#[cfg(feature = "experiments")]
mod linked_ring;
mod loads;
#[cfg(feature = "experiments")]
mod measurement;
mod misses;
mod movement;
mod partitions;
mod per_measure;
mod pieces;
mod placed_keys;
#[cfg(feature = "experiments")]
mod random_failures;
mod random_rings;
mod residues;
mod sorted_keys;
#[cfg(feature = "experiments")]
mod sorted_points;
mod space;
#[cfg(feature = "experiments")]
mod stepped_keys;
#[cfg(all(test, feature = "experiments"))]
mod tests;
#[cfg(feature = "experiments")]
mod vnode_sweep;
#[cfg(feature = "cli")]
mod windows;

pub(crate) use copies::{Copies, Survivors};
pub(crate) use flows::{Flow, Flows};
pub(crate) use hashed_keys::HashedKeys;
pub(crate) use key_groups::{KeyGroup, KeyGroups};
#[cfg(feature = "cli")]
pub(crate) use key_profile::{KeyProfile, MOST_MEASURES, Shares};
pub(crate) use largest::Largest;
pub use loads::Balance;
pub(crate) use loads::{Loads, MeasuredLoads};
pub(crate) use misses::MovedOdds;
pub use movement::Movement;
pub(crate) use per_measure::{Amount, MeasureId, PerMeasure};
pub(crate) use pieces::Pieces;
pub(crate) use placed_keys::PlacedKeys;
pub(crate) use random_rings::RandomRings;
#[cfg(feature = "cli")]
pub(crate) use windows::{Window, WindowCounter, WindowSize};
#[cfg(feature = "experiments")]
pub(crate) use {
    cascade::{Aftermath, cascade},
    copies::CopiesMade,
    hashed_keys::{MOST_KEPT, MOST_SORTED, PASSES_BEFORE_SORTING},
    measurement::{Measurement, measure_scheme},
    stepped_keys::{StepOutcome, SteppedKeys},
    vnode_sweep::measure_vnode_sweep,
};
