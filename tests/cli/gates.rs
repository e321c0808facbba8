//! Gates that cannot pass wrongly, and pages that are safe to pass round.

use serde_json::{Value, json};

use crate::alerts::three_masters;
use crate::sandbox::Sandbox;

fn gate(sandbox: &Sandbox, command: &str, status: i32) -> Value {
    let output = sandbox.finish(&format!("{command} --format json"), status);
    let gate = serde_json::from_slice::<Value>(&output.stdout).unwrap()["gate"].clone();
    assert_eq!(gate["passed"], status == 0, "{command}");
    gate
}

#[test]
fn unserved_load_fails_any_gate_unless_it_is_allowed() {
    let sandbox = Sandbox::with("down.txt", three_masters("master,fail"));
    sandbox.write("loads.csv", "node,keys\n10.0.0.1:6379,1000\n10.0.0.3:6379,1000\n");
    for command in [
        "check --config down.txt --max-mean 1.1",
        "check --config down.txt --loads loads.csv --max-mean 1.1",
        "diff --scheme slots --nodes 3 --change fail:middle --max-moved 10%",
    ] {
        let breach = &gate(&sandbox, command, 1)["breaches"][0];
        assert_eq!((&breach["figure"], &breach["limit"]), (&json!("unserved"), &json!(0.0)));
        assert!((breach["value"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-3);
        gate(&sandbox, &format!("{command} --max-unserved 34%"), 0);
    }
    assert_eq!(sandbox.json("check --config down.txt").get("gate"), Some(&Value::Null));
}

#[test]
fn a_lost_quorum_fails_any_gate_where_the_system_needs_one() {
    let sandbox = Sandbox::new();
    let two_down = "--nodes 3 --change fail:first --change fail:last";
    for limit in ["check --max-mean 9", "diff --max-moved 100%"] {
        let breach =
            &gate(&sandbox, &format!("{limit} --scheme cassandra:rf=3 {two_down}"), 1)["breaches"][0];
        assert_eq!((&breach["figure"], &breach["value"]), (&json!("without_quorum"), &json!(1.0)));
        gate(&sandbox, &format!("{limit} --scheme cassandra:rf=3 --nodes 3 --change fail:first"), 0);
        gate(&sandbox, &format!("{limit} --scheme opensearch:rf=3 {two_down}"), 0);
    }
}

#[test]
fn a_gate_that_cannot_see_all_the_load_exits_with_2() {
    let sandbox = Sandbox::with("nodes.txt", three_masters("master"));
    sandbox.write("loads.csv", "node,keys\n10.0.0.1:6379,1000\n10.0.0.2:6379,1000\n10.0.0.33:6379,9000\n");
    gate(&sandbox, "check --config nodes.txt --loads loads.csv --max-mean 1.1", 2);

    let located = sandbox.run("locate --config nodes.txt --workload uniform:keys=3000 --format csv");
    let of_first = located.lines().filter_map(|line| line.strip_suffix(",10.0.0.1:6379"));
    sandbox.write("keys.txt", of_first.collect::<Vec<_>>().join("\n"));
    let line = |job| format!("2026-03-04 10:00:00 INFO worker {job} finished the job in 5 ms\n");
    sandbox.write("worker.log", (0..300).map(line).collect::<String>());
    for keys in ["keys.txt", "worker.log"] {
        gate(
            &sandbox,
            &format!("diff --config nodes.txt --keys {keys} --change remove:last --max-moved 90%"),
            2,
        );
        gate(&sandbox, &format!("check --config nodes.txt --keys {keys} --max-mean 1.1"), 2);
        assert_eq!(sandbox.json(&format!("check --config nodes.txt --keys {keys}"))["status"], "unknown");
    }
}

#[test]
fn the_outcome_is_in_what_ci_keeps() {
    let sandbox = Sandbox::new();
    let check = "check --scheme slots:slots=4 --nodes 3 --max-mean 1.1";
    let breach = &gate(&sandbox, check, 1)["breaches"][0];
    assert_eq!(json!([breach["figure"], breach["value"], breach["limit"]]), json!(["max_mean", 1.5, 1.1]));
    let markdown = sandbox.finish(&format!("{check} --format markdown --html page.html"), 1).stdout;
    for text in [String::from_utf8(markdown).unwrap(), sandbox.read("page.html")] {
        assert!(text.contains("gate failed") && text.contains("is 1.500, above --max-mean 1.1"), "{text}");
    }
}

#[test]
fn pages_and_markdown_hold_no_secret_unless_asked() {
    let token = "9f2c7e41b8a04d6593ce17f0a2d85b36".repeat(2);
    let pages: String = (0..2000).map(|page| format!("page:{page},20,10\n")).collect();
    let keys = format!(
        "key,requests,bytes\nsession:{token},40000,9000\nreset:maria.keller@example.org,30000,10\n{pages}"
    );
    let sandbox = Sandbox::with("keys.csv", keys);
    let log = (0..3000)
        .map(|line| if line % 2 == 0 { format!("session:{token}\n") } else { format!("page:{line}\n") });
    sandbox.write("log.txt", log.collect::<String>());
    for command in [
        "check --keys keys.csv --html page.html",
        "check --keys log.txt --window 1000 --html page.html",
        "diff --keys keys.csv --change add:1 --html page.html",
        "diff --keys keys.csv --change replace:3@first --list",
        "rebalance --keys keys.csv",
        "advise --keys keys.csv",
        "locate --keys keys.csv",
    ] {
        let command = format!("{command} --scheme redis-cluster --nodes 3");
        assert!(sandbox.run(&command).contains(&token[..12]), "{command}");
        let markdown = sandbox.run(&format!("{command} --format markdown"));
        for text in [markdown, sandbox.read("page.html")] {
            assert!(
                text.contains("session:") && !text.contains(&token[..6]) && !text.contains("keller"),
                "{command}"
            );
        }
        let whole = sandbox
            .run(&format!("{} --format markdown --show-keys", command.replace("page.html", "whole.html")));
        assert!(whole.contains(&token[..12]), "{command}");
    }
    assert!(sandbox.read("whole.html").contains("maria.keller@example.org"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_page_keeps_its_mode() {
    let rewrite =
        "touch p.html; chmod 600 p.html; shardlab check --scheme ring --nodes 4 --html p.html >/dev/null";
    assert_eq!(Sandbox::new().shell(&format!("umask 022; {rewrite}; stat -c %a p.html")), "600\n");
}

#[cfg(target_os = "linux")]
#[test]
fn copies_give_an_answer_or_a_refusal_under_any_memory_limit() {
    for megabytes in [150, 200, 300, 450] {
        let check = "shardlab check --scheme ring:vnodes=1000 --nodes 2000 --replicas 3";
        let said = Sandbox::new().shell(&format!("ulimit -v {megabytes}000; {check} 2>&1; echo $?"));
        assert!(
            said.ends_with("\n0\n") || said.contains("B of memory") && said.ends_with("\n2\n"),
            "{said:.500}"
        );
    }
}
