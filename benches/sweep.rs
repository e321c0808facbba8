//! The whole program on the reference sweep, against looking every key up with `hashring`;
//! and two threads against one. Only ratios within one run mean anything.

use std::hash::{BuildHasher, Hash, Hasher};
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use hashring::HashRing;
use shardlab::{Cluster, Trial};

const TRIALS: usize = 4;
const VNODE_COUNTS: usize = 400;
const KEYS: usize = 1_000_000;
/// The baseline takes minutes, so this many evenly spaced cells are timed and scaled up.
const TIMED_CELLS: usize = 10;

fn reference_sweep(workload: &str) -> String {
    format!(
        "name = 'reference'\nseed = 1\ntrials = {TRIALS}\nnodes = [10]\nchanges = ['add:1', 'remove:last']
         scheme = [{{ kind = 'ring', hash = 'xxh3', bits = 64, vnodes = {{ from = 1, to = {VNODE_COUNTS} }} }}]
         workload = [{{ kind = '{workload}', keys = {KEYS} }}]"
    )
}

/// One-shot xxh3 of the one write that [`Bytes`] and [`Point`] make.
#[derive(Clone, Default)]
struct OneShot(u64);

impl Hasher for OneShot {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxhash_rust::xxh3::xxh3_64(bytes);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl BuildHasher for OneShot {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        Self(0)
    }
}

struct Bytes<'a>(&'a [u8]);

impl Hash for Bytes<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0);
    }
}

struct Point {
    label: String,
    node: usize,
}

impl Hash for Point {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.label.as_bytes());
    }
}

/// One cell of the first trial: the loads on 10, 11 and 9 nodes, and what moves.
/// Returns the share that `add:1` moves.
fn baseline_cell(keys: &[String], vnodes: usize) -> f64 {
    let cluster = Cluster::generated(11, Trial::default()).unwrap();
    let rings = [10, 11, 9].map(|count| {
        let mut ring = HashRing::with_hasher(OneShot::default());
        let point = |node: usize, i| Point { label: format!("{}#{i}", cluster.nodes()[node].name), node };
        ring.batch_add((0..count).flat_map(|node| (1..=vnodes).map(move |i| point(node, i))).collect());
        ring
    });
    let (mut loads, mut moved) = ([[0u64; 11]; 3], [0u64; 3]);
    for key in keys {
        let owners = rings.each_ref().map(|ring| ring.get(&Bytes(key.as_bytes())).unwrap().node);
        for (ring, owner) in owners.into_iter().enumerate() {
            loads[ring][owner] += 1;
            moved[ring] += u64::from(owner != owners[0]);
        }
    }
    black_box((loads, moved));
    moved[1] as f64 / keys.len() as f64
}

/// The median wall time of the whole process.
fn time_program(folder: &Path, experiment: &str, threads: usize, repeats: usize) -> f64 {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shardlab"));
    command.args(["run", experiment, "--no-charts", "--threads", &threads.to_string()]);
    command.current_dir(folder).stdout(Stdio::null());
    let time = |_| {
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..repeats).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[repeats / 2]
}

/// Both sides must have done the same job.
fn check_agreement(folder: &Path, cells: &[(usize, f64)]) {
    let mut reader = csv::Reader::from_path(folder.join("results/reference/movement.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    for (vnodes, moved) in cells {
        let wanted =
            [("vnodes", &*vnodes.to_string()), ("trial", "0"), ("change", "add:1"), ("measure", "keys")];
        let row =
            rows.iter().find(|row| wanted.iter().all(|(column, value)| row[*column] == *value)).unwrap();
        assert_eq!(row["moved"].parse(), Ok(*moved), "at {vnodes} virtual nodes");
    }
}

fn main() {
    // A filter is meant for the criterion benchmarks, and `cargo test` passes no `--bench`.
    if !std::env::args().skip(1).eq(["--bench"]) {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let keys: Vec<String> = (0..KEYS).map(|number| format!("user:{number}")).collect();
    let start = Instant::now();
    let counts = (0..TIMED_CELLS).map(|cell| (2 * cell + 1) * VNODE_COUNTS / (2 * TIMED_CELLS));
    let cells: Vec<_> = counts.map(|vnodes| (vnodes, baseline_cell(&keys, vnodes))).collect();
    let baseline = start.elapsed().as_secs_f64() * (TRIALS * VNODE_COUNTS / TIMED_CELLS) as f64;
    println!("reference sweep, hashring, scaled from {TIMED_CELLS} cells: {baseline:.0} s");

    for workload in ["uniform", "zipf"] {
        std::fs::write(folder.join("reference.toml"), reference_sweep(workload)).unwrap();
        let seconds = time_program(folder, "reference.toml", 1, 9);
        check_agreement(folder, &cells);
        println!("reference sweep, shardlab, {workload}: {seconds:.3} s, {:.0}x", baseline / seconds);
    }
    let [one, two] = [1, 2].map(|threads| time_program(folder, "vnodes", threads, 5));
    println!("vnodes: {one:.2} s on one thread, {two:.2} s on two, {:.2}x", one / two);
}
