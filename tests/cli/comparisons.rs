//! Paired comparisons with a baseline.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::PI;

use crate::sandbox::{Row, Sandbox, number, one, select};

const PAIRED: &str = "name = 'e'\ntrials = 24\nnodes = [6, 10]\nchanges = ['add:1', 'fail:first']
baseline = 'ring:vnodes=160'
scenario = [{ name = 's', steps = ['remove:random', 'add:2'] }]
scheme = [{ kind = 'ring', vnodes = [40, 160, 170] }, { kind = ['modulo', 'jump'] }]
workload = [{ kind = 'zipf', keys = 2000 }]\n";

/// Returns the chance that Student's t, with an odd number of degrees, lies within ±t.
/// This is the finite series of Abramowitz and Stegun, 26.7.3.
fn chance_within(t: f64, degrees: usize) -> f64 {
    assert!(degrees % 2 == 1);
    let angle = (t / (degrees as f64).sqrt()).atan();
    let (mut term, mut sum) = (angle.cos(), 0.0);
    for odd in (3..=degrees).step_by(2) {
        sum += term;
        term *= angle.cos().powi(2) * (odd - 1) as f64 / odd as f64;
    }
    2.0 / PI * (angle + angle.sin() * sum)
}

/// Returns the columns that a row shares with the other schemes' rows of the same figure.
fn setting(row: &Row) -> Vec<String> {
    let columns = ["cluster", "workload", "scenario", "step", "change", "measure"];
    columns.iter().map(|&column| row.get(column).cloned().unwrap_or_default()).collect()
}

fn assert_near(row: &Row, column: &str, expected: f64) {
    assert!(
        (number(row, column) - expected).abs() <= 1e-5 * expected.abs() + 1e-9,
        "{column} {expected}: {row:?}"
    );
}

#[test]
fn every_comparison_is_what_the_trials_give_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.summary(PAIRED);
    let mut trials: BTreeMap<_, Vec<Row>> = BTreeMap::new();
    for file in ["balance", "movement", "steps"] {
        for row in sandbox.rows(&format!("results/e/{file}.csv")) {
            trials.entry((row["scheme"].clone(), setting(&row))).or_default().push(row);
        }
    }
    let comparisons = sandbox.rows("results/e/comparison.csv");
    let mut families: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
    for row in &comparisons {
        let values = |scheme: &String| {
            trials[&(scheme.clone(), setting(row))]
                .iter()
                .map(|trial| number(trial, &row["metric"]))
                .collect::<Vec<_>>()
        };
        let differences: Vec<_> =
            values(&row["scheme"]).iter().zip(values(&row["baseline"])).map(|(a, b)| a - b).collect();
        let mean = differences.iter().sum::<f64>() / 24.0;
        let error = (differences.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / 23.0 / 24.0).sqrt();
        assert_near(row, "difference", mean);
        // Tables give 2.068658 as the 97.5th percentile at 23 degrees.
        assert!(
            (number(row, "ci_high") - number(row, "ci_low") - 2.0 * 2.068_658 * error).abs()
                <= 1e-5 * (mean.abs() + 3.0 * error)
        );
        assert_near(
            row,
            "p_value",
            if mean == 0.0 { 1.0 } else { 1.0 - chance_within(mean.abs() / error, 23) },
        );
        families.entry((setting(row), &row["metric"])).or_default().push(row);
    }
    for family in families.values() {
        let p_values: Vec<_> = family.iter().map(|row| number(row, "p_value")).collect();
        for row in family {
            let as_small = p_values.iter().filter(|&&p| p <= number(row, "p_value"));
            let scaled = as_small.map(|&p| p * p_values.iter().filter(|&&other| other >= p).count() as f64);
            assert_near(row, "p_adjusted", scaled.fold(0.0, f64::max).min(1.0));
        }
    }
    assert!(comparisons.iter().all(|row| row["baseline"] == "ring" && row["scheme"] != "ring"));
    assert_eq!(select(&comparisons, "nodes=10 step=2 measure=keys metric=moved_total").len(), 4);
    assert_eq!(select(&comparisons, "nodes=10 step= change= measure=space metric=cv").len(), 3);
}

