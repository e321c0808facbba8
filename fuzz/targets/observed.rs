//! Keys with their nodes, which are read and then identified.
#![no_main]

use shardlab::ask::Identify;
use shardlab_fuzz::saved;

libfuzzer_sys::fuzz_target!(|table: &[u8]| {
    let request = Identify {
        observed: saved("observed", table),
        nodes: saved("nodes", b"a\nb\nc\n").display().to_string(),
        schemes: ["gomemcache", "thanos", "groupcache"].map(str::to_owned).to_vec(),
    };
    let _ = request.answer();
});
