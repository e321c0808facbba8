//! `replay`, against a plain model's counts, HAProxy's own choices, and theory.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, parse_csv, repository};

const SIX: &str = "--scheme ring --nodes nodes.csv";
const TRACE: &str = "--keys trace.tsv --keys-format columns:column=1,separator=tab,size=2";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/fixtures/replay/{name}"))).unwrap()
}

fn with_trace() -> Sandbox {
    let sandbox = Sandbox::with("trace.tsv", fixture("trace.tsv"));
    sandbox.write("nodes.csv", "name\na\nb\nc\nd\ne\nf\n");
    sandbox
}

/// `keys` are parted by spaces.
fn with_log(keys: &str) -> Sandbox {
    let sandbox = with_trace();
    sandbox.write("log", keys.replace(' ', "\n"));
    sandbox
}

fn first_run(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.json(&format!("replay {flags}"))["runs"][0].take()
}

fn of_each(list: &Value, field: &str) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|item| item[field].as_u64().unwrap()).collect()
}

fn figure(run: &Value, name: &str) -> f64 {
    run[name].as_f64().unwrap_or_else(|| panic!("no {name} in {run}"))
}

#[test]
fn every_node_has_the_requests_and_the_misses_of_the_plain_model() {
    let sandbox = with_trace();
    for row in parse_csv(fixture("expected.csv").as_bytes()) {
        let mut flags = format!("{SIX} {TRACE}");
        for flag in ["route", "cache", "front", "at"].into_iter().filter(|&flag| !row[flag].is_empty()) {
            flags += &format!(" --{flag} {}", row[flag]);
        }
        let run = first_run(&sandbox, &flags);
        for column in ["requests", "misses"] {
            let expected: Vec<u64> = row[column].split(' ').map(|count| count.parse().unwrap()).collect();
            assert_eq!(of_each(&run["nodes"], column), expected, "{flags}");
        }
        let reached = of_each(&run["nodes"], "requests").iter().sum::<u64>() as f64;
        assert_eq!(
            (figure(&run, "off_owner") * reached).round().to_string(),
            row["off_owner_requests"],
            "{flags}"
        );
        assert_eq!(
            (figure(&run, "key_copies") * 1054.0).round().to_string(),
            row["key_node_pairs"],
            "{flags}"
        );
    }
}

/// A replay gives counts, so it is asked about every start of the requests.
#[test]
fn the_bound_sends_each_request_where_haproxy_did() {
    use shardlab::ask::{Keys, Replay, Subject};
    for (case, route) in
        [("equal", "bounded:factor=1.25,in_flight=20"), ("weighted", "bounded:factor=1.5,in_flight=33")]
    {
        let [requests, servers] =
            ["requests", "servers"].map(|name| fixture(&format!("haproxy-{case}/{name}.txt")));
        let config = Some(repository(&format!("tests/fixtures/replay/haproxy-{case}/haproxy.cfg")));
        let mut real = BTreeMap::new();
        for (length, server) in (1..).zip(servers.lines()) {
            *real.entry(server.to_owned()).or_insert(0) += 1;
            let request = Replay {
                subject: Subject { config: config.clone(), ..Default::default() },
                keys: Keys::Workload(
                    shardlab::Workload::from_requests(requests.lines().take(length).map(|key| (key, 0)))
                        .unwrap(),
                ),
                routes: vec![route.into()],
                ..Default::default()
            };
            let nodes = request.answer().unwrap().body.runs.remove(0).figures.nodes;
            let ours: BTreeMap<_, _> = nodes
                .into_iter()
                .filter(|node| node.requests > 0)
                .map(|node| (node.name, node.requests))
                .collect();
            assert_eq!(ours, real, "{case}, request {length}");
        }
    }
}

