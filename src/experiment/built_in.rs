//! The files of `experiments/`, built into the program.

macro_rules! embed {
    ($suffix:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../experiments/", $name, $suffix)))),*]
    };
}

/// Each experiment's name and text.
pub(crate) const BUILT_IN: &[(&str, &str)] = embed!(".toml": "quick", "vnodes", "scaling", "skew", "weights", "systems", "algorithms", "growth", "removals", "disruption", "failure", "tokens", "hashes", "published", "claims");

/// The files that they read.
pub(super) const INPUTS: &[(&str, &str)] = embed!("": "nodes/mixed.csv", "nodes/zones.csv", "nodes/racks-12.csv", "nodes/racks-48.csv", "nodes/adjacent-ports.txt");
