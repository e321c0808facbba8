//! `check` on a large file of keys, against `sort | uniq -c`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::{Cost, cost, seconds};

const ROWS: u64 = 10_000_000;
const KEY_BYTES: f64 = 15.0;

pub fn run(folder: &Path) {
    for distinct in [ROWS / 10, ROWS] {
        write_keys(&folder.join("keys.txt"), distinct);
        let check = ["check", "--scheme", "redis-cluster", "--nodes", "10", "--keys", "keys.txt"];
        let mut runs: Vec<Cost> = (0..3).map(|_| cost(folder, &check)).collect();
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let Cost { seconds: ours, peak_bytes } = runs[runs.len() / 2];
        println!(
            "check, {distinct} keys: {ours:.2} s, {:.0} bytes a key beyond its text",
            peak_bytes / distinct as f64 - KEY_BYTES
        );
        for locale in ["C", "C.UTF-8"] {
            let theirs = seconds(
                folder,
                "sh",
                &["-c", &format!("export LC_ALL={locale}; sort keys.txt | uniq -c")],
                1,
            );
            println!("  sort | uniq -c, LC_ALL={locale}: {theirs:.2} s, {:.1}x", theirs / ours);
        }
    }
}

/// Writes each key equally often, in an order that has no runs.
fn write_keys(path: &Path, distinct: u64) {
    let mut rows: Vec<u64> = (0..ROWS).collect();
    rows.sort_by_cached_key(|row| xxh3_64(&row.to_le_bytes()));
    let mut file = BufWriter::new(File::create(path).unwrap());
    for row in rows {
        writeln!(file, "user:{:010}", row % distinct).unwrap();
    }
    file.flush().unwrap();
}
