//! Help, completions, colour, narrow terminals and closed pipes.

use std::process::Stdio;

use crate::sandbox::{SMALL, Sandbox};

#[test]
fn every_command_has_an_example_and_completions() {
    let sandbox = Sandbox::new();
    let (help, completions) = (sandbox.run("--help"), sandbox.run("completions bash"));
    let listed = help.lines().take_while(|line| *line != "Options:").filter(|line| line.starts_with("  "));
    let commands: Vec<_> = listed
        .filter_map(|line| line.split(' ').nth(2))
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.len() >= 11);
    for command in commands {
        let help = sandbox.run(&format!("{command} --help"));
        assert!(help.split_once("\nExample").unwrap().1.contains(&format!("shardlab {command}")), "{help}");
        assert!(completions.contains(&format!("shardlab,{command})")), "{command}");
    }
}

#[test]
fn no_color_turns_colour_off() {
    let has_colour = |more: &str| {
        let line = format!("unset NO_COLOR; CLICOLOR_FORCE=1 {more} shardlab --help");
        Sandbox::new().shell(&line).contains('\u{1b}')
    };
    assert!(has_colour("") && !has_colour("NO_COLOR=1"));
}

#[test]
fn output_fits_a_narrow_terminal() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    let cluster = "--nodes 5 --workload zipf:keys=1000";
    for command in [
        "list".to_owned(),
        "run e.toml --no-charts".to_owned(),
        format!("check --scheme ring {cluster}"),
        format!("diff --scheme ring --change add:1 {cluster}"),
        format!("rebalance --scheme slots {cluster}"),
        "advise --nodes 5 --max-mean 1.2".to_owned(),
    ] {
        let output = sandbox.shell(&format!("COLUMNS=60 shardlab {command}"));
        // A command stays on one line, so that it can be copied.
        let mut prose = output.lines().filter(|line| !line.starts_with("    shardlab "));
        assert!(prose.all(|line| line.chars().count() <= 60), "{output}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_hides_no_failed_gate() {
    let sandbox = Sandbox::with("e.toml", SMALL);
    let cluster = "--scheme ring --nodes 5 --workload uniform:keys=50000";
    for (command, status) in [
        ("list".to_owned(), 0),
        ("completions zsh".to_owned(), 0),
        ("keys --workload uniform".to_owned(), 0),
        ("run e.toml quick --no-charts".to_owned(), 0),
        (format!("locate {cluster} --format json"), 0),
        (format!("diff {cluster} --change add:1 --list --format csv"), 0),
        (format!("diff {cluster} --change add:1 --max-moved 1%"), 1),
        (format!("check {cluster} --max-mean 1.0001"), 1),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = sandbox.command(&command).stdout(Stdio::from(closed)).output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr.is_empty()),
            (Some(status), status == 0),
            "{command}"
        );
    }
    assert!(sandbox.path("results/quick/summary.csv").exists());
}
