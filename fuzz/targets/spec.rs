//! Schemes, workloads and changes. The canonical form of each must read back as itself.
#![no_main]

use std::fmt::Display;
use std::str::FromStr;

use shardlab::{Change, Cluster, Scheme, Trial, Workload};
use shardlab_fuzz::{exercise, is_modest};

fn modest<T: FromStr + Display>(text: &str) -> Option<T> {
    let parsed = text.parse::<T>().ok()?;
    let canonical = parsed.to_string();
    assert_eq!(canonical.parse::<T>().ok().map(|again| again.to_string()).as_ref(), Some(&canonical));
    is_modest(&canonical).then_some(parsed)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A path would read a file that is not the input.
    if text.contains("path") {
        return;
    }
    let (cluster, ring) =
        (Cluster::generated(3, Trial::default()).unwrap(), "ring:vnodes=2".parse().unwrap());
    if let Some(scheme) = modest::<Scheme>(text) {
        exercise(&scheme, &cluster, "fail:first");
    }
    if modest::<Change>(text).is_some() {
        exercise(&ring, &cluster, text);
    }
    // Without `keys` there are a million.
    if let Some(workload) = modest::<Workload>(text).filter(|workload| workload.to_string().contains("keys="))
    {
        shardlab_fuzz::count(&workload);
    }
});
