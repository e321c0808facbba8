//! The shell scripts and the shell in the docs, against stand-ins for the programs that they call.

use std::fs;

use crate::sandbox::{Sandbox, repository};

/// Runs a script with the sandbox's `bin` first on the path. Returns all that it said, and its status.
fn run_script(sandbox: &Sandbox, script: &str, arguments: &str) -> String {
    let script = repository("scripts").join(script);
    sandbox.shell(&format!(
        "chmod +x bin/*; PATH=$PWD/bin:$PATH '{}' {arguments} 2>&1; echo $?",
        script.display()
    ))
}

fn with_slurm(max_array_size: u32) -> Sandbox {
    let sandbox = Sandbox::with("bin/sbatch", "#!/bin/sh\necho \"$*\" >>submitted\necho 7\n");
    sandbox.write("bin/scontrol", format!("#!/bin/sh\necho 'MaxArraySize            = {max_array_size}'\n"));
    sandbox
}

#[test]
fn an_array_option_is_for_the_shards_and_not_for_the_merge() {
    for option in ["--array 1-4%2", "--array=1-4%2", "-a 1-4%2", "-a1-4%2"] {
        let sandbox = with_slurm(1001);
        let said = run_script(&sandbox, "slurm.sh", &format!("4 out quick -- {option} --time 5"));
        assert!(said.ends_with("\n0\n"), "{said}");
        let submitted = sandbox.read("submitted");
        let (shards, merge) = submitted.split_once('\n').unwrap();
        assert!(shards.contains("--time 5 --array 1-4%2 "), "{shards}");
        assert!(merge.contains("--time 5") && !merge.contains("1-4"), "{merge}");
    }
}

#[test]
fn an_array_that_cannot_work_is_not_submitted() {
    for (arguments, phrase) in [
        ("1001 out quick", "at most 1000"),
        ("4 out quick -- --array 0-3", "from 1 to 4"),
        ("4 out quick -- --array 1,3-5%2", "from 1 to 4"),
    ] {
        let sandbox = with_slurm(1001);
        let said = run_script(&sandbox, "slurm.sh", arguments);
        assert!(said.contains(phrase) && said.ends_with("\n2\n"), "{said}");
        assert!(!sandbox.path("submitted").exists());
    }
    assert!(run_script(&with_slurm(4001), "slurm.sh", "2000 out quick").ends_with("\n0\n"));
}

/// Node 1 has the slots below 100, and one key. Every reply is slow, and is followed by its time as redis-cli's is.
const REDIS_CLI: &str = r#"#!/usr/bin/env bash
port=${*: -2:1}
echo "$port" >>started
id() { printf '%040d' "$1"; }
while read -r command; do
echo "$port $command" >>asked
case $command in
'"') echo "Invalid argument(s)"; continue ;;
"CLUSTER MYID") echo "\"$(id "$port")\"" ;;
"CLUSTER INFO") echo cluster_state:ok ;;
"CLUSTER NODES")
    echo "$(id 1) a:1@9 master - 0 0 1 connected 0-99 [7->-$(id 3)]"
    echo "$(id 2) a:2@9 master - 0 0 2 connected 100-16383"
    echo "$(id 3) a:3@9 slave $(id 2) 0 0 2 connected" ;;
"CLUSTER GETKEYSINSLOT"*) if [[ -e moved ]]; then echo "(empty array)"; else echo '1) "k"'; fi ;;
"MIGRATE a "*) touch moved; echo OK ;;
*) echo OK ;;
esac
echo "(0.60s)"
done
"#;

fn with_plan(moves: &str) -> Sandbox {
    let sandbox = Sandbox::with("bin/redis-cli", REDIS_CLI);
    sandbox.write("plan.csv", format!("slot,from,to\n{moves}\n"));
    sandbox
}

#[test]
fn a_plan_survives_slow_replies_and_gives_the_target_the_password() {
    let sandbox = with_plan("5,a:1,a:2");
    let said = run_script(&sandbox, "apply-plan.sh", "plan.csv -a pw --no-auth-warning");
    assert!(said.ends_with("done: 1 slots\n0\n"), "{said}");
    assert!(sandbox.read("asked").contains(r#"REPLACE AUTH "\x70\x77" KEYS "k""#));
}

#[test]
fn each_node_gets_one_client_and_a_dry_run_moves_nothing() {
    let sandbox = with_plan("5,a:1,a:2\n6,a:1,a:2\n100,a:1,a:2");
    for arguments in ["--dry-run plan.csv", "plan.csv --dry-run"] {
        let said = run_script(&sandbox, "apply-plan.sh", arguments);
        assert!(said.ends_with("2 of 3 slots would move, and nothing was changed\n0\n"), "{said}");
    }
    assert!(!sandbox.read("asked").contains("SETSLOT 5") && !sandbox.path("moved").exists());
    fs::remove_file(sandbox.path("started")).unwrap();
    assert!(run_script(&sandbox, "apply-plan.sh", "plan.csv").ends_with("done: 3 slots\n0\n"));
    assert_eq!(sandbox.read("started"), "1\n2\n");
}

#[test]
fn a_plan_that_would_fail_half_way_is_refused_before_its_first_move() {
    for (second_move, options, phrase) in [
        ("6,a:2,a:3", "", "a:3 is not a master"),
        ("6,a:1,a:1", "", "the same node"),
        ("6,a:1,a:4", "", "a:4"),
        ("7,a:1,a:2", "", "another move"),
        ("5,a:2,a:1", "", "both move slot 5"),
        ("6,a:1,a:2", "-u redis://me:secret@a", "-u cannot be used"),
    ] {
        let sandbox = with_plan(&format!("5,a:1,a:2\n{second_move}"));
        let said = run_script(&sandbox, "apply-plan.sh", &format!("plan.csv {options}"));
        assert!(said.contains(phrase) && said.ends_with("Nothing was moved\n2\n"), "{said}");
        assert!(!said.contains("secret"));
        assert!(!fs::read_to_string(sandbox.path("asked")).unwrap_or_default().contains("SETSLOT 5"));
    }
}

#[test]
fn the_docs_ask_every_master_that_has_not_failed() {
    let page = fs::read_to_string(repository("docs/uneven.md")).unwrap();
    let program = page.split("awk '").nth(1).unwrap().split('\'').next().unwrap();
    let flags =
        ["myself,master,nofailover", "master,fail?", "master,fail", "slave,nofailover", "master,noaddr"];
    let nodes: String =
        flags.iter().zip(1..).map(|(flags, port)| format!("id a:{port}@9,host {flags} -\n")).collect();
    assert_eq!(Sandbox::with("nodes.txt", nodes).shell(&format!("awk '{program}' nodes.txt")), "a:1\na:2\n");
}
