//! The script for Slurm, against stand-ins for the programs that it calls.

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
