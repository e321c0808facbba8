//! The whole program, timed from outside. Name the parts to run, as in
//! `cargo bench --bench program -- sweep threads`. Only ratios within one run mean anything.

mod check;
#[path = "../common/mod.rs"]
mod common;
mod scale;
mod sweep;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const PROGRAM: &str = env!("CARGO_BIN_EXE_shardlab");

type Part = (&'static str, fn(&Path));
const PARTS: [Part; 4] =
    [("sweep", sweep::run), ("check", check::run), ("threads", scale::threads), ("size", scale::size)];

/// The median wall time, in seconds, of a command.
fn seconds(folder: &Path, program: &str, arguments: &[&str], repeats: usize) -> f64 {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    let time = |_| {
        let start = Instant::now();
        assert!(command.status().unwrap().success(), "{command:?}");
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..repeats).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[repeats / 2]
}

/// One run's wall time, and its peak resident bytes as GNU time reports them.
fn seconds_and_bytes(folder: &Path, arguments: &[&str]) -> (f64, f64) {
    let seconds = seconds(folder, "time", &[&["-f", "%M", "-o", "peak", PROGRAM], arguments].concat(), 1);
    (seconds, std::fs::read_to_string(folder.join("peak")).unwrap().trim().parse::<f64>().unwrap() * 1024.0)
}

fn main() {
    let mut asked: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test` passes no `--bench`.
    if asked.pop_if(|last| last == "--bench").is_none() {
        return;
    }
    for (_, run) in
        PARTS.iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|asked| asked == name))
    {
        run(tempfile::tempdir().unwrap().path());
    }
}
