//! What an operator is told: verdicts, fixes, gates and advice, on clusters whose faults are known.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, number, one, parse_csv, select};

fn lines(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).map(|line| line + "\n").collect()
}

fn random_keys(count: usize) -> Vec<String> {
    let mut rng = ChaCha8Rng::seed_from_u64(9);
    (0..count).map(|_| format!("{:x}", rng.random::<u128>())).collect()
}

fn actions(found: &Value, list: &str) -> String {
    found[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|fix| format!("{}\n", fix["action"].as_str().unwrap()))
        .collect()
}

fn near(value: &Value, expected: f64, within: f64) -> bool {
    (value.as_f64().unwrap() - expected).abs() <= within
}

fn pool(settings: &str, servers: &[&str]) -> String {
    format!(
        "pool:\n  listen: 127.0.0.1:22121\n{settings}  servers:\n{}",
        lines(servers.len(), |index| format!("   - {}", servers[index]))
    )
}

#[test]
fn a_ring_too_unlucky_for_its_points_is_offered_another_hash() {
    // The busiest node has 43.8%. With 10 points of 50, any of five has that 8 times in 10,000.
    let said = Sandbox::new().shell("shardlab check --scheme ring:vnodes=10 --nodes 5 --seed 1358");
    assert!(said.contains("Cause: defect") && said.contains("Change the hash"), "{said}");
}

#[test]
fn one_hot_or_big_key_among_many_is_the_workload_and_gets_advice() {
    let sandbox = Sandbox::new();
    for (measure, keys, nodes, [first, rest], advice) in [
        ("requests", 10_000, 100, [950, 10], "Spread the requests for the key user:0"),
        ("bytes", 1000, 24, [30_000, 1000], "Split the key user:0"),
    ] {
        let rows = lines(keys, |key| format!("user:{key},{}", if key == 0 { first } else { rest }));
        sandbox.write("k.csv", format!("key,{measure}\n{rows}"));
        let found = sandbox.json(&format!("check --scheme redis-cluster --nodes {nodes} --keys k.csv"));
        assert_eq!((&found["cause"], &found["causes"]["keys"]), (&json!("workload"), &json!("chance")));
        assert!(actions(&found, "fixes").contains(advice), "{found}");
    }
}

#[test]
fn memory_and_traffic_get_their_own_nodes_causes_and_gates() {
    // Redis puts `bar` on the first of three masters and `foo` on the last.
    let rows = lines(30_000, |key| format!("user:{key},1,100"));
    let sandbox = Sandbox::with("k.csv", format!("key,requests,bytes\nbar,15000,100\nfoo,1,600000\n{rows}"));
    sandbox.write("nodes", "n10\nn2\nn1\n");
    let check = "check --scheme redis-cluster --nodes nodes --keys k.csv";
    let found = sandbox.json(check);
    assert_eq!((&found["busiest"]["requests"], &found["busiest"]["bytes"]), (&json!("n10"), &json!("n1")));
    assert_eq!(
        (&found["causes"]["requests"], &found["causes"]["bytes"]),
        (&json!("workload"), &json!("workload"))
    );
    let fixes = actions(&found, "fixes");
    assert!(fixes.contains("requests for the key bar") && fixes.contains("Split the key foo"), "{fixes}");

    let text = sandbox.run(check);
    let places = [
        "Cause: workload. n10",
        "Cause: workload. n1 ",
        "What would help",
        "\nn1 ",
        "\nn2 ",
        "\nn10 ",
        "Heavy keys",
    ];
    assert!(places.map(|part| text.find(part).unwrap()).is_sorted(), "{text}");
    assert_eq!(text.matches("\nkey ").count(), 2, "{text}");
    sandbox.run(&format!("{check} --html page.html"));
    let page = sandbox.read("page.html");
    assert!(
        page.find("Load on each node, by requests").unwrap()
            < page.find("Load on each node, by keys").unwrap()
    );

    // Requests are at 25,000 of 45,000 on one of three nodes, and bytes at 1.6 of 3.6 MB.
    sandbox.finish(&format!("{check} --max-mean 1.5"), 1);
    sandbox.finish(&format!("{check} --max-mean 1.5 --by keys,bytes"), 0);
    let by_keys = sandbox.json(&format!("{check} --by keys"));
    assert_eq!((&by_keys["even"], by_keys["causes"].as_object().unwrap().len()), (&json!(true), 1));
    sandbox.refuse("check --scheme ring --nodes 3 --by bytes", &["no bytes to judge"]);
}

