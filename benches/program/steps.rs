//! Chains of changes: a ring that grows, and a million nodes that go.

use std::collections::HashMap;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use shardlab::{Cluster, Trial};

use crate::common::{Bytes, peer_ring};
use crate::{cost, program, seconds};

const KEYS: usize = 1_000_000;
const ONE_THREAD: [&str; 5] = ["run", "steps.toml", "--no-charts", "--threads", "1"];

fn write_experiment(folder: &Path, nodes: usize, kind: &str, change: &str, times: usize) {
    let text = format!(
        "trials = 1\nnodes = [{nodes}]\nscheme = [{{ kind = '{kind}' }}]\nworkload = [{{ kind = 'uniform', keys = {KEYS} }}]
         scenario = [{{ name = 'steps', steps = [{{ change = '{change}', times = {times} }}] }}]"
    );
    fs::write(folder.join("steps.toml"), text).unwrap();
}

/// A default ring grows from 10 nodes to 1,000, against looking every key up with `hashring` at each step.
pub fn growth(folder: &Path) {
    const FIRST: usize = 10;
    const STEPS: usize = 990;
    /// The baseline takes minutes, so this many evenly spaced steps are timed and scaled up.
    const TIMED_STEPS: usize = 10;
    write_experiment(folder, FIRST, "ring", "add:1", STEPS);
    let keys: Vec<String> = (0..KEYS).map(|number| format!("user:{number}")).collect();
    let cluster = Cluster::generated(FIRST + STEPS, Trial::default()).unwrap();
    let (mut baseline, mut ours) = (0.0, 0.0);
    // The two sides take turns, so that a busy neighbour slows both.
    for turn in 0..TIMED_STEPS {
        let step = (2 * turn + 1) * STEPS / (2 * TIMED_STEPS);
        // Building the peer's ring is not counted, since it could add one node's points in place.
        let ring = peer_ring::<0xffff_ffff>(&cluster.nodes()[..FIRST + step], 160);
        let (start, mut loads) = (Instant::now(), vec![0u64; FIRST + step]);
        for key in &keys {
            loads[ring.get(&Bytes(key.as_bytes())).unwrap().node] += 1;
        }
        baseline += start.elapsed().as_secs_f64() * (STEPS / TIMED_STEPS) as f64;
        ours += seconds(folder, program(), &ONE_THREAD, 1) / TIMED_STEPS as f64;
        // What the newcomer holds is what moved. A tie between two points may be broken the other way.
        let theirs = black_box(loads)[FIRST + step - 1] as f64 / KEYS as f64;
        assert!((moved_at(folder, step) - theirs).abs() < 0.02 * theirs, "at step {step}");
    }
    println!("growth, hashring, scaled from {TIMED_STEPS} steps: {baseline:.0} s");
    println!("growth, shardlab: {ours:.3} s, {:.0}x", baseline / ours);
}

fn moved_at(folder: &Path, step: usize) -> f64 {
    let mut reader = csv::Reader::from_path(folder.join("results/steps/steps.csv")).unwrap();
    let mut rows = reader.deserialize::<HashMap<String, String>>().map(Result::unwrap);
    rows.find(|row| row["step"] == step.to_string() && row["measure"] == "keys").unwrap()["moved"]
        .parse()
        .unwrap()
}

/// Memento loses 90% of its nodes at random, in nine steps. With one key, what is left is the harness's own work.
pub fn million(folder: &Path) {
    for keys in [KEYS, 1] {
        let mut times = Vec::new();
        for nodes in [100_000, 1_000_000] {
            write_experiment(folder, nodes, "memento", "remove:10%@random", 9);
            let text = fs::read_to_string(folder.join("steps.toml")).unwrap();
            fs::write(
                folder.join("steps.toml"),
                text.replace(&format!("keys = {KEYS}"), &format!("keys = {keys}")),
            )
            .unwrap();
            let (peak, took) =
                (cost(folder, &ONE_THREAD).peak_bytes, seconds(folder, program(), &ONE_THREAD, 3));
            println!("memento, {nodes} nodes, {keys} keys: {took:.2} s, {:.0} MB", peak / 1e6);
            times.push(took);
        }
        println!("ten times the nodes take {:.1}x as long", times[1] / times[0]);
    }
}
