//! The whole program, timed from outside. Name the parts to run, as in
//! `cargo bench --bench program -- sweep threads`. Only ratios within one run mean anything.

mod access_log;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod scale;
mod steps;
mod sweep;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const PROGRAM: &str = env!("CARGO_BIN_EXE_shardlab");

/// A part is a benchmark that can be named on the command line. It runs in an empty folder.
struct Part {
    name: &'static str,
    run: fn(&Path),
}

const PARTS: [Part; 8] = [
    Part { name: "sweep", run: sweep::run },
    Part { name: "growth", run: steps::growth },
    Part { name: "million", run: steps::million },
    Part { name: "failures", run: steps::failures },
    Part { name: "check", run: check::run },
    Part { name: "log", run: access_log::run },
    Part { name: "threads", run: scale::threads },
    Part { name: "size", run: scale::size },
];

/// A cost is what one run of the program took.
struct Cost {
    seconds: f64,
    peak_bytes: f64,
}

/// Returns the median wall time, in seconds, of a command.
fn seconds(folder: &Path, program: &str, arguments: &[&str], repeats: usize) -> f64 {
    let mut command = Command::new(program);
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
    let seconds = seconds(folder, "time", &[&["-f", "%M", "-o", "peak", PROGRAM], arguments].concat(), 1);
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