#[test]
fn keys_bunched_under_equal_tags_are_the_workload() {
    let sandbox = Sandbox::new();
    for (tags, named) in [(&["app"][..], "the tag {app}"), (&["a", "b"], "the tags {b} and {a}")] {
        sandbox.write("keys", lines(6000, |key| format!("{{{}}}:{key}", tags[key % tags.len()])));
        let found = sandbox.json("check --scheme redis-cluster --nodes 4 --keys keys");
        assert_eq!(found["cause"], "workload");
        assert!(actions(&found, "fixes").contains(&format!("Drop or split {named}")), "{found}");
    }
}

#[test]
fn keys_from_five_of_six_servers_are_bad_input_and_get_no_advice() {
    let sandbox = Sandbox::with("all", random_keys(6000).join("\n"));
    for scheme in ["twemproxy:hash=md5", "redis-cluster", "jump"] {
        let on = format!("--scheme {scheme} --nodes 6");
        let owners = parse_csv(sandbox.run(&format!("locate {on} --keys all --format csv")).as_bytes());
        let kept: Vec<_> = owners.iter().filter(|row| row["node"] != owners[0]["node"]).collect();
        sandbox.write("five", lines(kept.len(), |row| kept[row]["key"].clone()));
        sandbox.write(
            "five.csv",
            format!("key,requests\n{}", lines(kept.len(), |row| format!("{},3", kept[row]["key"]))),
        );
        for keys in ["five", "five --change add:1"] {
            let found = sandbox.json(&format!("check {on} --keys {keys}"));
            assert_eq!((&found["cause"], &found["fixes"]), (&json!("input"), &json!([])), "{scheme} {keys}");
        }
        sandbox.refuse(&format!("check {on} --keys five --max-mean 3"), &["cannot be judged"]);
        let found = sandbox.json(&format!("check {on} --keys all five.csv"));
        assert!(found["causes"]["requests"] == "input" && found["causes"]["keys"] != "input", "{found}");
    }
    sandbox.write("codes", lines(5000, |_| "200".into()));
    assert_eq!(sandbox.json("check --scheme ring --nodes 6 --keys codes")["cause"], "input");
}

#[test]
fn four_keys_that_a_hash_puts_side_by_side_are_a_defect() {
    let sandbox =
        Sandbox::with("pool.yml", pool("  hash: fnv1a_64\n", &["127.0.0.1:11212:1", "127.0.0.1:11213:1"]));
    sandbox.write("keys", "a\nb\nc\nd\n");
    let found = sandbox.json("check --config pool.yml --keys keys");
    assert_eq!(found["cause"], "defect");
    assert!(actions(&found, "fixes").starts_with("Set `hash: md5`"));
    assert!(!sandbox.warnings("check --config pool.yml --keys keys").contains("MONITOR"));
}

#[test]
fn a_hash_that_more_points_would_not_cure_is_changed() {
    let sandbox = Sandbox::with("shards", "1\n2\n3\n4\n5\n6\n");
    for (vnodes, max_mean) in [(100, 1.214), (1000, 1.088), (2000, 1.129)] {
        let found = sandbox.json(&format!(
            "check --scheme ring:hash=crc32,vnodes={vnodes},label={{i}}{{node}},first=0 --nodes shards"
        ));
        assert!(near(&found["balance"]["space"]["max_mean"], max_mean, 0.0005));
        assert!(actions(&found, "fixes").starts_with("Change the hash"), "{found}");
    }
}

