//! Closed forms and statistics. `docs/method.md` gives each formula and how far it holds.

pub mod che;
pub mod floor;
pub mod shrinkage;
pub mod tails;

pub mod balance;
pub mod movement;
pub mod paired;
pub mod sampling;
pub mod statistics;
