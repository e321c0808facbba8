//! Client libraries as schemes, and the options by which any other is described.

use std::fs;

use crate::sandbox::{Sandbox, repository};

/// Copies a captured case, and adds `keys.csv` with its keys. Also returns its scheme.
pub fn case(name: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    for file in fs::read_dir(repository("tests/fixtures/systems").join(name)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), sandbox.path("").join(file.file_name())).unwrap();
    }
    let mut keys = csv::Writer::from_path(sandbox.path("keys.csv")).unwrap();
    keys.write_record(["key", "requests"]).unwrap();
    for row in sandbox.rows("placements.csv") {
        keys.write_record([&row["key"], "1"]).unwrap();
    }
    let scheme = sandbox.read("case.txt").lines().next().unwrap().replace("scheme = ", "");
    (sandbox, scheme)
}

#[test]
fn thanos_puts_every_copy_where_the_real_code_did() {
    for name in ["hashmod-small", "hashmod-tenant", "ketama", "ketama-zones"] {
        let (sandbox, scheme) = case(&format!("clients/thanos-{name}"));
        let command =
            format!("locate --scheme {scheme} --nodes nodes.csv --keys keys.csv --replicas 3 --all");
        let (found, real) = (sandbox.json(&command), sandbox.rows("replicas.csv"));
        assert_eq!((found.as_array().unwrap().len(), real.len()), (300, 300));
        for (found, real) in found.as_array().unwrap().iter().zip(&real) {
            let copies = serde_json::json!([real["first"], real["second"], real["third"]]);
            assert_eq!(found["replicas"], copies, "{name}: {}", real["key"]);
        }
    }
}

#[test]
fn thanos_keeps_a_down_node_s_copies_and_refuses_a_walk_that_would_not_end() {
    let sandbox = Sandbox::with("nodes.csv", "name,zone,state\na,x,down\nb,y,up\nc,y,up\nd,y,up\n");
    let flags = "--scheme thanos:algorithm=ketama --nodes nodes.csv";
    // Zone x has one node, so that node holds a copy of every series.
    for row in
        sandbox.json(&format!("locate {flags} --replicas 3 --all up down sideways")).as_array().unwrap()
    {
        assert!(row["replicas"].as_array().unwrap().contains(&"a".into()), "{row}");
    }
    let copies = &sandbox.json(&format!("check {flags} --replicas 3"))["copies"];
    assert_eq!((&copies["nodes"][0]["space"], &copies["unserved"]["space"]), (&1.0.into(), &0.0.into()));
    sandbox.refuse(&format!("check {flags} --replicas 4"), &["room for 3", "smallest zone"]);
}

#[test]
fn redis_rb_takes_the_point_before_the_hash() {
    let sandbox = Sandbox::with("nodes.txt", "redis://10.1.1.1:6379/0\nredis://10.2.2.2:6379/0\n");
    for scheme in ["redis-rb:version=4", "ring:hash=crc32,label={node}:{i},first=0,pick=at_or_before"] {
        let answer = sandbox.json(&format!("check --scheme {scheme} --nodes nodes.txt"));
        assert!((answer["nodes"][1]["space"].as_f64().unwrap() - 0.602).abs() < 0.0005, "{answer}");
    }
}

#[test]
fn a_ring_can_cut_three_points_from_each_digest() {
    let sandbox =
        Sandbox::with("servers.txt", String::from_iter((1..=4).map(|host| format!("10.0.0.{host}:11212\n"))));
    let ring = "ring:hash=md5,points=md5x3,vnodes=120,label={node}-{i},first=0";
    let answer =
        sandbox.json(&format!("diff --scheme {ring} --to-scheme twemproxy:hash=md5 --nodes servers.txt"));
    assert!((answer["moved"]["keys"].as_f64().unwrap() - 0.185).abs() < 0.005, "{}", answer["moved"]);
}

#[test]
fn an_option_overrides_the_recipe_and_is_printed_only_if_it_differs() {
    let spec = |text: &str| text.parse::<shardlab::Scheme>().unwrap().to_string();
    assert_eq!(spec("varnish:vnodes=67,pick=NO_WRAP"), "varnish");
    assert_eq!(spec("varnish:vnodes=160,pick=at_or_after"), "varnish:pick=at_or_after,vnodes=160");
    assert_eq!(spec("thanos:algorithm=ketama,vnodes=1e3,tenant=default-tenant"), "thanos:algorithm=ketama");
    assert_eq!(spec("dalli:points=crc32"), "dalli:points=crc32");
    Sandbox::new().refuse("locate --scheme thanos:vnodes=5 --nodes 3 up", &["`vnodes`", "modulo"]);
}

#[test]
fn kafka_takes_the_names_of_its_clients_partitioners() {
    let sandbox = Sandbox::new();
    let command = |name: &str| format!("locate --scheme kafka:partitioner={name} --nodes 50 order-17");
    // FNV-1a of the key was computed apart.
    for (name, partition) in [
        ("org.apache.kafka.clients.producer.internals.DefaultPartitioner", "11"),
        ("CRC32Balancer", "20"),
        ("sarama.NewHashPartitioner", "44"),
        ("ReferenceHash", "4"),
    ] {
        assert_eq!(sandbox.json(&command(name))[0]["node"], partition, "{name}");
    }
    for name in ["RoundRobin", "LeastBytes", "UniformStickyPartitioner", "NewManualPartitioner", "random"] {
        sandbox.refuse(&command(name), &[name, "ignores the key"]);
    }
    sandbox.refuse(&command("LegacyPartitioner"), &["KafkaJS", "not modelled"]);
}

#[test]
fn a_column_that_the_scheme_ignores_gets_a_warning() {
    let sandbox = Sandbox::with("nodes.csv", "name,alias,id,weight\n10.0.0.1:1,a,7,1\n10.0.0.2:1,b,9,2\n");
    for (scheme, ignored) in
        [("ring", "alias id"), ("twemproxy", "id"), ("haproxy", "alias"), ("dubbo", "alias id weight")]
    {
        let warnings = sandbox.warnings(&format!("locate --scheme {scheme} --nodes nodes.csv k"));
        for column in ["alias", "id", "weight"] {
            assert_eq!(
                warnings.contains(&format!("`{column}` column")),
                ignored.contains(column),
                "{warnings}"
            );
        }
    }
    let schemes =
        "scheme = [{ kind = 'ring' }, { kind = 'twemproxy' }]\nworkload = [{ kind = 'uniform', keys = 9 }]";
    sandbox.write("e.toml", format!("trials = 1\nnodes = ['nodes.csv']\n{schemes}"));
    let warnings = sandbox.warnings("run e.toml --no-charts");
    assert!(warnings.contains("`id` column") && !warnings.contains("`alias`"), "{warnings}");
}

#[test]
fn list_gives_options_only_for_what_is_asked_about() {
    let sandbox = Sandbox::new();
    let (all, one) = (sandbox.run("list"), sandbox.run("list varnish"));
    assert!(all.contains("varnish") && !all.contains("vnodes=67"));
    assert!(one.contains("vnodes=67") && !one.contains("dalli"));
    sandbox.refuse("list varnsh", &["did you mean `varnish`"]);
}
