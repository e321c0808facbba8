//! `keys.csv`: every key of every database, with its size and its requests.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use redis::{Cmd, cmd};
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::lock::locked;
use shardlab_core::text::guarded;

use super::requests::RequestsByKey;
use super::{Collect, CollectProgress, Watcher, all_at_once};
use crate::link::{Link, command};
use crate::login::Address;
use crate::survey::{Master, Survey};

/// This many keys are asked for in one round trip.
const BATCH: u64 = 500;

/// Returns the node to scan for each master that has slots.
pub(super) fn prepare(collect: &Collect, survey: &Survey) -> Result<Vec<Address>> {
    let mut nodes = Vec::new();
    for (index, master) in survey.masters.iter().enumerate() {
        if survey.slot_count(index) == 0 {
            continue;
        }
        let node = if collect.scans_replicas {
            replica_in_step(collect, survey, master)?
        } else {
            master.link.address.clone()
        };
        nodes.push(node);
    }
    Ok(nodes)
}

fn replica_in_step(collect: &Collect, survey: &Survey, master: &Master) -> Result<Address> {
    for replica in survey.replicas_of(&master.id).filter(|replica| replica.is_reachable()) {
        let mut link = Link::open(&replica.address.parse()?, &collect.login)?;
        if link.info(&["replication"])?.text("master_link_status") == "up" {
            return Ok(link.address);
        }
    }
    bail!("the master {} has no replica that is in step with it; leave out --replicas", master.name)
}

/// The scans of all nodes write to one table.
struct Table<File: Write> {
    writer: csv::Writer<File>,
    /// The requests of the keys that are still to be written. It is `None` if no key has any.
    requests: Option<RequestsByKey>,
    stored_keys: u64,
}

impl<File: Write> Table<File> {
    fn new(mut file: File, requests: RequestsByKey) -> io::Result<Self> {
        writeln!(file, "{}", if requests.is_empty() { "key,bytes" } else { "key,requests,bytes" })?;
        // Quotes keep the spaces round a key, and an empty key.
        let writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file);
        Ok(Self { writer, requests: (!requests.is_empty()).then_some(requests), stored_keys: 0 })
    }

    /// `SCAN` may return a key twice. Its requests go to the first row, and readers count its size once.
    fn add(&mut self, key: &[u8], bytes: u64) -> io::Result<()> {
        self.writer.write_field(guarded(key))?;
        if let Some(requests) = &mut self.requests {
            self.writer.write_field(requests.remove(key).unwrap_or(0).to_string())?;
        }
        Ok(self.writer.write_record([bytes.to_string()])?)
    }

    /// A request for a key that is not stored is load all the same.
    fn finish(&mut self) -> io::Result<()> {
        for (key, requests) in self.requests.take().unwrap_or_default() {
            self.writer.write_record([&*guarded(&key), requests.to_string().as_bytes(), b"0"])?;
        }
        self.writer.flush()
    }
}

/// Returns how many keys are stored.
pub(super) fn write_keys(
    collect: &Collect,
    nodes: Vec<Address>,
    requests: RequestsByKey,
    expected_keys: u64,
    file: impl Write + Send,
    watcher: Watcher,
) -> Result<u64> {
    let table = Mutex::new(Table::new(file, requests).in_file(&collect.folder)?);
    let has_failed = AtomicBool::new(false);
    all_at_once(nodes, &has_failed, |node| {
        let mut scan = Scan::new(collect, &node)?;
        // A key is one row, so its sizes in the other databases are added to that in database 0.
        let mut sizes_elsewhere: BTreeMap<Vec<u8>, u64> = BTreeMap::new();
        while let Some(Batch { database, sizes }) = scan.next_batch()? {
            watcher.check_not_stopped()?;
            if has_failed.load(Ordering::Relaxed) {
                break;
            }
            let mut table = locked(&table);
            table.stored_keys += sizes.len() as u64;
            (watcher.report)(CollectProgress::Scanning { keys: table.stored_keys, of: expected_keys });
            for (key, bytes) in sizes {
                if database == 0 {
                    table
                        .add(&key, bytes + sizes_elsewhere.remove(&key).unwrap_or(0))
                        .in_file(&collect.folder)?;
                } else {
                    *sizes_elsewhere.entry(key).or_default() += bytes;
                }
            }
        }
        let mut table = locked(&table);
        sizes_elsewhere.iter().try_for_each(|(key, &bytes)| table.add(key, bytes)).in_file(&collect.folder)
    })?;
    let mut table = locked(&table);
    table.finish().in_file(&collect.folder)?;
    Ok(table.stored_keys)
}

/// A scan goes through the databases of one node, and through database 0 last.
struct Scan<'a> {
    collect: &'a Collect,
    link: Link,
    /// The one in hand is at the end.
    databases_left: Vec<u32>,
    cursor: u64,
    started: Instant,
    keys_asked: u64,
}

struct Batch {
    database: u32,
    sizes: Vec<(Vec<u8>, u64)>,
}

impl<'a> Scan<'a> {
    fn new(collect: &'a Collect, node: &Address) -> Result<Self> {
        let mut link = Link::open(node, &collect.login)?;
        if collect.scans_replicas {
            link.ask::<()>(&cmd("READONLY"))?;
        }
        let mut databases_left: Vec<u32> =
            link.info(&["keyspace"])?.databases().iter().map(|database| database.number).collect();
        databases_left.sort_unstable();
        Ok(Self { collect, link, databases_left, cursor: 0, started: Instant::now(), keys_asked: 0 })
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(&database) = self.databases_left.last() else { return Ok(None) };
        let due = Duration::from_secs_f64(self.keys_asked as f64 / self.collect.rate as f64);
        sleep(due.saturating_sub(self.started.elapsed()));

        self.link.select(database)?;
        let count = BATCH.min(self.collect.rate);
        let (cursor, keys): (u64, Vec<Vec<u8>>) =
            self.link.ask(cmd("SCAN").arg(self.cursor).arg("COUNT").arg(count))?;
        self.cursor = cursor;
        self.keys_asked += keys.len() as u64;
        if cursor == 0 {
            self.databases_left.pop();
        }
        Ok(Some(Batch { database, sizes: self.sizes_of(keys)? }))
    }

    fn sizes_of(&mut self, keys: Vec<Vec<u8>>) -> Result<Vec<(Vec<u8>, u64)>> {
        let question =
            |key| command("MEMORY USAGE").arg(key).arg("SAMPLES").arg(self.collect.samples).clone();
        let questions: Vec<Cmd> = keys.iter().map(question).collect();
        let replies = self.link.pipeline(&questions)?;
        let mut sizes = Vec::new();
        for ((key, question), reply) in keys.into_iter().zip(&questions).zip(replies) {
            if reply.as_ref().is_err_and(|refusal| ["MOVED", "ASK"].contains(&refusal.code())) {
                bail!(
                    "{} holds keys of a slot that it does not serve; wait for slots to stop moving",
                    self.link.address
                );
            }
            // A key that has expired since the scan has no size.
            if let Some(bytes) = self.link.accept(question, reply)? {
                sizes.push((key, bytes));
            }
        }
        Ok(sizes)
    }
}
