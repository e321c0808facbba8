//! The time to look a key up and to build a placement, for every scheme and for the crates that
//! do the same job. `scripts/lookup-results.py` collects the results.

#[path = "../common/mod.rs"]
mod common;
mod peers;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use shardlab::{Cluster, HashFunction, Placement, Scheme, Trial, compiled};

/// There are so many keys that the branch predictor cannot learn them. A Zen 4 learns an eighth as many.
const KEYS: usize = 131_072;
/// A lookup that takes this long has no branch that matters, and is timed on fewer keys.
const SLOW_LOOKUP: Duration = Duration::from_nanos(300);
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
        self.key_by_key("key", by, locate);
    }

    /// Times a compiled lookup, if it is this scheme's.
    fn compiled(&mut self, by: &str, lookup: shardlab::Result<impl Fn(&[u8]) -> Option<usize>>) {
        if let Ok(locate) = lookup {
            self.key_by_key("compiled", by, move |key| locate(key).unwrap_or(0));
        }
    }

    fn key_by_key(&mut self, work: &str, by: &str, locate: impl Fn(&[u8]) -> usize) {
        let keys = enough_of(self.keys, |keys| sum_of_owners(keys, &locate));
        self.time(work, by, keys.len(), || sum_of_owners(keys, &locate));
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
        // A scheme that places all keys together has another job with another count of them.
        let keys = if placement.needs_all_keys() {
            &keys[..KEYS / 8]
        } else {
            enough_of(keys, |keys| placement.locate_all(keys))
        };
        self.time("batch", &by, keys.len(), || placement.locate_all(black_box(keys)));
        if !placement.needs_all_keys() {
            self.lookups(&by, |key| placement.locate(key).unwrap_or(0));
            self.compiled(&by, compiled::ring(placement));
            self.compiled(&by, compiled::table(placement));
            self.compiled(&by, compiled::jump(placement));
            self.compiled(&by, compiled::jumpback(placement));
            self.compiled(&by, compiled::flip(placement));
            self.compiled(&by, compiled::power(placement));
            self.compiled(&by, compiled::anchor(placement));
            let hashes: Vec<u64> = keys.iter().map(|key| placement.hash_key(key)).collect();
            let locate = |&hash| placement.locate_hash(hash);
            self.time("hash", &by, keys.len(), || {
                black_box(&hashes).iter().filter_map(locate).sum::<usize>()
            });
        }
        self.build(&by, || scheme.place(black_box(cluster)).is_ok());
    }
}

/// Every lookup of one key at a time runs in this loop, shardlab's and the peers' alike.
#[inline(never)]
fn sum_of_owners(keys: &[&[u8]], locate: &impl Fn(&[u8]) -> usize) -> usize {
    let mut sum = 0;
    for key in black_box(keys) {
        sum += locate(key);
    }
    sum
}

/// Returns all the keys, or a part of them if `look_up` is slow.
fn enough_of<'a, T>(keys: &'a [&'a [u8]], look_up: impl Fn(&[&[u8]]) -> T) -> &'a [&'a [u8]] {
    const FEW: usize = 1024;
    let time_few = |_| {
        let start = Instant::now();
        black_box(look_up(&keys[..FEW]));
        start.elapsed()
    };
    let is_slow = (0..3).map(time_few).all(|took| took > SLOW_LOOKUP * FEW as u32);
    if is_slow { &keys[..FEW] } else { keys }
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
        group.throughput(Throughput::Elements(KEYS as u64)).bench_function(hash.name(), |bencher| {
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
