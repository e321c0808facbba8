//! How time and memory go with threads, keys and nodes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Cost, cost, program, seconds};

const MIXED: &str =
    "{ kind = ['modulo', 'slots', 'jump'] }, { kind = 'ring', vnodes = { from = 1, to = 160 } }";

/// An experiment here has one cluster and one workload.
struct Experiment {
    nodes: u64,
    schemes: &'static str,
    workload: &'static str,
    keys: u64,
}

impl Experiment {
    const FILE: &str = "e.toml";

    fn write(&self, folder: &Path, trials: u64) {
        let Self { nodes, schemes, workload, keys } = self;
        let text = format!(
            "trials = {trials}\nnodes = [{nodes}]\nchanges = ['add:1', 'remove:middle']
             scheme = [{schemes}]\nworkload = [{{ kind = '{workload}', keys = {keys} }}]"
        );
        fs::write(folder.join(Self::FILE), text).unwrap();
    }
}

/// Times each built-in experiment, and some single trials, on one thread and on two.
pub fn threads(folder: &Path) {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../experiments")).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            let name = path.file_stem().unwrap().to_str().unwrap();
            compare_threads(folder, name, name);
        }
    }
    let rendezvous = "{ kind = 'rendezvous' }";
    let large_rings = "{ kind = 'ring', vnodes = [1000, 5000] }";
    for (name, experiment) in [
        (
            "500 million keys",
            Experiment { nodes: 100, schemes: MIXED, workload: "uniform", keys: 500_000_000 },
        ),
        ("one cell", Experiment { nodes: 1000, schemes: rendezvous, workload: "uniform", keys: 20_000_000 }),
        (
            "100 million Zipf keys",
            Experiment { nodes: 100, schemes: MIXED, workload: "zipf", keys: 100_000_000 },
        ),
        (
            "50 million points",
            Experiment { nodes: 10_000, schemes: large_rings, workload: "uniform", keys: 1_000_000 },
        ),
    ] {
        experiment.write(folder, 1);
        compare_threads(folder, &format!("one trial, {name}"), Experiment::FILE);
    }
}

fn compare_threads(folder: &Path, name: &str, experiment: &str) {
    let one = seconds(folder, program(), &["run", experiment, "--no-charts", "--threads", "1"], 1);
    let two = seconds(folder, program(), &["run", experiment, "--no-charts", "--threads", "2"], 1);
    println!("{name}: {one:.2} s on one thread, {two:.2} s on two, {:.2}x", one / two);
}

/// Prints the time and the memory of growing experiments, beside the program's estimate of the memory.
pub fn size(folder: &Path) {
    const KEYS: [u64; 3] = [1_000_000, 10_000_000, 100_000_000];
    for keys in KEYS {
        measure_size(folder, "uniform", 10, keys);
    }
    for nodes in [100, 1000, 10_000] {
        measure_size(folder, "uniform", nodes, 1_000_000);
    }
    for keys in KEYS {
        measure_size(folder, "zipf", 10, keys);
    }
}

fn measure_size(folder: &Path, workload: &'static str, nodes: u64, keys: u64) {
    Experiment { nodes, schemes: MIXED, workload, keys }.write(folder, 2);
    let arguments = ["run", Experiment::FILE, "--no-charts", "--threads", "2"];
    let Cost { seconds, peak_bytes } = cost(folder, &arguments);
    let dry_run =
        Command::new(program()).args(arguments).arg("--dry-run").current_dir(folder).output().unwrap();
    let printed = String::from_utf8(dry_run.stdout).unwrap();
    let estimate = printed.split("about ").nth(1).unwrap().split(" of").next().unwrap();
    println!(
        "{keys} {workload} keys, {nodes} nodes: {seconds:.2} s, {:.0} MB, estimated {estimate}",
        peak_bytes / 1e6
    );
}
