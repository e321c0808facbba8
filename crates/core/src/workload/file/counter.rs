//! From rows to distinct keys.
//!
//! Beyond its text a key costs 8 bytes each for its end, its requests and its size, and at most 32
//! in the index while that doubles.

use std::collections::TryReserveError;
use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::sync_channel;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::batch::{Batch, KeyRecord};
use super::contents::{self, Contents, Kind};
use super::dialect::Dialect;
use super::doubts;
use super::id_cache::{IdCache, UNKNOWN};
use super::key_set::KeySet;
use super::request_log::{Keeping, LogWriter};
use super::scan::{FileSummary, scan};
use crate::error::{Error, Result, bail, error};
use crate::memory::fetch;
use crate::text::{excerpt, grouped, key_text, size};
use crate::{limits, memory};

/// The limit on expansion takes a key to cost this many bytes beyond its text.
const OVERHEAD: u64 = 64;
/// A key takes at most this many bytes of the index.
const INDEX_BYTES: u64 = 32;
/// Measuring a key takes up to this many more bytes. The scheme `bounded`, which needs most, takes about 60.
const MEASURING_BYTES: u64 = 64;
/// This much is set aside for the blocks and batches of a large file, and for the allocator's waste.
const BUFFER_BYTES: u64 = 32 << 20;
/// A full vector grows by this part of its length, since doubling could ask for far more than is needed.
const SPARE_PART: usize = 8;
/// Up to this many distinct keys of each file are kept, to show and to judge it by.
const FIRST_KEYS: usize = 32;
/// This many keys are fetched from memory together.
const GROUP: usize = 64;
/// Nearly every key is within this many places of its home.
const PROBES: usize = 4;

/// A `KeyCounter` turns rows into distinct keys, and adds up the requests and the size of each.
pub struct KeyCounter {
    keys: KeySet,
    /// A key's requests are the sum of these two. The second is small enough to stay in the processor's cache.
    requests: Vec<u64>,
    recent_requests: Vec<u8>,
    /// The requests come from files of this kind, which is the best so far.
    source: Kind,
    /// This holds each key's size plus one, or 0 if it has none. It stays empty until some key has a size.
    bytes: Vec<u64>,
    file: FileTally,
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
    log: Option<LogWriter>,
    /// The index of each row's key, in the batch that was counted last.
    indices: Vec<u32>,
    id_cache: IdCache,
}

/// A `FileTally` is what has been counted of the file that is being read.
#[derive(Default)]
struct FileTally {
    /// Earlier files gave this many distinct keys. Each has a bit, which is set once this file gives it too.
    earlier_keys: usize,
    seen_again: Vec<u64>,
    keys: u64,
    /// These are the indices of its first distinct keys.
    first_keys: Vec<usize>,
    mentions: u64,
}

impl FileTally {
    fn after(earlier_keys: usize) -> Self {
        Self { earlier_keys, seen_again: vec![0; earlier_keys.div_ceil(64)], ..Self::default() }
    }

    /// `indices` are those of the batch's keys, of which `known_keys` were there before it.
    fn add(&mut self, indices: &[u32], mut known_keys: usize, batch: &Batch) {
        self.mentions =
            batch.records().fold(self.mentions, |sum, record| sum.saturating_add(record.requests));
        let mut keys = self.keys;
        for index in indices.iter().map(|&index| index as usize) {
            let mut is_new_here = index == known_keys;
            known_keys += usize::from(is_new_here);
            if index < self.earlier_keys {
                let word = &mut self.seen_again[index / 64];
                let bit = 1 << (index % 64);
                is_new_here = *word & bit == 0;
                *word |= bit;
            }
            if keys < FIRST_KEYS as u64 && is_new_here {
                self.first_keys.push(index);
            }
            keys += u64::from(is_new_here);
        }
        self.keys = keys;
    }
}

