//! Real systems' files in `locate` and in experiments.

use crate::sandbox::{Sandbox, number, one, parse_csv, repository, select};

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(repository(&format!("tests/fixtures/systems/{path}"))).unwrap()
}

#[test]
fn locate_reads_a_config_whatever_it_is_called() {
    let sandbox = Sandbox::with("some-file", fixture("haproxy/consistent/haproxy.cfg"));
    let captured = crate::sandbox::parse_csv(&fixture("haproxy/consistent/placements.csv"));
    sandbox.write("keys.txt", captured.iter().map(|row| format!("{}\n", row["key"])).collect::<String>());
    let located = sandbox.run("locate --config some-file --keys keys.txt --format csv");
    let located = crate::sandbox::parse_csv(located.as_bytes());
    assert!(located.iter().map(|row| &row["node"]).eq(captured.iter().map(|row| &row["node"])));
    sandbox.refuse("locate --config some-file --pool other key", &["some-file", "unknown backend", "cache"]);
}

#[test]
fn locate_follows_changes_in_order() {
    let sandbox = Sandbox::with("n.txt", "a\nb\nc\n");
    let output = sandbox.run(
        "locate --scheme redis-cluster --nodes n.txt --change remove:c --change remove:a --format csv foo",
    );
    assert_eq!(output, "key,node\nfoo,b\n");
}

#[test]
fn an_experiment_compares_a_config_with_other_schemes_on_its_nodes() {
    let sandbox = Sandbox::with("pool.yml", fixture("twemproxy/ketama-hash-tag/nutcracker.yml"));
    let summary = sandbox.summary(
        "config = 'pool.yml'\ntrials = 2\nchanges = 'fail:first'
         scheme = [{ kind = 'ring' }]\nworkload = [{ kind = 'uniform', keys = 100 }]",
    );
    assert!(summary.iter().all(|row| row["cluster"] == "pool.yml" && row["nodes"] == "5"));
    let after =
        |kind, metric| number(one(&summary, &format!("kind={kind} measure=space metric={metric}")), "mean");
    // This pool does not eject servers, so a failure moves nothing and about a fifth goes unserved.
    assert_eq!((after("twemproxy", "moved"), after("ring", "unserved")), (0.0, 0.0));
    assert!((after("twemproxy", "unserved") - 0.2).abs() < 0.05);
    assert!(sandbox.read("results/e/manifest.toml").contains("\"pool.yml\" = \""));
}

#[test]
fn each_config_of_an_experiment_runs_on_its_own_nodes() {
    let sandbox = Sandbox::with("a.conf", fixture("nginx/consistent/nginx.conf"));
    sandbox.write("b.cfg", fixture("haproxy/map-based/haproxy.cfg"));
    let summary = sandbox.summary(
        "trials = 1\nscheme = [{ config = 'a.conf' }, { config = 'b.cfg', pool = 'cache' }]
         workload = [{ kind = 'uniform', keys = 100 }]",
    );
    let layouts = select(&summary, "measure=keys metric=cv")
        .into_iter()
        .map(|row| format!("{} {}", row["kind"], row["cluster"]));
    assert_eq!(layouts.collect::<Vec<_>>(), ["nginx a.conf", "haproxy b.cfg#cache"]);
    sandbox.run("plot results/e");
}

#[test]
fn what_a_system_cannot_do_is_marked_and_the_rest_runs() {
    let summary = Sandbox::new().summary(
        "trials = 2\nnodes = 3\nchanges = ['remove:last', 'reweight:first=1.5']
         scheme = [{ kind = ['kafka', 'nginx'] }]\nworkload = [{ kind = 'uniform', keys = 100 }]",
    );
    assert!(
        select(&summary, "kind=kafka change=remove:last")
            .iter()
            .all(|row| row["note"].starts_with("hypothetical"))
    );
    let marked = one(&summary, "kind=nginx change=reweight:first=1.5");
    assert!(
        marked["note"].starts_with("unsupported") && marked["mean"].is_empty() && marked["trials"] == "0"
    );
    assert_eq!(one(&summary, "kind=nginx change=remove:last measure=keys metric=moved")["note"], "");
}

/// Returns the distinct values of one column of a command's CSV, in order.
fn column(sandbox: &Sandbox, arguments: &str, name: &str) -> Vec<String> {
    let rows = parse_csv(sandbox.run(&format!("{arguments} --format csv")).as_bytes());
    let mut values: Vec<String> = rows.iter().map(|row| row[name].clone()).collect();
    values.sort();
    values.dedup();
    values
}