#[test]
fn fixes_are_settings_of_the_system_itself() {
    let servers = lines(3, |index| {
        format!("  server c{index} 10.0.0.{index}:80 id {} weight {}", index + 1, [75, 50, 50][index])
    });
    let sandbox = Sandbox::with(
        "h.cfg",
        format!("backend b\n  mode http\n  balance uri\n  hash-type consistent\n{servers}"),
    );
    let text = sandbox.run("check --config h.cfg");
    assert!(
        text.contains("`hash-type map-based`") && text.contains("your own keys") && !text.contains("slots"),
        "{text}"
    );
    assert!(
        sandbox
            .run("advise --config h.cfg --max-mean 1.01")
            .contains("Your haproxy layout misses the target")
    );

    sandbox.write("w.csv", "name,weight\n10.0.0.1:1,1\n10.0.0.2:1,1\n10.0.0.3:1,4\n10.0.0.4:1,4\n");
    let found = sandbox.json("check --scheme spymemcached --nodes w.csv");
    assert_eq!(
        (&found["cause"], &found["fixes"][0]["scheme"]),
        (&json!("assignment"), &json!("spymemcached:weighted=true"))
    );
    assert!(near(&found["fixes"][0]["max_mean"], 1.121, 0.0005));

    // A fix that needs new weights as well has no spec that would give its figure alone.
    let found = sandbox
        .json("check --scheme haproxy:hash-type=consistent,hash=sdbm --nodes 6 --workload uniform:keys=5000");
    let with_weights = found["fixes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|fix| fix["action"].as_str().unwrap().contains("weight by"));
    assert_eq!(with_weights.unwrap()["scheme"], Value::Null);
    for scheme in ["twemproxy", "libmemcached:distribution=ketama_weighted", "spymemcached:weighted=true"] {
        assert!(
            sandbox.run(&format!("check --scheme {scheme} --nodes 25")).contains("156 points instead of 160")
        );
    }
}

#[test]
fn a_move_to_another_scheme_is_listed_apart_and_keeps_tags_or_says_that_it_does_not() {
    let servers = [
        "10.0.0.1:6379:1 cache-1",
        "10.0.0.2:6379:1 cache-2",
        "10.0.0.3:6379:1 cache-3",
        "10.0.0.4:6379:1 cache-4",
    ];
    let (sandbox, tags) = (Sandbox::new(), random_keys(9000));
    for (open, close, splits) in [('{', '}', false), ('[', ']', true)] {
        sandbox.write("t.yml", pool(&format!("  hash: md5\n  hash_tag: '{open}{close}'\n"), &servers));
        sandbox.write("keys", lines(18_000, |key| format!("k{open}{}{close}:{}", tags[key / 2], key % 2)));
        let found = sandbox.json("check --config t.yml --keys keys");
        let migrations = actions(&found, "migrations");
        assert!(
            !actions(&found, "fixes").contains("slots") && migrations.contains("(slots:hash=xxh3)"),
            "{found}"
        );
        assert_eq!(migrations.contains("can split keys"), splits);
    }
}

#[test]
fn a_ring_with_a_node_down_is_judged_by_the_points_that_each_node_has() {
    let sandbox = Sandbox::with(
        "d.csv",
        format!(
            "name,state\n{}",
            lines(5, |node| format!("10.0.0.{}:1,{}", node + 1, if node == 1 { "down" } else { "up" }))
        ),
    );
    assert!(sandbox.run("check --scheme nginx:consistent=true --nodes d.csv").contains("It has 160 points"));
    let flags = "--scheme spymemcached --nodes 5 --change fail:first --workload uniform:keys=100000";
    assert_eq!(sandbox.json(&format!("check {flags}"))["cause"], "points");
}

#[test]
fn an_even_cluster_is_called_even_and_an_unmeasured_one_gets_no_verdict() {
    let sandbox = Sandbox::new();
    let even = sandbox.json("check --scheme redis-cluster --nodes 6");
    assert_eq!(
        (&even["even"], &even["cause"], &even["fixes"]),
        (&json!(true), &json!("assignment"), &json!([]))
    );
    assert!(sandbox.run("check --scheme redis-cluster --nodes 6").contains("The load is even"));
    let unmeasured = sandbox.json("check --scheme jump --nodes 6");
    assert_eq!((&unmeasured["even"], &unmeasured["cause"]), (&Value::Null, &Value::Null));
    assert!(!sandbox.run("check --scheme slots --nodes 4 --change fail:first").contains("is even"));
}

#[test]
fn lost_load_is_gated_and_a_gate_that_cannot_see_does_not_pass() {
    let sandbox = Sandbox::new();
    for command in ["check", "diff"] {
        let failure = format!("{command} --scheme slots --nodes 4 --change fail:first --max-unserved");
        sandbox.finish(&format!("{failure} 25%"), 0);
        sandbox.finish(&format!("{failure} 24%"), 1);
    }
    let new_tag = "diff --scheme twemproxy --nodes 4 --to-scheme twemproxy:hash_tag={}";
    assert!(sandbox.warnings(new_tag).contains("different parts of a key"));
    sandbox.refuse(&format!("{new_tag} --max-moved 1%"), &["cannot judge", "--keys"]);
    sandbox.refuse(&format!("{new_tag} --max-moved 1% --workload uniform:keys=100"), &["cannot judge"]);
    sandbox.write("keys", "a\nb\n");
    sandbox.run(&format!("{new_tag} --max-moved 1% --keys keys"));
}

/// Keys with heavy tails in requests and in bytes, a third of them under tags.
fn skewed_table(seed: u64, keys: usize) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let row = |key: usize| {
        let [requests, bytes] = [0; 2].map(|_| (10.0 * rng.random_range(0.0002f64..1.0).powf(-0.6)) as u64);
        let tag = if key.is_multiple_of(3) {
            format!("{{t{}}}", rng.random_range(0..4 << (3 * (seed % 3))))
        } else {
            String::new()
        };
        format!("{tag}k:{key},{requests},{bytes}")
    };
    format!("key,requests,bytes\n{}", lines(keys, row))
}