impl KeyCounter {
    pub fn new(keeping: Keeping) -> Self {
        Self {
            keys: KeySet::new(),
            requests: Vec::new(),
            recent_requests: Vec::new(),
            source: Kind::Inventory,
            bytes: Vec::new(),
            file: FileTally::default(),
            total: 0,
            index: vec![0; 1024],
            seed: RandomState::new().hash_one(0),
            available_memory: memory::available(),
            bytes_read: Arc::default(),
            log: LogWriter::new(keeping),
            indices: Vec::new(),
            id_cache: IdCache::default(),
        }
    }

    /// Says where the next file stands among those that the user named, which orders files without times.
    pub fn set_place_of_file(&mut self, place: usize) {
        if let Some(log) = &mut self.log {
            log.place = place;
        }
    }

    /// Adds the keys of one file. The finished [`KeySet`] has its summary, under `name`.
    pub fn read(&mut self, name: &str, input: impl Read, dialect: &Dialect) -> Result<()> {
        self.read_and_watch(name, input, &Dialect { keeps_ids: true, ..dialect.clone() }, |_| Ok(()))
    }

    /// Does what [`KeyCounter::read`] does, and shows `watch` the rows in their order.
    pub fn read_and_watch(
        &mut self,
        name: &str,
        input: impl Read,
        dialect: &Dialect,
        watch: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        self.file = FileTally::after(self.keys.len());
        let summary = self.parse_and_count(input, dialect, watch)?;
        let FileTally { keys, first_keys, mentions, .. } = std::mem::take(&mut self.file);
        // A huge key is cut, since only its start is ever shown.
        let start_of = |index| self.keys.key(index).iter().copied().take(1024).collect();
        let first_keys = first_keys.into_iter().map(start_of).collect();
        self.keys.files.push(FileSummary { name: name.to_owned(), keys, first_keys, mentions, ..summary });
        Ok(())
    }

