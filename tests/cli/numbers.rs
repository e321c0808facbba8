//! The figures in the CSV files, against theory and plain recomputation.

use crate::sandbox::{Row, SMALL, Sandbox, number, one, parse_csv, repository, select};

/// The mean's standard error, from the reach of its 95% interval.
fn standard_error(row: &Row) -> f64 {
    (number(row, "ci_high") - number(row, "ci_low")) / 2.0 / 1.96
}

#[test]
fn rings_agree_with_sampled_dirichlet_shares() {
    let summary = Sandbox::new().summary(
        "trials = 300\nnodes = [3, 5, 10, 100]\nworkload = [{ kind = 'uniform', keys = 1 }]
         scheme = [{ kind = 'ring', vnodes = [1, 10, 32, 100, 160, 200, 400] }]",
    );
    for expected in parse_csv(&std::fs::read(repository("tests/fixtures/ring-theory.csv")).unwrap()) {
        for (metric, column) in [("cv", "cv_mean"), ("max_mean", "max_mean_mean")] {
            let filter = format!(
                "nodes={} vnodes={} measure=space metric={metric}",
                expected["nodes"], expected["vnodes"]
            );
            let (row, value) = (one(&summary, &filter), number(&expected, column));
            assert!(
                (number(row, "mean") - value).abs() < 3.5 * standard_error(row) + 0.003 * value,
                "{row:?}"
            );
            let allowed = if metric == "cv" && expected["vnodes"] == "1" { 0.045 } else { 0.007 };
            assert!((number(row, "theory") / value - 1.0).abs() < allowed, "{row:?}");
        }
    }
}

#[test]
fn from_10_to_11_nodes_modulo_moves_nearly_all_and_the_others_their_share() {
    let summary = Sandbox::new().summary(
        "nodes = 10\nchanges = 'add:1'\nscheme = [{ kind = ['modulo', 'ring', 'slots'] }]
         workload = [{ kind = 'uniform', keys = 20000 }]",
    );
    for (scheme, moved, needless) in [("modulo", 10.0, 9.0), ("ring", 1.0, 0.0), ("slots", 1.0, 0.0)] {
        let row = |metric| one(&summary, &format!("scheme={scheme} measure=keys metric={metric}"));
        assert!((number(row("moved"), "mean") - moved / 11.0).abs() < 0.005, "{scheme}");
        assert!((number(row("moved"), "theory") - moved / 11.0).abs() < 1e-6, "{scheme}");
        assert!((number(row("needless"), "mean") - needless / 11.0).abs() <= needless * 0.001, "{scheme}");
        assert_eq!(row("ideal")["mean"], "0.0909091");
    }
}

/// A wrong form, or a right one where it does not apply, shows as a mean far from its theory.
#[test]
fn every_theory_value_is_the_mean_of_its_row() {
    let sandbox = Sandbox::with("n.csv", "name,weight\n,1\n,1\n,2\n,5\n");
    let summary = sandbox.summary(
        "trials = 300\nnodes = [6, 'n.csv']
         changes = ['add:3', 'remove:first', 'replace:last', 'reweight:middle=3', 'fail:middle', 'remove:busiest']
         scheme = [
             { kind = ['modulo', 'jump', 'anchor', 'memento', 'rendezvous', 'spymemcached'] },
             { kind = 'ring', vnodes = [4, 50] },
             { kind = 'slots', hash = 'xxh3', slots = 4096 },
             { kind = 'multiprobe', probes = 3 },
             { kind = 'maglev', size = 53 },
             { kind = 'envoy-ring', minimum_ring_size = 50 },
         ]
         workload = [{ kind = 'zipf', keys = 3000, exponent = [0.2, 1.1] }, { kind = 'uniform', keys = 3000, requests = 2000 }]",
    );
    let with_theory: Vec<_> = summary.iter().filter(|row| !row["theory"].is_empty()).collect();
    assert!(with_theory.len() > 500);
    for row in with_theory {
        let (mean, theory) = (number(row, "mean"), number(row, "theory"));
        let slack = if row["metric"] == "cv" { 0.015 * theory } else { 0.003 * theory };
        assert!((mean - theory).abs() <= 4.5 * standard_error(row) + slack + 1e-12, "{row:?}");
    }
    for row in summary.iter().filter(|row| !row["floor"].is_empty()) {
        assert!(number(row, "p05") >= number(row, "floor"), "{row:?}");
    }
}

