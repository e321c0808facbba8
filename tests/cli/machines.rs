//! Shards and resumed runs give the bytes of a plain run.

use std::fs;

use crate::sandbox::{SMALL, Sandbox};

/// Has every kind of file, an unsupported cell, and an input.
const STUDY: &str = "name = 'e'\ntrials = 3\nnodes = [4, 'n.csv']\nchanges = ['add:1', 'fail:busiest']
    replicas = 2\nheadroom = 0.5\nsnapshot = 'ring:vnodes=2'
    scheme = [{ kind = 'ring', vnodes = { from = 1, to = 15 } }, { kind = ['jump', 'slots'] }]
    workload = [{ kind = ['uniform', 'zipf'], keys = 300 }]";

fn study() -> Sandbox {
    let sandbox = Sandbox::with("e.toml", STUDY);
    sandbox.write("n.csv", "name,weight\na,1\nb,2\nc,1\n");
    sandbox
}

/// Runs every shard, and returns their folders, last first.
fn run_shards(sandbox: &Sandbox, flags: &str, count: u32) -> String {
    let run = |index| {
        sandbox.run(&format!("run {flags} --shard {index}/{count} --out {index}-of-{count}"));
        format!("{index}-of-{count}/e")
    };
    (1..=count).rev().map(run).collect::<Vec<_>>().join(" ")
}

#[test]
fn merged_shards_are_the_bytes_of_a_whole_run() {
    let sandbox = study();
    for (flags, count) in [("e.toml", 1), ("e.toml", 2), ("e.toml", 7), ("e.toml --trials 1", 3)] {
        sandbox.run(&format!("run {flags}"));
        sandbox.run(&format!("merge {} --out merged", run_shards(&sandbox, flags, count)));
        assert!(sandbox.files("merged") == sandbox.files("results"), "{flags} in {count}");
    }
}

#[test]
fn shards_share_the_rows_evenly_and_a_merge_needs_no_inputs() {
    let sandbox = Sandbox::with("e.toml", SMALL.replace("trials = 5", "trials = 1"));
    sandbox.run("run e.toml --no-charts");
    // Four schemes, so two of six shards have nothing to do.
    let folders = run_shards(&sandbox, "e.toml", 6);
    let mut rows: Vec<_> =
        folders.split(' ').map(|folder| sandbox.rows(&format!("{folder}/balance.csv")).len()).collect();
    rows.sort_unstable();
    assert_eq!(rows, [0, 0, 3, 3, 3, 3]);
    fs::remove_file(sandbox.path("e.toml")).unwrap();
    sandbox.run(&format!("merge {folders} --out merged --no-charts"));
    assert!(sandbox.files("merged") == sandbox.files("results"));
}

#[test]
fn a_wrong_set_of_shards_is_refused_by_name() {
    let sandbox = study();
    run_shards(&sandbox, "e.toml", 2);
    sandbox.run("run e.toml --shard 2/2 --seed 9 --out seed");
    sandbox.run("run e.toml --shard 2/3 --out split");
    sandbox.run("run e.toml --no-charts --out whole");
    sandbox.write("n.csv", "a\nb\nc\n");
    sandbox.run("run e.toml --shard 2/2 --out input");
    for (name, bytes) in sandbox.files("2-of-2") {
        sandbox.write(&format!("cut/{name}"), &bytes[..bytes.len() - usize::from(name.ends_with(".bin"))]);
    }
    let mut stopped = sandbox.start_writing("run e.toml --shard 2/2 --trials 10000", 1000);
    stopped.kill().unwrap();
    stopped.wait().unwrap();

    for (others, phrases) in [
        ("", &["shard 2/2 is missing"][..]),
        (" 2-of-2/e 1-of-2/e", &["shard 1/2 is repeated"]),
        (" seed/e", &["seed/e is foreign", "seed 9"]),
        (" split/e", &["split/e is foreign", "3 shards"]),
        (" input/e", &["input/e is foreign", "n.csv"]),
        (" whole/e", &["whole/e holds a whole run"]),
        (" 2-of-2", &["name the folder in it, 2-of-2/e"]),
        (" cut/e", &["cut/e is unfinished or damaged", "shard.bin"]),
        (" results/e", &["results/e is unfinished", "--resume"]),
    ] {
        sandbox.refuse(&format!("merge --out merged 1-of-2/e{others}"), phrases);
    }
    assert!(!sandbox.path("merged").exists());
    sandbox.refuse("plot 1-of-2/e", &["only shard 1/2", "merge"]);
    sandbox.refuse("run e.toml --shard 1/2 --out input", &["shard 2/2", "its own --out"]);
    sandbox.refuse("run e.toml --shard 1/2 --out whole", &["a whole run", "its own --out"]);
    sandbox.refuse("run e.toml --shard 0/2", &["0/2", "from 1 to N"]);
}

#[test]
fn a_run_killed_again_and_again_resumes_to_the_same_bytes() {
    for flags in ["--trials 600 --no-charts", "--trials 1200 --shard 2/2"] {
        let sandbox = Sandbox::with("e.toml", SMALL);
        sandbox.run(&format!("run e.toml {flags} --out plain"));
        let resume = format!("run e.toml {flags} --resume");
        for bytes in [1, 100_000, 200_000] {
            let mut run = sandbox.start_writing(&resume, bytes);
            run.kill().unwrap();
            run.wait().unwrap();
        }
        sandbox.run(&resume);
        assert!(sandbox.files("results") == sandbox.files("plain"), "{flags}");
        assert!(sandbox.run(&resume).contains("Finished already"));
    }
}

#[test]
fn a_checkpoint_cut_anywhere_is_carried_on_after_its_whole_trials() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml --no-charts --out plain");
    // A file in a chart's way stops the run after its last trial.
    sandbox.write("results/e/charts", "");
    sandbox.refuse("run e.toml", &["in the way"]);
    let path = "results/.e.work/checkpoint";
    let checkpoint = fs::read(sandbox.path(path)).unwrap();
    sandbox.refuse("run e.toml --resume --seed 2", &["cannot resume", "seed 1, not seed 2"]);
    sandbox.refuse("run e.toml --resume --shard 1/2", &["cannot resume", "no --shard"]);

    let mut notes = Vec::new();
    for cut in (0..=20).map(|part| checkpoint.len() * part / 20) {
        fs::remove_dir_all(sandbox.path("results")).unwrap();
        sandbox.write(path, &checkpoint[..cut]);
        notes.push(sandbox.warnings("run e.toml --resume --no-charts"));
        assert!(sandbox.files("results") == sandbox.files("plain"), "cut at {cut}");
    }
    notes.dedup();
    assert!(notes.len() == 6 && notes[5].contains("after 5 finished trials"), "{notes:?}");
}

#[test]
fn a_dry_run_counts_the_work_and_writes_nothing() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    let said = sandbox.run("run e.toml --dry-run");
    // 4 cells, 5 trials and 3 measures, before and after one change.
    assert!(
        said.starts_with("e: 4 cells, 5 trials, up to 120 rows, about ") && said.contains("MB of memory"),
        "{said}"
    );
    assert!(!sandbox.path("results").exists());
}
