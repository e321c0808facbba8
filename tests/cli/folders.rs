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
    assert_eq!(Vec::from_iter(files.keys()), expected);
    assert!(mine.iter().all(|name| files[*name] == name.as_bytes()));
    assert_eq!(fs::read_dir(sandbox.path("results")).unwrap().count(), 1);
}

#[test]
fn a_file_that_the_program_did_not_write_is_never_replaced() {
    for name in ["summary.csv", "report.html", "manifest.toml", "charts/cv-keys-by-vnodes.svg"] {
        let sandbox = Sandbox::with("e.toml", SMALL);
        sandbox.write(&format!("results/e/{name}"), "mine");
        sandbox.refuse("run e.toml", &[name, "move it away"]);
        assert_eq!(Vec::from_iter(sandbox.files("results")), [(format!("e/{name}"), b"mine".to_vec())]);
    }
}

#[test]
fn a_killed_run_leaves_the_earlier_results_whole() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    sandbox.run("run e.toml");
    let before = sandbox.files("results/e");

    let mut long_run = sandbox.command("run e.toml --trials 1000000 --threads 1").spawn().unwrap();
    let has_rows =
        || fs::metadata(sandbox.path("results/.e.work/new/balance.csv")).is_ok_and(|file| file.len() > 1000);
    while !has_rows() && long_run.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let rival = sandbox.command("run e.toml").output().unwrap();
    long_run.kill().unwrap();
    long_run.wait().unwrap();
    assert!(String::from_utf8_lossy(&rival.stderr).contains("another run is writing"));
    assert!(sandbox.files("results/e") == before);

    sandbox.run("run e.toml");
    assert!(sandbox.files("results/e") == before);
    assert!(!sandbox.path("results/.e.work").exists());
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
