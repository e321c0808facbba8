//! Placements, which name the owner of any key, and the shapes that they come in.

mod all_keys;
mod arcs;
mod holders;
mod partitions;
mod ring_copies;
mod table;

use std::any::Any;
use std::ops::ControlFlow;

use rayon::prelude::*;

pub use all_keys::AllKeys;
pub use arcs::{Arcs, PointIndex};
pub use holders::Holders;
use partitions::Partitions;
pub use ring_copies::RingWalk;
pub use table::Table;

pub use crate::cluster::NO_OWNER;

use crate::cluster::Cluster;
use crate::error::{Result, unsupported};
use crate::hash::KeyHash;

/// This many keys are hashed together, and then looked up together.
const BATCH: usize = 256;

/// A placement names the node that owns any key. A [`Scheme`](crate::Scheme) makes one for a cluster.
pub struct Placement {
    key_hash: KeyHash,
    shape: Shape,
    partitions: Option<Partitions>,
    /// A shorter key has no fixed owner. It is 1 where the empty key goes anywhere, and `usize::MAX` where
    /// the system's hash is not modelled.
    least_key_length: usize,
    /// Each node's points, for a ring whose shape does not show them.
    points: Option<Vec<u64>>,
    /// Whether a registered scheme gave it an order for copies.
    has_own_copy_order: bool,
    /// What a registered scheme keeps for its next change.
    state: Option<Box<dyn Any + Send + Sync>>,
}

/// A shape is all that the measuring code knows of a placement. That code picks its path by the
/// shape, never by a scheme's name.
// A plain tag is quicker to test than one that is packed into a field.
#[repr(u8)]
pub enum Shape {
    /// Sorted points cut the hash space into arcs, as on a ring.
    Arcs(Arcs),
    /// The hash, modulo the table's length, picks an entry.
    Table(Table),
    /// Only lookups are known, and they start from the key's hash.
    Opaque(Box<dyn Lookup<u64>>),
    /// Only lookups are known, and they need the key itself.
    OpaqueOnKeys(Box<dyn Lookup<[u8]>>),
    /// A key's owner depends on all the other keys.
    Assigned(Box<dyn Assign>),
}

/// Work that is done as many times over as it is asked to.
pub type Repeated<'a> = Box<dyn FnMut(usize) + 'a>;

/// Is given one node after another, until it breaks.
pub type Visit<'a> = dyn FnMut(u32) -> ControlFlow<()> + 'a;

/// Gives `visit` the node of each attempt in turn. It gives up long after random attempts would have met all `nodes`.
pub(crate) fn visit_attempts(nodes: usize, node_at: impl Fn(u32) -> Option<u32>, visit: &mut Visit) {
    let most_attempts = (nodes as u32).saturating_mul(100).max(1_000_000);
    let _ = (0..most_attempts).map_while(node_at).try_for_each(visit);
}

/// A rule that places all keys together.
pub trait Assign: Send + Sync {
    /// Returns each key's owner. Repeats of a key count once, and get the same owner.
    fn owners(&self, keys: &[&[u8]], hashes: &[u64]) -> Vec<u32>;

    /// Returns the same for distinct keys, if the rule goes by their load and not by their text.
    fn owners_by_load(&self, _keys: &AllKeys) -> Option<Vec<u32>> {
        None
    }

    fn bytes(&self, keys: usize) -> usize;
}

/// A rule that places one key at a time, from its hash or from its bytes.
pub trait Lookup<Input: ?Sized>: Any + Send + Sync {
    fn owner(&self, input: &Input) -> u32;

    /// As [`Lookup::owner`] on each.
    fn owners(&self, inputs: &[Input], owners: &mut [u32])
    where
        Input: Sized,
    {
        for (owner, input) in owners.iter_mut().zip(inputs) {
            *owner = self.owner(input);
        }
    }

    /// Hashes and looks up each key in turn, and adds the owners up. The loop is compiled for each type of lookup.
    fn sum_of_owners(&self, key_hash: KeyHash, keys: &[&[u8]]) -> u64
    where
        Input: From<u64>,
    {
        key_hash.sum_over(
            keys,
            #[inline(always)]
            |hash| self.owner(&hash.into()),
        )
    }

    /// As [`Lookup::sum_of_owners`], for inputs that need no hashing.
    fn sum_of_owners_of(&self, inputs: &[&Input]) -> u64 {
        inputs.iter().map(|input| u64::from(self.owner(input))).sum()
    }

