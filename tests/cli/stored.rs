//! What users stored under format 1 opens in this release. These fixtures are never rewritten.

use std::fs;

use crate::sandbox::{Row, Sandbox, parse_csv, repository};

const FIXTURES: [&str; 2] = ["format-1", "format-1-scenarios"];

fn stored(fixture: &str) -> Sandbox {
    let (sandbox, root) = (Sandbox::new(), repository("tests/fixtures").join(fixture));
    for file in
        walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|file| file.path().is_file())
    {
        sandbox.write(
            file.path().strip_prefix(&root).unwrap().to_str().unwrap(),
            fs::read(file.path()).unwrap(),
        );
    }
    sandbox
}

#[test]
fn a_results_folder_of_format_1_is_drawn_and_keeps_its_numbers() {
    let sandbox = stored("format-1");
    let before = sandbox.files("study");
    assert!(sandbox.warnings("plot study").starts_with("note: study is from shardlab 0.1"));
    let after = sandbox.files("study");
    assert!(before.iter().all(|(name, bytes)| name == "manifest.toml" || after[name] == *bytes));
    for chart in ["cv-keys-by-vnodes", "ring", "cascade-keys-nodes-csv", "replica-trade-nodes-csv"] {
        assert!(after.contains_key(&format!("charts/{chart}.svg")), "{chart}: {:?}", after.keys());
    }
}

#[test]
fn a_folder_with_scenarios_times_and_comparisons_opens_whole() {
    let sandbox = stored("format-1-scenarios");
    let before = sandbox.files("study");
    assert_eq!(sandbox.warnings("plot study"), "");
    let after = sandbox.files("study");
    assert!(before.iter().all(|(name, bytes)| name == "manifest.toml" || after[name] == *bytes));
    assert!(sandbox.read("study/report.html").contains("baseline"));
    for (metric, x) in [("moved_total", "step"), ("lookup", "live_nodes"), ("copies_max_mean", "scheme")] {
        sandbox.run(&format!("plot study --metric {metric} --x {x} --to table.md"));
        assert!(sandbox.read("table.md").contains("ring"), "{metric}");
    }
}

/// A later release may add rows and columns, but not change these. Only times differ from run to run.
#[test]
fn an_experiment_of_format_1_gives_the_numbers_that_it_gave() {
    for sandbox in FIXTURES.map(stored) {
        sandbox.run("run study.toml --no-charts");
        let is_repeatable = |name: &str| name.ends_with(".csv") && name != "times.csv";
        for (name, bytes) in sandbox.files("study").into_iter().filter(|(name, _)| is_repeatable(name)) {
            let mut rows = sandbox.rows(&format!("results/study/{name}")).into_iter();
            // What a scheme could not do has no figures, and a later release may learn to do it.
            let has_figures = |row: &Row| row.get("trials").is_none_or(|trials| trials != "0");
            for old in parse_csv(&bytes).into_iter().filter(has_figures) {
                assert!(
                    rows.any(|new| old.iter().all(|(column, cell)| new[column] == *cell)),
                    "{name}: {old:?}"
                );
            }
        }
    }
}

#[test]
fn shards_of_format_1_merge_to_the_bytes_of_their_whole_run() {
    let sandbox = stored("format-1");
    // A merge must not need the experiment's inputs.
    fs::remove_file(sandbox.path("nodes.csv")).unwrap();
    sandbox.run("merge shards/3/study shards/1/study shards/2/study --out merged --no-charts");
    assert!(sandbox.files("merged/study") == sandbox.files("study"));
}