#[test]
fn what_advise_offers_is_what_check_then_measures() {
    let (sandbox, mut compared, mut slots_offered) = (Sandbox::new(), 0, 0);
    for seed in 0..6 {
        sandbox.write("k.csv", skewed_table(seed, 3000));
        let on = format!("--nodes {} --keys k.csv", 100 + seed);
        let own = if seed % 2 == 0 { "" } else { " --scheme redis-cluster" };
        let advice = sandbox.json(&format!("advise {on} --max-mean 6 --confidence 50%{own}"));
        for option in advice["options"].as_array().unwrap() {
            let scheme = option["scheme"].as_str().unwrap();
            // These depend on the nodes' names, so their figure is a forecast.
            if ["ring", "rendezvous", "maglev"].iter().any(|kind| scheme.starts_with(kind)) {
                continue;
            }
            let balance = &sandbox.json(&format!("check --scheme {scheme} {on}"))["balance"];
            let worst =
                ["keys", "requests", "bytes"].map(|measure| balance[measure]["max_mean"].as_f64().unwrap());
            assert!(
                near(&option["max_mean"], worst.into_iter().fold(0.0, f64::max), 1e-9),
                "{seed}: {option}"
            );
            compared += 1;
            slots_offered += u32::from(scheme == "slots");
        }
    }
    // The four big tags of seeds 0 and 3 rule slots out.
    assert!(compared >= 20 && (1..=4).contains(&slots_offered), "{compared}, {slots_offered}");
}

#[test]
fn advise_meets_its_confidence_in_all_measures_at_once() {
    let sandbox = Sandbox::with("k.csv", skewed_table(1, 4000));
    let vnodes = &sandbox.json("advise --nodes 8 --max-mean 1.3 --confidence 80% --keys k.csv")["vnodes"];
    sandbox.summary(&format!("trials = 2000\nnodes = 8\nscheme = [{{ kind = 'ring', vnodes = {vnodes} }}]\nworkload = [{{ kind = 'file', path = 'k.csv' }}]"));
    let rows = sandbox.rows("results/e/balance.csv");
    let of_keys: Vec<_> = rows.iter().filter(|row| row["measure"] != "space").collect();
    let held =
        of_keys.chunks(3).filter(|trial| trial.iter().all(|row| number(row, "max_mean") <= 1.3)).count();
    assert!((1540..1680).contains(&held), "{vnodes} held in {held} of 2,000");
}