    /// If the lookup can change in place, returns a copy of it in which, each round, one node goes and one comes.
    fn repeated_update(&self) -> Option<Repeated<'static>> {
        None
    }

    /// Gives `visit` the nodes from the owner down until it breaks, where the scheme has such an order.
    /// In a built-in scheme, taking nodes away must leave the order of the others as it is. `scratch` is room to work in.
    fn rank(&self, _input: &Input, _scratch: &mut Vec<u64>, _visit: &mut Visit) {}

    /// The memory that lookups need.
    fn bytes(&self) -> usize;

    /// Each node's share of the hash space, where that is known exactly.
    fn shares(&self) -> Option<Vec<f64>> {
        None
    }
}

#[inline]
fn index_of(owner: u32) -> Option<usize> {
    (owner != NO_OWNER).then_some(owner as usize)
}

impl Placement {
    #[doc(hidden)]
    pub fn new(key_hash: KeyHash, shape: Shape) -> Self {
        Self {
            key_hash,
            shape,
            partitions: None,
            least_key_length: 0,
            points: None,
            has_own_copy_order: false,
            state: None,
        }
    }

    /// States each node's points, for a ring on which keys pass over nodes that are down or full.
    pub(crate) fn with_points_of_live_nodes(
        self,
        cluster: &Cluster,
        points: impl IntoIterator<Item = u64>,
    ) -> Self {
        let if_live =
            cluster.nodes().iter().zip(points).map(|(node, own)| if node.is_live() { own } else { 0 });
        Self { points: Some(if_live.chain([0]).collect()), ..self }
    }

    pub(crate) fn with_own_copy_order(self, has_own_copy_order: bool) -> Self {
        Self { has_own_copy_order, ..self }
    }

    pub(crate) fn has_own_copy_order(&self) -> bool {
        self.has_own_copy_order
    }

    pub(crate) fn with_state(self, state: impl Any + Send + Sync) -> Self {
        Self { state: Some(Box::new(state)), ..self }
    }

    #[doc(hidden)]
    pub fn state<State: Any>(&self) -> Option<&State> {
        self.state.as_deref()?.downcast_ref()
    }

    /// Models a system that sends the empty key to any node.
    pub(crate) fn without_owner_for_the_empty_key(self) -> Self {
        Self { least_key_length: 1, ..self }
    }

    /// Models a system whose shares of the space are known, but whose hash is not.
    pub(crate) fn without_owner_for_any_key(self) -> Self {
        Self { least_key_length: usize::MAX, ..self }
    }

    #[doc(hidden)]
    pub fn places_keys(&self) -> bool {
        self.least_key_length != usize::MAX
    }

    /// Refuses keys where none can be placed.
    #[doc(hidden)]
    pub fn check_places_keys(&self) -> Result<()> {
        if !self.places_keys() {
            unsupported!(
                "these are tokens of RandomPartitioner, whose hash is not modelled, so no key can be placed; \
                 `check` and `diff` without keys give the ownership"
            );
        }
        Ok(())
    }

    /// The index in [`Cluster::nodes`](crate::Cluster::nodes) of the key's owner, which may be down
    /// if the scheme does not reroute. `None` if the key has no fixed owner, as in an unassigned
    /// slot, or under `bounded`, which needs [`Placement::locate_all`].
    ///
    /// A program that knows its scheme can save a little with [`compiled`](crate::compiled).
    #[inline(always)]
    pub fn locate(&self, key: impl AsRef<[u8]>) -> Option<usize> {
        index_of(self.owner_of_key(key.as_ref()))
    }

    /// The owner of each of `keys`, taken to be all the keys there are. For many keys this is
    /// faster than [`Placement::locate`], as it can use vector instructions.
    pub fn locate_all(&self, keys: &[impl AsRef<[u8]>]) -> Vec<Option<usize>> {
        // A table gains nothing from vectors, and is quickest in one pass.
        if let Shape::Table(table) = &self.shape
            && self.key_hash.is_plain_xxh3()
        {
            let locate = self.compiled_with(|hash| table.owner(hash));
            return keys.iter().map(|key| locate(key.as_ref())).collect();
        }
        let batch = if self.needs_all_keys() { keys.len().max(1) } else { BATCH };
        let mut found = Vec::with_capacity(keys.len());
        let mut bytes = Vec::new();
        let mut hashes = vec![0; batch];
        let mut owners = vec![0; batch];
        for keys in keys.chunks(batch) {
            bytes.clear();
            bytes.extend(keys.iter().map(AsRef::as_ref));
            self.look_up(&bytes, &mut hashes[..keys.len()], &mut owners[..keys.len()]);
            found.extend(owners[..keys.len()].iter().copied().map(index_of));
        }
        found
    }

