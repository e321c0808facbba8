//! `[replay]` in experiments, and the figures that are drawn from it.

use crate::sandbox::{Sandbox, number, one, select};

const REPLAY: &str = r#"name = "e"
trials = 4
nodes = [6]
baseline = "ring"
[replay]
route = ["owner", { kind = "choices", d = [2, 3] }, "bounded"]
cache = [{ kind = "lru", items = { from = 10, to = 1000, factor = 10 } }]
warmup = 2000
baseline = "owner"
at = [{ request = 9000, change = "add:1" }]
[[scheme]]
kind = ["ring", "modulo"]
[[workload]]
kind = "zipf"
keys = 2000
exponent = [0.5, 1]
"#;

fn after_run(experiment: &str) -> Sandbox {
    let sandbox = Sandbox::with("e.toml", experiment);
    sandbox.run("run e.toml");
    sandbox
}

#[test]
fn the_first_trial_is_what_the_command_gives_and_the_rest_is_summarised_and_tested() {
    let sandbox = after_run(REPLAY);
    let flags = "--workload zipf:keys=2000,exponent=1 --route choices --cache lru:items=100 --warmup 2000 --at 9000=add:1";
    let alone = sandbox.json(&format!("replay --scheme ring --nodes 6 {flags}"))["runs"][0].take();
    let [trials, summary, windows, tests] = ["replay", "replay-summary", "replay-windows", "comparison"]
        .map(|name| sandbox.rows(&format!("results/e/{name}.csv")));
    let run = "scheme=ring exponent=1 d=2 items=100";
    let first = one(&trials, &format!("{run} trial=0"));
    assert!((number(first, "miss_ratio") - alone["miss_ratio"].as_f64().unwrap()).abs() < 1e-9);
    assert_eq!(number(first, "extra_misses"), alone["changes"][0]["extra_misses"]);

    let mean_of =
        |filter: &str| select(&trials, filter).iter().map(|row| number(row, "max_mean")).sum::<f64>() / 4.0;
    assert!((number(one(&summary, &format!("{run} metric=max_mean")), "mean") - mean_of(run)).abs() < 1e-5);
    let test = one(&tests, &format!("{run} metric=max_mean baseline=owner"));
    assert!(
        (number(test, "difference") - mean_of(run) + mean_of("scheme=ring exponent=1 route=owner items=100"))
            .abs()
            < 1e-5
    );
    assert_eq!(
        select(&tests, "scheme=modulo exponent=1 route=owner items=100 metric=miss_ratio")[0]["baseline"],
        "ring"
    );
    assert_eq!(select(&windows, &format!("{run} metric=miss_ratio")).len(), 45);
    assert!(
        one(&summary, "scheme=modulo exponent=1 items=10 route=bounded:factor=1.25,in_flight=100")["note"]
            .starts_with("unsupported")
    );
}

#[test]
fn shards_merge_to_the_same_files_and_those_draw_the_same_charts() {
    let sandbox = after_run(REPLAY);
    (1..=3).for_each(|part| drop(sandbox.run(&format!("run e.toml --shard {part}/3 --out part{part}"))));
    sandbox.run("merge part2/e part1/e part3/e --out merged");
    sandbox.run("plot merged/e");
    assert!(sandbox.files("merged/e") == sandbox.files("results/e"));
    assert!(sandbox.files("results/e").contains_key("charts/replay-max-mean-miss-ratio.svg"));
}

/// The sums of Saino et al. give a root mean square of 0.0382 behind an LRU cache, and 0.0265 behind a perfect one.
#[test]
fn the_imbalance_behind_a_front_cache_is_that_of_the_sums() {
    let experiment = r#"name = "e"
trials = 24
nodes = [16]
scheme = [{ kind = "jump" }]
workload = [{ kind = "zipf", keys = 100_000, exponent = 1, requests = 1_000_000 }]
[replay]
front = ["lru:items=1000", "perfect:items=1000"]
warmup = 20_000
"#;
    let summary = after_run(experiment).rows("results/e/replay-summary.csv");
    for (front, expected) in [("lru", 0.0382), ("perfect", 0.0265)] {
        let [cv, hits] = ["cv", "front_hit_ratio"]
            .map(|metric| one(&summary, &format!("front={front}:items=1000 metric={metric}")));
        assert!(
            (number(cv, "mean") / expected - 1.0).abs() < 0.1
                && (number(cv, "theory") / expected - 1.0).abs() < 0.03,
            "{cv:?}"
        );
        assert!((number(hits, "mean") - number(hits, "theory")).abs() < 0.002, "{hits:?}");
    }
}

#[test]
fn any_figure_of_a_replay_can_be_drawn_renamed_and_printed() {
    let sandbox = after_run(REPLAY);
    let summary = sandbox.rows("results/e/replay-summary.csv");
    let plot = "plot results/e --where scheme=ring --where exponent=1";
    sandbox.run(&format!("{plot} --metric miss_ratio --x items --rename choices:d=3=Three --to table.md"));
    let mean = number(one(&summary, "scheme=ring exponent=1 d=3 items=1000 metric=miss_ratio"), "mean");
    assert!(
        sandbox.read("table.md").contains("Three")
            && sandbox.read("table.md").contains(&format!("{:.1}%", 100.0 * mean))
    );
    sandbox.run(&format!("{plot} --metric max_mean --x miss_ratio --log y --x-label Cost --to chart.svg"));
    assert!(sandbox.read("chart.svg").contains("Cost") && !sandbox.read("chart.svg").contains("bounded:"));
    for _ in 0..2 {
        sandbox.run(&format!(
            "{plot} --metric miss_ratio --x start --where cache=lru:items=100 --bare --to chart.pdf"
        ));
    }
    let pdf = String::from_utf8_lossy(&std::fs::read(sandbox.path("chart.pdf")).unwrap()).into_owned();
    assert!(pdf.starts_with("%PDF") && pdf.contains("/FontFile"));
    sandbox.write("own.pdf", "%PDF-1.7\n");
    sandbox.refuse(&format!("{plot} --metric cv --x route --to own.pdf"), &["not a figure"]);
    sandbox.refuse(
        &format!("{plot} --metric cv --x items --rename spread=Ours --to chart.svg"),
        &["`spread`", "choices:d=2"],
    );
}

#[test]
fn a_table_that_cannot_run_is_refused_with_its_line() {
    for (old, new, phrases) in [
        ("warmup = 2000", "warmup = 20000", ["line 5", "only 20,000 requests"]),
        ("warmup = 2000", "trials = 3", ["line 8", "above [replay]"]),
        ("\"bounded\"]", "\"bonded\"]", ["line 6", "bounded"]),
        ("add:1", "remove:9@last", ["line 5", "remove:9"]),
        ("baseline = \"owner\"", "baseline = \"spread\"", ["line 9", "add it to `route`"]),
    ] {
        Sandbox::with("e.toml", REPLAY.replace(old, new)).refuse("run e.toml", &phrases);
    }
}