#[test]
fn a_config_s_balance_factor_is_its_route_and_check_points_to_it() {
    let sandbox = Sandbox::with("haproxy.cfg", fixture("haproxy-weighted/haproxy.cfg"));
    sandbox.write("log", fixture("haproxy-weighted/requests.txt"));
    let flags = "--config haproxy.cfg --keys log";
    assert_eq!(first_run(&sandbox, flags)["route"], "bounded:factor=1.5,in_flight=100");
    assert!(sandbox.warnings(&format!("replay {flags}")).contains("`in_flight` is assumed"));
    assert!(sandbox.warnings(&format!("check {flags}")).contains("`shardlab replay` follows that"));
}

#[test]
fn check_offers_the_system_s_own_remedy_with_the_figure_of_its_replay() {
    let sandbox = Sandbox::with(
        "haproxy.cfg",
        fixture("haproxy-equal/haproxy.cfg").replace("hash-balance-factor 125", ""),
    );
    sandbox.write("log", fixture("haproxy-equal/requests.txt"));
    for (cluster, action) in [
        ("--config haproxy.cfg", "hash-balance-factor"),
        ("--scheme redis-cluster --nodes 6", "CLIENT TRACKING"),
    ] {
        let found = sandbox.json(&format!("check {cluster} --keys log"));
        let fix = found["fixes"].as_array().unwrap().iter().find(|fix| fix["replay"].is_string()).unwrap();
        assert!(fix["action"].as_str().unwrap().contains(action), "{fix}");
        let replayed =
            first_run(&sandbox, &format!("{cluster} --keys log {}", fix["replay"].as_str().unwrap()));
        assert!((figure(fix, "max_mean") - figure(&replayed, "max_mean")).abs() < 1e-12);
    }
    sandbox.write("counts.csv", "key,requests\nhot,5000\na,3\nb,4\nc,1\n");
    assert!(!sandbox.run("check --config haproxy.cfg --keys counts.csv").contains("shardlab replay"));
}

#[test]
fn runs_that_share_a_reading_give_what_each_gives_alone_in_the_order_given() {
    let sandbox = with_trace();
    let flags = format!("{SIX} {TRACE} --window 700 --warmup 900 --at 2000=add:2 --at 4000=fail:b");
    let (routes, caches, fronts) = (
        ["spread", "owner", "choices"],
        ["sieve:items=30", "none", "lru:bytes=9kB"],
        ["fifo:items=9", "none"],
    );
    let listed =
        |flag: &str, specs: &[&str]| specs.iter().map(|spec| format!(" --{flag} {spec}")).collect::<String>();
    let all = sandbox.json(&format!(
        "replay {flags}{}{}{}",
        listed("route", &routes),
        listed("cache", &caches),
        listed("front", &fronts)
    ));
    let mut runs = all["runs"].as_array().unwrap().iter();
    for (route, cache) in routes.into_iter().flat_map(|route| caches.map(|cache| (route, cache))) {
        for front in fronts {
            assert_eq!(
                runs.next(),
                Some(&first_run(
                    &sandbox,
                    &format!("{flags} --route {route} --cache {cache} --front {front}")
                ))
            );
        }
    }
}

/// Returns whether each request misses, in LRU caches that are plain lists.
fn plain_misses(keys: &[&str], owners: &[String], items: usize) -> Vec<i64> {
    let mut caches: BTreeMap<&str, VecDeque<&str>> = BTreeMap::new();
    let serve = |(&key, owner): (&_, &'_ String)| {
        let cache = caches.entry(owners.iter().find(|other| *other == owner).unwrap()).or_default();
        let place = cache.iter().position(|held| *held == key);
        cache.retain(|held| *held != key);
        cache.push_front(key);
        cache.truncate(items);
        i64::from(place.is_none())
    };
    keys.iter().zip(owners).map(serve).collect()
}

