//! The time to hash a key, to look one up, and to build each scheme's placement.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use shardlab::{Cluster, HashFunction, Scheme, Trial};

/// Enough independent keys that the branch predictor cannot learn them.
const KEYS: u64 = 16_384;

/// Systems whose ring is not their default.
const RING_MODES: [&str; 3] =
    ["libmemcached:distribution=ketama", "nginx:consistent=true", "haproxy:hash-type=consistent"];

fn hashes(criterion: &mut Criterion, keys: &[String]) {
    let mut group = criterion.benchmark_group("hash");
    group.throughput(Throughput::Elements(KEYS));
    for hash in HashFunction::all() {
        group.bench_function(hash.name(), |bencher| {
            bencher.iter(|| black_box(keys).iter().fold(0, |all, key| all ^ hash.hash(key.as_bytes())));
        });
    }
}

fn scheme(criterion: &mut Criterion, keys: &[String], scheme: &Scheme) {
    let mut group = criterion.benchmark_group(scheme.to_string());
    for nodes in [10, 100, 1000] {
        let cluster = Cluster::generated(nodes, Trial::default()).unwrap();
        let placement = scheme.place(&cluster).unwrap();
        let hashes: Vec<u64> = keys.iter().map(|key| placement.hash_key(key)).collect();
        group.throughput(Throughput::Elements(KEYS));
        if placement.needs_all_keys() {
            group.bench_function(BenchmarkId::new("from-key", nodes), |bencher| {
                bencher.iter(|| placement.locate_all(black_box(keys)))
            });
        } else {
            group.bench_function(BenchmarkId::new("from-key", nodes), |bencher| {
                bencher
                    .iter(|| black_box(keys).iter().filter_map(|key| placement.locate(key)).sum::<usize>());
            });
            group.bench_function(BenchmarkId::new("from-hash", nodes), |bencher| {
                bencher.iter(|| {
                    black_box(&hashes).iter().filter_map(|&hash| placement.locate_hash(hash)).sum::<usize>()
                });
            });
        }
        group.throughput(Throughput::Elements(1));
        group.bench_function(BenchmarkId::new("build", nodes), |bencher| {
            bencher.iter(|| scheme.place(black_box(&cluster)))
        });
    }
}

fn main() {
    let quick = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    let mut criterion = quick.sample_size(20).configure_from_args();
    let keys: Vec<String> = (0..KEYS).map(|number| format!("user:{:010}", number * 7919)).collect();
    hashes(&mut criterion, &keys);
    // `table` is a file's content, not an algorithm.
    for spec in Scheme::names().into_iter().filter(|&name| name != "table").chain(RING_MODES) {
        scheme(&mut criterion, &keys, &spec.parse().unwrap());
    }
    criterion.final_summary();
}
