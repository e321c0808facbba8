//! How time and memory go with threads, keys and nodes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{PROGRAM, seconds, seconds_and_bytes};

const MIXED: &str =
    "{ kind = ['modulo', 'slots', 'jump'] }, { kind = 'ring', vnodes = { from = 1, to = 160 } }";

fn write_experiment(folder: &Path, trials: u64, nodes: u64, schemes: &str, workload: &str, keys: u64) {
    let text = format!(
        "trials = {trials}\nnodes = [{nodes}]\nchanges = ['add:1', 'remove:middle']
         scheme = [{schemes}]\nworkload = [{{ kind = '{workload}', keys = {keys} }}]"
    );
    fs::write(folder.join("e.toml"), text).unwrap();
}

pub fn threads(folder: &Path) {
    let compare = |name: &str, experiment: &str| {
        let time =
            |threads| seconds(folder, PROGRAM, &["run", experiment, "--no-charts", "--threads", threads], 1);
        let (one, two) = (time("1"), time("2"));
        println!("{name}: {one:.2} s on one thread, {two:.2} s on two, {:.2}x", one / two);
    };
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/experiments")).unwrap();
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.is_file()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        compare(name, name);
    }
    for (name, nodes, schemes, workload, keys) in [
        ("one trial, 500 million keys", 100, MIXED, "uniform", 500_000_000),
        ("one trial, one cell", 1000, "{ kind = 'rendezvous' }", "uniform", 20_000_000),
        ("one trial, 100 million Zipf keys", 100, MIXED, "zipf", 100_000_000),
        (
            "one trial, 50 million points",
            10_000,
            "{ kind = 'ring', vnodes = [1000, 5000] }",
            "uniform",
            1_000_000,
        ),
    ] {
        write_experiment(folder, 1, nodes, schemes, workload, keys);
        compare(name, "e.toml");
    }
}

pub fn size(folder: &Path) {
    let by_keys = [1, 10, 100].map(|millions| (10, millions * 1_000_000));
    let by_nodes = [100, 1000, 10_000].map(|nodes| (nodes, 1_000_000));
    let uniform = by_keys.into_iter().chain(by_nodes).map(|case| ("uniform", case));
    for (workload, (nodes, keys)) in uniform.chain(by_keys.map(|case| ("zipf", case))) {
        write_experiment(folder, 2, nodes, MIXED, workload, keys);
        let arguments = ["run", "e.toml", "--no-charts", "--threads", "2"];
        let (seconds, peak) = seconds_and_bytes(folder, &arguments);
        let dry_run =
            Command::new(PROGRAM).args(arguments).arg("--dry-run").current_dir(folder).output().unwrap();
        let said = String::from_utf8(dry_run.stdout).unwrap();
        let estimate = said.split("about ").nth(1).unwrap().split(" of").next().unwrap();
        println!(
            "{keys} {workload} keys, {nodes} nodes: {seconds:.2} s, {:.0} MB, estimated {estimate}",
            peak / 1e6
        );
    }
}