/// Student's interval is a little optimistic on skewed values, so 93% to 95% is what to expect.
#[test]
fn the_95_percent_intervals_cover_exactly_known_means() {
    const RUNS: u64 = 600;
    // On 10 nodes with one point each, E[cv²] is 9/11, and max/mean is the 10th harmonic number.
    let known = [("variance", 9.0 / 11.0 / 100.0), ("max_mean", (1..=10).map(|k| 1.0 / f64::from(k)).sum())];
    let sandbox = Sandbox::new();
    let mut options = shardlab::RunOptions::default();
    (options.out, options.charts, options.threads) = (sandbox.path(""), false, 1);
    let mut covered = [0; 2];
    for seed in 0..RUNS {
        let text = format!(
            "seed = {seed}\nnodes = 10\nscheme = [{{ kind = 'ring', vnodes = 1 }}]\nworkload = [{{ kind = 'uniform', keys = 1 }}]"
        );
        shardlab::run(&shardlab::Experiment::from_toml(&text).unwrap(), &options).unwrap();
        let summary = sandbox.rows("experiment/summary.csv");
        for (count, (metric, mean)) in covered.iter_mut().zip(known) {
            let row = one(&summary, &format!("measure=space metric={metric}"));
            *count += u64::from((number(row, "ci_low")..=number(row, "ci_high")).contains(&mean));
        }
    }
    // Three standard errors of the count either way.
    assert!(
        covered.iter().all(|&count| (0.905..0.975).contains(&(count as f64 / RUNS as f64))),
        "{covered:?}"
    );
}

#[test]
fn percentiles_of_load_interpolate_between_nodes() {
    let sandbox = Sandbox::with("n.csv", "name,slots\na,0\nb,1-2\nc,3-7\nd,8-15\n");
    let summary = sandbox.summary(
        "trials = 1\nnodes = 'n.csv'\npercentiles = [0, 50, 90]\nscheme = [{ kind = 'slots', slots = 16 }]
         workload = [{ kind = 'uniform', keys = 1 }]",
    );
    let found = ["0", "50", "90"]
        .map(|level| number(one(&summary, &format!("measure=space metric=load_p{level}")), "mean"));
    assert_eq!(found, [1.0 / 4.0, 3.5 / 4.0, 7.1 / 4.0]);
}

#[test]
fn the_summary_follows_from_the_printed_trials() {
    let sandbox = Sandbox::new();
    let summary = sandbox.summary(SMALL);
    let (balance, movement) = (sandbox.rows("results/e/balance.csv"), sandbox.rows("results/e/movement.csv"));
    for row in &summary {
        let trials = if row["change"].is_empty() { &balance } else { &movement };
        let trials = select(trials, &format!("scheme={} measure={}", row["scheme"], row["measure"]));
        let mut values: Vec<f64> = trials.iter().map(|trial| number(trial, &row["metric"])).collect();
        values.sort_by(f64::total_cmp);
        let mean = values.iter().sum::<f64>() / 5.0;
        let sd = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 4.0).sqrt();
        let p95 = 0.2 * values[3] + 0.8 * values[4];
        for (column, value) in [
            ("mean", mean),
            ("p50", values[2]),
            ("p95", p95),
            ("ci_high", mean + 2.776445 * sd / 5f64.sqrt()),
        ] {
            assert!((number(row, column) - value).abs() <= 6e-6 * value, "{column} of {row:?}");
        }
    }
}

#[test]
fn the_first_trial_counts_what_locate_prints() {
    let sandbox = Sandbox::new();
    sandbox.summary(SMALL);
    let located =
        sandbox.run("locate --scheme ring:vnodes=10 --nodes 4 --workload zipf:keys=2000 --format csv");
    let located = parse_csv(located.as_bytes());
    let most = located
        .iter()
        .map(|row| located.iter().filter(|other| other["node"] == row["node"]).count())
        .max()
        .unwrap();
    let balance = sandbox.rows("results/e/balance.csv");
    assert_eq!(number(one(&balance, "vnodes=10 trial=0 measure=keys"), "max_mean"), most as f64 / 500.0);
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let sandbox = Sandbox::new();
    sandbox.run("run quick --threads 1 --out one");
    for threads in [2, 5] {
        sandbox.run(&format!("run quick --threads {threads} --out more"));
        assert!(sandbox.files("one") == sandbox.files("more"));
    }
}
