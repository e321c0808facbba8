//! `check` on a large access log, against `awk '{print $7}' | sort | uniq -c`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::{cost, program, seconds};

const LINES: u64 = 10_000_000;
const LINES_A_SECOND: u64 = 1000;
const URIS: f64 = 1e6;

pub fn run(folder: &Path) {
    write_log(&folder.join("access.log"));
    let check = ["check", "--scheme", "nginx:consistent=true", "--nodes", "10", "--keys", "access.log"];
    let ours = seconds(folder, program(), &check, 3);
    println!("check, {LINES} lines of an access log: {ours:.2} s");
    for locale in ["C", "C.UTF-8"] {
        let pipeline = format!("export LC_ALL={locale}; awk '{{print $7}}' access.log | sort | uniq -c");
        let theirs = seconds(folder, "sh", &["-c", &pipeline], 3);
        println!("  awk | sort | uniq -c, LC_ALL={locale}: {theirs:.2} s, {:.1}x", theirs / ours);
    }
    let (whole, windowed) =
        (cost(folder, &check), cost(folder, &[&check[..], &["--window", "60s"]].concat()));
    println!(
        "  with --window 60s: {:.2}x the time, {:.2}x the memory",
        windowed.seconds / ours,
        windowed.peak_bytes / whole.peak_bytes
    );
}

/// Writes the combined format. The logarithm of a URI's rank is uniform, which is close to Zipf's law.
fn write_log(path: &Path) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    for line in 0..LINES {
        let hash = xxh3_64(&line.to_le_bytes());
        let rank = URIS.powf(hash as f64 / u64::MAX as f64) as u64;
        let ([a, b, ..], second) = (hash.to_le_bytes(), line / LINES_A_SECOND);
        let time =
            format!("01/Jan/2026:{:02}:{:02}:{:02} +0000", second / 3600, second / 60 % 60, second % 60);
        let agent = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
        writeln!(
            file,
            "10.0.{a}.{b} - - [{time}] \"GET /img/{rank}.jpg?w=400 HTTP/1.1\" 200 5120 \"-\" \"{agent}\""
        )
        .unwrap();
    }
    file.flush().unwrap();
}
