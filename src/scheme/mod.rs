//! Schemes: each turns a cluster into a placement.

mod algorithm;
#[cfg(test)]
pub(crate) mod contract;
mod custom;
mod labels;
mod numbered;
mod preferences;
mod registry;
mod systems;
mod textbook;
mod tuned;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use algorithm::{Algorithm, Claims, Dial, MovementLaw, ShareLaw, Size};
use algorithm::{HASH, check_equal_weights, check_size, those_that_hold};
pub use custom::{Setup, register};
pub(crate) use labels::{LabelledPoints, points_for};
pub(crate) use registry::{Kind, TEXTBOOK, kinds};
pub(crate) use systems::redis_cluster::SLOTS as REDIS_SLOTS;

use crate::cluster::{Change, Cluster, Transition};
use crate::error::{Error, Result, bail};
use crate::files::Files;
use crate::placement::Placement;
use crate::spec::{Options, Spec};
use crate::trial::Trial;

/// A way of spreading keys, with its options set. It is parsed from a spec such as
/// `ring:vnodes=100`, and prints as its canonical spec.
#[derive(Clone)]
pub struct Scheme {
    spec: Spec,
    algorithm: Arc<dyn Algorithm>,
}

impl Scheme {
    pub(crate) fn from_spec(spec: &Spec) -> Result<Self> {
        Self::from_spec_in(spec, &Files::default())
    }

    pub(crate) fn from_spec_in(spec: &Spec, files: &Files) -> Result<Self> {
        let kind = Kind::named(&spec.kind)?;
        let mut options = Options::new(spec, kind.options, files)?;
        let algorithm = (kind.build)(&mut options)?;
        Ok(Self { spec: options.into_canonical(), algorithm })
    }

    /// The name of every scheme. Each but `table`, which needs a path, is also a spec.
    pub fn names() -> Vec<&'static str> {
        kinds().iter().map(|kind| kind.name).collect()
    }

    /// Lays keys out over `cluster`.
    pub fn place(&self, cluster: &Cluster) -> Result<Placement> {
        self.algorithm.check(cluster)?;
        self.algorithm.place(cluster)
    }

    /// Makes `change` to a cluster and to its `placement`, as this scheme would. Nodes that
    /// join get their names from `trial`. A change cannot name `busiest` here, as there are no keys.
    pub fn apply(
        &self,
        change: &Change,
        cluster: &Cluster,
        placement: &Placement,
        trial: Trial,
    ) -> Result<(Cluster, Placement)> {
        let Some(step) = change.fixed_step(cluster)? else {
            bail!("`busiest` depends on a workload; name the node instead");
        };
        let transition = Transition::new(cluster, step, trial)?;
        let placement = self.place_after(placement, &transition)?;
        Ok((transition.after, placement))
    }

    pub(crate) fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        self.algorithm.check_after(transition)?;
        self.algorithm.place_after(before, transition)
    }

    /// Refuses keys without an owner, where that means bad input rather than unserved keys.
    pub(crate) fn check_unowned(&self, count: impl FnOnce() -> u64) -> Result<()> {
        match self.algorithm.unowned_is_an_error().map(|fix| (count(), fix)) {
            Some((unowned @ 1.., fix)) => {
                bail!("there is no node for {}; {fix}", crate::text::counted(unowned, "key"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn spec(&self) -> &Spec {
        &self.spec
    }

    pub(crate) fn algorithm(&self) -> &dyn Algorithm {
        &*self.algorithm
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_spec(&text.parse()?)
    }
}

impl Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.spec, f)
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.spec, f)
    }
}
