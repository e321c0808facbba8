//! Scenarios and timing, against making each change alone and looking every key up.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use shardlab::{Cluster, Deployment, Probe, Trial};

use crate::sandbox::{Row, Sandbox, built_in_schemes, number, one, select};

const KEYS: usize = 600;
/// No eight of these in a row can take the last of twenty nodes.
const CHANGES: [&str; 14] = [
    "add:1",
    "add:10%",
    "remove:first",
    "remove:busiest",
    "remove:2@random",
    "remove:10%@last",
    "replace:random",
    "replace:2@first",
    "fail:random",
    "fail:2@last",
    "fail:2@random recover:random",
    "fail:1@first recover:all",
    "reweight:random=2",
    "set:hash=crc32",
];

/// Returns the specs as `[[scheme]]` blocks.
fn blocks(specs: &[&str]) -> String {
    let block = |spec: &&str| {
        let (kind, options) = spec.split_once(':').unwrap_or((spec, ""));
        let options = options.split(',').filter_map(|option| option.split_once('='));
        format!(
            "[[scheme]]\nkind = '{kind}'\n{}",
            String::from_iter(options.map(|(name, value)| format!("{name} = '{value}'\n")))
        )
    };
    specs.iter().map(block).collect()
}

fn owners(deployment: &Deployment, keys: &[String]) -> Vec<Option<String>> {
    let name = |node: usize| deployment.cluster().nodes()[node].name.clone();
    deployment.placement().locate_all(keys).into_iter().map(|owner| owner.map(name)).collect()
}

/// Returns the owner of every value of a 16-bit hash.
fn owners_of_space(deployment: &Deployment) -> Vec<Option<String>> {
    let name = |node: usize| deployment.cluster().nodes()[node].name.clone();
    (0..1 << 16).map(|hash| deployment.placement().locate_hash(hash).map(name)).collect()
}

/// Compares a row with plain counts, and returns the share that moved.
fn assert_step(
    row: &Row,
    before: &Deployment,
    after: &Deployment,
    old: &[Option<String>],
    new: &[Option<String>],
) -> f64 {
    let share = |count: usize| count as f64 / new.len() as f64;
    let nodes = after.cluster().nodes();
    let mut ratios = Vec::new();
    let mut served = 0;
    for (node, fair) in nodes.iter().zip(after.cluster().fair_shares()).filter(|(node, _)| node.up) {
        let held = new.iter().filter(|owner| owner.as_ref() == Some(&node.name)).count();
        served += held;
        ratios.push(share(held) / fair);
    }
    let untouched: Vec<_> = before
        .cluster()
        .nodes()
        .iter()
        .filter(|node| nodes.contains(node))
        .map(|node| Some(node.name.clone()))
        .collect();
    let moves: Vec<_> = old.iter().zip(new).filter(|(from, to)| from != to).collect();
    let needless = moves.iter().filter(|(from, to)| untouched.contains(from) && untouched.contains(to));
    for (column, expected) in [
        ("live_nodes", ratios.len() as f64),
        ("max_mean", ratios.iter().copied().fold(0.0, f64::max)),
        ("min_mean", ratios.iter().copied().fold(f64::INFINITY, f64::min)),
        ("cv", (ratios.iter().map(|ratio| (ratio - 1.0).powi(2)).sum::<f64>() / ratios.len() as f64).sqrt()),
        ("moved", share(moves.len())),
        ("needless", share(needless.count())),
        ("unserved", share(new.len() - served)),
    ] {
        // Cassandra's other replicas serve for a node that is down. `stores.rs` checks that.
        if column == "unserved" && row["kind"] == "cassandra" {
            continue;
        }
        assert!((number(row, column) - expected).abs() < 1e-7, "{column} is {expected}, not {row:?}");
    }
    share(moves.len())
}

