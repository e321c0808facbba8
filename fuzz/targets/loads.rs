//! Observed loads, which are read and then judged.
#![no_main]

use shardlab::ask::CheckLoads;
use shardlab_diagnose::show::Shown;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(answer) = (CheckLoads { texts: vec![text.to_owned()], ..Default::default() }).answer() {
        answer.body.document();
    }
});
