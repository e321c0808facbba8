//! Closed forms and statistics. `docs/method.md` gives each formula and how far it holds.

pub(crate) mod balance;
pub(crate) mod movement;
pub(crate) mod statistics;
pub(crate) mod tails;
