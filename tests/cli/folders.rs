//! Results are replaced whole, and the user's own files are left alone.

use std::fs;

use crate::sandbox::{SMALL, Sandbox};

#[test]
fn a_new_run_keeps_the_users_files_and_no_old_chart() {
    let sandbox = Sandbox::with("e.toml", SMALL.replace("[1, 10, 100]", "10"));
    sandbox.run("run e.toml");
    sandbox.run("plot results/e --png");
    assert!(sandbox.files("results/e").keys().any(|name| name.ends_with(".png")));
    let mine = ["charts/mine.svg", "deep/er/data.csv", "notes.txt"];
    mine.iter().for_each(|name| sandbox.write(&format!("results/e/{name}"), name));

    sandbox.run("run e.toml --seed 2 --no-charts");
    let files = sandbox.files("results/e");
    let mut expected = [&mine[..], &["balance.csv", "manifest.toml", "movement.csv", "summary.csv"]].concat();
    expected.sort_unstable();
    assert_eq!(files.keys().collect::<Vec<_>>(), expected);
    assert!(mine.iter().all(|name| files[*name] == name.as_bytes()));
    assert_eq!(fs::read_dir(sandbox.path("results")).unwrap().count(), 1);
}

#[test]
fn a_file_that_the_program_did_not_write_is_never_replaced() {
    for name in ["summary.csv", "report.html", "manifest.toml", "charts/cv-keys-by-vnodes.svg"] {
        let sandbox = Sandbox::with("e.toml", SMALL);
        sandbox.write(&format!("results/e/{name}"), "mine");
        sandbox.refuse("run e.toml", &[name, "move it away"]);
        assert_eq!(
            sandbox.files("results/e").into_iter().collect::<Vec<_>>(),
            [(name.to_owned(), b"mine".to_vec())]
        );
    }
}

#[cfg(unix)]
#[test]
fn a_killed_or_interrupted_run_leaves_the_earlier_results_whole() {
    for signal in ["KILL", "INT"] {
        let sandbox = Sandbox::with("e.toml", SMALL);
        sandbox.run("run e.toml");
        let before = sandbox.files("results/e");

        let mut long_run = sandbox.start_writing("run e.toml --trials 1000000 --threads 1", 1000);
        let rival = sandbox.command("run e.toml").output().unwrap();
        // A shell's background job ignores Ctrl-C, so the run is killed in any case.
        sandbox.shell(&format!("kill -{signal} {}", long_run.id()));
        long_run.kill().unwrap();
        assert!(!long_run.wait().unwrap().success());
        assert!(String::from_utf8_lossy(&rival.stderr).contains("another run is writing"));
        assert!(sandbox.files("results/e") == before);

        sandbox.run("run e.toml");
        assert!(sandbox.files("results/e") == before);
        assert!(!sandbox.path("results/.e.work").exists());
    }
}

/// A limit on the size of files makes writes fail as a full disk does, each limit at another stage.
#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_earlier_results_whole() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml");
    let before = sandbox.files("results/e");
    for command in ["run e.toml --seed 2", "plot results/e"] {
        for blocks in [0, 1, 8, 24, 64] {
            let said =
                sandbox.shell(&format!("trap '' XFSZ; ulimit -f {blocks}; shardlab {command} 2>&1; echo $?"));
            assert!(
                said.contains("File too large") && said.ends_with("\n2\n"),
                "{command}, {blocks}: {said}"
            );
            assert!(sandbox.files("results/e") == before, "{command}, {blocks}");
        }
    }
}

#[cfg(unix)]
#[test]
fn an_unwritable_folder_is_refused_by_name() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml --no-charts");
    let before = sandbox.files("results");
    sandbox.shell("cp \"$(command -v shardlab)\" . && chmod -R a+rX . && chmod a-w results");
    let mut command = std::process::Command::new(sandbox.path("shardlab"));
    // Root may write anywhere.
    if sandbox.path("").metadata().unwrap().uid() == 0 {
        command.uid(65534);
    }
    let output = command.args(["run", "e.toml"]).current_dir(sandbox.path("")).output().unwrap();
    sandbox.shell("chmod u+w results");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("results: Permission denied") && message.contains("permissions"), "{message}");
    assert!(sandbox.files("results") == before);
}

#[test]
fn files_stranded_by_a_kill_during_the_swap_are_brought_back() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml --no-charts");
    for (name, bytes) in sandbox.files("results/e") {
        sandbox.write(&format!("results/.e.work/swap/{name}"), bytes);
    }
    sandbox.write("results/.e.work/swap/notes.txt", "mine");
    sandbox.run("run e.toml --no-charts");
    assert_eq!(sandbox.read("results/e/notes.txt"), "mine");
    assert!(!sandbox.path("results/.e.work").exists());
}

#[test]
fn a_manifest_cannot_make_the_program_delete_outside_its_folder() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml --no-charts");
    let manifest = sandbox.read("results/e/manifest.toml");
    sandbox.write(
        "results/e/manifest.toml",
        manifest.replace("files = [", "files = ['charts/../../../e.toml', "),
    );
    sandbox.run("plot results/e");
    sandbox.run("run e.toml --no-charts");
    assert_eq!(sandbox.read("e.toml"), SMALL);
}

#[cfg(unix)]
#[test]
fn a_link_in_place_of_the_charts_is_refused_before_any_work() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml");
    sandbox.run("run e.toml --shard 1/1 --out shard");
    sandbox.shell("mv results/e/charts www && ln -s ../../www results/e/charts");
    let before = sandbox.files("");
    for command in ["run e.toml --trials 1000000", "merge shard/e"] {
        sandbox.refuse(command, &["charts is a link", "remove the link"]);
        assert!(sandbox.files("") == before);
    }
    sandbox.shell("rm results/e/charts");
    sandbox.run("run e.toml");
}

#[cfg(unix)]
#[test]
fn new_results_keep_the_modes_of_the_old() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml");
    sandbox.write("results/e/private/notes.txt", "mine");
    let modes =
        [("", 0o700), ("charts", 0o750), ("private", 0o710), ("summary.csv", 0o600), ("report.html", 0o640)];
    let path = |name: &str| sandbox.path("results/e").join(name);
    for (name, mode) in modes {
        fs::set_permissions(path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    for command in ["run e.toml --seed 2", "plot results/e"] {
        sandbox.run(command);
        for (name, mode) in modes {
            assert_eq!(
                path(name).metadata().unwrap().permissions().mode() & 0o777,
                mode,
                "{command}: {name}"
            );
        }
    }
}
