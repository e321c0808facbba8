//! Closed forms and statistics. `docs/method.md` gives each formula and how far it holds.

pub(crate) mod floor;
pub(crate) mod shrinkage;
pub(crate) mod tails;

#[cfg(feature = "experiments")]
pub(crate) mod balance;
#[cfg(feature = "experiments")]
pub(crate) mod movement;
#[cfg(feature = "experiments")]
pub(crate) mod paired;
#[cfg(feature = "experiments")]
pub(crate) mod sampling;
#[cfg(feature = "experiments")]
pub(crate) mod statistics;
