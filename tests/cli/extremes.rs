//! The smallest and largest inputs give right answers or clear refusals.

use crate::sandbox::{SMALL, Sandbox, built_in_schemes, number, one, select};

fn assert_finite(text: &str, place: &str) {
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    assert!(!words.any(|word| matches!(word, "NaN" | "inf")), "{place}: {text:.2000}");
}

#[test]
fn every_scheme_gives_finite_numbers_and_charts() {
    let kinds: Vec<_> = built_in_schemes().into_iter().filter(|&name| name != "table").collect();
    let sandbox = Sandbox::with("n.csv", "name,weight\na:1,1\nb:1,0\n");
    let summary = sandbox.summary(&format!(
        "trials = 1\nnodes = [1, 2, 40, 'n.csv']\nchanges = ['add:1', 'replace:busiest']
         scheme = [{{ kind = {kinds:?} }}, {{ kind = 'slots', slots = [1, 2, 7] }}]
         workload = [{{ kind = 'zipf', keys = [1, 9], exponent = [0, 10, 5000] }}, {{ kind = 'uniform', keys = 1, requests = 1 }}]"
    ));
    sandbox.run("plot results/e");
    for (name, bytes) in sandbox.files("results/e") {
        assert_finite(str::from_utf8(&bytes).unwrap(), &name);
    }
    assert!(summary.iter().all(|row| row["ci_low"].is_empty()));

    // One node holds its fair share, and one key is all on one node.
    for (filter, expected) in [
        ("cluster=1 change= metric=max_mean", 1.0),
        ("cluster=1 change= metric=cv", 0.0),
        ("cluster=40 workload=uniform:keys=1,requests=1 change= measure=keys metric=max_mean", 40.0),
        ("cluster=40 workload=zipf:exponent=5000,keys=9 change= measure=requests metric=max_mean", 40.0),
        ("cluster=40 scheme=slots:slots=2 change= measure=space metric=max_mean", 20.0),
        ("cluster=n.csv kind=ring change= metric=min_mean", 1.0),
    ] {
        let rows = select(&summary, filter);
        assert!(!rows.is_empty() && rows.iter().all(|row| number(row, "mean") == expected), "{filter}");
    }
}

#[test]
fn every_command_gives_finite_numbers() {
    let sandbox = Sandbox::with("one.txt", "k\n");
    sandbox.write("hot.csv", "key,requests,bytes\nhot,1000000000000000,0\ncold,0,0\n");
    sandbox.write("idle.csv", "key,requests,bytes\na,0,5\nb,0,0\n");
    sandbox.write("n.csv", "name,weight\na,1\nb,0\n");
    for keys in ["--keys one.txt", "--keys hot.csv", "--keys idle.csv", "--workload zipf:keys=9,exponent=10"]
    {
        for nodes in ["1", "n.csv", "9"] {
            for command in [
                "check --scheme ring",
                "check --scheme slots:slots=4",
                "diff --scheme ring --change add:1",
                "rebalance --scheme slots:slots=4",
                "advise --max-mean 1.5",
            ] {
                let is_illustration = command.starts_with("rebalance") && keys.starts_with("--workload");
                for format in ["table", if is_illustration { "json" } else { "csv" }] {
                    let line = format!("{command} --nodes {nodes} {keys} --format {format}");
                    assert_finite(&sandbox.run(&line), &line);
                }
            }
        }
    }
    let report = sandbox.json("check --scheme ring --nodes 9 --keys hot.csv");
    assert_eq!(report["balance"]["requests"]["max_mean"], 9.0);
}

#[test]
fn exponent_0_is_uniform() {
    let summary = Sandbox::new().summary(&format!("{SMALL}exponent = 0"));
    let cv = |measure| number(one(&summary, &format!("vnodes=10 measure={measure} metric=cv")), "mean");
    assert_eq!(cv("requests"), cv("keys"));
}

#[test]
fn nothing_to_measure_is_refused() {
    let sandbox = Sandbox::with("none.txt", "");
    sandbox.refuse("check --scheme ring --nodes 3 --keys none.txt", &["none.txt", "no keys"]);
    sandbox.refuse("diff --scheme ring --nodes 1 --change remove:last", &["no live node"]);
}

#[test]
fn input_past_a_limit_is_refused_with_its_figure() {
    let sandbox = Sandbox::with("long.txt", "k".repeat((1 << 20) + 1));
    sandbox.write("big.conf", "#".repeat((16 << 20) + 1));
    sandbox.refuse("check --scheme ring --nodes 1000001", &["1000001", "1,000,000"]);
    sandbox.refuse("check --scheme ring:vnodes=1001 --nodes 100000", &["100,100,000", "100,000,000"]);
    sandbox.refuse("keys --workload uniform:keys=1000000001", &["1000000001", "1,000,000,000"]);
    sandbox.refuse("check --scheme ring --nodes 3 --keys long.txt", &["long.txt", "line 1", "1 MiB"]);
    sandbox.refuse("check --config big.conf", &["big.conf", "16 MiB"]);
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_in_a_limited_address_space_give_the_usual_results() {
    let sandbox = Sandbox::new();
    sandbox.run("run quick --no-charts --out free");
    sandbox.shell("ulimit -v 1000000; shardlab run quick --no-charts --threads 32 --out limited");
    assert_eq!(sandbox.read("limited/quick/summary.csv"), sandbox.read("free/quick/summary.csv"));
}

#[cfg(target_os = "linux")]
#[test]
fn work_past_the_memory_is_refused_before_it_starts() {
    let sandbox = Sandbox::with("e.toml", SMALL.replace("2000", "1e9"));
    let workload = "--nodes 3 --workload zipf:keys=1e9";
    for command in [
        "run e.toml".to_owned(),
        format!("check --scheme ring {workload}"),
        format!("diff --scheme ring --change add:1 {workload}"),
        format!("rebalance --scheme slots {workload}"),
        format!("advise --max-mean 2 {workload}"),
        format!("locate --scheme bounded {workload}"),
        "keys --workload zipf:keys=1e9 --format csv".to_owned(),
        "check --scheme ring:vnodes=1000 --nodes 100000".to_owned(),
        "locate --scheme ring:vnodes=1000 --nodes 100000 key".to_owned(),
    ] {
        let said = sandbox.shell(&format!("ulimit -v 2000000; shardlab {command} 2>&1; echo $?"));
        assert!(said.contains(" GB of memory") && said.ends_with("\n2\n"), "{command}: {said:.500}");
    }
    assert!(!sandbox.path("results").exists());
}