    /// One thread parses while another counts.
    fn parse_and_count(
        &mut self,
        input: impl Read,
        dialect: &Dialect,
        mut watch: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<FileSummary> {
        let input = Metered { input, bytes_read: self.bytes_read.clone() };
        // Full batches go to the counting thread, and come back to be filled again.
        let (full, to_count) = sync_channel::<Batch>(4);
        let (emptied, to_fill) = std::sync::mpsc::channel();
        std::thread::scope(|scope| {
            let counting = std::thread::Builder::new().spawn_scoped(scope, move || -> Result<()> {
                for batch in to_count {
                    self.add(&batch)?;
                    // Sending fails only once the parser has finished, and needs no more batches.
                    let _ = emptied.send(batch);
                }
                Ok(())
            });
            let counting =
                counting.map_err(|cause| error!("cannot start a thread ({cause}); raise the limits"))?;
            let summary = scan(input, dialect, move |batch| {
                watch(batch)?;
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
        batch.contents = Contents::REQUESTS;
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
        let kind = batch.contents.kind;
        if kind > self.source {
            self.source = kind;
            self.requests.fill(0);
            self.recent_requests.fill(0);
            self.log.iter_mut().for_each(LogWriter::start_again);
        }
        let gives_requests = kind == self.source;
        let mut indices = std::mem::take(&mut self.indices);
        indices.clear();
        let known_keys = self.keys.len();
        let found = if batch.ids.is_empty() {
            self.find_keys(batch, &mut indices)
        } else {
            self.find_ids(batch, &mut indices)
        };
        found.map_err(|_| self.out_of_memory())?;
        self.file.add(&indices, known_keys, batch);
        if gives_requests {
            self.add_requests(&indices, batch);
        }
        if let Some(log) = self.log.as_mut().filter(|_| gives_requests) {
            log.add(batch, &indices)?;
        }
        self.indices = indices;
        self.check_limits()
    }

    /// Appends the index of each row's key, and adds the keys and the sizes that are new.
    fn find_keys(&mut self, batch: &Batch, indices: &mut Vec<u32>) -> Result<(), TryReserveError> {
        let mut rows = batch.iter();
        reserve(&mut self.keys.text, batch.text_bytes())?;
        reserve(&mut self.keys.bounds, rows.len())?;
        reserve(&mut self.requests, rows.len())?;
        reserve(&mut self.recent_requests, rows.len())?;
        while rows.len() > 0 {
            // The index stays at most three quarters full.
            while 4 * (self.keys.len() + GROUP) > 3 * self.index.len() {
                self.grow()?;
            }
            let mut hashes = [0; GROUP];
            for (hash, (key, _)) in hashes.iter_mut().zip(rows.clone()) {
                *hash = xxh3_64_with_seed(key, self.seed) >> 32;
            }
            self.prefetch(&hashes[..rows.len().min(GROUP)]);
            indices.extend(
                hashes
                    .iter()
                    .zip(rows.by_ref())
                    .map(|(&hash, (key, _))| self.find_or_insert(hash, key) as u32),
            );
        }
        self.requests.resize(self.keys.len(), 0);
        self.recent_requests.resize(self.keys.len(), 0);
        if batch.contents.has_sizes || batch.records().any(|record| record.bytes > 0) {
            self.add_sizes(indices, batch)?;
        }
        Ok(())
    }

    /// Does the same for keys that are numbers. Only those that the cache lacks are spelt out.
    fn find_ids(&mut self, batch: &Batch, indices: &mut Vec<u32>) -> Result<(), TryReserveError> {
        self.id_cache
            .look_up(batch.ids.iter().copied().zip(batch.records().map(|record| record.bytes)), indices);
        let rows: Vec<usize> = (0..indices.len()).filter(|&row| indices[row] == UNKNOWN).collect();
        let (mut unknown, mut found) = (Batch::default(), Vec::new());
        unknown.contents = batch.contents;
        rows.iter().for_each(|&row| unknown.push_id(batch.ids[row], batch.record(row)));
        unknown.spell_out_ids();
        self.find_keys(&unknown, &mut found)?;
        for (row, index) in rows.into_iter().zip(found) {
            indices[row] = index;
            self.id_cache.insert(batch.ids[row], index, batch.record(row).bytes);
        }
        Ok(())
    }

    fn add_requests(&mut self, indices: &[u32], batch: &Batch) {
        let mut added = 0;
        for (&index, record) in indices.iter().zip(batch.records()) {
            let recent = &mut self.recent_requests[index as usize];
            let sum = u64::from(*recent) + record.requests;
            *recent = sum as u8;
            if sum > u8::MAX.into() {
                let requests = &mut self.requests[index as usize];
                *requests = requests.saturating_add(sum - u64::from(*recent));
            }
            added += u128::from(record.requests);
        }
        self.total += added;
    }

    fn add_sizes(&mut self, indices: &[u32], batch: &Batch) -> Result<(), TryReserveError> {
        let lacking = self.keys.len() - self.bytes.len();
        reserve(&mut self.bytes, lacking)?;
        self.bytes.resize(self.keys.len(), 0);
        let Contents { kind, has_sizes, .. } = batch.contents;
        let mut added = 0;
        for (&index, record) in
            indices.iter().zip(batch.records()).filter(|(_, record)| has_sizes || record.bytes > 0)
        {
            let size = &mut self.bytes[index as usize];
            let old = size.saturating_sub(1);
            // In an inventory a repeated key is another object of that name.
            let new = if kind == Kind::Inventory {
                old.saturating_add(record.bytes)
            } else {
                old.max(record.bytes)
            };
            *size = new.saturating_add(1);
            added += u128::from(new - old);
        }
        self.total += added;
        Ok(())
    }

    /// Brings into the cache what the lookups of these hashes will need.
    #[inline]
    fn prefetch(&self, hashes: &[u64]) {
        let last = self.index.len() - 1;
        fetch(
            hashes
                .iter()
                .map(|&hash| self.index[self.home(hash)] ^ self.index[(self.home(hash) + PROBES - 1) & last]),
        );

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
        fetch(likely_keys[..count].iter().map(|&key| bounds[key] ^ bounds[key + 1]));

        // Last comes their text. A comparison reads 32 bytes, which may reach into the next cache line.
        let byte = |at: usize| self.keys.text.get(at).copied().unwrap_or(0);
        fetch(likely_keys[..count].iter().map(|&key| byte(bounds[key]) ^ byte(bounds[key] + 31)));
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
        self.index[place] = hash << 32 | (index as u64 + 1);
        index
    }

    fn grow(&mut self) -> Result<(), TryReserveError> {
        let mut doubled = Vec::new();
        reserve(&mut doubled, 2 * self.index.len())?;
        doubled.resize(2 * self.index.len(), 0);
        for entry in std::mem::replace(&mut self.index, doubled).into_iter().filter(|&entry| entry != 0) {
            let mut place = self.home(entry >> 32);
            while self.index[place] != 0 {
                place = (place + 1) & (self.index.len() - 1);
            }
            self.index[place] = entry;
        }
        Ok(())
    }

    fn check_limits(&self) -> Result<()> {
        let keys = self.keys.len() as u64;
        let read = self.bytes_read.load(Ordering::Relaxed);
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
        if self.memory_needed() > self.available_memory {
            return Err(self.out_of_memory());
        }
        Ok(())
    }

    fn out_of_memory(&self) -> Error {
        error!(
            "the first {} distinct keys need all the {} of memory that is free; use a sample of the keys",
            grouped(self.keys.len() as u64),
            size(self.available_memory)
        )
    }

    /// Returns the most memory that the keys so far will take, while they are counted or when they are measured.
    fn memory_needed(&self) -> u64 {
        let keys = self.keys.len() as u64;
        let columns = if self.bytes.is_empty() { 2 } else { 3 };
        let kept = self.keys.text.len() as u64 + keys * 8 * columns;
        let to_count = kept + kept / SPARE_PART as u64 + keys * INDEX_BYTES;
        let to_measure = kept + keys * MEASURING_BYTES;
        to_count.max(to_measure) + kept.min(BUFFER_BYTES)
    }

    pub fn finish(self) -> Result<KeySet> {
        let Self { mut keys, mut requests, recent_requests, mut bytes, index, log, .. } = self;
        drop(index);
        for (requests, recent) in requests.iter_mut().zip(recent_requests) {
            *requests += u64::from(recent);
        }
        if keys.len() == 0 {
            bail!("there are no keys; check that the export worked");
        }
        if !keys.files.is_empty() {
            let source = contents::source_of_requests(&keys.files);
            contents::settle(&mut keys.files, source);
            if source.is_none() {
                requests.clear();
            }
        }
        if !bytes.is_empty() {
            bytes.resize(keys.len(), 0);
            keys.keys_without_size = bytes.iter().filter(|&&size| size == 0).count() as u64;
            for size in &mut bytes {
                *size = size.saturating_sub(1);
            }
        }
        keys.text.shrink_to_fit();
        keys.bounds.shrink_to_fit();
        keys.requests = unless_all_zero(requests);
        keys.log = log.filter(|_| keys.requests.is_some()).and_then(LogWriter::finish).map(Arc::new);
        keys.bytes = unless_all_zero(bytes);
        keys.doubts = keys.files.iter().filter_map(|file| doubts::of_file(file, keys.len() == 1)).collect();
        Ok(keys)
    }
}

/// Makes room for `more` items, or fails if the system will not give the memory.
fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), TryReserveError> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    items.try_reserve_exact(more.max(items.len() / SPARE_PART))
}

fn unless_all_zero(mut amounts: Vec<u64>) -> Option<Arc<Vec<u64>>> {
    amounts.shrink_to_fit();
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
