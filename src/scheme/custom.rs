//! Schemes registered from outside the crate.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::{Arc, PoisonError, RwLock};

use super::{Algorithm, ChangeFacts, Facts, HASH, Kind, MorePoints, Properties, Size, Tuning, registry};
use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail, error};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{Arcs, Lookup, NO_OWNER, Placement, Shape, Table};
use crate::spec::{Options, option};

/// Lays a registered scheme out over one cluster. It is called again after each change.
type Place = fn(&Setup) -> Result<Placement>;

#[derive(Clone, Copy)]
struct Registration {
    kind: Kind,
    place: Place,
}

static REGISTERED: RwLock<Vec<Registration>> = RwLock::new(Vec::new());

fn registrations() -> Vec<Registration> {
    REGISTERED.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(super) fn registered_kinds() -> Vec<Kind> {
    registrations().iter().map(|registration| registration.kind).collect()
}

/// Adds a scheme, which specs and experiments in this process can then name.
///
/// `options` gives the name and the default of each of its options; it also gets `hash=xxh3`.
/// `place` is called for each cluster, and again after each change. It may return
/// [`Error::unsupported`](crate::Error::unsupported) for a cluster that the scheme cannot express.
///
/// The name must not be that of a scheme built into release 0.1. If a later release builds in a
/// scheme of the same name, the registered one wins.
///
/// ```
/// shardlab::register("first-live", &[], |setup| setup.table(setup.live().take(1).map(|(index, _)| index)))?;
/// let cluster = shardlab::Cluster::generated(3, Default::default())?;
/// assert_eq!("first-live".parse::<shardlab::Scheme>()?.place(&cluster)?.locate("key"), Some(0));
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn register(name: &'static str, options: &[(&'static str, &'static str)], place: Place) -> Result<()> {
    check_word(name)?;
    if registry::is_taken(name) {
        bail!("there is a scheme named `{name}` already; choose another name");
    }
    let mut known = Vec::new();
    for &(option_name, default) in options {
        check_word(option_name)?;
        if ["hash", "kind", "config", "pool"].contains(&option_name) {
            bail!("the option `{option_name}` has a meaning already; choose another name");
        }
        known.push(option(option_name, default, ""));
    }
    known.push(HASH);
    let kind = Kind { name, summary: "registered by this program", options: known.leak(), build };
    REGISTERED.write().unwrap_or_else(PoisonError::into_inner).push(Registration { kind, place });
    Ok(())
}

fn check_word(word: &str) -> Result<()> {
    if word.is_empty() || !word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        bail!("`{word}` cannot stand in a spec; use letters, digits, `-` and `_`");
    }
    Ok(())
}

fn build(options: &mut Options) -> Result<Arc<dyn Algorithm>> {
    let found = registrations().into_iter().find(|registration| registration.kind.name == options.kind());
    let Some(Registration { kind, place }) = found else { bail!("`{}` is not registered", options.kind()) };
    let mut settings = HashMap::new();
    for name in kind.options.iter().map(|option| option.name).filter(|&name| name != HASH.name) {
        settings.insert(name, options.text(name, |text| Ok(text.to_owned()))?);
    }
    Ok(Arc::new(Custom { key_hash: KeyHash::new(HashFunction::from_options(options)?), settings, place }))
}

/// The algorithm of a registered scheme.
struct Custom {
    key_hash: KeyHash,
    settings: HashMap<&'static str, String>,
    place: Place,
}

impl Algorithm for Custom {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let vnodes = self.settings.get("vnodes").and_then(|text| text.parse().ok());
        let more_points = vnodes.map(|present| MorePoints::RaiseOption { option: "vnodes", present });
        Properties {
            tuning: Tuning { more_points, ..Tuning::TEXTBOOK },
            vnodes,
            advice_for_unowned_keys: Some("the lookup must return the index of a node of the cluster"),
            ..Properties::default()
        }
    }

    fn check(&self, _cluster: &Cluster) -> Result<()> {
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let placement = (self.place)(&Setup { scheme: self, cluster })?;
        if placement.key_hash() != self.key_hash {
            bail!(
                "the placement hashes keys in another way than the `hash` option says; make it with `Setup`"
            );
        }
        Ok(placement)
    }

    fn facts(&self, _cluster: &Cluster) -> Facts {
        // The size of what the registered function builds cannot be known beforehand.
        Facts { size: Size::Lookup(0), share_law: None, pitfalls: Vec::new() }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}