#[test]
fn a_node_that_has_left_never_comes_back_as_a_newcomer() {
    let sandbox = Sandbox::new();
    // The leaver and the newcomer each hold about an eleventh of a ring that has both.
    for changes in ["--change remove:first --change add:1", "--to-nodes 9 --change add:1"] {
        let found = sandbox.json(&format!("diff --scheme ring --nodes 10 {changes}"));
        assert!(
            near(&found["moved"]["space"], 2.0 / 11.0, 0.03) && near(&found["ideal"], 0.1, 1e-9),
            "{changes}"
        );
    }
    let all_replaced =
        "diff --scheme ring --nodes 3 --change replace:first --change replace:middle --change replace:last";
    assert_eq!(sandbox.json(all_replaced)["moved"]["space"], 1.0);
}

#[test]
fn diff_has_the_exact_space_of_modulo_on_5000_nodes() {
    let text = Sandbox::new()
        .run("diff --scheme modulo --nodes 5000 --change add:1 --workload uniform:keys=9 --format json");
    let found: Value = serde_json::from_str(&text).unwrap();
    assert!(near(&found["moved"]["space"], 5000.0 / 5001.0, 1e-9));
}

#[test]
fn small_numbers_are_right() {
    let sandbox = Sandbox::new();
    let rows = sandbox.summary("trials = 1\nnodes = 10\nchanges = 'add:1'\nscheme = [{ kind = 'modulo' }]\nworkload = [{ kind = 'zipf', keys = 10000 }]");
    assert_eq!(
        select(&rows, "metric=donors").iter().map(|row| number(row, "mean")).collect::<Vec<_>>(),
        [10.0; 3]
    );

    // A seventh node gets 2 of 17 slots.
    let rows = sandbox.summary("trials = 1\nnodes = 6\nchanges = 'add:1'\nscheme = [{ kind = 'slots', slots = 17, hash = 'xxh3' }]\nworkload = [{ kind = 'uniform', keys = 9 }]");
    assert!((number(one(&rows, "measure=keys metric=moved"), "theory") - 2.0 / 17.0).abs() < 1e-6);

    sandbox.write("n6", "a\nb\nc\nd\ne\nf\n");
    let drained = sandbox.json("rebalance --scheme slots:slots=600 --nodes n6 --by space --weight a=0");
    assert!(near(&drained["before"]["max_mean"], 1.0, 1e-9) && near(&drained["moved"], 1.0 / 6.0, 1e-9));

    sandbox.write("n5", "a\nb\nd\ne\nf\n");
    assert!(
        sandbox
            .warnings("diff --scheme jump --nodes n6 --to-nodes n5 --workload uniform:keys=99")
            .contains("renumbered")
    );

    // Redis puts `foo`, `a` and `d` on the last of three masters, and `bar` on the first.
    sandbox.write("n3", "x\ny\nz\n");
    assert!(
        sandbox
            .warnings("locate --scheme slots --nodes n3 --change fail:busiest foo a d bar")
            .contains("3 keys")
    );

    sandbox.write("t.csv", "key,node\nuser:0,x\nuser:1,y\n");
    let rows = sandbox.summary("trials = 1\nnodes = 'n3'\nchanges = ['remove:first', 'fail:first', 'replace:first']\nscheme = [{ kind = 'table', path = 't.csv' }]\nworkload = [{ kind = 'uniform', keys = 2 }]");
    assert_eq!(rows.iter().filter(|row| row["note"].starts_with("unsupported")).count(), 3);
}

#[test]
fn a_down_node_does_not_lower_the_estimate_of_memory() {
    let sandbox = Sandbox::with(
        "e.toml",
        "nodes = 'n.csv'\nscheme = [{ kind = 'envoy-ring', minimum_ring_size = 8000000 }]",
    );
    let estimates = ["up", "down"].map(|state| {
        sandbox.write("n.csv", format!("name,state\na,up\nb,up\nc,{state}\n"));
        sandbox.run("run e.toml --dry-run --threads 1")
    });
    assert_eq!(estimates[0], estimates[1]);
}

