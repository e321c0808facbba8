//! Results that must survive a review: tests on traces, the schemes of papers, and what the console says.

use std::collections::BTreeSet;

use crate::sandbox::{Sandbox, number, one, parse_csv, select};

fn on_a_trace(options: &str) -> Sandbox {
    let rows: String = (1..=400).map(|rank| format!("k{rank},{}\n", 10_000 / rank)).collect();
    let sandbox = Sandbox::with("trace.csv", format!("key,requests\n{rows}"));
    let schemes = "[[scheme]]\nkind = [\"modulo\", \"jump\", \"ring\", \"slots\"]";
    let workload = format!("[[workload]]\nkind = \"file\"\npath = \"trace.csv\"\n{options}");
    sandbox.write(
        "e.toml",
        format!("name = \"e\"\ntrials = 40\nnodes = [10]\nbaseline = \"modulo\"\n{schemes}\n{workload}"),
    );
    sandbox
}

#[test]
fn one_draw_of_a_hash_gets_no_interval_and_no_test() {
    let sandbox = on_a_trace("");
    let said = sandbox.run("run e.toml");
    let [summary, tests] =
        ["summary", "comparison"].map(|name| sandbox.rows(&format!("results/e/{name}.csv")));
    let figure = "measure=requests metric=max_mean";
    for scheme in ["jump", "slots"] {
        let row = one(&summary, &format!("scheme={scheme} {figure}"));
        assert!(row["ci_low"].is_empty() && row["note"].contains("salt=true"), "{row:?}");
    }
    // The names of its nodes give a ring a new placement in each trial, but its baseline is still one draw.
    assert!(!one(&summary, &format!("scheme=ring {figure}"))["ci_low"].is_empty());
    assert!(select(&tests, figure).iter().all(|row| row["p_value"].is_empty() && row["ci_low"].is_empty()));
    assert!(
        said.contains("one draw of the hash")
            && !sandbox.read("results/e/report.html").contains("Tested against")
    );
}

#[test]
fn with_salt_sound_schemes_vary_and_do_not_differ() {
    let sandbox = on_a_trace("salt = true");
    let summary = sandbox.summary(&sandbox.read("e.toml"));
    for row in select(&summary, "measure=requests metric=max_mean") {
        assert!(number(row, "p95") > 1.1 * number(row, "p05") && row["note"].is_empty(), "{row:?}");
    }
    let tests = sandbox.rows("results/e/comparison.csv");
    assert!(
        select(&tests, "measure=requests metric=max_mean").iter().all(|row| number(row, "p_adjusted") > 0.01)
    );
}

#[test]
fn random_jumps_have_their_authors_variance() {
    let experiment = "name = \"e\"\ntrials = 12\nnodes = [1000]\n[[scheme]]\nkind = \"random-jump\"\nfactor = [1.1, 1.3, 2]\n\
        [[workload]]\nkind = \"uniform\"\nkeys = 10000";
    let summary = Sandbox::new().summary(experiment);
    for (factor, theirs) in [("1.1", 2.63), ("1.3", 6.60), ("2", 9.94)] {
        let ours = number(one(&summary, &format!("factor={factor} measure=keys metric=variance")), "mean");
        assert!((ours / theirs - 1.0).abs() < 0.05, "{factor}: {ours}");
    }
}

/// Returns each key's copies.
fn copies_under(sandbox: &Sandbox, flags: &str) -> Vec<Vec<String>> {
    let rows = parse_csv(
        sandbox.run(&format!("locate {flags} --workload uniform:keys=30000 --format csv")).as_bytes(),
    );
    rows.iter().map(|row| row["replicas"].split(' ').map(str::to_owned).collect()).collect()
}

#[test]
fn copysets_are_as_few_as_their_permutations_make() {
    for (scheme, most) in [("scatter=2", 100), ("scatter=6", 300), ("scatter=4,groups=random", 300 * 6)] {
        let all =
            copies_under(&Sandbox::new(), &format!("--scheme copyset:{scheme} --nodes 300 --replicas 3"));
        let sets: BTreeSet<BTreeSet<_>> = all.into_iter().map(BTreeSet::from_iter).collect();
        assert!(
            sets.iter().all(|set| set.len() == 3) && (most - 1..=most).contains(&sets.len()),
            "{scheme}: {}",
            sets.len()
        );
    }
}

