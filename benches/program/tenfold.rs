//! Each command at one size and at ten times that. Work that grows in step takes about ten times as long.

use std::fs;
use std::path::Path;

use crate::{against_earlier, program, seconds};

/// A case writes its input for a size, and returns the command's arguments.
struct Case {
    /// What the size counts.
    name: &'static str,
    size: usize,
    prepare: fn(&Path, usize) -> String,
}

const CASES: [Case; 13] = [
    Case { name: "steps of a ring", size: 2000, prepare: |folder, steps| churn(folder, "ring", steps) },
    Case { name: "steps of slots", size: 500, prepare: |folder, steps| churn(folder, "slots", steps) },
    Case { name: "trials", size: 200, prepare: trials },
    Case {
        name: "nodes of cassandra",
        size: 300,
        prepare: |_, nodes| format!("check --scheme cassandra --nodes {nodes}"),
    },
    Case { name: "nodes of cassandra in five racks", size: 100, prepare: racks },
    Case {
        name: "nodes of a ring",
        size: 300,
        prepare: |_, nodes| format!("check --scheme ring --nodes {nodes}"),
    },
    Case { name: "nodes to identify", size: 100, prepare: identify },
    Case {
        name: "nodes to advise",
        size: 100,
        prepare: |_, nodes| format!("advise --max-mean 1.1 --nodes {nodes}"),
    },
    Case { name: "rows of loads", size: 10_000, prepare: loads },
    Case {
        name: "keys to diff",
        size: 300_000,
        prepare: |_, keys| {
            format!("diff --scheme ring --nodes 12 --change add:1 --workload zipf:keys={keys}")
        },
    },
    Case {
        name: "keys to locate",
        size: 200_000,
        prepare: |_, keys| {
            format!("locate --scheme ring --nodes 12 --format csv --workload uniform:keys={keys}")
        },
    },
    Case {
        name: "keys to rebalance",
        size: 200_000,
        prepare: |_, keys| {
            format!("rebalance --scheme redis-cluster --nodes 12 --workload zipf:exponent=0.7,keys={keys}")
        },
    },
    Case {
        name: "windows of a replay",
        size: 2000,
        prepare: |_, windows| {
            format!(
                "replay --scheme ring --nodes 12 --window 100 --workload zipf:keys=10000,requests={}",
                100 * windows
            )
        },
    },
];

fn experiment(folder: &Path, text: &str) -> String {
    let workload = "workload = [{ kind = 'uniform', keys = 100000 }]";
    fs::write(folder.join("tenfold.toml"), format!("{text}\n{workload}")).unwrap();
    "run tenfold.toml --no-charts --threads 1".to_owned()
}

fn churn(folder: &Path, kind: &str, steps: usize) -> String {
    let steps = "'add:1', 'remove:random', ".repeat(steps / 2);
    let scenario = format!("scenario = [{{ name = 'churn', steps = [{steps}] }}]");
    experiment(folder, &format!("trials = 1\nnodes = [100]\nscheme = [{{ kind = '{kind}' }}]\n{scenario}"))
}

fn trials(folder: &Path, trials: usize) -> String {
    experiment(folder, &format!("trials = {trials}\nnodes = [10]\nscheme = [{{ kind = 'ring' }}]"))
}

fn write_table(path: &Path, header: &str, rows: usize, row: impl Fn(usize) -> String) {
    let lines: Vec<String> = [header.to_owned()].into_iter().chain((0..rows).map(row)).collect();
    fs::write(path, lines.join("\n") + "\n").unwrap();
}

fn racks(folder: &Path, nodes: usize) -> String {
    write_table(&folder.join("racks.csv"), "name,zone", nodes, |node| format!("n{node},r{}", node % 5));
    "check --scheme cassandra --nodes racks.csv".to_owned()
}

fn loads(folder: &Path, rows: usize) -> String {
    write_table(&folder.join("loads.csv"), "node,requests", rows, |row| {
        format!("n{row},{}", 9000 + row * 7919 % 2000)
    });
    "check --loads loads.csv".to_owned()
}

/// The rule to find is ketama's, from 200 keys.
fn identify(folder: &Path, nodes: usize) -> String {
    let name = |node: usize| format!("10.0.{}.{}:11211", node / 250, node % 250 + 1);
    write_table(&folder.join("nodes.csv"), "name", nodes, name);
    let cluster = shardlab::Cluster::from_file(folder.join("nodes.csv"), shardlab::Trial::default()).unwrap();
    let scheme: shardlab::Scheme = "libmemcached:distribution=ketama".parse().unwrap();
    let placement = scheme.place(&cluster).unwrap();
    let row = |key| format!("user:{key},{}", name(placement.locate(format!("user:{key}")).unwrap()));
    write_table(&folder.join("observed.csv"), "key,node", 200, row);
    "identify --nodes nodes.csv --observed observed.csv".to_owned()
}

pub fn run(folder: &Path) {
    const REPEATS: usize = 3;
    for Case { name, size, prepare } in CASES {
        let time = |program: &str, size: usize, repeats: usize| {
            let command = prepare(folder, size);
            let arguments = ["RAYON_NUM_THREADS=1", program].into_iter().chain(command.split(' '));
            seconds(folder, "env", &arguments.collect::<Vec<_>>(), repeats)
        };
        let [small, large] = [size, 10 * size].map(|size| time(program(), size, REPEATS));
        let earlier = against_earlier(large, |earlier| time(earlier, 10 * size, 1));
        println!("{} {name}: {large:.2} s, {:.1}x as long as {size}{earlier}", 10 * size, large / small);
    }
}
