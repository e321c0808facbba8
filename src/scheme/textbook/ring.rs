//! The consistent-hash ring with virtual nodes (Karger et al., STOC 1997).
//!
//! A lookup is one index read and a short scan. Memory is 20 to 28 bytes a point.

use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail};
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::{Arcs, Placement, Shape};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LabelledPoints, MorePoints, MovementLaw, Properties,
    ShareLaw, Size, Tuning, check_size, points_for,
};
use crate::spec::{OptionInfo, Options, option};

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "ring",
    summary: "a key belongs to the first point at or after its hash",
    options: OPTIONS,
    build: |options| Ok(Arc::new(Ring::from_options(options)?)),
};

pub(super) const OPTIONS: &[OptionInfo] = &[
    option("vnodes", "160", "points for a node of weight 1"),
    option("hash", "xxh3", "hashes keys and labels"),
    option("label", "{node}#{i}", "the text hashed for each point"),
    option("first", "1", "the first {i}"),
    option("bits", "32", "32 or 64 low bits of the hash"),
];

pub(super) struct Ring {
    vnodes: u64,
    key_hash: KeyHash,
    points: LabelledPoints,
}

impl Ring {
    pub fn from_options(options: &mut Options) -> Result<Self> {
        let vnodes = options.integer("vnodes", 1..=limits::POINTS)?;
        let bits = options.choice("bits", &[("32", 32), ("64", 64)])?;
        let key_hash = KeyHash::new(HashFunction::from_options(options)?).with_low_bits(bits);
        let first = options.integer("first", 0..=u32::MAX.into())?;
        let points = options.text("label", |label| LabelledPoints::new(label, first, key_hash))?;
        Ok(Self { vnodes, key_hash, points })
    }

    /// Builds the ring. Of equal points, the one whose node has the smaller name wins.
    pub fn arcs(&self, cluster: &Cluster) -> Arcs {
        self.points.ring(cluster.live_by_name().into_iter().map(|index| {
            let node = &cluster.nodes()[index as usize];
            (index, &*node.name, points_for(node, self.vnodes))
        }))
    }

    /// Returns each node's count of points.
    pub fn counts<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = u64> + 'a {
        cluster.nodes().iter().map(|node| points_for(node, self.vnodes))
    }
}

impl Algorithm for Ring {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let more_points = MorePoints::RaiseOption { option: "vnodes", present: self.vnodes };
        Properties {
            claims: Claims { minimal: true, weighted: true, order_free: true },
            tuning: Tuning { more_points: Some(more_points), ..Tuning::TEXTBOOK },
            vnodes: Some(self.vnodes),
            nested_points: Some(self.points.clone()),
            has_replica_order: true,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if !self.points.is_numbered() && self.counts(cluster).any(|count| count > 1) {
            bail!("a node's points would all coincide; put {{i}} in the label, or use vnodes=1 and weight 1");
        }
        check_size(self.counts(cluster))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        Ok(Placement::new(self.key_hash, Shape::Arcs(self.arcs(cluster))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Points(self.counts(cluster).sum()),
            share_law: Some(ShareLaw::Points(self.counts(cluster).collect())),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::following(MovementLaw::Contest))
    }
}
