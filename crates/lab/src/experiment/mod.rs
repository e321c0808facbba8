//! From an experiment file to rows of results.

mod checkpoint;
mod compare;
mod engine;
mod expectations;
mod file;
mod fingerprint;
mod first_shards;
mod footprint;
mod journal;
mod merge;
mod one_draw;
mod part_work;
mod plan;
mod published;
mod runner;
mod samples;
mod snapshot;
mod specs;
mod stopwatch;
mod summarise;
mod timing;
mod trial_files;
mod trial_rows;

pub use file::{Trials, parse};
pub use footprint::{Concurrency, Footprint};
pub use merge::Shards;
pub use part_work::PartWork;
pub use plan::Plan;
pub use runner::{Progress, ProgressEvent, Runner};

/// Returns an experiment file's description without planning it, which takes seconds for a million nodes.
pub fn description_in(text: &str) -> shardlab_core::Result<String> {
    let fields: toml::Table = crate::toml_text::parse_toml(text)?;
    Ok(fields.get("description").and_then(toml::Value::as_str).unwrap_or_default().to_owned())
}
pub(crate) use one_draw::is_one_draw;
