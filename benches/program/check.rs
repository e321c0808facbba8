//! `check` on a large file of keys, against `sort | uniq -c`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::{seconds, seconds_and_bytes};

const ROWS: u64 = 10_000_000;
const KEY_BYTES: f64 = 15.0;

pub fn run(folder: &Path) {
    for distinct in [ROWS / 10, ROWS] {
        let mut file = BufWriter::new(File::create(folder.join("keys.txt")).unwrap());
        // Each key comes equally often, in an order that has no runs.
        let mut rows: Vec<u64> = (0..ROWS).collect();
        rows.sort_by_cached_key(|row| xxh3_64(&row.to_le_bytes()));
        rows.iter().try_for_each(|row| writeln!(file, "user:{:010}", row % distinct)).unwrap();
        drop(file);

        let check = ["check", "--scheme", "redis-cluster", "--nodes", "10", "--keys", "keys.txt"];
        let mut runs = [(); 3].map(|()| seconds_and_bytes(folder, &check));
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (ours, peak) = runs[1];
        println!(
            "check, {distinct} keys: {ours:.2} s, {:.0} bytes a key beyond its text",
            peak / distinct as f64 - KEY_BYTES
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