#[test]
fn the_extra_misses_of_a_change_are_those_of_plain_lists() {
    let sandbox = with_trace();
    let trace = fixture("trace.tsv");
    let keys: Vec<&str> = trace.lines().map(|line| line.split('\t').next().unwrap()).collect();
    let cluster = "--scheme modulo --nodes nodes.csv";
    let owners_after = |change: &str| -> Vec<String> {
        let rows =
            parse_csv(sandbox.run(&format!("locate {cluster} {TRACE} --format csv{change}")).as_bytes());
        rows.into_iter().map(|row| row["node"].clone()).collect()
    };
    let before = owners_after("");
    let after = [&before[..3000], &owners_after(" --change remove:c")[3000..]].concat();
    let mut extra = vec![0];
    for (with, without) in
        plain_misses(&keys, &after, 150).into_iter().zip(plain_misses(&keys, &before, 150)).skip(3000)
    {
        extra.push(extra[extra.len() - 1] + with - without);
    }
    let run = first_run(&sandbox, &format!("{cluster} {TRACE} --cache lru:items=150 --at 3000=remove:c"));
    let (change, all) = (&run["changes"][0], extra[3000]);
    assert_eq!((&change["at"], &change["extra_misses"]), (&json!(3000), &json!(all)));
    let recovered = extra.iter().position(|&so_far| so_far * 10 >= all * 9).unwrap() as f64;
    assert!((figure(change, "recovered_after") / recovered - 1.0).abs() <= 0.01, "{change} {recovered}");
}

#[test]
fn a_node_that_comes_back_is_empty_and_one_that_stays_keeps_what_it_no_longer_owns() {
    let sandbox = with_log("k k k k k k k k");
    let owner = sandbox.json(&format!("locate {SIX} k"))[0]["node"].as_str().unwrap().to_owned();
    let changes = format!("--at 2=fail:{owner} --at 4=recover:{owner} --at 6=fail:{owner}");
    let run = first_run(&sandbox, &format!("{SIX} --keys log --cache unlimited {changes}"));
    assert_eq!(
        (figure(&run, "miss_ratio"), of_each(&run["changes"], "extra_misses")),
        (3.0 / 8.0, vec![1, 1, 0])
    );
}

#[test]
fn the_warm_up_counts_in_no_figure_and_a_node_is_due_only_while_it_is_live() {
    let sandbox = with_log("a b a b a b a b a b a b");
    let flags = "--scheme ring --nodes 2 --keys log --route round-robin --cache lru:items=1 --warmup 2 --window 4 --at 4=add:2";
    let run = first_run(&sandbox, flags);
    assert_eq!(of_each(&run["nodes"], "requests"), [3, 3, 2, 2]);
    assert_eq!(
        ["requests", "max_mean", "miss_ratio", "key_copies"].map(|name| figure(&run, name)),
        [10.0, 1.0, 0.2, 2.0]
    );
    assert_eq!(
        (of_each(&run["windows"], "start"), of_each(&run["windows"], "requests")),
        (vec![0, 4, 8], vec![2, 4, 4])
    );
}

#[test]
fn weights_size_the_caches_and_deal_the_turns() {
    let sandbox = with_log("a b a b a b a b");
    sandbox.write("nodes.csv", "name,weight\nonly,2\n");
    assert_eq!(
        figure(&first_run(&sandbox, &format!("{SIX} --keys log --cache lru:items=1")), "miss_ratio"),
        0.25
    );
    // nginx's documented order for the weights 5, 1, 1 is a a b a c a a.
    sandbox.write("nodes.csv", "name,weight\na,5\nb,1\nc,1\n");
    for (requests, expected) in [(3, [2, 1, 0]), (4, [3, 1, 0]), (5, [3, 1, 1]), (7, [5, 1, 1])] {
        let run = first_run(
            &sandbox,
            &format!("{SIX} --workload uniform:keys=9,requests={requests} --route round-robin"),
        );
        assert_eq!(of_each(&run["nodes"], "requests"), expected);
    }
}

#[test]
fn an_item_that_is_too_big_evicts_nothing_and_another_keeps_its_first_size() {
    let sandbox = Sandbox::with("trace.tsv", "a\t40\nbig\t101\na\t90\nb\t60\na\t40\nbig\t101\n");
    let run = first_run(&sandbox, &format!("--scheme ring --nodes 1 {TRACE} --cache lru:bytes=100"));
    assert_eq!(["miss_ratio", "byte_miss_ratio"].map(|name| figure(&run, name)), [4.0 / 6.0, 302.0 / 432.0]);
}

