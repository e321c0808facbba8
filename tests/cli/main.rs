//! The real program, driven as a user drives it.

mod advice;
mod alerts;
mod bad_input;
mod clients;
mod comparisons;
mod configs;
mod copies;
mod damage;
mod diagnosis;
mod documents;
mod extremes;
mod failures;
mod families;
mod figures;
mod file_kinds;
mod folders;
mod gates;
mod identify;
mod key_files;
mod loads;
mod locate;
mod logs;
mod machines;
mod numbers;
mod own_schemes;
mod plans;
mod reasons;
mod replay_study;
mod replays;
mod reports;
mod research;
mod routed_logs;
mod sampled_plans;
mod sandbox;
mod scenarios;
#[cfg(target_os = "linux")]
mod scripts;
mod steps;
mod stored;
mod stores;
mod tables;
#[cfg(unix)]
mod terminal;
mod verdicts;
