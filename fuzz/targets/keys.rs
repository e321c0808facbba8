//! Key files. The first byte picks the format, and whether broken rows are skipped.
#![no_main]

use shardlab::{Cluster, Measure, Probe, Trial, Workload};
use shardlab_fuzz::saved;

const FORMATS: &str = "auto lines quoted csv key-count uniq-c monitor rdb twitter meta oracle-general \
                       columns,column=2 access-log,field=decoded-path access-log,field=ip jsonl,field=a.b haproxy-log";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, text)) = bytes.split_first() else { return };
    let format = FORMATS.split(' ').nth(usize::from(choice % 32)).unwrap_or("auto");
    let path = saved("keys", text);
    let spec = format!("file:path={},skip_bad_rows={},format={format}", path.display(), choice >= 128);
    let Ok(workload) = spec.parse::<Workload>() else { return };
    let (scheme, cluster) = ("modulo".parse().unwrap(), Cluster::generated(3, Trial::default()).unwrap());
    for measure in [Measure::Keys, Measure::Requests, Measure::Bytes] {
        let balance = Probe::new(&workload, Trial::default()).balance(&scheme, &cluster, measure);
        assert!(balance.is_err() || balance.is_ok_and(|balance| balance.cv.is_finite()));
    }
});
