//! Writes a cluster's layout, its keys and the load on each master. It only reads from the cluster.

mod key_finder;
mod loads;
mod requests;
mod scan;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::scheme::REDIS_SLOTS;
use tempfile::NamedTempFile;

use self::requests::Traffic;
use super::link::Link;
use super::login::{Address, Login};
use super::survey::Survey;

/// A request to collect from a cluster.
pub struct Collect {
    /// Any node of the cluster.
    pub node: Address,
    pub login: Login,
    pub folder: PathBuf,
    /// Requests are counted for this long. With no time, they are not.
    pub monitor: Duration,
    /// Each node is asked for at most this many keys a second.
    pub rate: u64,
    /// The `SAMPLES` of `MEMORY USAGE`.
    pub samples: u64,
    pub scans_replicas: bool,
}

/// This says what was written.
pub struct Collected {
    pub masters: usize,
    pub keys: u64,
    pub requests: u64,
    pub nodes_file: PathBuf,
    pub keys_file: PathBuf,
    pub loads_file: PathBuf,
    pub warnings: Vec<String>,
}

/// This says how far the work has come.
pub enum CollectProgress {
    Watching { elapsed: Duration },
    Counting { share_done: f64 },
    Scanning { keys: u64, of: u64 },
}

/// This connects the work with whoever asked for it.
#[derive(Clone, Copy)]
struct Watcher<'a> {
    stop: &'a AtomicBool,
    report: &'a (dyn Fn(CollectProgress) + Sync),
}

impl Watcher<'_> {
    fn check_not_stopped(self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            bail!("interrupted; nothing was written");
        }
        Ok(())
    }
}

impl Collect {
    /// Gives up soon after `stop` is set.
    pub fn run(&self, stop: &AtomicBool, report: &(dyn Fn(CollectProgress) + Sync)) -> Result<Collected> {
        let watcher = Watcher { stop, report };
        let paths = ["nodes.txt", "keys.csv", "loads.csv"].map(|name| self.folder.join(name));
        if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
            bail!("{} exists; move it, or give another --out", path.display());
        }
        let [nodes_file, keys_file, loads_file] = paths;
        let mut survey = self.survey()?;
        let mut loads = loads::read(&mut survey)?;
        let scans = scan::prepare(self, &survey)?;
        std::fs::create_dir_all(&self.folder).in_file(&self.folder)?;
        let mut nodes_draft = draft_in(&self.folder)?;
        let mut keys_draft = draft_in(&self.folder)?;
        let mut loads_draft = draft_in(&self.folder)?;

        let mut traffic = Traffic::default();
        if !self.monitor.is_zero() {
            traffic = requests::watch(self, &mut survey, &mut loads, watcher)?;
        }
        let requests = traffic.requests.values().sum();
        let expected_keys = loads.iter().map(|load| load.keys).sum();
        let keys = scan::write_keys(self, scans, traffic.requests, expected_keys, &mut keys_draft, watcher)?;
        self.check_unchanged(&survey)?;
        nodes_draft.write_all(survey.listing_text.as_bytes()).in_file(&nodes_file)?;
        loads::write(&loads, &mut loads_draft).in_file(&loads_file)?;

        // A file gets its name only once all are whole, as a part of the keys would look like an uneven cluster.
        for (draft, path) in
            [(nodes_draft, &nodes_file), (loads_draft, &loads_file), (keys_draft, &keys_file)]
        {
            draft.persist_noclobber(path).map_err(|failure| failure.error).in_file(path)?;
        }
        let masters = survey.masters.len();
        Ok(Collected {
            masters,
            keys,
            requests,
            nodes_file,
            keys_file,
            loads_file,
            warnings: traffic.warnings,
        })
    }

    fn survey(&self) -> Result<Survey> {
        let survey = Survey::take(&mut Link::open(&self.node, &self.login)?, &self.login)?;
        if let Some((master, mark)) = survey.marks().next() {
            bail!(
                "{} is moving slot {}; wait until the move has ended",
                survey.masters[master].name,
                mark.slot
            );
        }
        if (0..REDIS_SLOTS).all(|slot| survey.claimant_of(slot).is_none()) {
            bail!("{} knows no master with slots; give a node of a cluster that has been created", self.node);
        }
        Ok(survey)
    }

    /// The keys of a slot that moved during the scan may have been missed on both masters.
    fn check_unchanged(&self, before: &Survey) -> Result<()> {
        let after = self.survey()?;
        let owner =
            |survey: &Survey, slot| survey.claimant_of(slot).map(|master| survey.masters[master].id.clone());
        if let Some(slot) = (0..REDIS_SLOTS).find(|&slot| owner(before, slot) != owner(&after, slot)) {
            bail!("slot {slot} changed its master meanwhile, so keys could be missing; collect again");
        }
        Ok(())
    }
}

/// Only its owner can read a draft, and the file that it becomes.
fn draft_in(folder: &Path) -> Result<NamedTempFile> {
    NamedTempFile::new_in(folder).in_file(folder)
}

/// Works on every item at once, each on a thread of its own. The first failure sets `has_failed`.
fn all_at_once<Item: Send, Done: Send>(
    items: Vec<Item>,
    has_failed: &AtomicBool,
    work: impl Fn(Item) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    let work = |item| work(item).inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
