//! `rebalance`: the moves that even out the load.

use serde::Serialize;
use shardlab_core::cluster::Transition;
use shardlab_core::error::{Context, Result, bail, error};
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::{counted, excerpt};
use shardlab_core::workload::Measure;

use super::Answer;
use super::keys::{Keys, ReadKeys};
use super::subject::Subject;
use crate::check::Diagnosis;
use crate::evidence::EVEN;
use crate::plan::{Move, Plan, PlanRequest};

/// Asks for the moves of slots, or of Kafka's replicas, that even out the load.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::{Rebalance, Subject};
///
/// // To drain one of four masters, its quarter of the 16,384 slots must move.
/// let subject = Subject::generated("redis-cluster", 4);
/// let request = Rebalance { subject, weights: vec!["last=0".to_owned()], ..Default::default() };
/// assert_eq!(request.answer()?.body.moves_to_carry_out()?.len(), 4096);
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Rebalance {
    /// The cluster.
    pub subject: Subject,
    /// Its keys.
    pub keys: Keys,
    /// What to even out, all at once. With none, it is all that the keys have, or without keys the space.
    pub by: Vec<Measure>,
    /// The busiest node may carry this many times its fair load.
    pub max_mean: f64,
    /// At most this many slots or replicas may move.
    pub max_slots: Option<usize>,
    /// A slot with a bigger key than this stays where it is.
    pub max_key_bytes: Option<u64>,
    /// Other weights, each written `NAME=W`. A weight of 0 drains the node.
    pub weights: Vec<String>,
}

impl Default for Rebalance {
    fn default() -> Self {
        Self {
            subject: Subject::default(),
            keys: Keys::None,
            by: Vec::new(),
            max_mean: EVEN,
            max_slots: None,
            max_key_bytes: None,
            weights: Vec::new(),
        }
    }
}

/// This is the plan that a [`Rebalance`] makes.
#[derive(Serialize)]
pub struct Planned {
    pub input: ReadKeys,
    #[serde(flatten)]
    pub plan: Plan,
    /// The measures that it evens out.
    #[serde(skip)]
    pub by: Vec<Measure>,
    /// The cluster as it is now.
    #[serde(skip)]
    pub deployment: Deployment,
    #[serde(skip)]
    topic: Option<String>,
    #[serde(skip)]
    knows_racks: bool,
}

impl Rebalance {
    /// Reads the inputs, and makes the plan. It changes nothing.
    pub fn answer(&self) -> Result<Answer<Planned>> {
        if let Some(place) = (1..self.by.len()).find(|&place| self.by[..place].contains(&self.by[place])) {
            bail!("--by names {} twice; keep one", self.by[place]);
        }
        let mut notices = Notices::default();
        let trial = self.subject.trial();
        let source = self.subject.source(&mut notices)?;
        let deployment = self.subject.with_copies(source.deployment()?)?;
        let mut wanted = deployment.cluster().clone();
        for text in &self.weights {
            let change = format!("reweight:{text}").parse();
            let transition = change.and_then(|change| Transition::of_change(&wanted, &change, None, trial));
            wanted = transition.at(format_args!("--weight {text}"))?.after;
        }
        let input = self.keys.read(source.proxy.as_ref(), &mut notices)?;
        let probe = input.probe(trial);
        let by = if self.by.is_empty() {
            PlanRequest::usual_measures(probe.keys_in_memory()?)
        } else {
            self.by.clone()
        };
        let topic = source.pool();
        let request = PlanRequest {
            most_slots: self.max_slots,
            most_key_bytes: self.max_key_bytes,
            topic: topic.as_deref(),
            ..PlanRequest::unlimited(&wanted, &by, self.max_mean)
        };
        let (plan, warnings) = probe.with_placed_keys(&deployment, |placed| {
            Ok((Plan::new(placed, &request)?, Diagnosis::refuse_doubtful_input(placed, &by)?))
        })?;

        warnings.iter().chain(&plan.shortfalls).for_each(|warning| notices.warn(warning));
        let planned = Planned { input, plan, by, deployment, topic, knows_racks: self.subject.lists_nodes() };
        if planned.is_of_replicas() && !planned.knows_racks {
            notices.note(
                "no racks are known, so the plan may put replicas in one rack; give them with --nodes FILE",
            );
        }
        if planned.plan.in_too_few_racks > 0 {
            let partitions = counted(planned.plan.in_too_few_racks as u64, "partition");
            notices.warn(format_args!(
                "replicas of {partitions} still share a rack; a plan keeps the spread, and does not widen it"
            ));
        }
        Ok(Answer::new(planned, notices, None))
    }
}

impl Planned {
    /// Whether it moves Kafka's replicas, and not slots.
    pub fn is_of_replicas(&self) -> bool {
        self.deployment.scheme().properties().own_copies.is_some_and(|own| own.can_be_reassigned)
    }

    /// Returns the moves, or refuses a plan that could harm a real cluster.
    pub fn moves_to_carry_out(&self) -> Result<&[Move]> {
        if self.plan.made_up_keys {
            bail!(
                "--workload makes the keys up, so this plan is only an illustration and must not be carried out; \
                 give the real keys with --keys, or leave both out to even out the space"
            );
        }
        Ok(&self.plan.moves)
    }

    /// Returns the JSON that `kafka-reassign-partitions` takes, with what to do then. It refuses an unsafe plan.
    pub fn reassignment(&self) -> Result<Answer<serde_json::Value>> {
        let Some(topic) = self.topic.as_ref().filter(|_| self.is_of_replicas()) else {
            bail!(
                "--format reassignment is for a Kafka topic; give the output of `kafka-topics --describe` as --config"
            );
        };
        if self.moves_to_carry_out()?.iter().any(Move::copies_data) && !self.knows_racks {
            bail!(
                "the listing shows no racks, so this plan could put all of a partition's replicas in one; give --nodes \
                 a file of `name,rack`, or one of only the brokers' ids if they have no racks"
            );
        }
        let id = |name: &String| {
            name.parse::<u32>()
                .map_err(|_| error!("`{}` is not a broker's id; name each broker by its id", excerpt(name)))
        };
        let mut partitions = Vec::new();
        for (partition, names) in &self.plan.replicas {
            let replicas: Vec<u32> = names.iter().map(id).collect::<Result<_>>()?;
            partitions
                .push(serde_json::json!({ "topic": topic, "partition": partition, "replicas": replicas }));
        }
        let mut notices = Notices::default();
        notices.note(if partitions.is_empty() {
            "no partition needs to change, so there is nothing to give to kafka-reassign-partitions"
        } else {
            "once the reassignment is done, run `kafka-leader-election --election-type preferred`"
        });
        Ok(Answer::new(serde_json::json!({ "version": 1, "partitions": partitions }), notices, None))
    }
}
