//! A scheme on a cluster, and the ways to get from one such to another.

use std::fmt;

use super::{Sample, Tally};
use crate::cluster::{Change, Cluster, Transition};
use crate::error::{Result, bail};
use crate::measure::space;
use crate::memory;
use crate::placement::{NO_OWNER, Placement};
use crate::scheme::{Scheme, Size};
use crate::text::counted;
use crate::trial::Trial;
use crate::workload::Measure;

pub(crate) struct Layout {
    pub scheme: Scheme,
    pub cluster: Cluster,
    pub placement: Placement,
    /// How the changes that led here were modelled.
    pub caveats: Vec<&'static str>,
}

impl Layout {
    pub fn new(scheme: Scheme, cluster: Cluster) -> Result<Self> {
        check_memory(&scheme, &cluster)?;
        Ok(Self { placement: scheme.place(&cluster)?, scheme, cluster, caveats: Vec::new() })
    }

    pub fn after(&self, change: &Change, sample: Option<&Sample>, trial: Trial) -> Result<Self> {
        let step = match (change.fixed_step(&self.cluster)?, sample) {
            (Some(step), _) => step,
            (None, Some(sample)) => {
                change.resolve(&self.cluster, || sample.tallies(self)[0].loads.busiest())?
            }
            (None, None) => bail!("`busiest` needs keys to go by; name the node instead"),
        };
        self.following(Transition::new(&self.cluster, step, trial)?)
    }

    /// The same scheme with history starts from this placement, unless the new nodes bring a slot map.
    pub fn turned_into(&self, scheme: Scheme, cluster: Cluster) -> Result<Self> {
        if scheme.spec() != self.scheme.spec() || cluster.has_slot_map() || cluster.has_unassigned_slots() {
            return Self::new(scheme, cluster);
        }
        self.following(Transition::between(&self.cluster, cluster))
    }

    fn following(&self, transition: Transition) -> Result<Self> {
        check_memory(&self.scheme, &transition.after)?;
        let placement = self.scheme.place_after(&self.placement, &transition)?;
        let caveats =
            self.caveats.iter().copied().chain(self.scheme.algorithm().caveat(&transition)).collect();
        Ok(Self { scheme: self.scheme.clone(), cluster: transition.after, placement, caveats })
    }

    pub(super) fn space(&self) -> Option<Tally> {
        let loads = space::loads(&self.placement, self.cluster.len())?;
        Some(Tally { measure: Measure::Space, loads, are_shares: true })
    }

    /// Refuses keys without an owner, where that means bad input.
    pub(super) fn check_owners(&self, owners: &[u32]) -> Result<()> {
        self.scheme.check_unowned(|| owners.iter().filter(|&&owner| owner == NO_OWNER).count() as u64)
    }

    /// The name of an owner, who may be nobody.
    pub fn name_of(&self, owner: u32) -> Option<&str> {
        self.cluster.nodes().get(owner as usize).map(|node| node.name.as_str())
    }
}

/// Refuses a placement that could not be built and weighed. One that is unsound is refused later, by name.
fn check_memory(scheme: &Scheme, cluster: &Cluster) -> Result<()> {
    let needed = match scheme.algorithm().check(cluster).map(|()| scheme.algorithm().size(cluster)) {
        Ok(Size::Points(points) | Size::PointsAndKeys(points)) => 64 * points,
        Ok(Size::Entries(entries)) => 24 * entries,
        Err(_) => 0,
    };
    // Asking the system takes longer than a small placement does.
    if needed < 32 << 20 {
        Ok(())
    } else {
        memory::check(needed, memory::available(), "use fewer points or slots")
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.scheme, counted(self.cluster.len() as u64, "node"))
    }
}
