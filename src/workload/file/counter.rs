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

use super::batch::{Batch, KeyRecord};
use super::dialect::Dialect;
use super::key_set::KeySet;
use super::scan::{FileSummary, scan};
use crate::error::{Error, Result, bail};
use crate::text::{excerpt, grouped, key_text, size};
use crate::{limits, memory};

/// A key may cost this many bytes beyond its text, here and when it is measured.
const OVERHEAD: u64 = 64;
/// This many keys are fetched from memory together.
const GROUP: usize = 64;
/// Nearly every key is within this many places of its home.
const PROBES: usize = 4;

/// A `KeyCounter` turns rows into distinct keys, and adds up the requests and the size of each.
pub(crate) struct KeyCounter {
    keys: KeySet,
    requests: Vec<u64>,
    /// This stays empty until some key has a size.
    bytes: Vec<u64>,
    /// The sum of all requests and sizes is kept so that no later sum can overflow.
    total: u128,
    /// This is a hash table with linear probing, in which 0 is a free place.
    /// An entry is the high half of a key's hash above its index plus one, and
    /// its home is that hash's top bits. Unlike a library's table it lets a group of lookups
    /// wait for memory together, which is most of the time that counting takes.
    index: Vec<u64>,
    /// The seed is random, so that no file can be made to collide. It changes no result.
    seed: u64,
    available_memory: u64,
    /// This counts the input before it is decompressed.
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
            available_memory: memory::available(),
            bytes_read: Arc::default(),
        }
    }

    /// Adds the keys of one file. One thread parses while another counts.
    pub fn read(&mut self, input: impl Read, dialect: &Dialect) -> Result<FileSummary> {
        let input = Metered { input, bytes_read: self.bytes_read.clone() };
        // Full batches go to the counting thread, and come back to be filled again.
        let (full, to_count) = sync_channel::<Batch>(4);
        let (emptied, to_fill) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            let counting = scope.spawn(move || -> Result<()> {
                for batch in to_count {
                    self.add(&batch)?;
                    // Sending fails only once the parser has finished, and needs no more batches.
                    let _ = emptied.send(batch);
                }
                Ok(())
            });
            let summary = scan(input, dialect, move |batch| {
                let next = to_fill.try_recv().unwrap_or_default();
                full.send(std::mem::replace(batch, next)).map_err(|_| Error::new("counting has stopped"))
            });
            // If counting failed, that is why the parser stopped, so its error comes first.
            counting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            summary
        })
    }

    /// Adds keys that are already in memory, within the limits that hold for a file.
    pub fn extend(&mut self, rows: impl Iterator<Item = (impl AsRef<[u8]>, KeyRecord)>) -> Result<()> {
        let mut batch = Batch::default();
        for (key, record) in rows {
            let key = key.as_ref();
            if key.len() as u64 > limits::LINE_BYTES {
                bail!("the key `{}` is over the limit of 1 MiB; leave it out", excerpt(&key_text(key)));
            }
            if record.requests.max(record.bytes) > limits::REQUESTS {
                bail!(
                    "the key `{}` has a count or size over 10^15; scale them down",
                    excerpt(&key_text(key))
                );
            }
            // Nothing is compressed here, so the limit on expansion must see each key as read.
            self.bytes_read.fetch_add(key.len() as u64 + 1, Ordering::Relaxed);
            batch.push(key, record);
            if batch.is_full() {
                self.add(&batch)?;
                batch.clear();
            }
        }
        self.add(&batch)
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        let mut rows = batch.iter();
        while rows.len() > 0 {
            // The index stays at most three quarters full.
            while 4 * (self.keys.len() + GROUP) > 3 * self.index.len() {
                self.grow();
            }
            let mut hashes = [0; GROUP];
            for (hash, (key, _)) in hashes.iter_mut().zip(rows.clone()) {
                *hash = xxh3_64_with_seed(key, self.seed) >> 32;
            }
            self.prefetch(&hashes[..rows.len().min(GROUP)]);
            for (&hash, (key, record)) in hashes.iter().zip(rows.by_ref()) {
                let index = self.find_or_insert(hash, key);
                self.requests[index] = self.requests[index].saturating_add(record.requests);
                self.total += u128::from(record.requests);
                if record.bytes > 0 {
                    self.add_size(index, record.bytes, batch.sizes_add_up);
                }
            }
        }
        self.check_limits()
    }

    #[inline]
    fn add_size(&mut self, index: usize, bytes: u64, sizes_add_up: bool) {
        self.bytes.resize(self.keys.len(), 0);
        let old = self.bytes[index];
        let new = if sizes_add_up { old.saturating_add(bytes) } else { old.max(bytes) };
        self.bytes[index] = new;
        self.total += u128::from(new - old);
    }

    /// Brings into the cache what the lookups of these hashes will need. It changes no result.
    ///
    /// The loads within each loop do not wait for each other, so the processor overlaps them.
    /// `black_box` keeps the compiler from removing loads whose values are not used.
    #[inline]
    fn prefetch(&self, hashes: &[u64]) {
        let last = self.index.len() - 1;
        let mut loaded = 0;
        for &hash in hashes {
            let home = self.home(hash);
            loaded ^= self.index[home] ^ self.index[(home + PROBES - 1) & last];
        }
        black_box(loaded);

        // Next come the keys that the hashes probably belong to. No branch depends on a load.
        let mut likely_keys = [0; GROUP];
        let mut count = 0;
        for &hash in hashes {
            let mut found = 0;
            for step in 0..PROBES {
                let entry = self.index[(self.home(hash) + step) & last];
                found = select_unpredictable(entry >> 32 == hash, entry as u32, found);
            }
            likely_keys[count % GROUP] = (found as usize).wrapping_sub(1);
            count += usize::from(found != 0);
        }
        let bounds = &self.keys.bounds;
        let mut loaded = 0;
        for &key in &likely_keys[..count] {
            loaded ^= bounds[key] ^ bounds[key + 1] ^ self.requests[key] as usize;
        }
        black_box(loaded);

        // Last comes their text. A comparison reads 32 bytes, which may reach into the next cache line.
        let byte = |at: usize| self.keys.text.get(at).copied().unwrap_or(0);
        let mut loaded = 0;
        for &key in &likely_keys[..count] {
            loaded ^= byte(bounds[key]) ^ byte(bounds[key] + 31);
        }
        black_box(loaded);
    }

    /// Returns the place in the index where the search for a 32-bit hash starts.
    #[inline]
    fn home(&self, hash: u64) -> usize {
        ((hash * self.index.len() as u64) >> 32) as usize
    }

    #[inline]
    fn find_or_insert(&mut self, hash: u64, key: &[u8]) -> usize {
        let mut place = self.home(hash);
        while let entry @ 1.. = self.index[place] {
            let index = entry as u32 as usize - 1;
            if entry >> 32 == hash && self.keys.key(index) == key {
                return index;
            }
            place = (place + 1) & (self.index.len() - 1);
        }
        let index = self.keys.push(key);
        self.requests.push(0);
        self.index[place] = hash << 32 | (index as u64 + 1);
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
        memory::check(held, self.available_memory, "use a sample of the keys")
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

/// A `Metered` reader counts the bytes that pass through it.
struct Metered<R> {
    input: R,
    bytes_read: Arc<AtomicU64>,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.bytes_read.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}