    /// Returns [`Placement::locate`], with `owner_of` in place of the shape.
    #[inline(always)]
    pub(crate) fn compiled_with(
        &self,
        owner_of: impl Fn(u64) -> u32 + Copy,
    ) -> impl Fn(&[u8]) -> Option<usize> + Copy {
        // Only an argument can be marked for inlining.
        std::convert::identity(
            #[inline(always)]
            move |key: &[u8]| {
                index_of(match self.usual_hash(key) {
                    Some(hash) => owner_of(hash),
                    None => self.owner_of_any_key(key),
                })
            },
        )
    }

    /// Looks the keys up one by one, in a loop that is compiled for the scheme's own type, and adds up the
    /// indices of their owners. It is what `timing` times, and no part of the library's interface.
    #[doc(hidden)]
    pub fn sum_of_owners(&self, keys: &[&[u8]]) -> u64 {
        match &self.shape {
            Shape::Arcs(arcs) => self.key_hash.sum_over(
                keys,
                #[inline(always)]
                |hash| arcs.owner(hash),
            ),
            Shape::Table(table) => table.sum_of_owners(self.key_hash, keys),
            Shape::Opaque(lookup) => lookup.sum_of_owners(self.key_hash, keys),
            Shape::OpaqueOnKeys(lookup) => lookup.sum_of_owners_of(keys),
            Shape::Assigned(_) => keys.len() as u64 * u64::from(NO_OWNER),
        }
    }

    /// Whether an owner depends on the other keys, so that only [`Placement::locate_all`] can name it.
    pub fn needs_all_keys(&self) -> bool {
        matches!(self.shape, Shape::Assigned(_))
    }

    /// The first half of a lookup: the hash that [`Placement::locate_hash`] takes.
    #[inline]
    pub fn hash_key(&self, key: impl AsRef<[u8]>) -> u64 {
        self.key_hash.of(key.as_ref())
    }

    /// The second half of a lookup. Also `None` where the hash alone does not settle the owner.
    #[inline]
    pub fn locate_hash(&self, hash: u64) -> Option<usize> {
        index_of(self.owner_of_hash(hash))
    }

    /// The bytes on the heap that lookups need to get from a hash to a node's index. The nodes' names are not counted.
    pub fn bytes(&self) -> usize {
        self.bytes_with_keys(0)
    }

    pub(crate) fn bytes_with_keys(&self, keys: usize) -> usize {
        let of_shape = match &self.shape {
            Shape::Assigned(assign) => assign.bytes(keys),
            Shape::Arcs(arcs) => Arcs::bytes_for(arcs.points().len()),
            Shape::Table(table) => size_of_val(table.owners()),
            Shape::Opaque(lookup) => lookup.bytes(),
            Shape::OpaqueOnKeys(lookup) => lookup.bytes(),
        };
        of_shape + self.partitions.as_ref().map_or(0, Partitions::bytes)
    }

    #[inline(always)]
    pub(crate) fn owner_of_key(&self, key: &[u8]) -> u32 {
        match (self.usual_hash(key), &self.shape) {
            (Some(hash), Shape::Table(table)) => table.owner(hash),
            (Some(hash), Shape::Opaque(lookup)) => lookup.owner(&hash),
            (Some(hash), Shape::Arcs(arcs)) => arcs.owner(hash),
            _ => self.owner_of_any_key(key),
        }
    }

    #[inline(always)]
    fn usual_hash(&self, key: &[u8]) -> Option<u64> {
        if self.least_key_length == 0 { self.key_hash.of_usual(key) } else { None }
    }

    /// It is kept out of line, so that a caller's loop has room for its own values in the registers.
    #[inline(never)]
    fn owner_of_any_key(&self, key: &[u8]) -> u32 {
        match &self.shape {
            _ if key.len() < self.least_key_length => NO_OWNER,
            Shape::OpaqueOnKeys(lookup) => lookup.owner(key),
            _ => self.owner_of_hash(self.key_hash.of(key)),
        }
    }

