//! The real program, driven as a user drives it.

mod bad_input;
mod configs;
mod folders;
mod locate;
mod numbers;
mod reports;
mod sandbox;