#[test]
fn nginx_includes_are_followed_from_the_main_files_folder() {
    let main = b"# M\xfcller\nhttp { include mime.types; include conf.d/*.conf; }";
    let sandbox = Sandbox::with("etc/nginx.conf", main);
    sandbox.refuse("check --config etc/nginx.conf", &["no upstream", "line 2", "include conf.d/*.conf"]);
    sandbox.write(
        "etc/conf.d/pool.conf",
        "upstream pool {\nhash $uri; include servers/*; include conf.d/*.none; }",
    );
    sandbox.write("etc/conf.d/.pool.conf", "an editor's copy");
    sandbox.refuse("check --config etc/nginx.conf", &["pool.conf: line 2", "include servers/*"]);
    sandbox.write("etc/servers/b", "server 10.0.0.1;");
    sandbox.write("etc/servers/a", "server 10.0.0.2;");
    let nodes = sandbox.json("check --config ./etc/nginx.conf")["nodes"].clone();
    assert_eq!(nodes.as_array().unwrap().len(), 2);
    // The CRC-32 of `a` is 0xe8b7be43, so nginx picks entry 0x68b7 modulo 2, from the second file.
    assert_eq!(column(&sandbox, "locate --config etc/nginx.conf a", "node"), ["10.0.0.1"]);

    sandbox.summary("config = 'etc/nginx.conf'\ntrials = 1\nworkload = [{ kind = 'uniform', keys = 9 }]");
    assert!(sandbox.read("results/e/manifest.toml").contains("servers/a\" = \""));
    sandbox.write("etc/servers/c", "include servers/c;");
    sandbox.refuse("check --config etc/nginx.conf", &["include itself"]);
}

#[test]
fn each_side_of_a_diff_is_asked_for_its_own_pool() {
    let sandbox = Sandbox::with("one.yml", "a:\n  servers: ['a:1:1']\n");
    sandbox.write("two.yml", "b:\n  servers: ['a:1:1']\nc:\n  servers: ['a:1:1']\n");
    sandbox.write("nodes.txt", format!("{:040x} a:1 master - 0 0 1 connected 0-16383\n", 1));
    sandbox.refuse("diff --config one.yml --to-config two.yml", &["b, c", "--to-pool"]);
    sandbox.refuse("diff --config one.yml --pool a --to-config two.yml", &["b, c", "--to-pool"]);
    sandbox.run("diff --config two.yml --pool b --to-config nodes.txt --workload uniform:keys=9");
    sandbox.refuse("check --scheme ring --nodes two.yml", &["give it as --config"]);
}

#[test]
fn kafkas_nodes_are_partition_numbers() {
    let sandbox = Sandbox::with("partitions.txt", "0\n1\n2\n");
    // Java's murmur2 of this key, modulo 50, is 11.
    for nodes in ["50", "49 --change add:1", "partitions.txt --change add:47"] {
        let locate = format!("locate --scheme kafka:partitioner=murmur2_random --nodes {nodes} order-17");
        assert_eq!(column(&sandbox, &locate, "node"), ["11"]);
    }
    assert_eq!(column(&sandbox, "check --scheme kafka --nodes 3", "name"), ["0", "1", "2"]);
    for sides in [
        "--scheme kafka --to-nodes 4",
        "--scheme kafka --change add:1",
        "--scheme kafka --to-scheme modulo --to-nodes 4",
        "--scheme modulo --to-scheme kafka --to-nodes 4",
    ] {
        let diff = format!("diff --nodes 3 --workload uniform:keys=500 {sides}");
        assert_eq!(column(&sandbox, &diff, "from"), ["0", "1", "2"], "{sides}");
        assert_eq!(column(&sandbox, &diff, "to"), ["0", "1", "2", "3"], "{sides}");
    }
    assert!(sandbox.warnings("locate --scheme kafka --nodes 3 --change remove:0 key").contains("old names"));
    sandbox.refuse("locate --scheme kafka:partitioner=random --nodes 3 key", &["no fixed partition"]);
}

#[test]
fn an_experiment_names_kafkas_partitions_by_number() {
    let sandbox = Sandbox::new();
    sandbox.summary(
        "trials = 1\nnodes = 2\nchanges = 'add:1'\nsnapshot = ['kafka']
         scheme = [{ kind = 'kafka' }]\nworkload = [{ kind = 'uniform', keys = 100 }]",
    );
    let loads = sandbox.rows("results/e/loads.csv");
    assert_eq!(loads.iter().map(|row| &row["node"]).collect::<Vec<_>>(), ["0", "1", "0", "1", "2"]);
}

#[test]
fn a_scheme_beside_two_configs_applies_to_both() {
    let pool = "p:\n  servers:\n   - a:1:1\n   - b:1:1\n   - c:1:1\n";
    let sandbox = Sandbox::with("a.yml", pool);
    sandbox.write("b.yml", format!("{pool}   - d:1:1\n"));
    let diff = "diff --config a.yml --scheme ring --to-config b.yml --workload uniform:keys=500";
    // On a ring, keys move only to the newcomer.
    assert_eq!(column(&sandbox, diff, "to"), ["d:1"]);
    assert_eq!(column(&sandbox, &format!("{diff} --to-scheme twemproxy:hash=md5"), "to").len(), 4);
}
