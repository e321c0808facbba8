//! Schemes registered from outside the crate.

mod of_all_keys;
mod of_buckets;
mod of_function;
mod setup;

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

pub use setup::Setup;

use super::{Algorithm, Buckets, HASH, Kind, contiguous};
use crate::error::{Result, bail};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::{AllKeys, Placement};
use crate::spec::{OptionInfo, Options, check_word, option};
use of_all_keys::AllKeysScheme;
use of_buckets::BucketScheme;
use of_function::FunctionScheme;
use setup::Settings;

/// The name and the default of each of a registered scheme's own options.
type OwnOptions<'a> = &'a [(&'static str, &'static str)];

/// Makes a registered scheme's algorithm, given the values of its own options and any others still to be read.
type Build = dyn Fn(Settings, &mut Options) -> Result<Arc<dyn Algorithm>> + Send + Sync;

#[derive(Clone)]
struct Registration {
    kind: Kind,
    own_options: Vec<&'static str>,
    build: Arc<Build>,
}

static REGISTERED: RwLock<Vec<Registration>> = RwLock::new(Vec::new());

fn registrations() -> Vec<Registration> {
    REGISTERED.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(super) fn registered_kinds() -> Vec<Kind> {
    registrations().iter().map(|registration| registration.kind).collect()
}

/// Adds a scheme without state, which specs and experiments in this process can then name.
///
/// `options` gives the name and the default of each of its options; it also gets `hash=xxh3`.
/// `place` is called for each cluster, and again after each change. It may return
/// [`Error::unsupported`](crate::Error::unsupported) for a cluster that the scheme cannot express.
/// It sees only the nodes as they are now; a scheme that remembers changes needs [`register_buckets`]
/// or [`register_stateful`].
///
/// The name must not be that of a scheme built into release 0.1. If a later release builds in a
/// scheme of the same name, the registered one wins.
///
/// ```
/// # use shardlab_core as shardlab;
/// shardlab::register("first-live", &[], |setup| setup.table(setup.live().take(1).map(|(index, _)| index)))?;
/// let cluster = shardlab::Cluster::generated(3, Default::default())?;
/// assert_eq!("first-live".parse::<shardlab::Scheme>()?.place(&cluster)?.locate("key"), Some(0));
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn register(
    name: &'static str,
    options: &[(&'static str, &'static str)],
    place: impl Fn(&Setup) -> Result<Placement> + Send + Sync + 'static,
) -> Result<()> {
    let place = Arc::new(move |setup: &Setup, _: &mut ()| place(setup));
    add(name, options, &[], move |settings, _| {
        Ok(Arc::new(FunctionScheme { settings, place: place.clone(), has_state: false }))
    })
}

/// Adds a scheme that is a set of [`Buckets`]. Its nodes are numbered, changed and timed as those of
/// `memento` and `jump` are, and it has no weights. `name` and `options` are as for [`register`].
///
/// `empty` returns the set without any bucket. It should be cheap, as it is also called to check the options.
///
/// ```
/// # use shardlab_core as shardlab;
/// use shardlab::{Buckets, Result};
///
/// #[derive(Clone)]
/// struct Remainder(u32);
///
/// impl Buckets for Remainder {
///     const CAN_ONLY_LOSE_LAST: bool = true;
///
///     fn bucket(&self, hash: u64) -> u32 {
///         (hash % u64::from(self.0)) as u32
///     }
///
///     fn add(&mut self) -> Result<u32> {
///         self.0 += 1;
///         Ok(self.0 - 1)
///     }
///
///     fn remove(&mut self, _last: u32) -> Result<()> {
///         self.0 -= 1;
///         Ok(())
///     }
///
///     fn bytes(&self) -> usize {
///         0
///     }
/// }
///
/// shardlab::register_buckets("remainder", &[], |_| Ok(Remainder(0)))?;
/// assert!(!shardlab::check_contract(&"remainder".parse()?)?.minimal);
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn register_buckets<B: Buckets>(
    name: &'static str,
    options: &[(&'static str, &'static str)],
    empty: impl Fn(&Setup) -> Result<B> + Send + Sync + 'static,
) -> Result<()> {
    let empty = Arc::new(empty);
    let further_options = if B::CAN_ONLY_LOSE_LAST { &[contiguous::GAP][..] } else { &[] };
    add(name, options, further_options, move |settings, options| {
        let renumbering = B::CAN_ONLY_LOSE_LAST.then(|| contiguous::read_gap(options)).transpose()?;
        Ok(Arc::new(BucketScheme { settings, empty: empty.clone(), renumbering }))
    })
}

/// Adds any other scheme that keeps state through changes. It is as [`register`], but `place` also gets
/// the state to update: the default on a fresh cluster, and after a change a clone of what it left before.
///
/// ```
/// # use shardlab_core as shardlab;
/// // Each of 64 slots stays with its node, and those of a node that goes are dealt to the others.
/// shardlab::register_stateful("sticky", &[], |setup, owners: &mut Vec<usize>| {
///     let live: Vec<usize> = setup.live().map(|(index, _)| index).collect();
///     let kept = |slot: usize| setup.index_now(*owners.get(slot)?).filter(|node| live.contains(node));
///     *owners = (0..64).map(|slot| kept(slot).unwrap_or(live[slot % live.len()])).collect();
///     setup.table(owners.iter().copied())
/// })?;
/// assert!(shardlab::check_contract(&"sticky".parse()?)?.minimal);
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn register_stateful<State: Clone + Default + Send + Sync + 'static>(
    name: &'static str,
    options: &[(&'static str, &'static str)],
    place: impl Fn(&Setup, &mut State) -> Result<Placement> + Send + Sync + 'static,
) -> Result<()> {
    let place = Arc::new(place);
    add(name, options, &[], move |settings, _| {
        Ok(Arc::new(FunctionScheme { settings, place: place.clone(), has_state: true }))
    })
}

