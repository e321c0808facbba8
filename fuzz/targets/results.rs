//! Results folders. Zero bytes part the files.
#![no_main]

use shardlab_fuzz::saved;

const FILES: [&str; 4] = ["manifest.toml", "summary.csv", "loads.csv", "arcs.csv"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let files = FILES.iter().zip(bytes.split(|&byte| byte == 0));
    let last = files.map(|(name, bytes)| saved(&format!("e/{name}"), bytes)).last().unwrap();
    let folder = last.parent().unwrap();
    let _ = shardlab::plot(folder, false);
    std::fs::remove_dir_all(folder).unwrap();
});
