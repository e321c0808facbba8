//! Schemes from outside: a table of rows, and one registered through the library.

use shardlab::{Experiment, RunOptions};

use crate::sandbox::{Sandbox, number, one, select};

const EXPERIMENT: &str = "trials = 1\nnodes = 'n.txt'\nchanges = 'add:1'
scheme = [{ kind = 'ring' }, { kind = 'table', path = 't.csv' }]
workload = [{ kind = 'zipf', keys = 300, key = '=k,{i}' }]";

#[test]
fn locates_csv_measures_as_the_scheme_that_made_it() {
    let sandbox = Sandbox::with("in/n.txt", "a\n-b\nc\n");
    sandbox.write(
        "in/t.csv",
        sandbox.run(
            r"locate --scheme ring --nodes in/n.txt --workload uniform:keys=300,key==k\,{i} --format csv",
        ),
    );
    sandbox.write("in/e.toml", EXPERIMENT);
    sandbox.run("run in/e.toml");
    let summary = sandbox.rows("results/e/summary.csv");
    for measure in ["keys", "requests"] {
        let [ring, table] = ["ring", "table"]
            .map(|kind| &one(&summary, &format!("kind={kind} measure={measure} metric=cv"))["mean"]);
        assert_eq!(ring, table);
    }
    assert!(one(&summary, "kind=table change=add:1")["note"].starts_with("unsupported"));
    assert!(sandbox.read("results/e/manifest.toml").contains("\"t.csv\" = \""));
    sandbox.refuse("run in/e.toml --trials 2", &["no node for 300 keys", "every trial"]);
}

#[test]
fn a_bad_table_names_the_line_and_the_fix() {
    let cases: [(&str, &[&str]); 4] = [
        ("k,a\nj,b\n", &["t.csv", "no header `key,node`"]),
        ("key,node\nk,a\nk,b\n", &["t.csv: line 3", "another node"]),
        ("key,node\nk,x,a\n", &["t.csv: line 2", "quote"]),
        ("key,node\nk,a\nj,z\n", &["line 3 of the table", "`z`", "nodes file"]),
    ];
    for (table, phrases) in cases {
        let sandbox = Sandbox::with("n.txt", "a\nb\n");
        sandbox.write("t.csv", table);
        sandbox.refuse("locate --scheme table:path=t.csv --nodes n.txt k", phrases);
    }
}

#[test]
fn a_registered_scheme_runs_in_an_experiment_with_charts() {
    shardlab::register("mine", &[("skip", "0")], |setup| {
        let nodes: Vec<usize> = setup.live().map(|(index, _)| index).skip(setup.option("skip")?).collect();
        setup.lookup(8, move |hash| nodes[(hash % nodes.len() as u64) as usize])
    })
    .unwrap();
    assert!(shardlab::register("mine", &[], |setup| setup.table([0])).is_err());
    let experiment = "trials = 3\nnodes = 4\nchanges = 'add:1'\nworkload = [{ kind = 'uniform', keys = 500 }]
        scheme = [{ kind = 'modulo' }, { kind = 'mine', skip = [0, 1, 3] }]";
    let sandbox = Sandbox::new();
    let mut options = RunOptions::default();
    options.out = sandbox.path("");
    let folder = shardlab::run(&Experiment::from_toml(experiment).unwrap(), &options).unwrap();
    assert!(folder.join("charts/cv-keys-by-skip.svg").exists());

    let summary = sandbox.rows("experiment/summary.csv");
    for metric in ["cv", "moved"] {
        let [mine, modulo] = ["mine", "modulo"]
            .map(|scheme| &one(&summary, &format!("scheme={scheme} measure=keys metric={metric}"))["mean"]);
        assert_eq!(mine, modulo);
    }
    assert_eq!(number(one(&summary, "scheme=mine:skip=3 change= metric=max_mean"), "mean"), 4.0);
    let sizes = select(&summary, "kind=mine metric=memory_bytes");
    assert!(!sizes.is_empty() && sizes.iter().all(|row| row["mean"] == "8"));
    // The installed program knows nothing of the scheme, yet can redraw its charts.
    sandbox.run("plot experiment");
}

#[cfg(unix)]
#[test]
fn the_example_gives_the_rows_of_the_built_in_scheme_in_a_scenario() {
    crate::sandbox::build_example();
    let sandbox = Sandbox::with(
        "e.toml",
        "trials = 3\nnodes = [10, 100]\nchanges = 'remove:middle'\nworkload = [{ kind = 'zipf', keys = 5000 }]
        scheme = [{ kind = 'my-dx' }, { kind = 'dx', capacity = '10n' }]
        [[scenario]]\nname = 's'
        steps = ['remove:middle', 'fail:2@random', 'add:3', 'replace:first', 'recover:all', 'set:hash=md5', 'remove:50%@random']",
    );
    sandbox.shell("my_dx run e.toml --no-charts");
    for (file, count) in [("steps", 3 * 2 * 8 * 2), ("movement", 3 * 2 * 2)] {
        let rows = sandbox.rows(&format!("results/e/{file}.csv"));
        let [outside, built_in] = ["my-dx", "dx"].map(|kind| {
            let mut own: Vec<_> = select(&rows, &format!("kind={kind}")).into_iter().cloned().collect();
            own.iter_mut().for_each(|row| row.retain(|column, _| column != "scheme" && column != "kind"));
            own
        });
        assert_eq!((outside.len(), outside), (count, built_in));
    }
    let summary = sandbox.rows("results/e/summary.csv");
    let moved = number(one(&summary, "kind=my-dx nodes=100 measure=keys metric=moved"), "mean");
    assert!((moved - 0.01).abs() < 0.004, "{moved}");
}