/// Adds a scheme that places all keys together, and may go by their requests and sizes. `name` and `options` are as
/// for [`register`]. `place` returns the index of a node for each key, and is called again after each change.
///
/// ```
/// # use shardlab_core::{self as shardlab, scheme::register_load_aware};
/// register_load_aware("hot-apart", &[], |setup, keys| {
///     let others = setup.cluster().nodes().len() as u64 - 1;
///     let node_of = |(hash, requests)| if requests > 1.0 { 0 } else { 1 + (hash % others) as usize };
///     keys.hashes.iter().copied().zip(keys.requests()).map(node_of).collect()
/// })?;
/// let cluster = shardlab::Cluster::generated(2, Default::default())?;
/// let placement = "hot-apart".parse::<shardlab::Scheme>()?.place(&cluster)?;
/// assert_eq!(placement.locate_all(&["a", "b", "a"]), [Some(0), Some(1), Some(0)]);
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn register_load_aware(
    name: &'static str,
    options: &[(&'static str, &'static str)],
    place: impl Fn(&Setup, &AllKeys) -> Vec<usize> + Send + Sync + 'static,
) -> Result<()> {
    let place = Arc::new(place);
    add(name, options, &[], move |settings, _| {
        Ok(Arc::new(AllKeysScheme { settings: Arc::new(settings), place: place.clone() }))
    })
}

/// Frees a name, so that another scheme can be registered under it.
pub fn unregister(name: &str) {
    REGISTERED
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .retain(|registration| registration.kind.name != name);
}

fn add(
    name: &'static str,
    own_options: OwnOptions,
    further_options: &[OptionInfo],
    build_algorithm: impl Fn(Settings, &mut Options) -> Result<Arc<dyn Algorithm>> + Send + Sync + 'static,
) -> Result<()> {
    check_word(name)?;
    if registered_kinds().iter().any(|kind| kind.name == name) {
        bail!("a scheme named `{name}` is registered already; choose another name");
    }
    let mut known = Vec::new();
    for &(option_name, default) in own_options {
        check_word(option_name)?;
        let is_further = further_options.iter().any(|further| further.name == option_name);
        if is_further || ["hash", "kind", "config", "pool"].contains(&option_name) {
            bail!("the option `{option_name}` has a meaning already; choose another name");
        }
        known.push(option(option_name, default, ""));
    }
    known.push(HASH);
    known.extend(further_options);
    REGISTERED.write().unwrap_or_else(PoisonError::into_inner).push(Registration {
        kind: Kind { name, summary: "registered by this program", options: known.leak(), build },
        own_options: own_options.iter().map(|&(option_name, _)| option_name).collect(),
        build: Arc::new(build_algorithm),
    });
    Ok(())
}

fn build(options: &mut Options) -> Result<Arc<dyn Algorithm>> {
    let found = registrations().into_iter().find(|registration| registration.kind.name == options.kind());
    let Some(registration) = found else { bail!("`{}` is not registered", options.kind()) };
    let mut values = HashMap::new();
    for name in registration.own_options {
        values.insert(name, options.text(name, |text| Ok(text.to_owned()))?);
    }
    let key_hash = KeyHash::new(HashFunction::from_options(options)?);
    (registration.build)(Settings { key_hash, values }, options)
}
