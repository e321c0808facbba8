//! Observed loads, which are read and then judged.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| shardlab::judge_loads_for_fuzzing(text));
