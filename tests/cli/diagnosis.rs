//! `check`, `diff`, `advise`, `rebalance` and `keys`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, number, one, parse_csv};

/// Redis puts `bar` in slot 5061, `c` in 7365 and `foo` in 12182: one in each third.
const TRACE: &str = "key,requests,bytes\nbar,1,10\nc,2,10\nfoo,9,10\n{foo}x,0,70\n";

fn three_masters() -> Sandbox {
    let sandbox = Sandbox::with("keys.csv", TRACE);
    sandbox.write("nodes", "a\nb\nc\n");
    sandbox
}

const ON_THREE: &str = "--scheme redis-cluster --nodes nodes --keys keys.csv";

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn check_counts_every_measure() {
    let found = three_masters().json(&format!("check {ON_THREE}"));
    assert_eq!(found["total"], json!({ "space": 1.0, "keys": 4, "requests": 12, "bytes": 100 }));
    assert_eq!(
        ["keys", "requests", "bytes"].map(|measure| column(&found["nodes"], measure)),
        [json!([1, 1, 2]), json!([1, 2, 9]), json!([10, 10, 80])]
    );
    assert_eq!(found["balance"]["requests"]["max_mean"], 2.25);
    assert_eq!(found["input"]["format"], "csv");
}

#[test]
fn gates_exit_with_1_only_when_their_limit_is_passed() {
    let sandbox = three_masters();
    for (command, holds, fails) in [
        ("check", "--max-mean 2.4", "--max-mean 2.39"),
        ("diff --change replace:c", "--max-moved 80%", "--max-moved 0.79"),
    ] {
        sandbox.run(&format!("{command} {ON_THREE} {holds}"));
        assert!(!sandbox.finish(&format!("{command} {ON_THREE} {fails}"), 1).stdout.is_empty());
    }
    sandbox.refuse("check --scheme jump --nodes 3 --max-mean 2", &["nothing to judge"]);
}

#[test]
fn files_add_up_and_keys_from_one_master_draw_a_warning() {
    let sandbox = three_masters();
    sandbox.write("one", "foo\n{foo}1\n");
    sandbox.write("two", "bar\nfoo\n");
    let flags = "check --scheme redis-cluster --nodes nodes --keys one";
    assert!(sandbox.warnings(flags).contains("every key falls on one node, c"));
    assert_eq!(
        sandbox.json(&format!("{flags} --keys two"))["total"],
        json!({ "space": 1.0, "keys": 3, "requests": 4 })
    );
    sandbox.refuse(&format!("{flags} --keys ./one"), &["twice"]);
}

#[test]
fn a_fix_predicts_what_that_scheme_then_gives() {
    let sandbox = Sandbox::new();
    let on = |scheme: &str| {
        sandbox.json(&format!("check --scheme {scheme} --nodes 31 --workload uniform:keys=30000"))
    };
    let broken = on("modulo:hash=java");
    assert_eq!(broken["cause"], "defect");
    let fix = &broken["fixes"][0];
    assert_eq!(on(fix["scheme"].as_str().unwrap())["balance"]["keys"]["max_mean"], fix["max_mean"]);
}

#[test]
fn diff_lists_the_keys_whose_owner_differs_under_locate() {
    let (sandbox, keys) = (Sandbox::new(), "--workload uniform:keys=2000 --format csv");
    let owners = |flags: &str| parse_csv(sandbox.run(&format!("locate {flags} {keys}")).as_bytes());
    let before = owners("--scheme twemproxy --nodes 4");
    for (to, after) in [
        ("--change add:1", "--scheme twemproxy --nodes 5"),
        ("--to-nodes 3", "--scheme twemproxy --nodes 3"),
        ("--to-scheme redis-cluster", "--scheme redis-cluster --nodes 4"),
    ] {
        let pairs = before.iter().zip(owners(after)).filter(|(old, new)| old["node"] != new["node"]);
        let expected: Vec<_> =
            pairs.map(|(old, new)| [&old["key"], &old["node"], &new["node"]].map(String::clone)).collect();
        let command = format!("diff --scheme twemproxy --nodes 4 {to}");
        let listed = parse_csv(sandbox.run(&format!("{command} --list {keys}")).as_bytes());
        assert_eq!(
            listed
                .iter()
                .map(|row| ["key", "from", "to"].map(|column| row[column].clone()))
                .collect::<Vec<_>>(),
            expected
        );

        let mut flows = BTreeMap::new();
        expected.iter().for_each(|[_, from, to]| {
            *flows.entry((json!(from).to_string(), json!(to).to_string())).or_insert(0) += 1
        });
        let found = sandbox.json(&format!("{command} --workload uniform:keys=2000"));
        let reported = found["flows"].as_array().unwrap().iter().filter(|flow| flow["keys"] != 0);
        assert_eq!(
            flows,
            reported
                .map(|flow| (
                    (flow["from"].to_string(), flow["to"].to_string()),
                    flow["keys"].as_i64().unwrap()
                ))
                .collect()
        );
        assert_eq!(found["moved"]["keys"], expected.len() as f64 / 2000.0);
    }
}

#[test]
fn advise_gives_the_floor_that_a_hot_key_sets() {
    let found = three_masters().json("advise --nodes 3 --keys keys.csv --max-mean 1.5");
    assert_eq!((&found["vnodes"], &found["options"]), (&Value::Null, &json!([])));
    assert!((found["floor"].as_f64().unwrap() - 2.25).abs() < 1e-9);
}