/// Under sound hashes `modulo` is equally even, and each set of keys is another experiment.
#[test]
fn equal_schemes_are_called_different_no_more_often_than_the_level_allows() {
    let templates = (0..1000).map(|set| format!("'set{set}:{{i}}'")).collect::<Vec<_>>().join(", ");
    let sandbox = Sandbox::new();
    sandbox.summary(&format!(
        "name = 'e'\ntrials = 8\nnodes = 8\npercentiles = []\nbaseline = 'modulo'
        scheme = [{{ kind = 'modulo', hash = ['xxh3', 'xxh64', 'murmur3_32', 'md5', 'sha1'] }}]
        workload = [{{ kind = 'uniform', keys = 200, key = [{templates}] }}]"
    ));
    let rows = sandbox.rows("results/e/comparison.csv");
    for metric in ["cv", "max_mean"] {
        let false_alarms = |column: &str| {
            let tests = select(&rows, &format!("measure=keys metric={metric}"));
            assert_eq!(tests.len(), 4000);
            BTreeSet::from_iter(
                tests.iter().filter(|row| number(row, column) <= 0.05).map(|row| &row["workload"]),
            )
            .len()
        };
        // At a true 5%, over 68 of 1,000 happens once in 200 runs. Four unadjusted tests give about 150.
        assert!((20..=68).contains(&false_alarms("p_adjusted")), "{}", false_alarms("p_adjusted"));
        assert!(false_alarms("p_value") > 100);
    }
}

/// The busiest node is `b` in other trials under each scheme, and in those the next step has no row.
#[test]
fn trials_without_a_value_are_left_out_of_both_sides() {
    let sandbox = Sandbox::with("n.txt", "a\nb\nc\nd\n");
    sandbox.summary(
        "name = 'e'\ntrials = 30\nnodes = 'n.txt'\nbaseline = 'ring:vnodes=1'
        scenario = [{ name = 's', steps = ['remove:busiest', 'remove:b'] }]
        scheme = [{ kind = 'ring', vnodes = 1 }, { kind = ['modulo', 'jump'] }]
        workload = [{ kind = 'uniform', keys = 12 }]",
    );
    let steps = sandbox.rows("results/e/steps.csv");
    let by_trial = |kind: &str| {
        let rows = select(&steps, &format!("kind={kind} step=2 measure=keys"));
        BTreeMap::from_iter(rows.iter().map(|row| (&row["trial"], number(row, "moved"))))
    };
    let (ring, modulo) = (by_trial("ring"), by_trial("modulo"));
    let differences: Vec<_> = modulo.iter().filter_map(|(trial, own)| Some(own - ring.get(trial)?)).collect();
    assert!(!ring.keys().eq(modulo.keys()) && differences.len() > 2);
    let rows = sandbox.rows("results/e/comparison.csv");
    let expected = differences.iter().sum::<f64>() / differences.len() as f64;
    assert_near(one(&rows, "kind=modulo step=2 measure=keys metric=moved"), "difference", expected);
}

fn findings(experiment: &str) -> String {
    let sandbox = Sandbox::with("e.toml", experiment);
    sandbox.run("run e.toml");
    let page = sandbox.read("results/e/report.html");
    page.split("Findings</h2>").nth(1).unwrap().split("</ul>").next().unwrap().to_owned()
}

#[test]
fn the_findings_rest_on_the_most_keys_and_say_what_sampling_alone_gives() {
    let found = findings(
        "name = 'e'\ntrials = 12\nnodes = [1, 2, 10]\nbaseline = 'jump'
        scheme = [{ kind = ['jump', 'ring'] }]\nworkload = [{ kind = 'uniform', keys = [10, 100_000] }]",
    );
    // The largest of ten normal values is 1.539 on average, and each node expects 10,000 keys.
    let floor = 1.0 + 1.539 / 10_000f64.sqrt();
    for phrase in [
        "On 10 nodes and over 100,000 keys".to_owned(),
        format!("it is higher under ring. Sampling alone would give {floor:.3}."),
        format!("Sampling alone would take it from 1.000 to {floor:.3}."),
    ] {
        assert!(found.contains(&phrase), "{found}");
    }
}