/// The figures are read from figure 8 of the paper.
#[test]
fn dynamo_s_strategies_are_as_even_as_its_paper_draws_them() {
    let schemes =
        [("strategy=1,tokens=16", 0.76), ("strategy=2,tokens=1024", 0.84), ("partitions=960", 0.94)];
    let listed = schemes.map(|(options, _)| format!("dynamo:{options}"));
    let experiment = format!(
        "name = \"e\"\ntrials = 30\nnodes = [30]\nreplicas = 3\nfailures = []\n[[scheme]]\nkind = {listed:?}\n\
        [[workload]]\nkind = \"uniform\"\nkeys = 100"
    );
    let summary = Sandbox::new().summary(&experiment);
    for (spec, (_, theirs)) in listed.iter().zip(schemes) {
        let ours = 1.0
            / number(one(&summary, &format!("scheme={spec} measure=space metric=copies_max_mean")), "mean");
        assert!((ours - theirs).abs() < 0.03, "{spec}: {ours}");
    }
}

#[test]
fn copies_of_slots_are_even_keep_to_zones_and_move_little() {
    let sandbox = Sandbox::with("nodes.csv", "name,zone\na,x\nb,x\nc,y\nd,y\ne,y\nf,z\ng,w\n");
    let zone_of = |name: &String| ["ab", "cde", "f", "g"].iter().position(|zone| zone.contains(name));
    for copies in copies_under(&sandbox, "--scheme slots --nodes nodes.csv --replicas 3 --replicas-by zone") {
        assert_eq!(copies.iter().map(zone_of).collect::<BTreeSet<_>>().len(), 3);
    }
    let experiment = "name = \"e\"\ntrials = 1\nnodes = [10]\nreplicas = 3\nchanges = [\"add:1\", \"remove:middle\"]\n\
        [[scheme]]\nkind = \"slots\"\n[[workload]]\nkind = \"uniform\"\nkeys = 100";
    let summary = sandbox.summary(experiment);
    let of_space = |filter: &str| number(one(&summary, &format!("measure=space {filter}")), "mean");
    assert!(of_space("metric=copies_max_mean") < 1.001);
    for (change, ideal) in [("add:1", 1.0 / 11.0), ("remove:middle", 0.1)] {
        assert!(
            (of_space(&format!("change={change} metric=copies_moved")) / ideal - 1.0).abs() < 0.02,
            "{change}"
        );
    }
}

#[test]
fn the_console_keeps_files_apart_and_gives_the_loss_and_the_artefacts() {
    let sandbox = Sandbox::with("one.txt", "a\nb\nc\n");
    sandbox.write("two.csv", "key,requests\nx,90\ny,3\n");
    let top = "name = \"e\"\ntrials = 8\nnodes = [10]\nreplicas = 3\n[[scheme]]\nkind = [\"ring\", \"slots\"]\n[[workload]]";
    sandbox.write("e.toml", format!("{top}\nkind = \"file\"\npath = [\"one.txt\", \"two.csv\"]"));
    let said = sandbox.run("run e.toml --no-charts");
    assert!(said.contains("one.txt") && !said.contains("two.csv") && said.contains("loss chance"), "{said}");
    sandbox.write("e.toml", format!("{top}\nkind = \"uniform\"\nkeys = 100000"));
    assert!(sandbox.run("run e.toml --no-charts").contains("slots is far from theory"));
}

#[test]
fn a_snapshot_has_requests_and_bytes_and_swept_options_have_columns() {
    let sandbox = Sandbox::new();
    let experiment = "name = \"e\"\ntrials = 1\nnodes = [4]\nsnapshot = [\"ring\"]\n[[scheme]]\nkind = \"ring\"\nhash = [\"xxh3\", \"md5\"]\n\
        [[workload]]\nkind = \"zipf\"\nkeys = [100, 200]\nrequests = 5000\nbytes = 7";
    let summary = sandbox.summary(experiment);
    assert!(sandbox.read("results/e/summary.csv").lines().next().unwrap().ends_with(",note,hash,keys"));
    assert_eq!(one(&summary, "hash=xxh3 keys=200 measure=bytes metric=cv")["scheme"], "ring");
    let loads = sandbox.rows("results/e/loads.csv");
    assert_eq!(
        ["keys", "requests", "bytes"].map(|column| loads.iter().map(|row| number(row, column)).sum::<f64>()),
        [100.0, 5000.0, 700.0]
    );
}

#[test]
fn balance_can_be_set_against_movement() {
    let sandbox = Sandbox::new();
    let summary = sandbox.summary(crate::sandbox::SMALL);
    sandbox.run("plot results/e --metric max_mean --x moved --to table.md");
    let [moved, max_mean] = ["moved", "max_mean"].map(|metric| {
        number(one(&summary, &format!("scheme=modulo change=add:1 measure=keys metric={metric}")), "mean")
    });
    let table = sandbox.read("table.md");
    let row = table.lines().find(|line| line.contains("modulo")).unwrap();
    assert!(
        row.contains(&format!("{:.1}%", 100.0 * moved)) && row.contains(&format!("{max_mean:.3}")),
        "{table}"
    );
}
