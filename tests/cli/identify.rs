//! `identify`, on placements captured from the real programs.

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::clients::case;
use crate::sandbox::Sandbox;

/// Writes the rows as `where.csv`.
fn observe(sandbox: &Sandbox, rows: impl IntoIterator<Item = [String; 2]>) {
    let mut table = csv::Writer::from_path(sandbox.path("where.csv")).unwrap();
    table.write_record(["key", "node"]).unwrap();
    rows.into_iter().for_each(|row| table.write_record(row).unwrap());
}

/// Observes every sixth row of a case, and gives the first few another node.
fn observe_case(sandbox: &Sandbox, wrong: usize) {
    let real = sandbox.rows("placements.csv");
    let mut rows: Vec<_> =
        real.iter().step_by(6).take(50).map(|row| [row["key"].clone(), row["node"].clone()]).collect();
    for [_, node] in &mut rows[..wrong] {
        *node = real.iter().map(|row| &row["node"]).find(|other| *other != node).unwrap().clone();
    }
    observe(sandbox, rows);
}

fn identify(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.json(&format!("identify --observed where.csv {flags}"))
}

#[test]
fn the_first_rule_agrees_on_all_of_a_case_s_keys_even_with_five_wrong_rows() {
    for (name, wrong) in
        [("clients/dalli-equal", 5), ("clients/groupcache-numbers", 0), ("clients/pymemcache-small", 5)]
    {
        let (sandbox, _) = case(name);
        observe_case(&sandbox, wrong);
        let answer = identify(&sandbox, "--nodes nodes.csv");
        let first = &answer["candidates"][0];
        assert_eq!(
            (&answer["matched"], first["agreed"].as_u64()),
            (&true.into(), Some(50 - wrong as u64)),
            "{answer}"
        );
        let placed = sandbox.json(&format!(
            "locate --scheme {} --nodes nodes.csv --keys keys.csv",
            first["scheme"].as_str().unwrap()
        ));
        for (ours, real) in placed.as_array().unwrap().iter().zip(sandbox.rows("placements.csv")) {
            assert_eq!(ours["node"], real["node"], "{name}: {first}");
        }
    }
}

#[test]
fn the_order_of_the_list_and_a_missing_port_are_found() {
    let (sandbox, _) = case("clients/gomemcache-equal");
    observe_case(&sandbox, 0);
    let names: Vec<_> = sandbox.rows("nodes.csv").into_iter().map(|row| row["name"].clone()).collect();
    sandbox.write("shuffled.txt", [3, 0, 6, 1, 5, 2, 4].map(|node| names[node].as_str()).join("\n"));
    let first = &identify(&sandbox, "--nodes shuffled.txt --scheme gomemcache")["candidates"][0];
    assert_eq!((&first["agreement"], &first["nodes"]), (&1.0.into(), &names.into()));

    let (sandbox, _) = case("clients/uhashring-ketama-equal");
    observe_case(&sandbox, 0);
    for file in ["nodes.csv", "where.csv"] {
        sandbox.write(file, sandbox.read(file).replace(":11211", ""));
    }
    assert_eq!(
        identify(&sandbox, "--nodes nodes.csv --scheme uhashring:hash_fn=ketama")["candidates"][0]["with"],
        "the names with `:11211`"
    );
}

#[test]
fn rules_that_are_the_same_are_one_and_a_telling_key_parts_the_others() {
    let (sandbox, _) = case("kafka/crc32");
    let plain = sandbox.rows("placements.csv").into_iter().filter(|row| !row["key"].contains('{'));
    observe(&sandbox, plain.take(50).map(|row| [row["key"].clone(), row["node"].clone()]));
    let answer = identify(&sandbox, "--nodes 10 --scheme kafka --scheme gomemcache --scheme modulo");
    let candidates = answer["candidates"].as_array().unwrap();
    assert_eq!(candidates[0]["same_as"], serde_json::json!(["kafka:partitioner=crc32", "modulo:hash=crc32"]));
    let (key, nodes) =
        (&answer["telling_keys"][0]["key"], answer["telling_keys"][0]["nodes"].as_array().unwrap());
    assert_ne!(nodes[0], nodes[1]);
    sandbox.write("numbers.txt", String::from_iter((0..10).map(|node| format!("{node}\n"))));
    for (candidate, node) in candidates.iter().zip(nodes) {
        let (scheme, key) = (candidate["scheme"].as_str().unwrap(), key.as_str().unwrap());
        assert_eq!(
            &sandbox.json(&format!("locate --scheme {scheme} --nodes numbers.txt {key}"))[0]["node"],
            node
        );
    }
}

#[test]
fn chance_is_no_match() {
    let sandbox = Sandbox::with("nodes.txt", "a:1\nb:1\nc:1\n");
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut node = || ["a:1", "b:1", "c:1"][rng.random_range(0..3)].to_owned();
    observe(&sandbox, (0..50).map(|key| [format!("user:{key}"), node()]));
    let answer = identify(&sandbox, "--nodes nodes.txt");
    assert_eq!((&answer["matched"], &answer["candidates"]), (&false.into(), &Value::Array(Vec::new())));
    // Any rule with hash tags puts these keys on two nodes, and so has a fair chance of naming both.
    observe(
        &sandbox,
        (0..50).map(|key| [format!("{{{}}}:{key}", key % 2), ["a:1", "c:1"][key % 2].to_owned()]),
    );
    let answer = identify(&sandbox, "--nodes nodes.txt --scheme modulo");
    assert_eq!((&answer["matched"], &answer["candidates"][0]["agreement"]), (&false.into(), &1.0.into()));
}

#[test]
fn one_key_narrows_kafka_s_partitioners_without_settling_them() {
    let sandbox = Sandbox::with("where.csv", "Record key ; Partition\norder-17 ; 20\n");
    let padded = identify(&sandbox, "--nodes 50 --scheme kafka");
    sandbox.write("where.csv", "order-17,20\n");
    let answer = identify(&sandbox, "--nodes 50 --scheme kafka");
    assert_eq!(answer, padded);
    assert_eq!(
        (&answer["matched"], &answer["candidates"][0]["scheme"]),
        (&false.into(), &"kafka:partitioner=crc32".into())
    );
}

#[test]
fn bad_rows_are_refused_with_their_line() {
    let sandbox = Sandbox::with("nodes.txt", "a\nb\n");
    let cases: [(&str, &[&str]); 4] = [
        ("key,node\nk,a\nl,c\n", &["line 3", "`c` is none of the nodes"]),
        ("k,c\nl,a\n", &["line 1", "`c` is none of the nodes"]),
        ("key,node\nk,a\nk,b\n", &["line 3", "another node"]),
        ("key,node\n", &["no keys"]),
    ];
    for (text, phrases) in cases {
        sandbox.write("where.csv", text);
        sandbox.refuse("identify --nodes nodes.txt --observed where.csv", phrases);
    }
    sandbox.refuse("identify --nodes 1001 --observed where.csv", &["1,000"]);
}
