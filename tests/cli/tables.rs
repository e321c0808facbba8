//! Tables as people paste them, under `check --loads`. The expected figures are arithmetic on the rows.

use serde_json::{Value, json};

use crate::loads::{assert_max_mean, column, judged};
use crate::sandbox::Sandbox;

/// Each of these has the loads 1,200, 3,600 and 1,200, so max/mean is 1.8.
const TABLES: &[(&str, [&str; 3])] = &[
    ("   1200 192.168.100.101\n   3600 192.168.100.102\n   1200 192.168.100.103\n", ADDRESSES),
    ("ip,keys\n192.168.100.101,1200\n192.168.100.102,3600\n192.168.100.103,1200\n", ADDRESSES),
    ("   1200 0\n   3600 1\n   1200 2\n", NUMBERS),
    ("shard_id,rows\n0,1200\n1,3600\n2,1200\n", NUMBERS),
    ("node_id,host,redis_port,keys\n4,a,6379,1200\n90,b,7000,3600\n7,c,26379,1200\n", LETTERS),
    ("host,port,keys\na,1,1200\na,2,3600\nb,1,1200\n", ["a:1", "a:2", "b:1"]),
    ("shard 0: 1,200\nshard 1: 3600\nshard 2: 1200\n", ["shard 0", "shard 1", "shard 2"]),
    ("0 = 1200\n1 = 3600\n2 = 1200\n", NUMBERS),
    ("a=1200\nb=3600\nc=1200\n", LETTERS),
    ("a:1200\nb:3600\nc:1200\n", LETTERS),
    ("{\"a\": 1200, \"b\": 3600, \"c\": 1200}", LETTERS),
    ("Row Labels,Sum of keys\na,1200\nb,3600\nc,1200\nGrand Total,6000\n", LETTERS),
    ("node,keys\nAll,6000\na,1200\nb,3600\nc,1200\nAverage,2000\n", LETTERS),
    ("node,keys\na,1200\nb,3600\nc,1200\n合计,6000\n", LETTERS),
    ("1200\ta\n3600\tb\n1200\tc\n6000\t.\n", LETTERS),
    ("| node | keys |\n|---|--:|\n| a | 1200 |\n| b | 3600 |\n| c | 1200 |\n| **Total** | 6000 |\n", LETTERS),
    (MYSQL, NUMBERS),
    (PSQL, LETTERS),
    (SPARK, NUMBERS),
];
const ADDRESSES: [&str; 3] = ["192.168.100.101", "192.168.100.102", "192.168.100.103"];
const NUMBERS: [&str; 3] = ["0", "1", "2"];
const LETTERS: [&str; 3] = ["a", "b", "c"];
const MYSQL: &str = "\
mysql> SELECT id % 3, COUNT(*) FROM t GROUP BY 1 WITH ROLLUP;
+--------+----------+
| id % 3 | COUNT(*) |
+--------+----------+
|      0 |     1200 |
|      1 |     3600 |
|      2 |     1200 |
|   NULL |     6000 |
+--------+----------+
4 rows in set (0.01 sec)
";
const PSQL: &str = "\
app=# SELECT nodename, nodeport, count(*) FROM placements GROUP BY 1, 2;
 nodename | nodeport | count
----------+----------+-------
 a        |     5432 |  1200
 b        |     5433 |  3600
 c        |     9700 |  1200
(3 rows)

app=# ";
const SPARK: &str = "\
+------------+-----+
|partition_id|count|
+------------+-----+
|           0| 1200|
|           1| 3600|
|           2| 1200|
+------------+-----+
";

fn only_quantity(answer: &Value) -> &str {
    let judged: Vec<_> = answer["balance"].as_object().unwrap().keys().collect();
    assert_eq!(judged.len(), 1, "{answer:#}");
    judged[0]
}

#[test]
fn ids_totals_rules_and_footers_are_no_loads() {
    for (table, names) in TABLES {
        for text in [(*table).to_owned(), format!("\u{feff}{}", table.replace('\n', "\r\n"))] {
            let answer = judged(&text, "");
            assert_eq!(column(&answer, "name"), json!(names), "{text}");
            assert_max_mean(&answer, only_quantity(&answer), 1.8);
        }
    }
}

#[test]
fn a_node_that_merely_has_half_the_load_is_kept() {
    assert_max_mean(&judged("node,keys\na,100\nb,100\nc,200\n", ""), "keys", 1.5);
    assert_max_mean(&judged("node,keys\na,100\nb,100\nall,400\n", ""), "keys", 2.0);
}

#[test]
fn the_answer_says_which_column_was_taken_for_what() {
    let read = judged(PSQL, "")["read"].to_string();
    assert!(
        read.contains("names are from `nodename`; the numbers are from `count`; `nodeport` is no load"),
        "{read}"
    );
}

