//! What the readers of Kafka's and OpenSearch's listings share: rows of partitions become nodes with holdings.

use std::collections::{BTreeMap, BTreeSet};

use shardlab_core::cluster::{Cluster, HeldCopy, Holdings, Node};
use shardlab_core::error::{Result, bail, error};
use shardlab_core::limits;
use shardlab_core::text::excerpt;

/// A listed partition is what a listing says of one partition of one topic or index.
#[derive(Default)]
pub(super) struct ListedPartition {
    /// The first line that names it.
    pub line: usize,
    /// The nodes that hold it, in the listing's order.
    pub holders: Vec<String>,
    pub leader: Option<String>,
    /// The holders whose copy lags, or is still being made.
    pub out_of_sync: Vec<String>,
}

/// The partitions of one topic or index, by number.
pub(super) type PartitionList = BTreeMap<u32, ListedPartition>;

pub(super) fn partition_number(text: &str, noun: &str) -> Result<u32> {
    match text.parse::<u32>() {
        Ok(number) if u64::from(number) < limits::PARTITIONS => Ok(number),
        _ => bail!("`{}` is not the number of a {noun}; save the output again, unedited", excerpt(text)),
    }
}

/// Refuses a list that lacks any of the first `count` partitions, since keys would then go to the wrong ones.
pub(super) fn check_complete(partitions: &PartitionList, count: usize, noun: &str) -> Result<()> {
    if let Some(missing) = (0..count as u32).find(|number| !partitions.contains_key(number)) {
        bail!("{noun} {missing} is not listed; save the whole output again, without a filter");
    }
    Ok(())
}

/// Makes a cluster of the nodes `names`, each with the partitions that it holds.
pub(super) fn cluster_of(
    names: BTreeSet<String>,
    partitions: &PartitionList,
    in_no_isr: &BTreeSet<String>,
) -> Result<Cluster> {
    let mut copies_by_name: BTreeMap<&str, Vec<HeldCopy>> =
        names.iter().map(|name| (&**name, Vec::new())).collect();
    for (&partition, listed) in partitions {
        if listed.holders.len() as u64 > limits::COPIES {
            return Err(
                error!("this has over {} copies, which is the limit", limits::COPIES).at_line(listed.line)
            );
        }
        for (rank, name) in (0..).zip(&listed.holders) {
            let copies = copies_by_name.entry(name).or_default();
            if copies.last().is_some_and(|copy| copy.partition == partition) {
                let cause = error!(
                    "`{}` holds number {partition} twice; keep one listing in the file",
                    excerpt(name)
                );
                return Err(cause.at_line(listed.line));
            }
            copies.push(HeldCopy {
                partition,
                partition_count: partitions.len() as u32,
                rank,
                is_leader: listed.leader.as_ref() == Some(name),
                is_in_sync: !listed.out_of_sync.contains(name),
            });
        }
    }
    if copies_by_name.values().all(Vec::is_empty) {
        bail!("no node holds any of it; list it again once it is assigned");
    }
    let node_of = |(name, copies): (&str, _)| {
        Node::new(name).with_holdings(Holdings {
            copies,
            is_in_no_isr: in_no_isr.contains(name),
            ..Holdings::default()
        })
    };
    let mut nodes: Vec<_> = copies_by_name.into_iter().map(node_of).collect();
    // Broker 10 comes after broker 9.
    nodes.sort_by_key(|node: &Node| node.name.len());
    Cluster::new(nodes)
}
