//! `check --loads`. The expected figures are arithmetic on the fixtures, whose numbers are made up.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, repository};
use crate::stores::DESCRIBE;

const GIB: u64 = 1 << 30;

fn fixtures() -> Sandbox {
    let sandbox = Sandbox::with("describe.txt", DESCRIBE);
    for folder in ["tests/fixtures/loads", "examples/files"] {
        for file in fs::read_dir(repository(folder)).unwrap().map(Result::unwrap) {
            if file.file_name() != "describe.txt" {
                sandbox.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
            }
        }
    }
    sandbox
}

pub fn judged(text: &str, flags: &str) -> Value {
    Sandbox::with("loads", text).json(format!("check --loads loads {flags}").trim_end())
}

pub fn column(answer: &Value, quantity: &str) -> Value {
    answer["nodes"].as_array().unwrap().iter().map(|node| node[quantity].clone()).collect()
}

#[track_caller]
pub fn assert_max_mean(answer: &Value, quantity: &str, expected: f64) {
    let found = answer["balance"][quantity]["max_mean"].as_f64().unwrap();
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[track_caller]
fn assert_says(answer: &Value, phrase: &str) {
    assert!(answer["findings"].to_string().contains(phrase), "{:#}", answer["findings"]);
}

#[test]
fn each_tool_s_output_is_read_under_a_prompt_and_in_colour() {
    let sandbox = fixtures();
    let readings = [
        ("cluster-info.txt", "keys", json!([630_000, 684_000, 740_000, 330_000, 398_000])),
        ("status.txt", "bytes", json!([120 * GIB, 82 * GIB, 3 * GIB / 2, 1024 * GIB, 1024 * GIB])),
        ("shards.txt", "bytes", json!([9 << 20, 1 << 20, 1 << 20])),
        ("shards.json", "docs", json!([9000, 1000, 1000])),
        ("allocation.txt", "shards", json!([957, 2871, 957, 957])),
        ("describe.txt", "replicas", json!([8, 4, 4])),
        ("log-dirs.txt", "bytes", json!([3000, 1000])),
        ("offsets.txt", "offset", json!([300, 100, 50, 50])),
        ("ceph.txt", "pgs", json!([13, 4, 6, 9, 8, 11, 6, 7])),
        ("grafana.csv", "mean", json!([2 * GIB, GIB / 2])),
        ("prometheus.json", "value", json!([0.75, 0.25])),
        ("table.csv", "keys", json!([1_828_000, 1_659_000, 1_836_000])),
    ];
    for (file, quantity, expected) in readings {
        let text = sandbox.read(file);
        let pasted = format!("\u{feff}me@host:~$ run the tool\n\x1b[32m{text}\x1b[0m").replace('\n', "\r\n");
        for text in [text, pasted] {
            assert_eq!(column(&judged(&text, ""), quantity), expected, "{text}");
        }
    }
}

#[test]
fn counts_give_one_answer_however_they_are_typed() {
    let forms = [
        "1828000\n1659000\n1836000\n",
        "1828000 1659000 1836000\n",
        "a 1,828,000\nb 1,659,000\nc 1,836,000\n",
        "a;1828000\n\nb;1659000\nc;1836000\nTotal;5323000\n",
    ];
    for text in forms {
        let answer = judged(text, "--scheme redis-cluster");
        assert_max_mean(&answer, "load", 3.0 * 1836.0 / 5323.0);
        assert_eq!(answer["cause"], "unexplained", "{text}");
    }
    // Rounded counts cannot be tested against chance.
    assert_eq!(judged("a,35k\nb,36k\nc,33k\n", "")["cause"], Value::Null);
    assert_eq!(judged("a,35k\nb,36k\nc,23k\n", "")["cause"], "unexplained");
}

#[test]
fn keys_that_do_not_follow_the_slots_are_unexplained() {
    let answer = fixtures().json("check --loads cluster-info.txt");
    assert_max_mean(&answer, "keys", 5.0 * 740.0 / 2782.0);
    assert_eq!(
        (&answer["cause"], &answer["busiest"]["keys"]),
        (&json!("unexplained"), &json!("10.0.0.3:6379"))
    );
    assert_says(&answer, "The slots are unequal too: 10.0.0.1:6379 has 1.526 times");

    let answer = judged("node,slots,keys\na,12288,300100\nb,4096,99900\n", "");
    assert_eq!(answer["cause"], "assignment");
    assert_says(&answer, "redis-cli --cluster rebalance");
}

#[test]
fn nodes_are_compared_within_their_data_centre_and_by_weight() {
    let answer = fixtures().json("check --loads status.txt");
    assert_max_mean(&answer, "bytes", 120.0 / 101.0);
    assert_eq!(answer["cause"], "points");
    assert_says(&answer, "1 node joining (10.1.0.3)");

    let answer = judged("node,weight,keys\na,1,1000\nb,3,3000\n", "");
    assert_max_mean(&answer, "keys", 1.0);
    assert_eq!(answer["even"], true);
}

#[test]
fn a_ring_s_law_allows_a_spread_only_if_its_points_are_few() {
    let loads = |tokens: u32| {
        format!("node,tokens,bytes\na,{tokens},810\nb,{tokens},790\nc,{tokens},800\nd,{tokens},415\n")
    };
    assert_eq!(judged(&loads(256), "")["cause"], "unexplained");
    assert_eq!(judged(&loads(8), "")["cause"], "points");
    let bare = "810 GB\n790 GB\n800 GB\n415 GB\n";
    assert_eq!(judged(bare, "--scheme ring:vnodes=256")["cause"], "unexplained");
    assert_eq!(judged(bare, "--scheme ring:vnodes=8 --nodes 4")["cause"], "points");
    // The cv² is 0.0562, so its inverse is 18, and 16.27 times that is 290, which is chi-square's 0.1% point.
    assert_says(&judged(bare, ""), "about 18 points a node");
    assert_says(&judged(bare, ""), "about 290 equal pieces");
}

#[test]
fn few_placement_groups_are_chance_and_dealt_shards_are_not() {
    let sandbox = fixtures();
    let answer = sandbox.json("check --loads ceph.txt");
    assert_eq!(answer["causes"], json!({"bytes": "chance", "pgs": "chance"}));
    assert_says(&answer, "pg_num");

    let answer = sandbox.json("check --loads allocation.txt");
    assert_max_mean(&answer, "shards", 2.0);
    assert_eq!(answer["causes"], json!({"bytes": "assignment", "shards": "assignment"}));
    assert_says(&answer, "allocator");
}

#[test]
fn shards_are_judged_as_well_as_nodes() {
    let sandbox = fixtures();
    let answer = sandbox.json("check --loads shards.txt");
    assert_max_mean(&answer["partitions"], "docs", 27.0 / 11.0);
    assert_eq!(answer["partitions"]["busiest"]["docs"], "shop[0]");
    assert_says(&answer, "The rest comes from unequal shards");

    let answer = sandbox.json("check --loads log-dirs.txt");
    assert_max_mean(&answer, "bytes", 1.5);
    assert_eq!((&answer["cause"], &answer["partitions"]["even"]), (&json!("assignment"), &json!(true)));
}

#[test]
fn keys_bear_out_the_right_scheme_and_show_up_a_wrong_one() {
    // A tag puts a third of the keys in slot 15,495, which is the last master's.
    let keys = String::from_iter(
        (0..3000).map(|number| format!("{}{number}\n", if number < 1000 { "{a}" } else { "k" })),
    );
    let sandbox = Sandbox::with("keys", &keys);
    sandbox.write("nodes", "10.0.0.1:6379\n10.0.0.2:6379\n10.0.0.3:6379\n");
    sandbox.write("cluster", {
        let slots = ["0-5460", "5461-10922", "10923-16383"];
        let line = |(number, slots): (u8, &str)| {
            format!("{number:040} 10.0.0.{number}:6379@16379 master - 0 0 {number} connected {slots}\n")
        };
        String::from_iter((1..).zip(slots).map(line))
    });
    sandbox.write("loads", "node,keys\n10.0.0.1:9121,222000\n10.0.0.2:9121,222000\n10.0.0.3:9121,556000\n");
    assert_eq!(sandbox.json("check --loads loads --config cluster")["cause"], "unexplained");

    let answer = sandbox.json("check --loads loads --config cluster --keys keys --html page.html");
    assert_eq!(answer["cause"], "workload");
    let predicted = answer["nodes"][2]["predicted"]["keys"].as_f64().unwrap();
    assert!((predicted / 556_000.0 - 1.0).abs() < 0.05, "{predicted}");
    assert!(sandbox.read("page.html").contains("predicted"));

    let answer = sandbox.json("check --loads loads --scheme modulo --nodes nodes --keys keys");
    assert_eq!(answer["cause"], "unexplained");
    assert_says(&answer, "disagree");
    sandbox.refuse("check --loads loads --scheme modulo --keys keys", &["real layout"]);
}

#[test]
fn files_are_joined_and_a_limit_gates_what_is_chosen() {
    let sandbox = fixtures();
    sandbox.write("cpu.csv", "node,usec\na,100\nb,100\nc,400\n");
    assert_max_mean(&sandbox.json("check --loads table.csv cpu.csv"), "usec", 2.0);
    sandbox.finish("check --loads table.csv cpu.csv --max-mean 1.5", 1);
    sandbox.finish("check --loads table.csv cpu.csv --max-mean 1.5 --by keys,bytes", 0);
    sandbox.refuse("check --loads table.csv --by usec", &["usec", "keys and bytes"]);
    assert_eq!(
        sandbox.run("check --loads cpu.csv --format csv"),
        "name,weight,usec\na,1,100\nb,1,100\nc,1,400\n"
    );
    sandbox.write("one.csv", "a,5\n");
    sandbox.refuse("check --loads one.csv --max-mean 2", &["nothing to judge"]);
}

#[test]
fn a_tool_s_output_is_refused_where_it_cannot_be_used() {
    let sandbox = fixtures();
    for file in [
        "cluster-info.txt",
        "status.txt",
        "allocation.txt",
        "log-dirs.txt",
        "ceph.txt",
        "grafana.csv",
        "prometheus.json",
    ] {
        sandbox.refuse(&format!("check --config {file}"), &["--loads"]);
        sandbox.refuse(&format!("check --scheme modulo --nodes {file}"), &["--loads"]);
        sandbox.refuse(&format!("check --scheme modulo --nodes 3 --keys {file}"), &["--loads"]);
    }
    sandbox.write("counts.csv", "10.0.0.1:6379,1828000\n10.0.0.2:6379,1659000\n10.0.0.3:6379,1836000\n");
    let as_keys = "check --scheme modulo --nodes 3 --keys counts.csv";
    sandbox.refuse(as_keys, &["key-count", "--loads"]);
    assert!(sandbox.warnings(&format!("{as_keys} --keys-format key-count")).contains("--loads"));
    sandbox.write("weights.csv", format!("name,weight\n{}", sandbox.read("counts.csv")));
    assert!(sandbox.warnings("check --scheme redis-cluster --nodes weights.csv").contains("--loads"));
}

#[test]
fn bad_loads_are_refused_with_their_line() {
    let sandbox = fixtures();
    let cases: [(&str, &[&str]); 4] = [
        ("a,1\nb,-2\nc,3\n", &["line 2", "not a load"]),
        ("a,1\na,2\n", &["line 2", "listed above"]),
        (">>> Calling dbsize\n10.0.0.1:6379: 5\n10.0.0.2:6379: 7\n", &["--cluster info"]),
        ("", &["bad"]),
    ];
    for (text, phrases) in cases {
        sandbox.write("bad", text);
        sandbox.refuse("check --loads bad", phrases);
    }
    sandbox.refuse("check --loads nodes.txt", &["--cluster info"]);
    sandbox.refuse("check --loads table.csv --config nodes.txt", &["same names"]);
    sandbox.refuse("check --loads table.csv --scheme modulo --nodes 4", &["leave --nodes out"]);
}

#[test]
fn names_stay_text_on_the_page() {
    let sandbox = Sandbox::with("loads", "node,<i>rate</i>\n<script>,9\nb,1\n");
    sandbox.run("check --loads loads --html page.html");
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script>") && !page.contains("<i>"));
}
