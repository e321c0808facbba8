//! The consistent-hash ring with virtual nodes (Karger et al., STOC 1997).
//!
//! A lookup is one index read and a short scan. Memory is 20 to 28 bytes a point.

use std::sync::Arc;

use crate::cluster::{Cluster, Transition};
use crate::error::{Result, bail, error, unsupported};
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::{Arcs, Lookup, NO_OWNER, Placement, Shape};
use crate::scheme::general_options::{self, Down, KEY, TENANT, WEIGHTS_ARE_IGNORED};
use crate::scheme::labels::PointHash;
use crate::scheme::ring_rule::{Pick, RingRule, Ties, Weights};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LabelledPoints, MorePoints, MovementLaw, Properties,
    ShareLaw, Size, Tuning, check_no_zero_weight, check_size,
};
use crate::spec::{OptionInfo, Options, choose, option};
use crate::template::push_number;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "ring",
    summary: "a key belongs to the first point at or after its hash",
    options: &[
        OPTIONS[0],
        OPTIONS[1].varying(HashFunction::names),
        OPTIONS[2].varying(|| USUAL_LABELS.to_vec()),
        OPTIONS[3].varying(|| vec!["0"]),
        OPTIONS[4].varying(|| vec!["64"]),
        option(
            "points",
            "",
            "the labels' hash, if it is not `hash`; md5x4 or md5x3 cuts that many points from each MD5",
        )
        .varying(|| vec!["md5x4", "md5x3"]),
        option(
            "pick",
            "at_or_after",
            "the point that takes a key: at_or_after, after, at_or_before or no_wrap",
        )
        .varying(|| vec!["at_or_before"]),
        option("ties", "name", "who wins an equal point: the smaller name, or the first or last in the list"),
        option("weights", "scale", "how points follow weights: scale, none, floor, share or share_f64")
            .varying(|| vec!["none", "share"]),
        option("down", "rebuild", "a down node's keys: rebuild without it, unserved, next or rehash"),
        KEY,
        TENANT,
    ],
    build: |options| Ok(Arc::new(Ring::from_all_options(options)?)),
};

/// These are the options of a plain ring, which the schemes that build on one share.
pub(super) const OPTIONS: &[OptionInfo] = &[
    option("vnodes", "160", "points for a node of weight 1"),
    option("hash", "xxh3", "hashes keys and labels"),
    option(
        "label",
        "{node}#{i}",
        "the text hashed for each point, with {node} or {host}, {i}, {nul} and {previous}",
    ),
    option("first", "1", "the first {i}"),
    option("bits", "32", "32 or 64 low bits of the hash"),
];

const USUAL_LABELS: [&str; 7] =
    ["{node}-{i}", "{node}:{i}", "{node}{i}", "{node}_{i}", "{i}{node}", "{i}-{node}", "{i}:{node}"];

/// Under `down=rehash` a key is hashed again at most this many times.
const MOST_REHASHES: u64 = 19;

pub(super) struct Ring {
    vnodes: u64,
    key_hash: KeyHash,
    rule: RingRule,
}

impl Ring {
    /// Reads [`OPTIONS`].
    pub fn from_options(options: &mut Options) -> Result<Self> {
        let function = HashFunction::from_options(options)?;
        Self::with_hashes(options, KeyHash::new(function), KeyHash::new(function).into())
    }

    fn with_hashes(options: &mut Options, key_hash: KeyHash, mut point_hash: PointHash) -> Result<Self> {
        let vnodes = options.integer("vnodes", 1..=limits::POINTS)?;
        let bits = options.choice("bits", &[("32", 32), ("64", 64)])?;
        let first = options.integer("first", 0..=u32::MAX.into())?;
        if let PointHash::One(hash) = &mut point_hash {
            *hash = hash.with_low_bits(bits);
        }
        let points = options.text("label", |label| LabelledPoints::new(label, first, point_hash))?;
        let least = points.points_per_label();
        if vnodes < least {
            return Err(
                error!("each label gives {least} points; use vnodes={least} or more").about_option("vnodes")
            );
        }
        Ok(Self { vnodes, key_hash: key_hash.with_low_bits(bits), rule: RingRule::plain(points) })
    }

