//! Key files. The first byte picks the format, and whether broken rows are skipped.
#![no_main]

use shardlab::Workload;
use shardlab_fuzz::{count, saved};

const FORMATS: &str = "auto lines quoted csv key-count uniq-c monitor rdb twitter meta oracle-general \
                       columns,column=2 access-log,field=decoded-path access-log,field=ip jsonl,field=a.b haproxy-log";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_first() else { return };
    let format = FORMATS.split(' ').nth(usize::from(choice % 32)).unwrap_or("auto");
    let path = saved("keys", text);
    let spec = format!("file:path={},skip_bad_rows={},format={format}", path.display(), choice >= 128);
    let Ok(workload) = spec.parse::<Workload>() else { return };
    count(&workload);
});
