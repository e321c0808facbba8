//! Answers about a user's own cluster: why it is uneven, what a change moves, and what to do.
//!
//! Nothing is counted here. Every amount comes from [`shardlab_core::measure`].
//!
//! This crate is a part of `shardlab`, whose interface is the one to use.

// A few figures are kept only for the charts.
#![cfg_attr(not(feature = "documents"), allow(dead_code))]

mod advice;
mod alerts;
pub mod ask;
mod best_fixes;
mod by_measure;
mod cause;
mod check;
mod copies;
mod copy_changes;
mod copy_rings;
mod culprit;
mod diff;
mod evidence;
mod families;
mod fixes;
mod forecast;
mod hash_fault;
mod hotspots;
mod identify;
mod judgement;
mod key_text;
mod luck;
mod misses;
mod missing_keys;
mod movement;
mod node_loads;
mod notes;
mod observed;
mod own_system;
mod partitions;
mod plan;
mod probe;
mod quantity;
mod reasons;
mod remedies;
mod search;
pub mod secrets;
#[cfg(feature = "documents")]
pub mod show;
mod side;
mod status;
mod steps;
mod terms;
#[cfg(test)]
mod tests;
mod trade_offs;
mod variants;
mod windows;
mod wording;

pub use by_measure::ByMeasure;
pub use cause::Cause;
pub use check::Diagnosis;
pub use diff::{Difference, Flow, FlowList, MovedKey};
pub use families::Family;
pub use fixes::Fix;
pub use hotspots::{Hotspot, Spot};
pub use key_text::KeyText;
pub use misses::MissRate;
pub use node_loads::{NodeLoad, NodeLoads};
pub use probe::Probe;
pub use quantity::{Quantity, Scale};
pub use status::Status;
pub use terms::Terms;