#[cfg(target_os = "linux")]
#[test]
fn large_jobs_end_in_an_answer_or_a_refusal_under_a_memory_cap() {
    let sandbox = Sandbox::with(
        "cells.toml",
        "nodes = { from = 1, to = 100000 }\nscheme = [{ kind = 'ring', vnodes = { from = 1, to = 11 } }]",
    );
    sandbox
        .write("nodes.toml", "nodes = { from = 100, to = 100000, step = 100 }\nscheme = [{ kind = 'jump' }]");
    sandbox.write(
        "rows.toml",
        "trials = 100\nnodes = 5\nscheme = [{ kind = 'ring', vnodes = { from = 1, to = 1000000 } }]",
    );
    let capped = |command: &str| {
        sandbox.shell(&format!(
            "ulimit -v 1000000; RAYON_NUM_THREADS=2 shardlab {command} 2>&1 >/dev/null; echo status $?"
        ))
    };
    for (file, cause) in [("cells", "cells or more"), ("nodes", "of memory"), ("rows", "result rows")] {
        let said = capped(&format!("run {file}.toml --dry-run"));
        assert!(said.contains(cause) && said.ends_with("status 2\n"), "{said}");
    }
    for command in [
        "diff --scheme modulo --nodes 2000 --change add:1",
        "advise --nodes 2000",
        "diff --scheme modulo --nodes 10 --change add:1 --workload uniform --list --format json",
    ] {
        assert_eq!(capped(command), "status 0\n", "{command}");
    }
}

fn only_fix(answer: &serde_json::Value, phrase: &str) -> f64 {
    let fixes = answer["fixes"].as_array().unwrap().iter();
    let named: Vec<_> = fixes
        .filter(|fix| fix["action"].as_str().unwrap().contains(phrase) && fix["measure"] != "space")
        .collect();
    assert_eq!(named.len(), 1, "{:#}", answer["fixes"]);
    named[0]["max_mean"].as_f64().unwrap()
}

#[test]
fn a_bad_hash_is_a_defect_with_one_copy_and_with_two() {
    let check = |hash, replicas| {
        let keys = "--workload uniform:keys=3000,key=user:{i}";
        Sandbox::new()
            .json(&format!("check --scheme ring:hash={hash} --nodes 6 {keys} --replicas {replicas}"))
    };
    let answer = check("fnv1a_64", 2);
    assert_eq!([&check("fnv1a_64", 1)["cause"], &answer["cause"]], ["defect", "defect"]);
    assert_eq!(only_fix(&answer, "hash=xxh3"), check("xxh3", 2)["copies"]["balance"]["keys"]["max_mean"]);
}

#[test]
fn a_tag_with_copies_is_named_as_a_tag_and_its_fix_is_what_whole_keys_give() {
    let keys =
        (0..3000).map(|id| format!("user:{id}\n")).chain((0..900).map(|id| format!("{{tenant7}}:{id}\n")));
    let sandbox = Sandbox::with("keys", keys.collect::<String>());
    let check = |scheme| sandbox.json(&format!("check --scheme {scheme} --nodes 8 --keys keys --replicas 2"));
    let answer = check("rendezvous:key=tag");
    assert!(
        answer["findings"][0].as_str().unwrap().contains("900 keys tagged {tenant7} stay together"),
        "{answer:#}"
    );
    assert_eq!(
        only_fix(&answer, "tag {tenant7}"),
        check("rendezvous")["copies"]["balance"]["keys"]["max_mean"]
    );
}

#[test]
fn a_hot_key_with_copies_gets_the_fix_that_spreads_it() {
    let cold: String = (0..3000).map(|id| format!("user:{id},1\n")).collect();
    let sandbox = Sandbox::with("cold", format!("key,requests\n{cold}"));
    sandbox.write("all", format!("key,requests\nconfig:flags,1500\n{cold}"));
    for cluster in ["ring --replicas 2", "cassandra:rf=3"] {
        let check = |keys| sandbox.json(&format!("check --scheme {cluster} --nodes 6 --keys {keys}"));
        // A third of the requests are then even, and the rest are as uneven as the cold keys.
        let of_cold = check("cold")["copies"]["balance"]["keys"]["max_mean"].as_f64().unwrap();
        assert!(
            (only_fix(&check("all"), "config:flags") - (1.0 + 2.0 * of_cold) / 3.0).abs() < 1e-6,
            "{cluster}"
        );
    }
}
