//! The time to look a key up and to build a placement, for every scheme and for the crates that
//! do the same job. `scripts/lookup-results.py` collects the results.

#[path = "../common/mod.rs"]
mod common;
mod peers;

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use shardlab::{Cluster, HashFunction, Placement, Scheme, Trial};

/// There are so many keys that the branch predictor cannot learn them.
const KEYS: u64 = 16_384;
/// The last two lie on either side of a power of two, where the constant-time schemes differ most.
const NODES: [usize; 4] = [10, 100, 1000, 1025];
/// These are timed beside the defaults: the rings that some systems offer, and the cost of MD5 alone.
const VARIANTS: [&str; 4] = [
    "libmemcached:distribution=ketama",
    "nginx:consistent=true",
    "haproxy:hash-type=consistent",
    "modulo:hash=md5",
];

/// A case is one scheme on one cluster.
struct Case<'a, 'c> {
    group: &'a mut BenchmarkGroup<'c, WallTime>,
    cluster: &'a Cluster,
    placement: &'a Placement,
    keys: &'a [&'a [u8]],
}

impl Case<'_, '_> {
    fn time<T>(&mut self, work: &str, by: &str, elements: usize, mut job: impl FnMut() -> T) {
        let id = BenchmarkId::new(format!("{work} by {by}"), self.cluster.nodes().len());
        self.group.throughput(Throughput::Elements(elements as u64));
        self.group.bench_function(id, |bencher| bencher.iter(&mut job));
    }

    fn lookups(&mut self, by: &str, locate: impl Fn(&[u8]) -> usize) {
        let keys = self.keys;
        self.time("key", by, keys.len(), || {
            let mut sum = 0;
            for key in black_box(keys) {
                sum += locate(key);
            }
            sum
        });
    }

    /// Checks that a peer names the same owners as shardlab, and then times its lookups.
    fn same_lookups(&mut self, by: &str, locate: impl Fn(&[u8]) -> usize) {
        // Among more points some tie, and each program breaks ties in its own way.
        if self.cluster.nodes().len() == NODES[0] {
            assert!(
                self.keys.iter().all(|key| self.placement.locate(key) == Some(locate(key))),
                "{by} disagrees"
            );
        }
        self.lookups(by, locate);
    }

    fn build<T>(&mut self, by: &str, build: impl Fn() -> T) -> T {
        self.time("build", by, 1, &build);
        build()
    }

    fn ours(&mut self, scheme: &Scheme) {
        let Self { placement, keys, cluster, .. } = *self;
        let by =
            std::env::var("SHARDLAB_VECTORS").map_or("shardlab".to_owned(), |set| format!("shardlab {set}"));
        self.time("batch", &by, keys.len(), || placement.locate_all(black_box(keys)));
        if !placement.needs_all_keys() {
            // The peers are compiled for one scheme, and so is this loop. `locate` picks the scheme for each key.
            self.time("key", &by, keys.len(), || placement.sum_of_owners(black_box(keys)));
            self.time("locate", &by, keys.len(), || {
                black_box(keys).iter().filter_map(|key| placement.locate(key)).sum::<usize>()
            });
            let hashes: Vec<u64> = keys.iter().map(|key| placement.hash_key(key)).collect();
            let locate = |&hash| placement.locate_hash(hash);
            self.time("hash", &by, keys.len(), || {
                black_box(&hashes).iter().filter_map(locate).sum::<usize>()
            });
        }
        self.build(&by, || scheme.place(black_box(cluster)).is_ok());
    }
}

/// A fixed capacity would flatter a scheme on the clusters that nearly fill it.
fn fairly_sized(name: &str) -> &str {
    match name {
        "anchor" => "anchor:capacity=10n",
        "dx" => "dx:capacity=10n",
        other => other,
    }
}

fn main() {
    let brief = Criterion::default()
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(300));
    let mut criterion = brief.sample_size(10).nresamples(2000).configure_from_args();
    let text: Vec<String> = (0..KEYS).map(|number| format!("user:{:010}", number * 7919)).collect();
    let keys: Vec<&[u8]> = text.iter().map(String::as_bytes).collect();

    let mut group = criterion.benchmark_group("hashes");
    for hash in HashFunction::all() {
        group.throughput(Throughput::Elements(KEYS)).bench_function(hash.name(), |bencher| {
            bencher.iter(|| black_box(&keys).iter().fold(0, |all, key| all ^ hash.hash(key)));
        });
    }
    group.finish();

    // `table` is a file's content, not an algorithm.
    for spec in Scheme::names().into_iter().filter(|&name| name != "table").map(fairly_sized).chain(VARIANTS)
    {
        let (scheme, mut group): (Scheme, _) = (spec.parse().unwrap(), criterion.benchmark_group(spec));
        group.sampling_mode(SamplingMode::Flat);
        for nodes in NODES {
            let cluster = &Cluster::generated(nodes, Trial::default()).unwrap();
            let mut case =
                Case { group: &mut group, cluster, placement: &scheme.place(cluster).unwrap(), keys: &keys };
            case.ours(&scheme);
            peers::time(spec, &mut case);
        }
    }
    criterion.final_summary();
}
