//! One trial's keys under a deployment that changes step by step.

use super::changing_ring::ChangingRing;
use super::copies::{Copies, CopiesMade};
use super::hashed_keys::HashedKeys;
use super::loads::Loads;
use super::movement::MovedAmounts;
use super::per_measure::PerMeasure;
use super::pieces::Pieces;
use super::placed_keys::PlacedKeys;
use super::space;
use crate::cluster::{Change, Cluster, Step, Transition};
use crate::error::Result;
use crate::placement::Arcs;
use crate::scheme::{ChangeFacts, Changed, Deployment, Scheme};

/// Stepped keys keep the load on each node up to date through a chain of changes.
/// After an error they are of no further use.
#[derive(Clone)]
pub struct SteppedKeys<'a> {
    hashed: &'a HashedKeys<'a>,
    state: State,
    loads: PerMeasure<Loads>,
}

#[derive(Clone)]
enum State {
    /// A plain ring is never built again: only the points that come or go are looked at.
    Ring(RingState),
    /// Any other scheme makes each change as a deployment. Owners that were listed after one step
    /// serve again before the next.
    Deployed { deployment: Deployment, listed_owners: Option<Vec<u32>> },
}

#[derive(Clone)]
struct RingState {
    scheme: Scheme,
    cluster: Cluster,
    ring: ChangingRing,
}

/// A step outcome is what one step of a chain moved.
pub struct StepOutcome {
    /// The space is missing where the two placements cannot be compared over it.
    pub shares: PerMeasure<MovedShares>,
    pub ideal: f64,
    pub facts: ChangeFacts,
    /// It is set where the system keeps copies of its own.
    pub copies_made: Option<CopiesMade>,
}

pub struct MovedShares {
    pub moved: f64,
    pub needless: f64,
}

impl StepOutcome {
    fn new(moved: &PerMeasure<MovedAmounts>, transition: &Transition, facts: ChangeFacts) -> Self {
        let shares = moved.map(|amounts| {
            let total = amounts.after.total() as f64;
            MovedShares { moved: amounts.moved as f64 / total, needless: amounts.needless as f64 / total }
        });
        Self { shares, ideal: transition.ideal, facts, copies_made: None }
    }
}

impl<'a> SteppedKeys<'a> {
    /// `loads` must be those of `scheme` on `cluster`, under these keys.
    pub fn new(
        hashed: &'a HashedKeys<'a>,
        scheme: &Scheme,
        cluster: &Cluster,
        loads: &PerMeasure<Loads>,
    ) -> Result<Self> {
        let state = match RingState::of(hashed, scheme, cluster) {
            Some(ring) => State::Ring(ring),
            None => State::Deployed {
                deployment: Deployment::new(scheme.clone(), cluster.clone())?,
                listed_owners: None,
            },
        };
        Ok(Self { hashed, state, loads: loads.clone() })
    }

    pub fn cluster(&self) -> &Cluster {
        match &self.state {
            State::Ring(state) => &state.cluster,
            State::Deployed { deployment, .. } => deployment.cluster(),
        }
    }

    /// Returns the deployment as it is now, if its system keeps copies of its own.
    pub fn deployment_with_copies(&self) -> Option<&Deployment> {
        match &self.state {
            State::Deployed { deployment, .. } if deployment.has_copies() => Some(deployment),
            _ => None,
        }
    }

    /// Returns the deployment, if its system keeps copies and it still hashes keys as it did at the start.
    fn counted_with_copies(&self) -> Option<&Deployment> {
        self.deployment_with_copies()
            .filter(|deployment| deployment.placement().key_hash() == self.hashed.key_hash)
    }

    pub fn max_mean_of_copies(&self) -> Result<Option<PerMeasure<f64>>> {
        self.counted_with_copies()
            .map(|deployment| Copies::max_means_under(self.hashed, deployment))
            .transpose()
    }

    pub fn unserved_despite_copies(&self) -> Option<PerMeasure<f64>> {
        PlacedKeys::lazy(self.hashed, self.deployment_with_copies()?).unserved_despite_copies()
    }

    pub fn loads(&self) -> &PerMeasure<Loads> {
        &self.loads
    }

