//! Gathers what the flags say of the cluster whose loads were observed.

use shardlab_core::cluster::Cluster;
use shardlab_core::error::Result;
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::text::{excerpt, percent};
use shardlab_core::trial::Trial;
use shardlab_core::workload::Measure;
use shardlab_import::loads::{Observed, Quantity};

use super::layout::{KnownLayout, Origin};
use super::matching::match_nodes;
use super::prediction::Predictor;
use super::sample::Sample;
use crate::Probe;
use crate::{Diagnosis, Fix};

/// A setup is what the user gave beside the loads.
#[derive(Clone, Copy)]
pub enum Setup<'a> {
    Nothing,
    Scheme(&'a Scheme),
    /// Weights and racks, with no scheme.
    Nodes(&'a Cluster),
    /// The real nodes under their scheme. The probe may have keys.
    Deployment(&'a Deployment, &'a Probe<'a>),
}

/// This is what a setup says of the observed nodes.
pub(super) struct Known<'a> {
    given: KnownLayout,
    /// What would even out the config's own shares.
    pub fixes: Vec<Fix>,
    pub predictor: Option<Predictor<'a>>,
    /// Whether the shares count every copy of a key.
    pub counts_copies: bool,
}

impl<'a> Known<'a> {
    pub fn nothing() -> Self {
        Self { given: KnownLayout::Unknown, fixes: Vec::new(), predictor: None, counts_copies: false }
    }

    /// The observed nodes take their weights and states from the setup.
    pub fn new(observed: &mut Observed, setup: Setup<'a>) -> Result<Self> {
        let mut known = Self::nothing();
        match setup {
            Setup::Nothing => {}
            Setup::Scheme(scheme) => known.take_scheme(scheme, observed)?,
            Setup::Nodes(cluster) => drop(match_nodes(observed, cluster)?),
            Setup::Deployment(deployment, probe) => {
                let matches = match_nodes(observed, deployment.cluster())?;
                let space = Probe::without_keys(Trial::new(1, 0)).check_by(deployment, &[])?;
                let shares = loads_by_node(&space, Measure::Space, &matches);
                match shares.zip(space.cause).filter(|_| !is_made_up(deployment)) {
                    Some((shares, cause)) => {
                        known.given = KnownLayout::Shares(shares, Origin::Config(cause));
                        known.fixes = space.fixes;
                        known.warn_if_file_differs(observed);
                    }
                    None => known.take_scheme(deployment.scheme(), observed)?,
                }
                known.counts_copies = deployment.has_copies();
                known.predictor = Predictor::new(deployment, probe, matches)?;
            }
        }
        Ok(known)
    }

    fn take_scheme(&mut self, scheme: &Scheme, observed: &Observed) -> Result<()> {
        self.given = KnownLayout::of_scheme(scheme, observed)?;
        if let KnownLayout::Ring(law) = &self.given {
            // The file's own counts of tokens are better than the scheme's default.
            let stated = KnownLayout::of_tokens(observed, law.copies.first().copied());
            self.given = stated.unwrap_or(self.given.clone());
        }
        Ok(())
    }

    /// What the file states was true when the loads were measured, so it comes before the setup.
    pub fn layout_of(&self, observed: &Observed, quantity: &Quantity) -> KnownLayout {
        KnownLayout::in_file(observed, quantity).unwrap_or_else(|| match self.given {
            KnownLayout::Unknown => KnownLayout::of_tokens(observed, None).unwrap_or(KnownLayout::Unknown),
            _ => self.given.clone(),
        })
    }

    fn warn_if_file_differs(&self, observed: &mut Observed) {
        let KnownLayout::Shares(configured, _) = &self.given else { return };
        let Some(quantity) = observed.quantities.iter().find(|quantity| quantity.due.is_some()) else {
            return;
        };
        let (Some(KnownLayout::Shares(stated, _)), Some(sample)) =
            (KnownLayout::in_file(observed, quantity), Sample::new(observed, &quantity.name))
        else {
            return;
        };
        let stated = sample.share_out(|node| stated[node]);
        let configured = sample.share_out(|node| configured[node]);
        let total = sample.total();
        // The tools round their shares to a tenth of a percent.
        let differs = |&member: &usize| {
            (stated[member] - configured[member]).abs() > 0.01 * stated[member] + 0.001 * total
        };
        if let Some(member) = (0..stated.len()).find(differs) {
            observed.warnings.push(format!(
                "by this file {} is due {} of the load, but by the config {}; the file is followed",
                excerpt(&observed.nodes[sample.members[member].node].name),
                percent(stated[member] / total),
                percent(configured[member] / total)
            ));
        }
    }
}

/// Whether the placement is only one that the system might have, as the real tokens or slots were not given.
pub(crate) fn is_made_up(deployment: &Deployment) -> bool {
    let scheme = deployment.scheme();
    let cluster = deployment.cluster();
    let is_stated = cluster.has_holdings() || cluster.has_tokens() || cluster.has_slot_map();
    let keeps_own_map = scheme.properties().own_copies.is_some() || scheme.has_movable_slots();
    cluster.has_drawn_names() || keeps_own_map && !is_stated
}

/// Returns what `diagnosis` puts on each observed node. Every copy counts, as it does on a disk.
pub(super) fn loads_by_node(
    diagnosis: &Diagnosis,
    measure: Measure,
    matches: &[Option<usize>],
) -> Option<Vec<f64>> {
    let loads = diagnosis.copies.as_ref().map_or(&diagnosis.loads, |copies| &copies.loads);
    loads.total.get(measure)?;
    Some(
        matches
            .iter()
            .map(|found| found.map_or(0.0, |node| loads.nodes[node].load[measure].value()))
            .collect(),
    )
}