    fn from_all_options(options: &mut Options) -> Result<Self> {
        let key_hash = general_options::key_hash(options)?;
        let functions =
            HashFunction::all().iter().map(|&function| (function.name(), KeyHash::new(function).into()));
        let point_hashes: Vec<_> =
            functions.chain([("md5x4", PointHash::Md5Words(4)), ("md5x3", PointHash::Md5Words(3))]).collect();
        let point_hash =
            options.read_or("points", key_hash.function().name(), |name| choose(name, &point_hashes))?;
        let mut ring = Self::with_hashes(options, key_hash, point_hash)?;
        let picks = [
            ("at_or_after", Pick::AtOrAfter),
            ("after", Pick::After),
            ("at_or_before", Pick::AtOrBefore),
            ("no_wrap", Pick::NoWrap),
        ];
        let ties = [("name", Ties::SmallerName), ("first", Ties::FirstListed), ("last", Ties::LastListed)];
        let weights = [
            ("scale", Weights::Scale),
            ("none", Weights::None),
            ("floor", Weights::Floor),
            ("share", Weights::Share),
            ("share_f64", Weights::ShareF64),
        ];
        ring.rule.pick = options.choice("pick", &picks)?;
        ring.rule.ties = options.choice("ties", &ties)?;
        ring.rule.weights = options.choice("weights", &weights)?;
        ring.rule.down = options.choice("down", &Down::NAMES)?;
        Ok(ring)
    }

    pub fn arcs(&self, cluster: &Cluster) -> Arcs {
        self.rule.arcs(cluster, &self.counts(cluster), (self.key_hash.space() - 1) as u64)
    }

    /// Returns each node's count of points.
    pub fn counts(&self, cluster: &Cluster) -> Vec<u64> {
        self.rule.counts(cluster, self.vnodes)
    }

    /// The usual laws assume that keys and points are spread over the same range.
    fn follows_laws_on(&self, cluster: &Cluster) -> bool {
        self.rule.down.follows_laws_on(cluster) && self.rule.points.space() == self.key_hash.space()
    }
}

impl Algorithm for Ring {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        let RingRule { ref points, weights, pick, down, .. } = self.rule;
        let more_points = MorePoints::RaiseOption { option: "vnodes", present: self.vnodes };
        let is_nested = self.rule == RingRule::plain(points.clone())
            && points.points_per_label() == 1
            && points.space() == self.key_hash.space();
        Properties {
            claims: Claims {
                minimal: weights != Weights::ShareF64,
                weighted: weights != Weights::None,
                order_free: true,
            },
            tuning: Tuning { more_points: Some(more_points), ..Tuning::TEXTBOOK },
            vnodes: Some(self.vnodes),
            nested_points: is_nested.then(|| points.clone()),
            ring_rule: Some(self.rule.clone()),
            has_replica_order: pick != Pick::AtOrBefore && matches!(down, Down::Rebuild | Down::Next),
            ignores_weights: weights == Weights::None,
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        let counts = self.counts(cluster);
        let points = &self.rule.points;
        if !points.is_numbered() && counts.iter().any(|&count| count > points.points_per_label()) {
            bail!("a node's points would all coincide; put {{i}} in the label, or use vnodes=1 and weight 1");
        }
        if matches!(self.rule.weights, Weights::None | Weights::Floor) {
            check_no_zero_weight(cluster)?;
        }
        if counts.iter().all(|&count| count == 0) {
            unsupported!("rounding leaves no node a point; raise vnodes");
        }
        check_size(counts)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let ring = self.arcs(cluster);
        let shape = match self.rule.down {
            Down::Rehash if !cluster.is_whole() => {
                let up = cluster.nodes().iter().map(|node| node.up).collect();
                Shape::OpaqueOnKeys(Box::new(Rehash { key_hash: self.key_hash, ring, up }))
            }
            Down::Next if !cluster.is_whole() => Shape::Arcs(ring),
            _ => return Ok(Placement::new(self.key_hash, Shape::Arcs(ring))),
        };
        Ok(Placement::new(self.key_hash, shape).with_points_of_live_nodes(cluster, self.counts(cluster)))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let counts = self.counts(cluster);
        let ignores_weights = self.rule.weights == Weights::None && !cluster.has_equal_weights();
        Facts {
            size: Size::Points(counts.iter().sum()),
            share_law: self.follows_laws_on(cluster).then_some(ShareLaw::Points(counts)),
            pitfalls: ignores_weights.then_some(WEIGHTS_ARE_IGNORED).into_iter().collect(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let holds = self.follows_laws_on(&transition.before) && self.follows_laws_on(&transition.after);
        Ok(ChangeFacts::following_if(holds, MovementLaw::Contest))
    }
}

/// A ring on which a key whose node is down is hashed again, behind the number of the try.
struct Rehash {
    key_hash: KeyHash,
    ring: Arcs,
    up: Vec<bool>,
}

impl Lookup<[u8]> for Rehash {
    fn owner(&self, key: &[u8]) -> u32 {
        let owner_of = |key: &[u8]| self.ring.owner(self.key_hash.of(key));
        let retries = (0..MOST_REHASHES).map(|attempt| {
            let mut numbered = Vec::new();
            push_number(&mut numbered, attempt);
            numbered.extend_from_slice(key);
            owner_of(&numbered)
        });
        [owner_of(key)].into_iter().chain(retries).find(|&node| self.up[node as usize]).unwrap_or(NO_OWNER)
    }

    fn bytes(&self) -> usize {
        Arcs::bytes_for(self.ring.points().len()) + self.up.len()
    }
}