#[test]
fn hot_keys_are_spread_and_slots_are_moved_only_by_the_window_before() {
    let sandbox = with_log("h h h x y z h h h h h h");
    let run = first_run(&sandbox, &format!("{SIX} --keys log --route spread:top=1,copies=3 --window 6"));
    assert_eq!(["off_owner", "key_copies"].map(|name| figure(&run, name)), [4.0 / 12.0, 6.0 / 4.0]);

    let flags = "--scheme slots:slots=64 --nodes 4 --workload zipf:keys=500,exponent=0.7,requests=80000 --window 20000";
    let runs = sandbox
        .json(&format!("replay {flags} --route owner --route rebalance --cache unlimited --at 50000=add:1"))
        ["runs"]
        .take();
    assert_eq!(runs[0]["windows"][0], runs[1]["windows"][0]);
    let [plain, moved] = [0, 1].map(|run| figure(&runs[run]["windows"][1], "max_mean"));
    assert!(
        plain > 1.1 && moved < 1.05 && figure(&runs[1], "miss_ratio") > figure(&runs[0], "miss_ratio"),
        "{plain} {moved}"
    );
    assert!(figure(&runs[1]["windows"][3], "max_mean") < 1.05 && runs[1]["unserved"] == 0.0);
}

#[test]
fn logs_are_merged_by_time_in_whatever_order_they_are_named() {
    let sandbox = Sandbox::with("one", "100,a\n102,b\n104,b\n170,c\n");
    sandbox.write("two", "101,a\n103,b\n171,c\n");
    for files in ["one two", "two one"] {
        let flags =
            "--keys-format columns:column=2,time=1 --cache lru:items=1 --window 30s --at 1m=replace:first";
        let run = first_run(&sandbox, &format!("--scheme ring --nodes 1 --keys {files} {flags}"));
        assert_eq!((figure(&run, "miss_ratio"), &run["changes"][0]["at"]), (3.0 / 7.0, &json!(5)));
        assert_eq!(
            (of_each(&run["windows"], "start"), of_each(&run["windows"], "requests")),
            (vec![100, 160], vec![5, 2])
        );
    }
}

#[test]
fn a_long_binary_trace_gives_what_the_same_text_does() {
    let (mut binary, mut text) = (Vec::new(), String::new());
    for row in 0..1_200_000u64 {
        let (id, size) = ((row * row % 100_003) << (row % 2 * 40), 1 + row % 7);
        binary.extend([&[0; 4][..], &id.to_le_bytes(), &(size as u32).to_le_bytes(), &[0; 8]].concat());
        text += &format!("{id}\t{size}\n");
    }
    let sandbox = with_trace();
    sandbox.write("trace.tsv", text);
    sandbox.write("trace.bin", binary);
    let as_binary = "--keys trace.bin --keys-format oracle-general";
    let [binary, text] = [as_binary, TRACE]
        .map(|keys| first_run(&sandbox, &format!("{SIX} {keys} --cache sieve:bytes=30000")));
    assert!(binary == text && text["requests"] == 1_200_000);
    let [binary, text] =
        [as_binary, TRACE].map(|keys| sandbox.json(&format!("check {SIX} {keys}"))["nodes"].take());
    assert_eq!(binary, text);
}

#[test]
fn counts_are_drawn_in_proportion_with_a_notice() {
    let sandbox = Sandbox::with("counts.csv", "key,requests\nhot,90000\ncold,10000\n");
    let flags = "--scheme ring --nodes 1 --keys counts.csv --cache lru:items=1";
    assert!(sandbox.warnings(&format!("replay {flags}")).contains("100,000 requests are drawn at random"));
    // A request misses if it differs from the one before.
    assert!((figure(&first_run(&sandbox, flags), "miss_ratio") - 2.0 * 0.9 * 0.1).abs() < 0.006);
}

