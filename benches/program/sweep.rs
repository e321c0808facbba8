//! The reference sweep, against looking every key up with `hashring`.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use shardlab::{Cluster, Trial};

use crate::common::{Bytes, peer_ring};
use crate::{against_earlier, earlier_program, program, seconds};

const TRIALS: usize = 4;
const VNODE_COUNTS: usize = 400;
const KEYS: usize = 1_000_000;
/// The baseline takes minutes, so this many evenly spaced cells are timed and scaled up.
const TIMED_CELLS: usize = 10;
const WORKLOADS: [&str; 2] = ["uniform", "zipf"];

fn reference_sweep(workload: &str) -> String {
    format!(
        "name = 'reference'\nseed = 1\ntrials = {TRIALS}\nnodes = [10]\nchanges = ['add:1', 'remove:last']
         scheme = [{{ kind = 'ring', hash = 'xxh3', bits = 64, vnodes = {{ from = 1, to = {VNODE_COUNTS} }} }}]
         workload = [{{ kind = '{workload}', keys = {KEYS} }}]"
    )
}

/// Counts one cell of the first trial: the loads on 10, 11 and 9 nodes, and what moves.
/// Returns the share that `add:1` moves.
fn baseline_cell(keys: &[String], vnodes: usize) -> f64 {
    let cluster = Cluster::generated(11, Trial::default()).unwrap();
    let rings = [10, 11, 9].map(|count| peer_ring::<{ u64::MAX }>(&cluster.nodes()[..count], vnodes));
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

/// Checks that both sides did the same job. Each cell is given as its virtual nodes and the share moved.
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

pub fn run(folder: &Path) {
    let keys: Vec<String> = (0..KEYS).map(|number| format!("user:{number}")).collect();
    let mut baseline = 0.0;
    let mut cells = Vec::new();
    let mut totals = WORKLOADS.map(|_| Totals::default());
    // The two sides take turns, so that a busy neighbour slows both.
    for cell in 0..TIMED_CELLS {
        // Each timed cell is the middle of the stretch that it stands for.
        let vnodes = (2 * cell + 1) * VNODE_COUNTS / (2 * TIMED_CELLS);
        let start = Instant::now();
        cells.push((vnodes, baseline_cell(&keys, vnodes)));
        baseline += start.elapsed().as_secs_f64() * (TRIALS * VNODE_COUNTS / TIMED_CELLS) as f64;
        for (workload, totals) in WORKLOADS.iter().zip(&mut totals) {
            std::fs::write(folder.join("reference.toml"), reference_sweep(workload)).unwrap();
            let time = |program: &str, out: &str| {
                let arguments = ["run", "reference.toml", "--no-charts", "--threads", "1", "--out", out];
                seconds(folder, program, &arguments, 3) / TIMED_CELLS as f64
            };
            totals.ours += time(program(), "results");
            totals.earlier += earlier_program().map_or(0.0, |earlier| time(&earlier, "earlier"));
            check_agreement(folder, &cells);
        }
    }
    println!("reference sweep, hashring, scaled from {TIMED_CELLS} cells: {baseline:.0} s");
    for (workload, Totals { ours, earlier }) in WORKLOADS.iter().zip(totals) {
        let clause = against_earlier(ours, |_| earlier);
        println!("reference sweep, shardlab, {workload}: {ours:.3} s, {:.0}x{clause}", baseline / ours);
    }
}

/// The mean seconds of each program, as they add up over the turns.
#[derive(Default)]
struct Totals {
    ours: f64,
    earlier: f64,
}
