//! Gathers what the flags say of the cluster whose loads were observed.

use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::error::Result;
use shardlab_core::scheme::{Deployment, Scheme};
use shardlab_core::text::{excerpt, percent};
use shardlab_core::trial::Trial;
use shardlab_core::workload::Measure;
use shardlab_core::{group, limits};
use shardlab_import::loads::{Kind, Observed, Quantity};

use super::layout::{KnownLayout, Origin};
use super::matching::match_nodes;
use super::prediction::Predictor;
use super::sample::{Member, Sample};
use super::verdict::TOLERANCE;
use crate::Probe;
use crate::{Cause, Diagnosis, Fix};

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
    /// Whether the scheme's hash fails on the names of the observed nodes.
    pub has_weak_hash: bool,
    /// What `check` says of the config's layout.
    pub of_layout: Option<Diagnosis>,
    /// Why the rows are not those of the config's nodes, if they are not.
    pub mismatch: Option<String>,
}

impl<'a> Known<'a> {
    pub fn nothing() -> Self {
        Self {
            given: KnownLayout::Unknown,
            fixes: Vec::new(),
            predictor: None,
            counts_copies: false,
            has_weak_hash: false,
            of_layout: None,
            mismatch: None,
        }
    }

    /// The observed nodes take their weights and states from the setup.
    pub fn new(observed: &mut Observed, setup: Setup<'a>) -> Result<Self> {
        let mut known = Self::nothing();
        match setup {
            Setup::Nothing => {}
            Setup::Scheme(scheme) => {
                known.take_scheme(scheme, observed)?;
                known.test_hash_on_names(scheme, observed);
            }
            Setup::Nodes(cluster) => (_, known.mismatch) = match_nodes(observed, cluster)?,
            Setup::Deployment(deployment, probe) => {
                let (matches, mismatch) = match_nodes(observed, deployment.cluster())?;
                known.mismatch = mismatch;
                let space = Probe::without_keys(Trial::new(1, 0)).check_by(deployment, &[])?;
                let shares = loads_by_node(&space, Measure::Space, &matches);
                match shares.zip(space.cause).filter(|_| !is_made_up(deployment)) {
                    Some((shares, cause)) => {
                        known.given = KnownLayout::Shares(shares, Origin::Config(cause));
                        known.fixes.clone_from(&space.fixes);
                        known.has_weak_hash = cause == Cause::Defect;
                        known.warn_if_file_differs(observed);
                    }
                    None => known.take_scheme(deployment.scheme(), observed)?,
                }
                let unserved = space.loads.unserved_by_layout().map_or(0.0, |(_, share)| share);
                observed.unserved = observed.unserved.max(unserved);
                known.of_layout = Some(space);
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

    /// Lays a ring out on the names in the file. If its hash fails on them and the loads follow it, that ring is the real one.
    fn test_hash_on_names(&mut self, scheme: &Scheme, observed: &Observed) -> Option<()> {
        const MOST_NODES: usize = 1000;
        if !matches!(self.given, KnownLayout::Ring(_))
            || observed.is_unnamed
            || observed.nodes.len() > MOST_NODES
        {
            return None;
        }
        let nodes = observed.nodes.iter().map(|node| Node::new(&node.name).with_weight(node.weight));
        let deployment = Deployment::new(scheme.clone(), Cluster::new(nodes.collect()).ok()?).ok()?;
        let space = Probe::without_keys(Trial::new(1, 0)).check(&deployment).ok()?;
        space.cause.filter(|&cause| cause == Cause::Defect)?;
        let shares =
            loads_by_node(&space, Measure::Space, &(0..observed.nodes.len()).map(Some).collect::<Vec<_>>())?;
        (self.has_weak_hash, self.fixes) = (true, space.fixes);
        let sample = Sample::new(observed, &observed.quantities.iter().find(|each| each.is_judged)?.name)?;
        let due = sample.share_out(|node| shares[node]);
        let follows =
            |(member, due): (&Member, &f64)| (member.load - due).abs() <= TOLERANCE * member.fair.max(*due);
        if sample.members.iter().zip(&due).all(follows) {
            self.given = KnownLayout::Shares(shares, Origin::Config(Cause::Defect));
        }
        Some(())
    }

    /// What the file states was true when the loads were measured, so it comes before the setup.
    pub fn layout_of(&self, observed: &Observed, quantity: &Quantity) -> KnownLayout {
        if quantity.kind == Kind::Ownership {
            // The effective ownerships of a data centre add up to its count of copies.
            let centres = group::distinct(observed.nodes.iter().map(|node| &node.group)).len() as f64;
            let copies =
                observed.nodes.iter().filter_map(|node| node.value(&quantity.name)).sum::<f64>() / centres;
            let copies = (copies.round() as usize).clamp(1, limits::COPIES as usize);
            return KnownLayout::of_tokens(observed, Some(copies)).unwrap_or(KnownLayout::Unknown);
        }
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
