//! One Kafka topic on its brokers: a key goes to a partition, which has a leader and replicas.

use std::sync::Arc;

use super::assignment::{self, Assignment, DEALT_IN_TURN};
use super::kafka::{DEFAULTS_DIFFER, Kafka, PARTITIONER, SOUND_HASHES, partitioner};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, unsupported};
use crate::hash::KeyHash;
use crate::limits;
use crate::placement::Placement;
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, History, Kind, OwnCopies, PartitionCount, PartitionKind,
    Properties, Size, Spread, Tuning,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "kafka-cluster",
    summary: "a Kafka topic's partitions, leaders and replicas; nodes are brokers, and zone is the rack",
    options: &[
        option("partitions", "", "how many; by default one for each broker"),
        option("rf", "1", "the replication factor"),
        PARTITIONER,
    ],
    build: |options| {
        Ok(Arc::new(KafkaCluster {
            partitions: options.optional_integer("partitions", 1..=limits::PARTITIONS)?,
            copies: options.integer("rf", 1..=limits::COPIES)? as usize,
            producer: options.read(PARTITIONER.name, partitioner)?,
        }))
    },
};

const COUNT: PartitionCount = PartitionCount {
    option: "partitions",
    most: limits::PARTITIONS,
    action: "Use {count} partitions and deal them evenly, though most keys then change partition",
    doubling_action: None,
};

struct KafkaCluster {
    partitions: Option<u64>,
    copies: usize,
    producer: Kafka,
}

impl KafkaCluster {
    /// Makes a placement of `count` partitions, of which `assignment` has the first.
    fn placement(&self, mut assignment: Assignment, count: usize, cluster: &Cluster) -> Result<Placement> {
        if count < assignment.len() {
            unsupported!(
                "Kafka cannot take partitions away from a topic; give at least {}",
                assignment.len()
            );
        }
        assignment.add_partitions(cluster, count, self.copies);
        Ok(self.producer.with_rule_for_the_empty_key(assignment.into_placement(
            cluster,
            self.key_hash(),
            None,
        )))
    }
}

impl Algorithm for KafkaCluster {
    fn key_hash(&self) -> KeyHash {
        self.producer.key_hash()
    }

    fn numbers_its_nodes(&self) -> bool {
        true
    }

    fn properties(&self) -> Properties {
        let own_copies = OwnCopies {
            count: self.copies,
            spread: Spread::Racks,
            has_working_leaders: true,
            needs_quorum: true,
            can_be_reassigned: true,
        };
        Properties {
            claims: Claims { minimal: true, weighted: false, order_free: false },
            history: History::Partitions,
            tuning: Tuning { sound_hashes: SOUND_HASHES, ..Tuning::default() },
            partitions: Some(PartitionKind { noun: "partition", count: Some(COUNT) }),
            own_copies: Some(own_copies),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        if assignment::nodes_with_weight(cluster) < self.copies {
            unsupported!("a replication factor of {} needs as many brokers", self.copies);
        }
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        self.placement(
            Assignment::listed(cluster),
            assignment::partition_count(cluster, self.partitions),
            cluster,
        )
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let mut assignment = Assignment::after(before, transition, self.copies);
        let count = self.partitions.map_or(assignment.len(), |count| count as usize);
        if let Step::Recover(brokers) = &transition.step {
            assignment.restore_preferred_leaders(brokers);
        }
        self.placement(assignment, count, &transition.after)
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let mut pitfalls = vec![DEFAULTS_DIFFER];
        pitfalls.extend((!cluster.has_holdings()).then_some(DEALT_IN_TURN));
        let count = assignment::partition_count(cluster, self.partitions);
        Facts { size: Size::Entries(count as u64), share_law: None, pitfalls }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let has_leavers = transition.successors.contains(&None);
        let caveat = match &transition.step {
            Step::Set { option, .. } if option == "rf" => {
                Some("the replicas that come or go are shardlab's choice; in Kafka a reassignment names them")
            }
            Step::Set { .. } => Some(
                "Kafka copies nothing for this: a key's old records stay in its old partition, so their order with new ones is lost",
            ),
            Step::Remove(_) | Step::Relist if has_leavers => Some(
                "a leaving broker's replicas go to those that hold least; in Kafka a reassignment must say so",
            ),
            Step::Add { .. } | Step::Relist if transition.after.len() > transition.before.len() => {
                Some("Kafka gives a new broker nothing; `shardlab rebalance` plans a reassignment")
            }
            Step::Fail(_) | Step::FailZone(_) => Some(
                "the first replica that is up and in sync takes the lead; writes need `min.insync.replicas`, which a quorum stands for here",
            ),
            _ => None,
        };
        Ok(ChangeFacts { movement_law: None, caveat })
    }
}
