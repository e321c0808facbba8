//! A results folder that is not as its run left it is refused, or done again.

use std::fs;

use crate::sandbox::{SMALL, Sandbox, repository};

const STUDY: &str = "name = 'e'\ntrials = 2\nnodes = [3]\nchanges = ['add:1']\nreplicas = 2\nheadroom = 0.3
    snapshot = 'ring:vnodes=2'\nscheme = [{ kind = 'ring', vnodes = 2 }]\nworkload = [{ kind = 'zipf', keys = 300 }]";
const FILES: [&str; 7] =
    ["summary.csv", "loads.csv", "arcs.csv", "balance.csv", "movement.csv", "replicas.csv", "cascade.csv"];

fn finished_study() -> Sandbox {
    let sandbox = Sandbox::with("e.toml", STUDY);
    sandbox.run("run e.toml --no-charts");
    sandbox
}

#[test]
fn a_file_cut_at_or_near_any_line_end_is_refused() {
    let sandbox = finished_study();
    let before = sandbox.files("results");
    for name in FILES {
        let path = format!("results/e/{name}");
        let whole = sandbox.read(&path);
        for (cut, _) in whole.match_indices('\n') {
            for length in [cut, cut + 1].into_iter().filter(|&length| length < whole.len()) {
                sandbox.write(&path, &whole[..length]);
                sandbox.refuse("plot results/e", &[name, "restore the file"]);
            }
        }
        sandbox.write(&path, whole);
    }
    assert!(sandbox.files("results") == before);
    sandbox.run("plot results/e");
}

#[test]
fn a_changed_figure_is_refused_and_the_charts_are_left_alone() {
    let sandbox = finished_study();
    sandbox.run("plot results/e");
    for name in FILES {
        let path = format!("results/e/{name}");
        let whole = sandbox.read(&path);
        let (head, tail) = whole.rsplit_once('1').unwrap();
        sandbox.write(&path, format!("{head}2{tail}"));
        let before = sandbox.files("results");
        sandbox.refuse("plot results/e", &[name]);
        assert!(sandbox.files("results") == before);
        sandbox.write(&path, whole);
    }
}

#[test]
fn a_cut_manifest_is_refused() {
    let sandbox = finished_study();
    let whole = sandbox.read("results/e/manifest.toml");
    for end in ["[[experiment.workload]]", "[inputs]", "\"summary.csv\" ="] {
        sandbox.write("results/e/manifest.toml", whole.split_once(end).unwrap().0);
        sandbox.refuse("plot results/e", &["manifest.toml", "the end of the file is missing"]);
    }
}

#[test]
fn absent_trials_and_the_line_ends_of_windows_are_not_damage() {
    let sandbox = finished_study();
    fs::remove_file(sandbox.path("results/e/balance.csv")).unwrap();
    let summary = sandbox.read("results/e/summary.csv");
    sandbox.write("results/e/summary.csv", format!("\u{feff}{}", summary.replace('\n', "\r\n")));
    assert_eq!(sandbox.warnings("plot results/e"), "");
}

#[test]
fn a_folder_without_digests_opens_and_is_said_to_be_unverified() {
    let sandbox = Sandbox::new();
    let stored =
        |name: &str| fs::read_to_string(repository(&format!("tests/fixtures/format-1/study/{name}")));
    sandbox.write("study/manifest.toml", stored("manifest.toml").unwrap());
    sandbox.write("study/summary.csv", stored("summary.csv").unwrap());
    assert!(sandbox.warnings("plot study").contains("cannot be verified"));
    assert_eq!(finished_study().warnings("plot results/e"), "");
}

#[test]
fn resuming_does_a_damaged_shard_or_run_again() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    let damage = [
        ("--shard 2/2", "shard.bin"),
        ("--shard 2/2", "balance.csv"),
        ("--shard 2/2", "manifest.toml"),
        ("--no-charts", "summary.csv"),
        ("--no-charts", "movement.csv"),
    ];
    for (number, (flag, name)) in damage.into_iter().enumerate() {
        let (command, folder) = (format!("run e.toml {flag} --resume --out {number}"), format!("{number}/e"));
        sandbox.run(&command);
        let before = sandbox.files(&folder);
        let whole = &before[name];
        let last_line = whole[..whole.len() - 1].iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        sandbox.write(&format!("{folder}/{name}"), &whole[..=last_line]);
        assert!(!sandbox.run(&command).contains("Finished already"), "{name}");
        assert!(sandbox.files(&folder) == before, "{name}");
        assert!(sandbox.run(&command).contains("Finished already"));
    }
}
