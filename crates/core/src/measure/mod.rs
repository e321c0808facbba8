//! The only code that counts: loads, movement, copies and cascades, in exact integers.
//!
//! It works in three layers. [`HashedKeys`] sums a trial's keys into any cells, such as arcs or
//! buckets. [`PlacedKeys`] is those keys under one deployment, and gives the load on each node.
//! [`Pieces`] is those keys under two deployments, and gives what moves. `SteppedKeys` follows them
//! through a chain of changes.

mod cascade;
mod changing_ring;
mod copies;
mod finest_ring;
mod flows;
mod hashed_keys;
mod key_groups;
mod key_profile;
mod largest;
mod linked_ring;
mod loads;
mod measurement;
mod misses;
mod movement;
mod partitions;
mod per_measure;
mod pieces;
mod placed_keys;
mod random_failures;
mod random_rings;
mod residues;
mod sorted_keys;
mod sorted_points;
mod space;
mod stepped_keys;
#[cfg(test)]
mod tests;
mod vnode_sweep;
mod windows;

pub use copies::{Copies, Survivors};
pub use flows::{Flow, Flows};
pub use hashed_keys::HashedKeys;
pub use key_groups::{KeyGroup, KeyGroups};
pub use key_profile::{KeyProfile, MOST_MEASURES, Shares};
pub use largest::Largest;
pub use loads::{Balance, EVEN, Loads, MeasuredLoads, exceeds};
pub use misses::MovedOdds;
pub use movement::Movement;
pub use per_measure::{Amount, MeasureId, PerMeasure};
pub use pieces::Pieces;
pub use placed_keys::{PlacedKeys, after_change};
pub use random_rings::RandomRings;
pub use windows::{Window, WindowCounter, WindowSize};
pub use {
    cascade::{Aftermath, cascade},
    copies::CopiesMade,
    hashed_keys::{MOST_KEPT, MOST_SORTED, PASSES_BEFORE_SORTING},
    measurement::{Measurement, measure_scheme},
    stepped_keys::{StepOutcome, SteppedKeys},
    vnode_sweep::measure_vnode_sweep,
};
