//! What is known of the share that each observed node should have.

use shardlab_core::cluster::{Cluster, Node, Racks};
use shardlab_core::error::Result;
use shardlab_core::scheme::{Scheme, ShareLaw, Size};
use shardlab_core::trial::Trial;
use shardlab_import::loads::{Absence, Due, Observed, Quantity};

use super::ring_law::RingLaw;
use crate::Cause;

/// A layout is what the loads are tested against.
#[derive(Clone, Debug)]
pub(super) enum KnownLayout {
    Unknown,
    /// A scheme was named, but its shares depend on facts that were not given.
    Untold,
    /// Each observed node has this share, in any unit.
    Shares(Vec<f64>, Origin),
    Ring(RingLaw),
}

/// An origin is where a layout's shares come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// A scheme that deals its shares as evenly as they go.
    EvenScheme,
    File(Due),
    /// A config, with the cause of its own unevenness.
    Config(Cause),
}

impl Origin {
    pub fn cause(self) -> Cause {
        match self {
            Self::File(Due::Ownership) => Cause::Points,
            Self::File(_) | Self::EvenScheme => Cause::Assignment,
            Self::Config(cause) => cause,
        }
    }
}

impl KnownLayout {
    /// Returns the shares that the file itself states. A quantity from another file goes by those shares too.
    pub fn in_file(observed: &Observed, quantity: &Quantity) -> Option<Self> {
        let fits_any_load = |other: &&Quantity| other.due.is_some_and(|due| due != Due::Shards);
        let stated = match quantity.due {
            Some(_) => quantity,
            None => observed.quantities.iter().find(fits_any_load)?,
        };
        let mut shares = Vec::new();
        for node in &observed.nodes {
            let is_compared = node.left_out_as.is_none() && node.value(&quantity.name).is_some();
            shares.push(node.due.get(&stated.name).copied().or((!is_compared).then_some(0.0))?);
        }
        Some(Self::Shares(shares, Origin::File(stated.due?)))
    }

    /// Returns the ring that the file's counts of tokens describe. `copies` is `None` if nothing states it.
    pub fn of_tokens(observed: &Observed, copies: Option<usize>) -> Option<Self> {
        let mut points = Vec::new();
        for node in &observed.nodes {
            // A node that is joining owns nothing yet.
            let tokens = if node.left_out_as == Some(Absence::Joining) { 0.0 } else { node.value("tokens")? };
            points.push(tokens as u64);
        }
        let racks = Racks::of(&cluster_of(observed).ok()?);
        let mut rack_sizes = vec![0; racks.rack_count()];
        for &rack in &racks.rack_of {
            rack_sizes[rack as usize] += 1;
        }
        let is_regular = points.iter().all(|&count| count == points[0])
            && rack_sizes.iter().all(|&size| size == rack_sizes[0]);
        // Among equal nodes in equal racks, one copy gives the widest spread, so no other count need be tried.
        let copies = copies.map_or(if is_regular { vec![1] } else { vec![1, 2, 3] }, |copies| vec![copies]);
        Some(Self::Ring(RingLaw { points, racks, copies }))
    }

    /// Returns what `scheme` gives any nodes of these weights, whatever their names.
    pub fn of_scheme(scheme: &Scheme, observed: &Observed) -> Result<Self> {
        let cluster = scheme.with_own_names(cluster_of(observed)?);
        let facts = scheme.facts(&cluster)?;
        let properties = scheme.properties();
        let weights: Vec<_> = observed.nodes.iter().map(|node| node.weight).collect();
        let (copies, racks) = match &properties.own_copies {
            Some(own) => (own.count, own.racks_on(&cluster)),
            None => (1, Racks::single(cluster.len())),
        };
        let ring = |points| Self::Ring(RingLaw { points, racks, copies: vec![copies] });
        let is_allocated = scheme.spec().options.get("allocator").is_some_and(|kind| kind != "random");
        let are_equal = weights.iter().all(|&weight| weight == weights[0]);
        Ok(match (facts.share_law, facts.size) {
            _ if is_allocated => Self::Untold,
            // Which nodes hold the copies in a table of partitions is not left to chance.
            (_, Size::Entries(_)) if copies > 1 => Self::Untold,
            (Some(ShareLaw::Points(points)), _) => ring(points),
            (None, Size::Points(total)) => {
                let per_weight = total as f64 / weights.iter().sum::<f64>();
                ring(weights.iter().map(|weight| (weight * per_weight).round() as u64).collect())
            }
            (Some(ShareLaw::Buckets(count)), _) if are_equal => Self::of_buckets(count, observed),
            (None, Size::Entries(count)) if are_equal && scheme.has_movable_slots() => {
                Self::of_buckets(count.into(), observed)
            }
            (Some(ShareLaw::Fair), _) => Self::Shares(weights, Origin::EvenScheme),
            _ => Self::Untold,
        })
    }

    /// Nothing says which nodes have the buckets that are left over, so the fullest nodes are taken to.
    fn of_buckets(count: u128, observed: &Observed) -> Self {
        let judged = observed.quantities.iter().find(|quantity| quantity.is_judged);
        let load =
            |node: usize| judged.and_then(|judged| observed.nodes[node].value(&judged.name)).unwrap_or(0.0);
        let nodes = observed.nodes.len();
        let mut fullest_first: Vec<_> = (0..nodes).collect();
        fullest_first.sort_by(|&a, &b| load(b).total_cmp(&load(a)));
        let mut shares = vec![(count / nodes as u128) as f64; nodes];
        for &node in &fullest_first[..(count % nodes as u128) as usize] {
            shares[node] += 1.0;
        }
        Self::Shares(shares, Origin::EvenScheme)
    }
}

/// Returns nodes with the observed weights, racks and data centres, under names that any scheme accepts.
fn cluster_of(observed: &Observed) -> Result<Cluster> {
    let named = Cluster::generated(observed.nodes.len(), Trial::new(1, 0))?;
    let nodes = named.nodes().iter().zip(&observed.nodes).map(|(named, node)| Node {
        weight: node.weight,
        zone: node.rack.clone(),
        datacenter: node.group.as_deref().map(Into::into),
        ..named.clone()
    });
    Cluster::new(nodes.collect())
}
