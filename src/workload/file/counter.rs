//! From rows to distinct keys.
//!
//! Beyond its text a key costs 8 bytes each for its end, its requests and its size, and at most 32
//! in the index while that doubles.

use std::hash::{BuildHasher, RandomState};
use std::hint::{black_box, select_unpredictable};
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::sync_channel;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::batch::Batch;
use super::dialect::Dialect;
use super::key_set::KeySet;
use super::scan::{FileSummary, scan};
use crate::error::{Error, Result, bail};
use crate::text::{grouped, size};
use crate::{limits, memory};

/// What a key may cost beyond its text, here and when it is measured.
const OVERHEAD: u64 = 64;
/// Keys whose places in memory are fetched together.
const GROUP: usize = 64;
/// Nearly every key is within this many places of its home.
const PROBES: usize = 4;

/// A `KeyCounter` turns rows into distinct keys, and adds up the requests and the size of each.
pub(crate) struct KeyCounter {
    keys: KeySet,
    requests: Vec<u64>,
    /// Empty until some key has a size.
    bytes: Vec<u64>,
    total: u128,
    /// Linear probing. An entry is the high half of a key's hash above its index plus one, and
    /// its home is that hash's top bits. Unlike a library's table it lets a group of lookups
    /// wait for memory together, which is most of the time that counting takes.
    index: Vec<u64>,
    /// Random, so that no file can be made to collide. It changes no result.
    seed: u64,
    available: u64,
    /// Before decompression.
    bytes_read: Arc<AtomicU64>,
}

impl KeyCounter {
    pub fn new() -> Self {
        Self {
            keys: KeySet::new(),
            requests: Vec::new(),
            bytes: Vec::new(),
            total: 0,
            index: vec![0; 1024],
            seed: RandomState::new().hash_one(0),
            available: memory::available(),
            bytes_read: Arc::default(),
        }
    }

    /// Adds the keys of one file. One thread parses while another counts.
    pub fn read(&mut self, input: impl Read, dialect: &Dialect) -> Result<FileSummary> {
        let input = Metered(input, self.bytes_read.clone());
        let (full, to_count) = sync_channel::<Batch>(4);
        let (emptied, to_fill) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            let counting = scope.spawn(move || {
                to_count.iter().try_for_each(|batch| self.add(&batch).map(|()| drop(emptied.send(batch))))
            });
            let scanned = scan(input, dialect, move |batch| {
                let next = to_fill.try_recv().unwrap_or_default();
                full.send(std::mem::replace(batch, next)).map_err(|_| Error::new("counting has stopped"))
            });
            counting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(scanned)
        })
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        let mut rows = batch.iter();
        while rows.len() > 0 {
            while 4 * (self.keys.len() + GROUP) > 3 * self.index.len() {
                self.grow();
            }
            let mut tags = [0; GROUP];
            let group = tags.iter_mut().zip(rows.clone());
            group.for_each(|(tag, (key, _))| *tag = xxh3_64_with_seed(key, self.seed) >> 32);
            self.warm(&tags[..rows.len().min(GROUP)]);
            for (&tag, (key, mention)) in tags.iter().zip(rows.by_ref()) {
                let index = self.find_or_insert(tag, key);
                self.requests[index] = self.requests[index].saturating_add(mention.requests);
                self.total += u128::from(mention.requests);
                if mention.bytes > 0 {
                    self.bytes.resize(self.keys.len(), 0);
                    let old = self.bytes[index];
                    self.bytes[index] = if batch.sizes_add_up {
                        old.saturating_add(mention.bytes)
                    } else {
                        old.max(mention.bytes)
                    };
                    self.total += u128::from(self.bytes[index] - old);
                }
            }
        }
        self.check_limits()
    }

    /// Reads what the lookups will need, in loops whose loads do not wait for each other.
    #[inline]
    fn warm(&self, tags: &[u64]) {
        let last = self.index.len() - 1;
        let homes = tags.iter().map(|&tag| self.home(tag));
        black_box(homes.fold(0, |sum, home| sum ^ self.index[home] ^ self.index[(home + PROBES - 1) & last]));

        let (mut likely, mut count) = ([0; GROUP], 0);
        for &tag in tags {
            let entries = (0..PROBES).map(|step| self.index[(self.home(tag) + step) & last]);
            let found =
                entries.fold(0, |found, entry| select_unpredictable(entry >> 32 == tag, entry as u32, found));
            likely[count % GROUP] = (found as usize).wrapping_sub(1);
            count += usize::from(found != 0);
        }
        let (likely, bounds) = (&likely[..count], &self.keys.bounds);
        black_box(
            likely
                .iter()
                .fold(0, |sum, &key| sum ^ bounds[key] ^ bounds[key + 1] ^ self.requests[key] as usize),
        );
        // A comparison reads a whole vector, which may reach into the next cache line.
        let byte = |at: usize| self.keys.text.get(at).copied().unwrap_or(0);
        black_box(likely.iter().fold(0, |sum, &key| sum ^ byte(bounds[key]) ^ byte(bounds[key] + 31)));
    }

    #[inline]
    fn home(&self, tag: u64) -> usize {
        ((tag * self.index.len() as u64) >> 32) as usize
    }

    #[inline]
    fn find_or_insert(&mut self, tag: u64, key: &[u8]) -> usize {
        let mut place = self.home(tag);
        while let entry @ 1.. = self.index[place] {
            let index = entry as u32 as usize - 1;
            if entry >> 32 == tag && self.keys.key(index) == key {
                return index;
            }
            place = (place + 1) & (self.index.len() - 1);
        }
        let index = self.keys.push(key);
        self.requests.push(0);
        self.index[place] = tag << 32 | (index as u64 + 1);
        index
    }

    fn grow(&mut self) {
        let doubled = vec![0; 2 * self.index.len()];
        for entry in std::mem::replace(&mut self.index, doubled).into_iter().filter(|&entry| entry != 0) {
            let mut place = self.home(entry >> 32);
            while self.index[place] != 0 {
                place = (place + 1) & (self.index.len() - 1);
            }
            self.index[place] = entry;
        }
    }

    fn check_limits(&self) -> Result<()> {
        let (keys, read) = (self.keys.len() as u64, self.bytes_read.load(Ordering::Relaxed));
        let held = self.keys.text.len() as u64 + keys * OVERHEAD;
        if keys > limits::KEYS {
            bail!("there are more distinct keys than the limit of {}; use a sample", grouped(limits::KEYS));
        } else if self.total > i64::MAX as u128 {
            bail!("the counts and sizes add up to more than 2^63; scale them down");
        } else if held > limits::FREE_EXPANSION + read.saturating_mul(limits::EXPANSION) {
            bail!(
                "the first {} expand to {} of distinct keys; if that is meant, decompress the file first",
                size(read),
                size(held)
            );
        }
        memory::check(held, self.available, "use a sample of the keys")
    }

    pub fn finish(self) -> Result<KeySet> {
        let Self { mut keys, requests, mut bytes, index, .. } = self;
        drop(index);
        if keys.len() == 0 {
            bail!("there are no keys; check that the export worked");
        }
        if !bytes.is_empty() {
            bytes.resize(keys.len(), 0);
        }
        keys.requests = unless_all_zero(requests);
        keys.bytes = unless_all_zero(bytes);
        Ok(keys)
    }
}

fn unless_all_zero(amounts: Vec<u64>) -> Option<Arc<Vec<u64>>> {
    amounts.iter().any(|&amount| amount > 0).then(|| Arc::new(amounts))
}

struct Metered<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| _ = self.1.fetch_add(bytes as u64, Ordering::Relaxed))
    }
}
