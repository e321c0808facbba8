//! A user's own cluster: why it is uneven, what a change moves, and what to do.

mod advice;
mod cause;
mod check;
mod diff;
mod fixes;
mod forecast;
mod hotspots;
mod layout;
mod quantity;
mod rebalance;
mod sample;
mod slot_plan;
#[cfg(test)]
mod tests;
mod wording;

pub(crate) use advice::{Advice, Choice, Goal};
pub(crate) use cause::Verdict;
pub(crate) use check::Diagnosis;
pub(crate) use diff::{Difference, Moved};
pub(crate) use fixes::EVEN;
pub(crate) use hotspots::{Hotspot, Spot};
pub(crate) use layout::Layout;
pub(crate) use quantity::Quantity;
pub(crate) use rebalance::Rebalance;
pub(crate) use sample::{Sample, Tally};