#[test]
fn every_step_equals_making_the_changes_one_by_one_and_looking_each_key_up() {
    // Under a 16-bit hash many points tie, and the space can be walked.
    const NARROW_RING: &str = "ring:hash=crc16,vnodes=300";
    let mut specs = built_in_schemes();
    specs.retain(|&name| name != "table");
    specs.extend([
        NARROW_RING,
        "ring:vnodes=1",
        "jump:gap=close",
        "anchor:capacity=3n",
        "nginx:consistent=true",
    ]);
    let keys: Vec<_> = (0..KEYS).map(|number| format!("user:{number}")).collect();
    let workload = format!("uniform:keys={KEYS}").parse().unwrap();
    let mut compared = 0;
    for seed in 0..6 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        // Many schemes have no weights or no such hash, and would end early in every run.
        let choices = &CHANGES[..CHANGES.len() - if seed < 3 { 2 } else { 0 }];
        let changes: Vec<_> = (0..8).flat_map(|_| choices.choose(&mut rng).unwrap().split(' ')).collect();
        let takes_crc32 = |spec: &&str| {
            !changes.contains(&"set:hash=crc32") || !["jedis", "libmemcached", "spymemcached"].contains(spec)
        };
        let specs: Vec<_> = specs.iter().copied().filter(takes_crc32).collect();
        let sandbox = Sandbox::new();
        sandbox.summary(&format!(
            "seed = {seed}\ntrials = 1\nnodes = 20\nworkload = [{{ kind = 'uniform', keys = {KEYS} }}]
             scenario = [{{ name = 's', steps = {changes:?} }}]\n{}",
            blocks(&specs)
        ));
        let (rows, trial) = (sandbox.rows("results/e/steps.csv"), Trial::new(seed, 0));
        let probe = Probe::new(&workload, trial);
        for spec in specs {
            let mut before =
                Deployment::new(spec.parse().unwrap(), Cluster::generated(20, trial).unwrap()).unwrap();
            let (spec, mut moved_total) = (before.scheme().to_string(), 0.0);
            for (step, change) in (1..).zip(&changes) {
                let filter = |measure: &str| format!("scheme={spec} step={step} measure={measure}");
                let Ok(after) = probe.after(&before, &change.parse().unwrap()) else {
                    assert!(select(&rows, &filter("keys")).is_empty());
                    break;
                };
                let row = one(&rows, &filter("keys"));
                moved_total +=
                    assert_step(row, &before, &after, &owners(&before, &keys), &owners(&after, &keys));
                assert!((number(row, "moved_total") - moved_total).abs() < 1e-7, "{row:?}");
                if !after.placement().needs_all_keys() {
                    assert_eq!(number(row, "memory_bytes"), after.placement().bytes() as f64, "{row:?}");
                }
                if after.scheme().to_string() == NARROW_RING {
                    assert_step(
                        one(&rows, &filter("space")),
                        &before,
                        &after,
                        &owners_of_space(&before),
                        &owners_of_space(&after),
                    );
                }
                before = after;
                compared += 1;
            }
        }
    }
    assert!(compared > 1000, "{compared}");
}

#[test]
fn several_nodes_go_as_they_would_one_after_another() {
    let (keys, trial) = ((0..KEYS).map(|number| format!("k{number}")).collect::<Vec<_>>(), Trial::default());
    let can_lose_nodes = |name: &&str| !["table", "copyset"].contains(name);
    for spec in built_in_schemes().into_iter().filter(can_lose_nodes).chain(["jump:gap=close"]) {
        let start = Deployment::new(spec.parse().unwrap(), Cluster::generated(12, trial).unwrap()).unwrap();
        let after = |changes: &[&str]| {
            changes.iter().try_fold(start.clone(), |before, change| before.after(&change.parse()?, trial))
        };
        for (together, alone) in [
            ("remove:4@random", "remove:random"),
            ("remove:4@first", "remove:first"),
            ("remove:4@last", "remove:last"),
            ("fail:4@random", "fail:random"),
        ] {
            let [together, alone] =
                [&[together][..], &[alone; 4]].map(|changes| after(changes).map(|end| owners(&end, &keys)));
            assert!(together.unwrap() == alone.unwrap(), "{spec}");
        }
        // Jump and its like have renumbered their nodes by then.
        let recovered = after(&["fail:3@random", "fail:1@first", "recover:all"]).unwrap();
        let is_renumbered = recovered.caveats().iter().any(|caveat| caveat.contains("only the last bucket"));
        // A replica that OpenSearch has promoted stays the primary.
        let is_as_before = !is_renumbered && spec != "opensearch";
        assert_eq!(owners(&recovered, &keys) == owners(&start, &keys), is_as_before, "{spec}");
    }
}

#[test]
fn growth_moves_the_difference_of_two_harmonic_numbers() {
    let sandbox = Sandbox::new();
    sandbox.summary(&format!(
        "trials = 8\nnodes = 10\nworkload = [{{ kind = 'uniform', keys = 5000 }}]
         scenario = [{{ name = 'g', steps = [{{ change = 'add:1', times = 30 }}] }}]\n{}",
        blocks(&[
            "ring",
            "slots",
            "jump",
            "flip",
            "power",
            "anchor",
            "dx",
            "memento",
            "rendezvous",
            "modulo"
        ])
    ));
    let harmonic: f64 = (11..=40).map(|nodes| 1.0 / f64::from(nodes)).sum();
    let rows = sandbox.rows("results/e/steps-summary.csv");
    let totals = select(&rows, "step=30 live_nodes=40 measure=keys metric=moved_total");
    assert_eq!(totals.len(), 10);
    for row in totals {
        let expected = if row["scheme"] == "modulo" { 30.0 - harmonic } else { harmonic };
        assert!((number(row, "mean") - expected).abs() < 0.03, "{row:?}");
        assert!((number(row, "theory") - expected).abs() < 1e-4, "{row:?}");
    }
}

