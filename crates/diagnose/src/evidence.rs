//! All that is counted before a cluster is judged.

use std::borrow::Cow;

use shardlab_core::cluster::Cluster;
use shardlab_core::error::Result;
pub(crate) use shardlab_core::measure::EVEN;
use shardlab_core::measure::{HashedKeys, KeyGroups, Loads, MeasureId, MeasuredLoads, PlacedKeys};
use shardlab_core::scheme::{Deployment, ShareLaw};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Measure, TrialKeys, Workload};

/// Less than this share without a live owner, as when a client runs out of retries, is only noted.
pub(super) const NOTABLY_UNSERVED: f64 = 0.001;

/// Evidence is the counts that the verdicts, the hot spots and the fixes all rest on.
///
/// A list by owner has an entry for each node, and then one for what has no owner.
pub(super) struct Evidence<'a> {
    pub placed: &'a PlacedKeys<'a>,
    pub deployment: &'a Deployment,
    pub cluster: &'a Cluster,
    pub keys: &'a TrialKeys,
    /// Each key's owner.
    pub owners: Cow<'a, [u32]>,
    /// The keys that share a hash tag, and so fall together. A key without a tag is a group of its own.
    pub groups: KeyGroups<'a>,
    /// How many groups each owner has.
    pub groups_on_nodes: Loads,
    /// The loads of each measure, with the space first where it is known.
    pub measured: Vec<MeasuredLoads>,
    /// Each node's fair share.
    pub fair: Vec<f64>,
    pub layout: LayoutShares,
    /// Each owner's points. It is empty unless the scheme is a ring.
    pub points: Vec<u64>,
}

/// Layout shares are what each owner would get of very many keys under a sound hash.
pub(super) struct LayoutShares {
    pub by_owner: Vec<f64>,
    /// Set if the shares are estimated from this many random keys. Otherwise they are exact.
    pub estimated_from: Option<usize>,
}

impl<'a> Evidence<'a> {
    pub fn gather(placed: &'a PlacedKeys<'a>) -> Result<Self> {
        let (deployment, keys) = (placed.deployment, placed.hashed.keys);
        let cluster = deployment.cluster();
        let placement = deployment.placement();
        let measured = placed.measured_loads()?;
        let owners = placed.owners();
        let groups = KeyGroups::new(keys, placement.key_hash().tag());
        let groups_on_nodes = groups.count_on_nodes(MeasureId::Keys, &owners, cluster.len());
        Ok(Self {
            layout: LayoutShares::find(deployment, &measured, &groups_on_nodes)?,
            points: placement.points_of_owners(cluster.len()),
            fair: cluster.fair_shares(),
            placed,
            deployment,
            cluster,
            keys,
            owners,
            groups,
            groups_on_nodes,
            measured,
        })
    }

    /// Gathers the evidence of `keys` under another deployment, and answers a question about it.
    pub fn of_other<T>(
        keys: &TrialKeys,
        other: &Deployment,
        answer: impl FnOnce(&Evidence) -> T,
    ) -> Option<T> {
        let hashed = HashedKeys::unstored(keys, other.placement().key_hash());
        let placed = PlacedKeys::new(&hashed, other).for_many_passes();
        Some(answer(&Evidence::gather(&placed).ok()?))
    }

    pub fn of(&self, measure: Measure) -> Option<&MeasuredLoads> {
        self.measured.iter().find(|each| each.measure == measure)
    }

    /// If keys are grouped because a setting cuts them, and not by hash tags, returns how to turn that off.
    pub fn how_to_hash_whole_keys(&self) -> Option<&'static str> {
        self.deployment.placement().key_hash().tag().how_to_hash_whole_keys()
    }

    /// Whether a plan has given the node a slot, a replica or a lead, or has taken one from it.
    pub fn has_plan_changed(&self, node: usize) -> bool {
        let Some(before) = self.deployment.before_plan() else { return false };
        let place = |holders: &[u32]| holders.iter().position(|&holder| holder as usize == node);
        let mut pairs = before.placement().all_holders().zip(self.deployment.placement().all_holders());
        pairs.any(|(old, new)| place(old) != place(new))
    }

    pub fn is_ring(&self) -> bool {
        !self.points.is_empty()
    }

    /// Returns the indices of the live nodes.
    pub fn live(&self) -> impl Iterator<Item = usize> {
        self.cluster.live().map(|(node, _)| node as usize)
    }
}

impl LayoutShares {
    fn find(deployment: &Deployment, measured: &[MeasuredLoads], groups_on_nodes: &Loads) -> Result<Self> {
        let exactly = |by_owner| Ok(Self { by_owner, estimated_from: None });
        if let Some(space) = measured.iter().find(|each| each.measure == Measure::Space) {
            return exactly(space.loads.shares());
        }
        let cluster = deployment.cluster();
        let groups = groups_on_nodes.total() as usize;
        if groups == 0 || deployment.scheme().facts(cluster)?.share_law == Some(ShareLaw::Fair) {
            return exactly(cluster.fair_shares().into_iter().chain([0.0]).collect());
        }
        // The scheme is known only by its lookups, so random keys must show what it gives each node.
        let random_keys = Self::random_keys(groups)?;
        let hashed = HashedKeys::unstored(&random_keys, deployment.placement().key_hash());
        let loads = PlacedKeys::new(&hashed, deployment).loads().keys;
        if loads.unowned() == loads.total() {
            // It is a list of keys with their owners, so where those keys are is its layout.
            return exactly(groups_on_nodes.shares());
        }
        Ok(Self { by_owner: loads.shares(), estimated_from: Some(random_keys.len()) })
    }

    /// Returns enough random keys that their own noise is small beside that of `keys` real ones.
    pub fn random_keys(keys: usize) -> Result<TrialKeys> {
        let count = (16 * keys).clamp(200_000, 4_000_000);
        Ok(format!("uniform:key={{uuid}},keys={count}").parse::<Workload>()?.trial_keys(Trial::new(0, 0)))
    }
}