#[test]
fn rebalance_moves_whole_slots_and_says_when_it_falls_short() {
    let sandbox = three_masters();
    // Slots 12182, 15495 and 11298 are all on the third master.
    sandbox.write("keys.csv", "foo\na\nd\n");
    let plan = sandbox.json(&format!("rebalance {ON_THREE}"));
    assert_eq!((&plan["before"]["max_mean"], &plan["after"]["max_mean"]), (&json!(3.0), &json!(1.0)));
    assert_eq!(column(&plan["moves"], "from"), json!(["c", "c"]));
    sandbox.write("keys.csv", TRACE);
    assert!(
        sandbox.warnings(&format!("rebalance {ON_THREE} --by requests")).contains("no plan goes below 2.250")
    );
    sandbox.refuse("rebalance --scheme ring --nodes 3 --keys keys.csv", &["no slots to move"]);
}

#[test]
fn printed_keys_read_back_as_the_same_workload_also_in_an_experiment() {
    let (sandbox, workload) = (Sandbox::new(), "zipf:keys=500,requests=9000,key=-{uuid}");
    sandbox.write("keys.csv", sandbox.run(&format!("keys --workload {workload} --format csv")));
    let loads = |keys: &str| sandbox.json(&format!("check --scheme ring --nodes 4 {keys}"));
    let direct = loads(&format!("--workload {workload}"));
    assert_eq!(loads("--keys keys.csv")["nodes"], direct["nodes"]);
    let rows = sandbox.summary("trials = 1\nnodes = 4\nscheme = [{ kind = 'ring' }]\nworkload = [{ kind = 'file', path = 'keys.csv' }]");
    let stored = number(one(&rows, "measure=requests metric=max_mean"), "mean");
    assert!((stored - direct["balance"]["requests"]["max_mean"].as_f64().unwrap()).abs() < 1e-5);
    assert_eq!(sandbox.run("keys --workload uniform:keys=2"), "user:0\nuser:1\n");
}

#[test]
fn hostile_names_stay_text() {
    let sandbox = Sandbox::with("nodes", "name\n<script>x</script>\n=1+1\n\x1b[2J\u{9b}\n");
    sandbox.write("keys", b"<script>\n<script>\n\x1b]0;\x07\n\x1b]0;\x07\n\xff\n\xff\nplain\n");
    let flags = "--scheme slots --nodes nodes --keys keys";
    for command in [
        "check --html page.html",
        "check --format json",
        "diff --change remove:first",
        "diff --change remove:first --list",
        "rebalance --by requests",
    ] {
        assert!(
            !sandbox.run(&format!("{command} {flags}")).contains(['\x1b', '\x07', '\u{9b}']),
            "{command}"
        );
    }
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains('\x1b'));
    assert!(sandbox.run(&format!("check {flags} --format csv")).contains("\n'=1+1,"));
    assert!(
        column(&sandbox.json(&format!("check {flags}"))["hottest"], "key_hex")
            .as_array()
            .unwrap()
            .contains(&json!("ff"))
    );
}

#[test]
fn the_page_replaces_only_an_earlier_page() {
    let sandbox = three_masters();
    (0..2).for_each(|_| drop(sandbox.run(&format!("check {ON_THREE} --html page.html"))));
    sandbox.refuse(&format!("check {ON_THREE} --html keys.csv"), &["keys.csv", "not a page"]);
    assert_eq!(sandbox.read("keys.csv"), TRACE);
}

#[test]
fn unserved_load_is_named_beside_the_figures_that_it_flatters() {
    let sandbox = three_masters();
    let failure = format!("{ON_THREE} --change fail:c");
    for command in [format!("check {failure} --max-mean 2"), format!("diff {failure} --max-moved 1%")] {
        let said = String::from_utf8(sandbox.finish(&command, 1).stderr).unwrap();
        assert!(said.contains("80.0% of the") && said.contains("has no live owner"), "{said}");
    }
    assert!(
        sandbox
            .run("check --scheme slots --nodes 4 --change fail:first")
            .contains("No live node serves 25.0%")
    );
    sandbox.write("e.toml", "trials = 1\nnodes = 4\nchanges = 'fail:first'\nscheme = [{ kind = 'slots' }]");
    assert!(sandbox.run("run e.toml").contains("unserved"));
    assert!(sandbox.read("results/e/charts/worst-survivor-4-by-scheme.svg").contains("unserved"));
}

#[test]
fn slips_with_a_config_are_pointed_out() {
    let pool = "web:\n  hash: md5\n  hash_tag: '{}'\n  servers:\n    - a:1:1 one\n    - b:1:1 two\n";
    let sandbox = Sandbox::with("n.yml", pool);
    for command in ["check --scheme", "diff --to-scheme"] {
        let warning = sandbox.warnings(&format!("{command} twemproxy:hash=murmur --config n.yml"));
        assert!(warning.contains("hash=murmur,hash_tag={}'"), "{warning}");
    }
    assert_eq!(sandbox.run("locate --config n.yml --change remove:one --format csv k"), "key,node\nk,b:1\n");
    sandbox.refuse("check --scheme ring --nodes n.yml", &["give it as --config"]);
    for (good, bad, phrases) in [
        ("hash:", "hahs:", &["line 2", "did you mean `hash`"][..]),
        ("hash_tag", "hash", &["duplicate", "hash"]),
        ("- b", "  b", &["line 5", "is not a server"]),
    ] {
        sandbox.write("n.yml", pool.replace(good, bad));
        sandbox.refuse("check --config n.yml", phrases);
    }
}
