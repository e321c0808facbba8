//! Flink's key groups. A key goes to one of a fixed number of groups, and each subtask has a run of them.

use std::sync::Arc;

use super::check_no_zero_weight;
use crate::cluster::{Cluster, Step, Transition};
use crate::error::{Result, unsupported};
use crate::hash::{HashFunction, KeyHash};
use crate::placement::Placement;
use crate::scheme::{
    Algorithm, ChangeFacts, Facts, History, Kind, PartitionCount, PartitionKind, Properties, Size,
};
use crate::spec::option;
use crate::text::grouped;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "flink",
    summary: "Flink's key groups, for String keys; nodes are subtasks, and weights are ignored",
    options: &[option(
        "max_parallelism",
        "",
        "how many key groups; by default Flink's choice for the first parallelism",
    )],
    build: |options| {
        Ok(Arc::new(Flink { key_groups: options.optional_integer(COUNT.option, 1..=COUNT.most)? }))
    },
};

const COUNT: PartitionCount = PartitionCount {
    option: "max_parallelism",
    most: 32_768,
    action: "Set the maximum parallelism to {count}, in a job that starts without its old state",
    doubling_action: None,
};

const KEY_HASH: HashFunction = HashFunction::new("flink murmur3", 31, |key| {
    let text = String::from_utf8_lossy(key);
    let hash_code =
        text.encode_utf16().fold(0u32, |code, unit| code.wrapping_mul(31).wrapping_add(unit.into()));
    let mixed = murmur3::murmur3_32_of_slice(&hash_code.to_le_bytes(), 0) as i32;
    mixed.checked_abs().unwrap_or(0) as u64
});

struct Flink {
    key_groups: Option<u64>,
}

impl Flink {
    fn key_groups_at_start(&self, cluster: &Cluster) -> u64 {
        let subtasks = cluster.len() as u64;
        self.key_groups.unwrap_or((subtasks + subtasks / 2).next_power_of_two().clamp(128, COUNT.most))
    }

    fn placement(&self, cluster: &Cluster, key_groups: u64) -> Result<Placement> {
        check_parallelism(cluster, key_groups)?;
        let subtask_of = |group: u64| (group * cluster.len() as u64 / key_groups) as u32;
        Ok(Placement::of_slots(self.key_hash(), (0..key_groups).map(subtask_of).collect()))
    }
}

fn check_parallelism(cluster: &Cluster, key_groups: u64) -> Result<()> {
    if cluster.len() as u64 > key_groups {
        unsupported!(
            "the job's maximum parallelism is {}; use no more subtasks than that",
            grouped(key_groups)
        );
    }
    Ok(())
}

impl Algorithm for Flink {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(KEY_HASH)
    }

    fn numbers_its_nodes(&self) -> bool {
        true
    }

    fn properties(&self) -> Properties {
        Properties {
            history: History::Partitions,
            partitions: Some(PartitionKind { noun: "key group", count: Some(COUNT) }),
            ..Properties::default()
        }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        check_no_zero_weight(cluster)?;
        check_parallelism(cluster, self.key_groups_at_start(cluster))
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        self.placement(cluster, self.key_groups_at_start(cluster))
    }

    /// A job that is rescaled from its state keeps its key groups.
    fn place_after(&self, before: &Placement, transition: &Transition) -> Result<Placement> {
        self.placement(&transition.after, self.key_groups.unwrap_or(before.partition_count() as u64))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Entries(self.key_groups_at_start(cluster)),
            share_law: None,
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, transition: &Transition) -> Result<ChangeFacts> {
        let caveat = "hypothetical: a job cannot take its state over to another maximum parallelism";
        let sets_key_groups = matches!(transition.step, Step::Set { .. });
        Ok(ChangeFacts { movement_law: None, caveat: sets_key_groups.then_some(caveat) })
    }
}
