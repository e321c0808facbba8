//! Sizes past which input is refused. `docs/experiments.md` lists the main ones for users.

use std::ops::RangeInclusive;

pub const NODES: usize = 1_000_000;
/// This limits the nodes on which `identify` and `diff` search for a rule.
pub const SEARCHED_NODES: usize = 1000;
/// This limits the points on one ring, and the entries in one table.
pub const POINTS: u64 = 100_000_000;
/// This limits the partitions of a topic, and the shards of an index.
pub const PARTITIONS: u64 = 1_000_000;
/// This limits the copies of one partition that a system keeps in one data centre.
pub const COPIES: u64 = 100;
pub const KEYS: u64 = 1_000_000_000;
pub(crate) const REQUESTS: u64 = 1_000_000_000_000_000;
/// This limits the requests of one replay.
pub(crate) const REPLAYED: u64 = 100_000_000_000;
/// This limits the combinations of route, cache and front cache in one replay.
pub const RUNS: usize = 1000;
pub const TRIALS: RangeInclusive<u64> = 1..=10_000_000;
/// A seed must fit a TOML integer, which is signed.
pub const SEEDS: RangeInclusive<u64> = 0..=i64::MAX as u64;
/// This limits the combinations of scheme, cluster and workload in one experiment.
pub const CELLS: u64 = 1_000_000;
pub const RESULT_ROWS: u64 = 100_000_000;
pub const SHARDS: u32 = 1_000_000;
/// This limits the steps of one scenario.
pub const STEPS: u64 = 100_000;
pub(crate) const WINDOWS: usize = 1_000_000;
/// This limits the windows of a log times the nodes, as a count is kept for each.
pub(crate) const WINDOW_LOADS: usize = 50_000_000;
pub(crate) const LINE_BYTES: u64 = 1 << 20;
/// This limits experiment files, nodes files and configs.
pub const CONFIG_BYTES: u64 = 16 << 20;
/// Positive weights stay in this range, so that no ratio of two can overflow when squared.
pub(crate) const WEIGHTS: RangeInclusive<f64> = 1e-9..=1e15;
/// A compressed key file may hold this many times its own size in distinct keys, past the first
/// `FREE_EXPANSION` bytes. Real ones stay far below; one built to exhaust memory does not.
pub(crate) const EXPANSION: u64 = 1000;
pub(crate) const FREE_EXPANSION: u64 = 64 << 20;
