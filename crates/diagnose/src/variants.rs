//! The same cluster with one thing set differently, as its user could set it.

use shardlab_core::cluster::Cluster;
use shardlab_core::hash::Tag;
use shardlab_core::scheme::{Deployment, MorePoints, Scheme, Setting};
use shardlab_core::spec::Spec;

use shardlab_core::text::lower_first;

/// Rings of more points than this are not tried.
const MOST_POINTS: u64 = 5_000_000;

/// A variant is a deployment that a user could change to, and how to tell them so.
#[derive(Clone)]
pub(super) struct Variant {
    /// An imperative clause.
    pub action: String,
    pub deployment: Deployment,
    /// Whether the nodes' weights change, so that the scheme's spec alone does not give this.
    pub has_new_weights: bool,
}

impl Variant {
    fn under(base: &Deployment, spec: &Spec, action: String) -> Option<Self> {
        let scheme = Scheme::from_spec(spec).ok().filter(|scheme| scheme.spec() != base.scheme().spec())?;
        Some(Self { action, deployment: base.as_if_under(scheme).ok()?, has_new_weights: false })
    }

    /// Returns a variant for each of `settings` that the scheme does not have already.
    pub fn with_each<'a>(base: &'a Deployment, settings: &'a [Setting]) -> impl Iterator<Item = Self> + 'a {
        settings.iter().filter_map(|Setting { option, value, action }| {
            Self::under(base, &base.scheme().spec().with(option, value), (*action).to_owned())
        })
    }

    /// Gives about ten times the points, or as many as the system allows, and at least the usual 160.
    pub fn with_many_more_points(base: &Deployment) -> Option<Self> {
        match base.scheme().properties().tuning.more_points? {
            MorePoints::RaiseOption { present, .. } => {
                Self::with_more_points(base, (160.0 / present as f64).max(10.0))
            }
            MorePoints::MultiplyWeights => {
                (2..=10).rev().find_map(|factor| Self::with_more_points(base, factor.into()))
            }
        }
    }

    /// Gives at least `factor` times the points.
    pub fn with_more_points(base: &Deployment, factor: f64) -> Option<Self> {
        let points: u64 = base.placement().points_of_owners(base.cluster().len()).iter().sum();
        if points as f64 * factor > MOST_POINTS as f64 {
            return None;
        }
        match base.scheme().properties().tuning.more_points? {
            MorePoints::RaiseOption { option, present } => {
                // Rounding must not turn 160 into 161.
                let value = (present as f64 * factor * (1.0 - 1e-12)).ceil().to_string();
                let spec = base.scheme().spec().with(option, &value);
                let action = base
                    .scheme()
                    .how_to_set(option, &value)
                    .unwrap_or(format!("Raise `{option}` to {value}"));
                // A label without a number gives a node only one point.
                Self::under(base, &spec, action.clone()).or_else(|| {
                    Self::under(base, &spec.without("label"), format!("{action}, with a numbered label"))
                })
            }
            MorePoints::MultiplyWeights => {
                let factor = factor.ceil();
                let nodes =
                    base.cluster().nodes().iter().map(|node| node.clone().with_weight(node.weight * factor));
                let deployment =
                    Deployment::new(base.scheme().clone(), Cluster::new(nodes.collect()).ok()?).ok()?;
                let action = format!(
                    "Multiply every server's weight by {factor}, which gives it that many times the points"
                );
                Some(Self { action, deployment, has_new_weights: true })
            }
        }
    }

    /// Moves to hash slots under a sound hash. Tags are kept if they are written as Redis writes them.
    pub fn on_hash_slots(base: &Deployment) -> Option<Self> {
        let tag = base.placement().key_hash().tag();
        let spec = if tag == Tag::None { "slots:hash=xxh3,tags=false" } else { "slots:hash=xxh3" };
        let mut action = format!("Move to hash slots ({spec})");
        if tag != Tag::None && tag != Tag::REDIS {
            action += ", which reads hash tags by Redis's rule and so can split keys that share a tag today";
        }
        Self::under(base, &spec.parse().ok()?, action)
    }

    /// Returns this variant with a second made on top of it.
    pub fn then(&self, next: Self) -> Self {
        Self { action: format!("{}, and {}", self.action, lower_first(&next.action)), ..next }
    }
}
