//! Experiment files.
#![no_main]

use shardlab::Experiment;
use shardlab_fuzz::saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Without these, a path cannot lead out of the scratch folder.
    if !bytes.iter().any(|byte| b"/\\".contains(byte)) {
        saved("nodes.csv", b"name,weight,zone\na,1,x\n,2,y\n");
        let _ = Experiment::from_file(saved("e.toml", bytes));
    }
});
