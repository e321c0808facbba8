//! The whole program, timed from outside. Name the parts to run, as in
//! `cargo bench --bench program -- sweep threads`. Only ratios within one run mean anything.
//! `sweep` and `tenfold` also time the program that `SHARDLAB_EARLIER` names, such as a build of an earlier commit.

mod access_log;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod replay;
mod scale;
mod steps;
mod sweep;
mod tenfold;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

/// Builds the program for release, the first time, and returns its path.
fn program() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let mut build = Command::new(env!("CARGO"));
        assert!(build.args(["build", "--release", "--package", "shardlab"]).status().unwrap().success());
        // A benchmark is in `deps`, within the folder that has the program.
        let own = std::env::current_exe().unwrap();
        own.ancestors().nth(2).unwrap().join("shardlab").display().to_string()
    });
    &PATH
}

fn earlier_program() -> Option<String> {
    std::env::var("SHARDLAB_EARLIER").ok()
}

/// Returns a clause that compares our `seconds` with the earlier program's, if there is one.
fn against_earlier(seconds: f64, time: impl FnOnce(&str) -> f64) -> String {
    let clause =
        |earlier: String| format!(", and {:.2}x as fast as the earlier program", time(&earlier) / seconds);
    earlier_program().map(clause).unwrap_or_default()
}

/// A part is a benchmark that can be named on the command line. It runs in an empty folder.
struct Part {
    name: &'static str,
    run: fn(&Path),
}

const PARTS: [Part; 9] = [
    Part { name: "sweep", run: sweep::run },
    Part { name: "growth", run: steps::growth },
    Part { name: "million", run: steps::million },
    Part { name: "check", run: check::run },
    Part { name: "log", run: access_log::run },
    Part { name: "replay", run: replay::run },
    Part { name: "threads", run: scale::threads },
    Part { name: "tenfold", run: tenfold::run },
    Part { name: "size", run: scale::size },
];

/// A cost is what one run of the program took.
struct Cost {
    seconds: f64,
    peak_bytes: f64,
}

/// Returns the median wall time, in seconds, of a command.
fn seconds(folder: &Path, path: &str, arguments: &[&str], repeats: usize) -> f64 {
    let mut command = Command::new(path);
    command.args(arguments).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    let mut times = Vec::new();
    for _ in 0..repeats {
        let start = Instant::now();
        assert!(command.status().unwrap().success(), "{command:?}");
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    times[repeats / 2]
}

/// Runs the program once, under GNU time for its peak resident memory.
fn cost(folder: &Path, arguments: &[&str]) -> Cost {
    let seconds = seconds(folder, "time", &[&["-f", "%M", "-o", "peak", program()], arguments].concat(), 1);
    let kibibytes: f64 = std::fs::read_to_string(folder.join("peak")).unwrap().trim().parse().unwrap();
    Cost { seconds, peak_bytes: kibibytes * 1024.0 }
}

fn main() {
    let mut asked: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test` passes no `--bench`.
    if asked.pop_if(|last| last == "--bench").is_none() {
        return;
    }
    for part in PARTS {
        if asked.is_empty() || asked.iter().any(|name| name == part.name) {
            (part.run)(tempfile::tempdir().unwrap().path());
        }
    }
}
