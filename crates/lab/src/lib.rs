//! Experiments: from a file to its studies' rows, a results folder, and the figures that suit it.
//!
//! This crate is a part of `shardlab`, whose interface is the one to use.

// Each module uses only those above it.
mod toml_text;

pub mod results;

pub mod study;

pub mod experiment;
pub mod report;

pub mod run;