#[test]
fn theory_is_given_only_where_it_holds_in_every_trial() {
    let sandbox = Sandbox::with("n.csv", "name,weight\n,1\n,1\n,1\n,5\n");
    let summary = sandbox.summary(
        "trials = 2\nnodes = [6, 'n.csv']\nchanges = ['remove:random', 'remove:2@random', 'set:vnodes=10']
         scheme = [{ kind = ['ring', 'jump', 'modulo'] }]\nworkload = [{ kind = 'uniform', keys = 100 }]
         scenario = [{ name = 's', steps = ['remove:first', 'remove:last'] }]",
    );
    let theory = |rows: &[Row], filter: &str| {
        one(rows, &format!("{filter} measure=keys metric=moved"))["theory"].clone()
    };
    assert_eq!(theory(&summary, "scheme=ring cluster=6 change=remove:2@random"), "0.333333");
    for filter in [
        "scheme=ring cluster=n.csv change=remove:random",
        "scheme=jump cluster=6 change=remove:random",
        "scheme=modulo cluster=6 change=remove:2@random",
        "scheme=ring cluster=6 change=set:vnodes=10",
    ] {
        assert_eq!(theory(&summary, filter), "", "{filter}");
    }
    // The last node of the list has taken the first bucket, so it is an inner one.
    assert_eq!(theory(&sandbox.rows("results/e/steps-summary.csv"), "scheme=jump cluster=6 step=2"), "");
    assert!(one(&summary, "scheme=jump cluster=6 change=set:vnodes=10")["note"].starts_with("unsupported"));
}

const TIMED: &str = "trials = 3\nnodes = [4, 6]\ntiming = true\nworkload = [{ kind = 'zipf', keys = 300 }]
    scheme = [{ kind = ['ring', 'bounded'], vnodes = 5 }, { kind = 'anchor', capacity = 7 }]
    scenario = [{ name = '=up', steps = [{ change = 'add:1', times = 2 }] }, { name = 'down', steps = 'fail:busiest' }]";