#[test]
fn a_table_that_reads_in_two_ways_is_refused_until_a_flag_settles_it() {
    let numbers = "a,b\n600,100\n200,400\n400,250\n";
    Sandbox::with("t", numbers).refuse("check --loads t", &["--name-column", "--by"]);
    assert_max_mean(&judged(numbers, "--name-column a"), "b", 1.6);
    assert_max_mean(&judged(numbers, "--name-column 2"), "a", 1.5);
    assert_max_mean(&judged(numbers, "--by b"), "b", 1.6);

    let shards = "shardid,host,size\n1,a,100\n2,a,200\n3,b,100\n4,b,0\n";
    Sandbox::with("t", shards).refuse("check --loads t", &["`shardid`", "`host`", "--name-column"]);
    assert_max_mean(&judged(shards, "--name-column shardid"), "size", 2.0);
    assert_max_mean(&judged(shards, "--name-column host"), "size", 1.5);

    Sandbox::with("t", "db,tbl,n\nx,t0,1\nx,t1,2\ny,t0,3\n").refuse("check --loads t", &["--name-column 1"]);
    Sandbox::with("t", "node;disk\na;1,234 GB\nb;0,965 GB\nc;1,100 GB\n").run("check --loads t");
    Sandbox::with("t", "a\t1.234 GB\nb\t987 GB\n")
        .refuse("check --loads t", &["line 1", "thousands or a fraction"]);
}

#[test]
fn an_empty_cell_is_unknown() {
    let answer = judged("node,keys\na,100\nb,\nc,300\n", "");
    assert_eq!(column(&answer, "keys"), json!([100, null, 300]));
    assert_max_mean(&answer, "keys", 1.5);

    let closed = "\
index shard prirep state   docs store node
open  0     p      STARTED  100   1mb a
open  1     p      STARTED  300   3mb b
shut  0     p      STARTED            c
";
    assert_max_mean(&judged(closed, ""), "bytes", 1.5);
}

fn prometheus(metric: Value, series: [[u32; 4]; 2]) -> String {
    let result = |(name, values): (&str, [u32; 4])| {
        let samples: Vec<_> =
            (0..).zip(values).map(|(step, value)| json!([60 * step, value.to_string()])).collect();
        let mut labels = metric.clone();
        labels["instance"] = name.into();
        json!({"metric": labels, "values": samples})
    };
    let results: Vec<_> = ["a", "b"].into_iter().zip(series).map(result).collect();
    json!({"status": "success", "data": {"resultType": "matrix", "result": results}}).to_string()
}

#[test]
fn a_counter_is_judged_by_its_increase_across_a_restart() {
    // The first gains 30, and the second 90, of which 30 are since it started again.
    let series = [[9000, 9010, 9020, 9030], [500, 530, 30, 60]];
    let answer = judged(&prometheus(json!({"__name__": "commands_total"}), series), "");
    assert_eq!(column(&answer, "increase"), json!([30, 90]));
    assert_max_mean(&answer, only_quantity(&answer), 1.5);

    let nameless = prometheus(json!({}), series);
    Sandbox::with("t", &nameless).refuse("check --loads t", &["--by increase", "--by mean"]);
    assert_max_mean(&judged(&nameless, "--by increase"), "increase", 1.5);

    let one_reading = "commands_total{instance=\"a\"} 100\ncommands_total{instance=\"b\"} 300\n";
    Sandbox::with("t", one_reading).refuse("check --loads t", &["rate(commands_total[5m])", "--by load"]);
    assert_max_mean(&judged(one_reading, "--by load"), "load", 1.5);
}

#[test]
fn haproxy_s_statistics_give_its_servers_alone() {
    let answer = Sandbox::with("t", fixture("show-stat.csv")).json("check --loads t");
    assert_eq!(column(&answer, "name"), json!(["c1", "c2", "c3"]));
    assert_max_mean(&answer, "stot", 1.8);
}

#[test]
fn a_consumer_group_gives_each_partition_s_offset_and_lag() {
    let answer = Sandbox::with("t", fixture("consumer-group.txt")).json("check --loads t");
    let partitions = answer.get("partitions").filter(|partitions| partitions.is_object()).unwrap_or(&answer);
    assert_max_mean(partitions, "log-end-offset", 1.8);
    assert_max_mean(partitions, "lag", 2.7);
}

#[test]
fn masked_addresses_are_told_apart_by_their_host_ids() {
    let row = |load, id| {
        format!("UN  x.x.x.x  {load} GiB  256  ?  {id}1636369-8b52-4b4a-97b7-50923ceb3ffd  rack1\n")
    };
    let head = "Datacenter: dc1\n===\n--  Address  Load  Tokens  Owns  Host ID  Rack\n";
    assert_max_mean(&judged(&[head, &row(12, 1), &row(36, 2), &row(12, 3)].concat(), ""), "bytes", 1.8);
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(crate::sandbox::repository("tests/fixtures/loads").join(name)).unwrap()
}