    /// Returns the memory that the placement holds.
    pub fn bytes(&self) -> usize {
        match &self.state {
            State::Ring(state) => Arcs::bytes_for(state.ring.len()),
            State::Deployed { deployment, .. } => {
                deployment.placement().bytes_with_keys(self.hashed.keys.len())
            }
        }
    }

    /// Prepares for this many steps. It changes no result.
    pub fn expect_steps(&self, steps: usize) {
        if matches!(self.state, State::Ring(_)) {
            self.hashed.expect_rings(steps);
        }
    }

    /// Finds the nodes that `change` names, as things now stand.
    pub fn resolve(&self, change: &Change) -> Result<Step> {
        change.resolve(self.cluster(), Some(self.loads.keys.busiest()), self.hashed.keys.trial())
    }

    /// Takes a step, and returns what it moved.
    pub fn take(&mut self, step: Step) -> Result<StepOutcome> {
        let hashed = self.hashed;
        let trial = self.hashed.keys.trial();
        let has_copies = self.counted_with_copies().is_some();
        let sets_an_option = matches!(step, Step::Set { .. });
        let (deployment, listed_owners) = match &mut self.state {
            State::Ring(state) if !sets_an_option => return state.take(step, hashed, &mut self.loads),
            State::Ring(state) => (Deployment::new(state.scheme.clone(), state.cluster.clone())?, None),
            State::Deployed { deployment, listed_owners } => (deployment.clone(), listed_owners.take()),
        };
        let Changed { after, transition, facts } = deployment.take_step(step, trial)?;
        let old = PlacedKeys::with_listed_owners(hashed, &deployment, listed_owners);
        let new = PlacedKeys::new(hashed, &after);
        let moved = Pieces::new(&old, &new).moved(&transition);
        after.scheme().check_unowned_after_change(moved.keys.after.unowned() as u64)?;
        self.loads = moved.map(|moved| moved.after.clone());
        if self.loads.space.is_none() {
            self.loads.space = space::loads(after.placement(), after.cluster().len());
        }
        let listed_owners = new.into_listed_owners();
        let copies_made =
            has_copies.then(|| Copies::new(hashed, &deployment)?.made_by(&after, &transition)).transpose()?;
        self.state = match RingState::of(hashed, after.scheme(), after.cluster()) {
            Some(ring) => State::Ring(ring),
            None => State::Deployed { deployment: after, listed_owners },
        };
        Ok(StepOutcome { copies_made, ..StepOutcome::new(&moved, &transition, facts) })
    }

    /// Lets a node fail for a caller that wants only the loads, which can be quicker to count than what moved.
    pub fn fail(&mut self, step: Step) -> Result<ChangeFacts> {
        let State::Deployed { deployment, listed_owners } = &mut self.state else {
            return Ok(self.take(step)?.facts);
        };
        let Changed { after, facts, .. } = deployment.take_step(step, self.hashed.keys.trial())?;
        self.loads = PlacedKeys::new(self.hashed, &after).loads();
        after.scheme().check_unowned_after_change(self.loads.keys.unowned() as u64)?;
        (*deployment, *listed_owners) = (after, None);
        Ok(facts)
    }
}

impl RingState {
    /// Returns `None` unless the scheme is a plain ring that hashes keys as `hashed` does.
    fn of(hashed: &HashedKeys, scheme: &Scheme, cluster: &Cluster) -> Option<Self> {
        let properties = scheme.properties();
        let source = properties.nested_points.as_ref().filter(|_| scheme.key_hash() == hashed.key_hash)?;
        let ring = ChangingRing::new(source, properties.vnodes?, cluster);
        Some(Self { scheme: scheme.clone(), cluster: cluster.clone(), ring })
    }

    fn take(
        &mut self,
        step: Step,
        hashed: &HashedKeys,
        loads: &mut PerMeasure<Loads>,
    ) -> Result<StepOutcome> {
        let transition = Transition::of_step_in_chain(&mut self.cluster, step, hashed.keys.trial())?;
        let facts = self.scheme.change_facts(&transition)?;
        let moved = self.ring.follow(hashed, loads, &transition);
        let shares = moved.zip(loads, |&moved, loads| MovedShares {
            moved: moved as f64 / loads.total() as f64,
            needless: 0.0,
        });
        let outcome = StepOutcome { shares, ideal: transition.ideal, facts, copies_made: None };
        self.cluster = transition.after;
        Ok(outcome)
    }
}
