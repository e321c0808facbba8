//! One OpenSearch or Elasticsearch index: a routing value goes to a routing shard, and a run of those is a shard.

use std::sync::Arc;

use smallvec::SmallVec;

use super::assignment::{self, Assignment, DEALT_IN_TURN};
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, bail};
use crate::hash::{HashFunction, KeyHash};
use crate::limits;
use crate::placement::Placement;
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, History, Kind, OwnCopies, PartitionCount, PartitionKind,
    Properties, Size, Spread,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "opensearch",
    summary: "an OpenSearch or Elasticsearch index; the key is the routing value, by default the document id",
    options: &[
        option("shards", "", "number_of_shards; by default one for each node"),
        option("routing_shards", "", "number_of_routing_shards; by default the shards, doubled up to 1,024"),
        option("rf", "2", "copies of each shard, which is number_of_replicas + 1"),
    ],
    build: |options| {
        Ok(Arc::new(OpenSearch {
            shards: options.optional_integer("shards", 1..=limits::PARTITIONS)?,
            routing_shards: options.optional_integer("routing_shards", 1..=limits::POINTS)?,
            copies: options.integer("rf", 1..=limits::COPIES)? as usize,
        }))
    },
};

const COUNT: PartitionCount = PartitionCount {
    option: "shards",
    most: 1024,
    action: "Reindex every document into a new index of {count} shards, since a split only multiplies their count; most documents then change shard",
    doubling_action: Some("Split the index into {count} shards, which blocks writes meanwhile"),
};

/// OpenSearch takes its hash as signed. Ours is that plus this offset, so that it is never negative.
const OFFSET: u64 = 1 << 31;

const ROUTING_HASH: HashFunction = HashFunction::new("opensearch murmur3", 32, |key| {
    let text = String::from_utf8_lossy(key);
    let utf16: SmallVec<[u8; 128]> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    u64::from(murmur3::murmur3_32_of_slice(&utf16, 0)) ^ OFFSET
});

const ONE_INDEX: &str = "This is one index. The cluster's balancer evens out all indices together, so another may make up for this one.";
const TOO_FEW_NODES: &str = "There are fewer nodes than copies, so some replicas stay unassigned.";
const ELASTICSEARCH_DIFFERS: &str = "An index that Elasticsearch 9.4 or later created routes by the plain \
    remainder. For one of those, set `routing_shards` to the count of shards.";

struct OpenSearch {
    shards: Option<u64>,
    routing_shards: Option<u64>,
    copies: usize,
}

impl OpenSearch {
    fn routing_shards_for(&self, shards: usize) -> Result<u64> {
        let shards = shards as u64;
        let mut doubled = 2 * shards;
        while 2 * doubled <= 1024 {
            doubled *= 2;
        }
        let routing_shards = self.routing_shards.unwrap_or(doubled);
        if !routing_shards.is_multiple_of(shards) {
            bail!(
                "{routing_shards} routing shards do not divide among {shards} shards; give a multiple of {shards}"
            );
        }
        Ok(routing_shards)
    }

    fn placement(&self, assignment: Assignment, cluster: &Cluster) -> Result<Placement> {
        let routing_shards = self.routing_shards_for(assignment.len())?;
        let routing_factor = routing_shards / assignment.len() as u64;
        let shard_of_bucket = |bucket: u64| {
            let routing_shard = (bucket + routing_shards - OFFSET % routing_shards) % routing_shards;
            (routing_shard / routing_factor) as u32
        };
        let of_bucket = (0..routing_shards).map(shard_of_bucket).collect();
        Ok(assignment.into_placement(cluster, self.key_hash(), Some(of_bucket)))
    }

    fn dealt_afresh(&self, cluster: &Cluster, shards: usize) -> Result<Placement> {
        let mut assignment = Assignment::default();
        assignment.add_partitions(cluster, shards, self.copies);
        assignment.even_out(cluster);
        self.placement(assignment, cluster)
    }
}

impl Algorithm for OpenSearch {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(ROUTING_HASH)
    }

    fn properties(&self) -> Properties {
        let own_copies = OwnCopies {
            count: self.copies,
            spread: Spread::Racks,
            has_working_leaders: true,
            needs_quorum: false,
            can_be_reassigned: false,
        };
        Properties {
            claims: Claims { minimal: true, weighted: false, order_free: false },
            history: History::Partitions,
            partitions: Some(PartitionKind { noun: "shard", count: Some(COUNT) }),
            own_copies: Some(own_copies),
            ..Properties::default()
        }
    }

    fn check(&self, _cluster: &Cluster) -> Result<()> {
        // After a change, only the placement knows how many shards a default gave.
        if let Some(shards) = self.shards {
            self.routing_shards_for(shards as usize)?;
        }
        Ok(())
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let shards = assignment::partition_count(cluster, self.shards);
        if assignment::listed_count(cluster) != Some(shards) {
            return self.dealt_afresh(cluster, shards);
        }
        self.placement(Assignment::listed(cluster), cluster)
    }

    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        let cluster = &transition.after;
        if let Some(shards) = self.shards.filter(|&shards| shards as usize != before.partition_count()) {
            return self.dealt_afresh(cluster, shards as usize);
        }
        let mut assignment = Assignment::after(before, transition, self.copies);
        if has_newcomers(transition) {
            assignment.even_out(cluster);
        }
        self.placement(assignment, cluster)
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        let mut pitfalls = vec![if cluster.has_holdings() { ONE_INDEX } else { DEALT_IN_TURN }];
        pitfalls.extend(self.routing_shards.is_none().then_some(ELASTICSEARCH_DIFFERS));
        pitfalls.extend((assignment::nodes_with_weight(cluster) < self.copies).then_some(TOO_FEW_NODES));
        let buckets = self.routing_shards_for(assignment::partition_count(cluster, self.shards));
        Facts { size: Size::Entries(buckets.unwrap_or(0)), share_law: None, pitfalls }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let caveat = match &transition.step {
            Step::Set { option, .. } if option != "rf" => {
                Some("this makes a new index, into which a split, shrink or reindex takes every document")
            }
            Step::Fail(_) | Step::FailZone(_) => Some(
                "a replica is promoted, and one copy is enough, so no quorum is needed; the lost copies are made again later, as under `remove`",
            ),
            Step::Replace(_) | Step::Recover(_) | Step::Reweight(..) => None,
            _ => Some(
                "copies go to the nodes that hold least of this index; the real balancer weighs other indices too",
            ),
        };
        Ok(ChangeFacts { movement_law: None, caveat })
    }
}

fn has_newcomers(transition: &Transition) -> bool {
    let staying = transition.successors.iter().flatten().count();
    matches!(transition.step, Step::Add { .. } | Step::Relist) && staying < transition.after.len()
}
