//! The real program, driven as a user drives it.

mod bad_input;
mod configs;
mod diagnosis;
mod documents;
mod failures;
mod folders;
mod locate;
mod numbers;
mod own_schemes;
mod reports;
mod sandbox;