/// What a [registered](register) scheme builds its placement from. Keys are hashed with its
/// `hash` option, and nodes are named by their index in [`Cluster::nodes`].
pub struct Setup<'a> {
    scheme: &'a Custom,
    cluster: &'a Cluster,
}

impl Setup<'_> {
    /// All the nodes, with those that are down.
    pub fn cluster(&self) -> &Cluster {
        self.cluster
    }

    /// The nodes that are up and have weight, each with its index.
    pub fn live(&self) -> impl Iterator<Item = (usize, &crate::Node)> {
        self.cluster.live().map(|(index, node)| (index as usize, node))
    }

    /// The value of one of the scheme's options.
    pub fn option<T: FromStr>(&self, name: &str) -> Result<T> {
        let text =
            self.scheme.settings.get(name).ok_or_else(|| error!("the option `{name}` was not registered"))?;
        text.parse().map_err(|_| error!("option `{name}`: `{text}` is not a {}", std::any::type_name::<T>()))
    }

    /// Hashes `bytes` as keys are hashed.
    pub fn hash(&self, bytes: impl AsRef<[u8]>) -> u64 {
        self.scheme.key_hash.of(bytes.as_ref())
    }

    /// A ring of (position, node): a key goes to the first point at or after its hash.
    /// Of equal points the one given first wins.
    pub fn ring(&self, points: impl IntoIterator<Item = (u64, usize)>) -> Result<Placement> {
        let (positions, nodes): (Vec<u64>, Vec<usize>) = points.into_iter().unzip();
        Ok(self.placement(Shape::Arcs(Arcs::new(positions.into_iter().zip(self.checked(nodes)?).collect()))))
    }

    /// A table of nodes: a key goes to the entry at its hash, modulo the table's length.
    pub fn table(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Placement> {
        Ok(self.placement(Shape::Table(Table::new(self.checked(nodes)?))))
    }

    /// Any other rule from a key's hash to a node, which holds `bytes` of memory.
    /// It is measured key by key, and has no `space` measure.
    pub fn lookup(
        &self,
        bytes: usize,
        rule: impl Fn(u64) -> usize + Send + Sync + 'static,
    ) -> Result<Placement> {
        Ok(self.placement(Shape::Opaque(Box::new(Rule { rule, bytes, nodes: self.cluster.len() }))))
    }

    fn placement(&self, shape: Shape) -> Placement {
        Placement::new(self.scheme.key_hash, shape)
    }

    fn checked(&self, nodes: impl IntoIterator<Item = usize>) -> Result<Vec<u32>> {
        let nodes: Vec<usize> = nodes.into_iter().collect();
        match nodes.iter().max() {
            None => bail!("the ring or table is empty; give it at least one entry"),
            Some(&node) if node >= self.cluster.len() => {
                bail!("there is no node {node}; use indices below {}", self.cluster.len())
            }
            Some(_) => Ok(nodes.into_iter().map(|node| node as u32).collect()),
        }
    }
}

/// A registered scheme's own lookup.
struct Rule<F> {
    rule: F,
    bytes: usize,
    nodes: usize,
}

impl<F: Fn(u64) -> usize + Send + Sync + 'static> Lookup<u64> for Rule<F> {
    fn owner(&self, &hash: &u64) -> u32 {
        let node = (self.rule)(hash);
        if node < self.nodes { node as u32 } else { NO_OWNER }
    }

    fn bytes(&self) -> usize {
        self.bytes
    }
}
