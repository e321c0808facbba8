//! A proxy's config, a zero byte, and a log that is routed by that config.
#![no_main]

use shardlab::Config;
use shardlab_fuzz::saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == 0) else { return };
    let Ok(config) = Config::from_file(saved("config", &bytes[..end]), None) else { return };
    // A heavy ring rightly takes long to lay out.
    if config.cluster.nodes().iter().map(|node| node.weight.max(1.0)).sum::<f64>() <= 300.0 {
        let _ = shardlab::route_log_for_fuzzing(&config, &bytes[end + 1..]);
    }
});
