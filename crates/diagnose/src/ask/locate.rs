//! `locate`: the node that owns each key.

use std::sync::Arc;

use serde::Serialize;
use shardlab_core::cluster::Change;
use shardlab_core::error::Result;
use shardlab_core::memory;
use shardlab_core::notice::{Notice, Notices};
use shardlab_core::placement::Shape;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::counted;
use shardlab_core::workload::Workload;
use shardlab_core::workload::file::Proxy;

use super::Answer;
use super::keys::Keys;
use super::subject::{Subject, after_changes};
use crate::key_text::KeyText;
use crate::probe::Probe;

/// Asks where each of some keys is.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::{Locate, Subject};
///
/// let request = Locate { subject: Subject::generated("kafka", 6), listed: vec![b"a".to_vec()], ..Default::default() };
/// request.answer()?.body.for_each(|location| {
///     println!("partition {:?}", location.node);
///     Ok(())
/// })?;
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Locate {
    /// The cluster.
    pub subject: Subject,
    /// The keys that come first.
    pub listed: Vec<Vec<u8>>,
    /// The keys that follow, in order and with their repeats.
    pub keys: Keys,
    /// The changes to make first, such as `add:1`.
    pub changes: Vec<String>,
    /// Whether to name each key's partition and all its replicas.
    pub all: bool,
}

/// These are the places of a [`Locate`]'s keys. They are found as the keys stream past.
pub struct Locations<'a> {
    request: &'a Locate,
    deployment: Deployment,
    proxy: Option<Arc<Proxy>>,
    /// The keys, if they had to be read already.
    held: Option<Vec<Vec<u8>>>,
}

/// A location is where one key is.
#[derive(Serialize)]
pub struct Location<'a> {
    #[serde(flatten)]
    key: KeyText<'a>,
    /// Its owner, if it has a fixed one.
    pub node: Option<&'a str>,
    /// These are given if the request asks for all, or for copies.
    #[serde(flatten)]
    pub replicas: Option<Replicas<'a>>,
}

impl Location<'_> {
    /// The key.
    pub fn key(&self) -> &[u8] {
        self.key.0
    }
}

/// These are all the copies of one key.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Replicas<'a> {
    /// The number of its partition. A ring's ranges have none.
    pub partition: Option<usize>,
    /// The nodes that hold it, the leader first.
    #[serde(rename = "replicas")]
    pub nodes: Vec<&'a str>,
}

impl<'a> Replicas<'a> {
    fn new(deployment: &'a Deployment, key: &[u8], owner: Option<usize>, holders: &[u32]) -> Self {
        let placement = deployment.placement();
        if key.is_empty() && !placement.owns_the_empty_key() {
            return Self { partition: None, nodes: Vec::new() };
        }
        let is_numbered = matches!(placement.shape(), Shape::Table(_));
        let leader = owner.map(|owner| owner as u32);
        let nodes = leader.into_iter().chain(holders.iter().copied().filter(|&node| Some(node) != leader));
        Self {
            partition: placement.partition_of_hash(placement.hash_key(key)).filter(|_| is_numbered),
            nodes: nodes.filter_map(|node| deployment.name_of(node)).collect(),
        }
    }
}

