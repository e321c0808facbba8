//! Keys with their nodes, which are read and then identified.
#![no_main]

libfuzzer_sys::fuzz_target!(|table: &[u8]| drop(shardlab::identify_for_fuzzing(table)));
