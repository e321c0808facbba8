//! A proxy's config, a zero byte, and a log that is routed by that config.
#![no_main]

use shardlab::Config;
use shardlab::ask::{KeyFiles, Keys, Locate, Subject};
use shardlab_fuzz::saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == 0) else { return };
    let path = saved("config", &bytes[..end]);
    let Ok(config) = Config::from_file(&path, None) else { return };
    // A heavy ring rightly takes long to lay out.
    if config.cluster.nodes().iter().map(|node| node.weight.max(1.0)).sum::<f64>() > 300.0 {
        return;
    }
    let log =
        KeyFiles { paths: vec![saved("log", &bytes[end + 1..])], skip_bad_rows: true, ..Default::default() };
    let subject = Subject { config: Some(path), ..Default::default() };
    let request = Locate { subject, keys: Keys::Files(log), ..Default::default() };
    let _ = request.answer().and_then(|answer| answer.body.for_each(|_| Ok(())));
});