/// Saino et al.'s theorem 6, with the figure that Che's approximation gives for one cache of 6,400 items.
#[test]
fn shards_miss_as_one_cache_of_their_summed_size() {
    let flags =
        "--scheme jump --nodes 16 --workload zipf:keys=100000,exponent=0.8,requests=2000000 --warmup 100000";
    let run = first_run(&Sandbox::new(), &format!("{flags} --cache lru:items=400"));
    assert!(
        [&run, &run["theory"]].iter().all(|figures| (figure(figures, "miss_ratio") - 0.5978).abs() < 0.003),
        "{run}"
    );
}

#[test]
fn drift_changes_the_hot_keys_and_keeps_the_law() {
    let hits_under = |options: &str, front: &str| {
        let workload = format!("zipf:keys=1000,exponent=1,requests=400000{options}");
        figure(
            &first_run(
                &Sandbox::new(),
                &format!("--scheme ring --nodes 2 --workload {workload} --front {front}"),
            ),
            "front_hit_ratio",
        )
    };
    let drift = ",drift_every=4000,drift_share=1";
    // The ten hottest of a thousand keys have H(10) / H(1000) of the requests.
    assert!(
        (hits_under("", "perfect:items=10") - 2.929 / 7.485).abs() < 0.004
            && hits_under(drift, "perfect:items=10") < 0.03
    );
    assert!((hits_under("", "lru:items=10") - hits_under(drift, "lru:items=10")).abs() < 0.005);
}

#[test]
fn the_gates_judge_every_run_and_unserved_requests() {
    let sandbox = with_trace();
    let flags = format!("replay {SIX} {TRACE} --cache lru:items=40");
    for (more, status) in [
        ("--max-mean 1.6 --max-miss 36%", 0),
        ("--max-mean 1.5", 1),
        ("--route owner --route choices --max-miss 36%", 1),
    ] {
        sandbox.finish(&format!("{flags} {more}"), status);
    }
    let failed =
        format!("replay --scheme slots --nodes 4 {TRACE} --at 100=fail:first --max-mean 9 --format json");
    let answer: Value = serde_json::from_slice(&sandbox.finish(&failed, 1).stdout).unwrap();
    assert_eq!(answer["gate"]["breaches"][0]["figure"], "unserved");
}

#[test]
fn what_cannot_be_replayed_is_refused_with_a_way_out() {
    let sandbox = with_log("a b a");
    for (flags, phrase) in [
        ("modulo --route bounded", "such as `ring`"),
        ("ring --route rebalance --window 2", "no slots"),
        ("ring --route spread", "add --window"),
        ("haproxy --route bounded", "hash-type consistent"),
        ("bounded --route choices", "only the keys that it was given"),
        ("ring --cache lru", "lru:items="),
        ("ring --cache lru:bytes=1MB", "needs the sizes"),
        ("ring --route ownr", "owner"),
        ("ring --at 3=add:1", "after the last"),
        ("ring --at 10m=add:1", "no times"),
        ("ring --at add:1", "50000=add:1"),
        ("ring --warmup 3", "leaves none"),
        ("ring --max-miss 5%", "without a cache"),
    ] {
        sandbox.refuse(&format!("replay --nodes 3 --keys log --scheme {flags}"), &[phrase]);
    }
}

#[cfg(unix)]
#[test]
fn diff_gives_a_replay_command_that_runs() {
    let sandbox = with_trace();
    let said = sandbox.run(&format!("diff {SIX} {TRACE} --change remove:f"));
    let command = said.lines().find(|line| line.trim().starts_with("shardlab replay")).unwrap();
    assert!(said.contains("never evict") && sandbox.shell(command).contains("extra misses"));
}

#[test]
fn the_page_has_its_four_charts() {
    let sandbox = with_trace();
    sandbox.run(&format!("replay {SIX} {TRACE} --route choices --cache lru:items=9 --cache lru:items=90 --at 3000=add:1 --html page.html"));
    let page = sandbox.read("page.html");
    for title in [
        "Balance against misses",
        "against the size of the cache",
        "Misses over time",
        "Balance over time",
        "add:1",
    ] {
        assert!(page.contains(title), "{title}");
    }
}
