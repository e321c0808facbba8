//! `replay` against libCacheSim, and its memory on a long stream. `python3` must have the package `libcachesim`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use xxhash_rust::xxh3::xxh3_64;

use crate::{cost, program, seconds};

const REQUESTS: u64 = 10_000_000;
const KEYS: f64 = 1e6;
const TRACE: &str = "trace.oracleGeneral.bin";

/// It prints the miss ratio of an LRU cache of each size that it is given.
const PEER: &str = "
import sys, libcachesim as peer
for items in sys.argv[2:]:
    options = peer.ReaderInitParam(ignore_obj_size=True)
    trace = peer.TraceReader(sys.argv[1], peer.TraceType.ORACLE_GENERAL_TRACE, options)
    print(peer.LRU(int(items)).process_trace(trace)[0])
";

pub fn run(folder: &Path) {
    write_trace(&folder.join(TRACE));
    let eight = ["1000", "2000", "5000", "10000", "20000", "50000", "100000", "200000"];
    for sizes in [&eight[3..4], &eight] {
        compare(folder, sizes);
    }
    for requests in [REQUESTS, 10 * REQUESTS] {
        let workload = format!("--workload=zipf:requests={requests}");
        let taken =
            cost(folder, &["replay", "--scheme=ring", "--nodes=10", "--cache=lru:items=10000", &workload]);
        println!("replay, {requests} requests: {:.1} s, {:.0} MB", taken.seconds, taken.peak_bytes / 1e6);
    }
}

fn compare(folder: &Path, sizes: &[&str]) {
    let caches: Vec<String> = sizes.iter().map(|items| format!("--cache=lru:items={items}")).collect();
    let mut ours =
        vec!["RAYON_NUM_THREADS=1", program(), "replay", "--scheme=modulo", "--nodes=1", "--keys", TRACE];
    ours.extend(caches.iter().map(String::as_str));
    ours.extend(["--keys-format=oracle-general", "--format=json"]);
    let theirs = [&["python3", "-c", PEER, TRACE], sizes].concat();

    let printed = |command: &[&str]| {
        String::from_utf8(Command::new("env").args(command).current_dir(folder).output().unwrap().stdout)
            .unwrap()
    };
    let our_answer = printed(&ours);
    for miss_ratio in printed(&theirs).lines() {
        assert!(our_answer.contains(&format!("\"miss_ratio\": {}", &miss_ratio[..7])), "{miss_ratio}");
    }
    let (ours, theirs) = (seconds(folder, "env", &ours, 3), seconds(folder, "env", &theirs, 3));
    println!(
        "replay, {} sizes: {ours:.2} s, and libCacheSim {theirs:.2} s: {:.1}x",
        sizes.len(),
        theirs / ours
    );
}

/// A record has a time, an id, a size and the next access. The ids are close to Zipf's law.
fn write_trace(path: &Path) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    for request in 0..REQUESTS {
        let id = KEYS.powf(xxh3_64(&request.to_le_bytes()) as f64 / u64::MAX as f64) as u64;
        let second = (request / 1000) as u32;
        for field in
            [&second.to_le_bytes()[..], &id.to_le_bytes(), &100u32.to_le_bytes(), &(-1i64).to_le_bytes()]
        {
            file.write_all(field).unwrap();
        }
    }
    file.flush().unwrap();
}