impl Locate {
    /// Lays the cluster out. The keys are read now only if the layout depends on them.
    pub fn answer(&self) -> Result<Answer<Locations<'_>>> {
        let mut notices = Notices::default();
        let trial = self.subject.trial();
        let source = self.subject.source(&mut notices)?;
        let start = self.subject.with_copies(source.deployment()?)?;
        start.placement().check_places_keys()?;
        let mut changes = self.changes.iter().filter_map(|text| text.parse::<Change>().ok());
        let needs_busiest = changes.any(|change| change.names_the_busiest(start.cluster()));
        let needs_all_keys = start.placement().needs_all_keys();
        let held = (needs_busiest || needs_all_keys)
            .then(|| self.all_keys(source.proxy.as_ref(), &mut notices))
            .transpose()?;
        if needs_all_keys {
            notices.note("this scheme's answer holds only if these are all the keys there are");
        }
        let deployment = match held.as_ref().filter(|_| needs_busiest) {
            Some(keys) => {
                let workload = Workload::from_counts(keys.iter().map(|key| (key, 1, 0)))?;
                after_changes(start, &self.changes, &Probe::new(&workload, trial), &mut notices)?
            }
            None => after_changes(start, &self.changes, &Probe::without_keys(trial), &mut notices)?,
        };
        Ok(Answer::new(Locations { request: self, deployment, proxy: source.proxy, held }, notices, None))
    }

    fn each_key(
        &self,
        proxy: Option<&Arc<Proxy>>,
        notices: &mut Notices,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.listed.iter().try_for_each(|key| visit(key))?;
        match &self.keys {
            Keys::None => Ok(()),
            Keys::Files(files) => files.for_each(proxy, visit, notices),
            Keys::Workload(workload) => {
                workload.warnings().iter().for_each(|warning| notices.warn(warning));
                workload.keys().try_for_each(self.subject.trial(), visit)
            }
        }
    }

    /// Returns all the keys, or refuses them as soon as they are known not to fit in memory.
    fn all_keys(&self, proxy: Option<&Arc<Proxy>>, notices: &mut Notices) -> Result<Vec<Vec<u8>>> {
        /// It takes this much to hold a key and to place it, beyond its text.
        const BYTES_PER_KEY: u64 = 150;
        let available = memory::available();
        if let Keys::Workload(workload) = &self.keys {
            memory::check(workload.keys().count() * BYTES_PER_KEY, available, "use fewer keys")?;
        }
        let (mut keys, mut needed) = (Vec::new(), 0);
        self.each_key(proxy, notices, |key| {
            keys.push(key.to_vec());
            needed += key.len() as u64 + BYTES_PER_KEY;
            memory::check(needed, available, "use fewer keys")
        })?;
        Ok(keys)
    }
}

impl Locations<'_> {
    /// Whether each location has its replicas.
    pub fn have_replicas(&self) -> bool {
        self.request.all || self.request.subject.mentions_copies()
    }

    /// Gives `visit` each key's location, and returns the notices that only the keys could raise.
    pub fn for_each(&self, mut visit: impl FnMut(Location) -> Result<()>) -> Result<Vec<Notice>> {
        /// The copies of this many keys are found together.
        const BATCH: usize = 4096;
        let Self { request, deployment, proxy, held } = self;
        let placement = deployment.placement();
        let nodes = deployment.cluster().nodes();
        let needs_numbers = placement.key_hash().needs_numbers();
        let mut unserved = 0;
        let mut report = |key: &[u8], owner: Option<usize>, holders: &[u32]| {
            if needs_numbers {
                placement.key_hash().check_key(key)?;
            }
            let is_served = owner
                .is_some_and(|owner| nodes[owner].up || holders.iter().any(|&node| nodes[node as usize].up));
            unserved += u64::from(!is_served);
            let replicas = self.have_replicas().then(|| Replicas::new(deployment, key, owner, holders));
            visit(Location {
                key: KeyText(key),
                node: owner.map(|owner| nodes[owner].name.as_str()),
                replicas,
            })
        };
        let mut report_all = |keys: &[Vec<u8>]| {
            let owners = placement.locate_all(keys);
            if !deployment.has_copies() {
                return keys.iter().zip(owners).try_for_each(|(key, owner)| report(key, owner, &[]));
            }
            let holders = deployment
                .holders_of_hashes(&keys.iter().map(|key| placement.hash_key(key)).collect::<Vec<_>>())?;
            keys.iter()
                .zip(owners)
                .zip(holders.iter())
                .try_for_each(|((key, owner), nodes)| report(key, owner, nodes))
        };
        let mut notices = Notices::default();
        if let Some(keys) = held {
            report_all(keys)?;
        } else if matches!(request.keys, Keys::None) {
            // Keys that are in memory already can be hashed side by side.
            request.listed.chunks(BATCH).try_for_each(report_all)?;
        } else if deployment.has_copies() {
            let mut batch = Vec::new();
            request.each_key(proxy.as_ref(), &mut notices, |key| {
                batch.push(key.to_vec());
                if batch.len() < BATCH { Ok(()) } else { report_all(&std::mem::take(&mut batch)) }
            })?;
            report_all(&batch)?;
        } else {
            request.each_key(proxy.as_ref(), &mut notices, |key| report(key, placement.locate(key), &[]))?;
        }
        if unserved > 0 {
            notices.warn(format_args!("no live node is sure to serve {}", counted(unserved, "key")));
        }
        Ok(notices.0)
    }
}