#[test]
fn the_report_names_a_winner_only_on_the_evidence_of_a_test() {
    let experiment = "name = 'e'\ntrials = 12\nnodes = 10\nworkload = [{ kind = 'uniform', keys = 20_000 }]
        scheme = [{ kind = ['jump', 'modulo', 'memento'] }, { kind = 'ring', vnodes = 3 }]\n";
    let untested = findings(experiment);
    for word in ["lower", "lowest", "higher", "highest", "best", "most", "overlap"] {
        assert!(!untested.contains(word), "{untested}");
    }
    let tested = findings(&format!("{experiment}baseline = 'jump'"));
    let verdict = "against jump, it is higher under ring:vnodes=3; the same under memento; not clearly different under modulo.";
    assert!(tested.contains(verdict), "{tested}");
}

#[test]
fn shards_merge_to_the_same_comparisons_and_plot_draws_the_same_report() {
    let sandbox = Sandbox::with("e.toml", PAIRED.replace("trials = 24", "trials = 4"));
    assert!(sandbox.run("run e.toml").contains("Differences from ring:vnodes=160 on 10 nodes"));
    let whole = sandbox.files("results/e");
    for part in 1..=3 {
        sandbox.run(&format!("run e.toml --shard {part}/3 --out {part}"));
    }
    sandbox.run("merge 1/e 2/e 3/e --out merged");
    assert!(sandbox.files("merged/e") == whole);
    sandbox.run("plot results/e");
    assert!(sandbox.files("results/e") == whole);
}

#[test]
fn a_baseline_that_cannot_be_used_is_refused_or_reported() {
    let sandbox = Sandbox::with("e.toml", PAIRED.replace("vnodes=160'", "vnodes=16'"));
    sandbox.refuse("run e.toml", &["line 5", "does not run `ring:vnodes=16`", "ring:vnodes=170"]);
    sandbox.write("e.toml", "nodes = 3\nbaseline = 'jump'\nscheme = [{ kind = 'jump' }]");
    sandbox.refuse("run e.toml", &["line 2", "no other scheme"]);
    sandbox.write("n.csv", "name,weight\na,1\nb,2\n");
    sandbox.write(
        "e.toml",
        "trials = 2\nnodes = 'n.csv'\nbaseline = 'jump'\nscheme = [{ kind = ['jump', 'slots'] }]",
    );
    assert!(sandbox.warnings("run e.toml --no-charts").contains("no comparison.csv"));
}

#[test]
fn the_terminal_names_the_changes_that_its_table_leaves_out() {
    let changes = "['add:1', 'add:2', 'add:3', 'remove:last', 'fail:first']";
    let sandbox = Sandbox::with(
        "e.toml",
        format!("trials = 1\nnodes = 4\nchanges = {changes}\nscheme = [{{ kind = 'slots' }}]"),
    );
    let output = sandbox.run("run e.toml --no-charts");
    assert!(
        output.contains("leaves out 2 changes, which summary.csv has: remove:last and fail:first."),
        "{output}"
    );
}

#[test]
fn the_findings_name_a_scheme_that_stops_early() {
    let found = findings(
        "name = 'e'\ntrials = 3\nnodes = 4\nscenario = [{ name = 'up', steps = ['add:1', 'add:1'] }]
        scheme = [{ kind = 'jump' }, { kind = 'anchor', capacity = 5 }]\nworkload = [{ kind = 'uniform', keys = 100 }]",
    );
    assert!(found.contains("leaves out anchor:capacity=5, which cannot make every step"), "{found}");
}
