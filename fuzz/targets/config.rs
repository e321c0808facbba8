//! The configs of the real systems.
#![no_main]

use shardlab::Config;
use shardlab_fuzz::{exercise, saved};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = saved("config", bytes);
    if let Ok(config) = Config::from_file(&path, None).or_else(|_| Config::from_file(&path, Some("a"))) {
        exercise(&config.scheme, &config.cluster, "add:1");
    }
});