    #[inline(always)]
    pub(crate) fn owner_of_hash(&self, hash: u64) -> u32 {
        match &self.shape {
            Shape::Arcs(arcs) => arcs.owner(hash),
            Shape::Table(table) => table.owner(hash),
            Shape::Opaque(lookup) => lookup.owner(&hash),
            Shape::OpaqueOnKeys(_) | Shape::Assigned(_) => NO_OWNER,
        }
    }

    /// The owner of each of `keys`, which must be all there are if the placement needs all.
    #[doc(hidden)]
    pub fn owners_of_keys(&self, keys: &[&[u8]], owners: &mut [u32]) {
        self.look_up(keys, &mut vec![0; keys.len()], owners);
    }

    fn look_up(&self, keys: &[&[u8]], hashes: &mut [u64], owners: &mut [u32]) {
        if !matches!(self.shape, Shape::OpaqueOnKeys(_)) {
            self.key_hash.of_all(keys, hashes);
        }
        match &self.shape {
            Shape::Assigned(assign) => owners.copy_from_slice(&assign.owners(keys, hashes)),
            Shape::OpaqueOnKeys(lookup) => {
                for (owner, key) in owners.iter_mut().zip(keys) {
                    *owner = lookup.owner(key);
                }
            }
            _ => self.owners_of_hashes(hashes, owners),
        }
        if self.least_key_length > 0 {
            for (owner, key) in owners.iter_mut().zip(keys) {
                if key.len() < self.least_key_length {
                    *owner = NO_OWNER;
                }
            }
        }
    }

    /// As [`Placement::owner_of_hash`] on each.
    pub(crate) fn owners_of_hashes(&self, hashes: &[u64], owners: &mut [u32]) {
        match &self.shape {
            Shape::Arcs(arcs) => arcs.owners_of(hashes, owners),
            Shape::Table(table) => table.owners_of(hashes, owners),
            Shape::Opaque(lookup) => lookup.owners(hashes, owners),
            Shape::OpaqueOnKeys(_) | Shape::Assigned(_) => owners.fill(NO_OWNER),
        }
    }

    pub(crate) fn owners_in_parallel(&self, hashes: &[u64]) -> Vec<u32> {
        let mut owners = vec![0; hashes.len()];
        let batches = owners.par_chunks_mut(BATCH).zip(hashes.par_chunks(BATCH));
        batches.with_max_len(256).for_each(|(owners, hashes)| self.owners_of_hashes(hashes, owners));
        owners
    }

    /// Gives `visit` the nodes in the order in which they would take the key, until it breaks.
    /// A node may come more than once. `scratch` is room to work in.
    #[inline]
    #[doc(hidden)]
    pub fn rank(&self, hash: u64, scratch: &mut Vec<u64>, mut visit: impl FnMut(u32) -> ControlFlow<()>) {
        match &self.shape {
            Shape::Arcs(arcs) => {
                let _ = arcs.clockwise(hash).try_for_each(visit);
            }
            Shape::Opaque(lookup) => lookup.rank(&hash, scratch, &mut visit),
            _ => {}
        }
    }

    #[doc(hidden)]
    pub fn owns_the_empty_key(&self) -> bool {
        self.least_key_length == 0
    }

    #[doc(hidden)]
    pub fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    #[doc(hidden)]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Returns how many points each of `nodes` has on a ring, and then how many have no owner.
    /// It is empty for other shapes.
    #[doc(hidden)]
    pub fn points_of_owners(&self, nodes: usize) -> Vec<u64> {
        if let Some(points) = &self.points {
            return points.clone();
        }
        let Shape::Arcs(arcs) = &self.shape else { return Vec::new() };
        let mut points = vec![0; nodes + 1];
        for &owner in arcs.owners() {
            points[(owner as usize).min(nodes)] += 1;
        }
        points
    }

    /// Returns the owner of each bucket of a table. It is empty for other shapes.
    #[doc(hidden)]
    pub fn bucket_owners(&self) -> &[u32] {
        match &self.shape {
            Shape::Table(table) => table.owners(),
            _ => &[],
        }
    }
}

impl std::fmt::Debug for Placement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Placement").field("bytes", &self.bytes()).finish_non_exhaustive()
    }
}