#[test]
fn scenarios_merge_to_the_same_bytes_and_only_the_times_differ() {
    let sandbox = Sandbox::with("e.toml", TIMED);
    assert!(sandbox.warnings("run e.toml").contains("could not finish a scenario"));
    for index in 1..=4 {
        sandbox.run(&format!("run e.toml --shard {index}/4 --out {index}"));
        assert_eq!(sandbox.path(&format!("{index}/e/times.csv")).exists(), index == 1);
    }
    sandbox.run("merge 4/e 3/e 2/e 1/e --out merged");
    let (whole, merged) = (sandbox.files("results"), sandbox.files("merged"));
    assert!(whole.keys().eq(merged.keys()));
    let holds_times = |name: &str| {
        name.contains("time") || name.ends_with("report.html") || name.ends_with("manifest.toml")
    };
    for (name, bytes) in whole.iter().filter(|(name, _)| !holds_times(name)) {
        assert!(merged[name] == *bytes, "{name}");
    }
    assert!(sandbox.read("merged/e/manifest.toml").contains("\nprocessor = "));
    sandbox.run("plot results/e");
    assert!(sandbox.files("results") == whole);

    let times = sandbox.rows("merged/e/times.csv");
    let operations = |filter: &str| {
        select(&times, filter).iter().map(|row| row["operation"].as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        operations("kind=ring nodes=4 scenario='=up step=2 live_nodes=6"),
        "lookup lookup_batch build update"
    );
    assert_eq!(operations("kind=bounded nodes=4 scenario= step=0"), "lookup_batch build update");
    assert_eq!(operations("kind=anchor nodes=6 step=2"), "");
    assert!(
        times
            .iter()
            .all(|row| [0.0, number(row, "ns_low"), number(row, "ns"), number(row, "ns_high")].is_sorted())
    );
    let steps = sandbox.rows("results/e/steps-summary.csv");
    assert!(one(&steps, "kind=anchor nodes=6 step=2")["note"].contains("raise `capacity`"));
}

#[test]
fn a_scenario_resumes_to_the_same_bytes() {
    let sandbox =
        Sandbox::with("e.toml", TIMED.replace("timing = true", "").replace("trials = 3", "trials = 150"));
    let mut stopped = sandbox.start_writing("run e.toml --no-charts", 1000);
    stopped.kill().unwrap();
    stopped.wait().unwrap();
    assert!(sandbox.warnings("run e.toml --no-charts --resume").contains("carrying on"));
    sandbox.run("run e.toml --no-charts --out plain");
    assert!(sandbox.files("results/e") == sandbox.files("plain/e"));
}

#[test]
fn a_node_that_chance_took_away_ends_the_scenario_with_a_note() {
    let sandbox = Sandbox::with("n.csv", "a\nb\nc\n");
    let run = |name: &str| {
        sandbox.write("e.toml", format!(
            "trials = 20\nnodes = 'n.csv'\nscheme = [{{ kind = 'slots' }}]\nworkload = [{{ kind = 'uniform', keys = 50 }}]
             scenario = [{{ name = 's', steps = ['remove:random', 'fail:{name}'] }}]"
        ));
        sandbox.command("run e.toml").output().unwrap().status.success()
    };
    // The name that goes in the first trial is refused at once.
    assert_eq!(["a", "b", "c"].into_iter().filter(|name| run(name)).count(), 2);
    let rows = sandbox.rows("results/e/steps-summary.csv");
    assert!(select(&rows, "step=2").iter().any(|row| row["note"].contains("in some trials")), "{rows:?}");
}

#[test]
fn unserved_keys_are_shown_beside_the_balance_that_they_flatter() {
    let sandbox = Sandbox::with(
        "e.toml",
        "trials = 2\nnodes = 4\nscheme = [{ kind = ['slots', 'ring'] }]\nworkload = [{ kind = 'uniform', keys = 500 }]
         scenario = [{ name = 'outage', steps = 'fail:first' }, { name = 'growth', steps = 'add:1' }]",
    );
    assert_eq!(sandbox.run("run e.toml").matches("unserved").count(), 1);
    assert!(sandbox.read("results/e/report.html").contains("understates the trouble"));
    for (scenario, has_chart) in [("outage", true), ("growth", false)] {
        assert_eq!(
            sandbox.path(&format!("results/e/charts/{scenario}-unserved-keys.svg")).exists(),
            has_chart
        );
    }
}

#[test]
fn a_bad_scenario_is_refused_with_its_line_before_any_work() {
    for (block, phrases) in [
        (
            "name = 'a'\nsteps = [{ change = 'remove:last', times = 5 }]",
            &["line 5", "step 5", "no live node"][..],
        ),
        ("name = 'a'\nsteps = [{ change = 'add:100', times = 20000 }]", &["line 5", "1,000,000"]),
        ("name = 'a'\nsteps = [{ change = 'add:1', times = 0 }]", &["line 5", "`times`"]),
        ("name = 'a'\nsteps = [{ change = 'add:1', time = 2 }]", &["line 5", "times"]),
        ("name = 'a'\nsteps = ['set:vnodes=0']", &["line 5", "vnodes"]),
        ("name = 'a'\nsteps = ['set:vnode=3']", &["line 5", "did you mean `vnodes`"]),
        ("name = 'a'\nsteps = ['recover:all']", &["line 5", "no node is down"]),
        ("name = 'a'\nsteps = [3]", &["line 5", "not a step"]),
        ("name = 'a'\nsteps = ['add:1']\ntiming = true", &["line 6", "go above"]),
        ("steps = ['add:1']", &["line 3", "no name"]),
        ("name = 'a'", &["line 3", "no steps"]),
        ("name = 'a'\nsteps = 'add:1'\n[[scenario]]\nname = 'a'\nsteps = 'add:2'", &["line 7", "rename one"]),
    ] {
        let sandbox = Sandbox::with(
            "e.toml",
            format!("nodes = 5\nscheme = [{{ kind = 'ring' }}]\n[[scenario]]\n{block}"),
        );
        sandbox.refuse("run e.toml", phrases);
        assert!(!sandbox.path("results").exists());
    }
}

#[test]
fn the_report_points_out_a_row_that_is_far_from_its_theory() {
    for (hash, is_far) in [("crc16", true), ("xxh3", false)] {
        let text = format!(
            "trials = 16\nnodes = 10\nscheme = [{{ kind = 'slots', hash = '{hash}' }}]\nworkload = [{{ kind = 'uniform', keys = 100000 }}]"
        );
        let sandbox = Sandbox::with("e.toml", text);
        sandbox.run("run e.toml");
        assert_eq!(sandbox.read("results/e/report.html").contains("is far from theory on"), is_far, "{hash}");
    }
}
