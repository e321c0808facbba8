//! Nodes files.
#![no_main]

use shardlab::{Cluster, Scheme, Trial};
use shardlab_fuzz::{exercise, saved};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(cluster) = Cluster::from_file(saved("nodes", bytes), Trial::default()) {
        let names = Scheme::names();
        if let Ok(scheme) = names[bytes.len() % names.len()].parse() {
            exercise(&scheme, &cluster, "remove:first");
        }
    }
});
