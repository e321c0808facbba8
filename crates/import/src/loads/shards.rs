//! Sums the copies of shards into the loads of their nodes, and keeps the shards to be judged as well.

use std::collections::{HashMap, HashSet};

use shardlab_core::text::counted;

use super::observed::Observed;

/// A `ShardCopy` is one copy of a shard or partition, on one node.
pub(super) struct ShardCopy {
    pub node: String,
    /// The index or topic.
    pub group: String,
    pub shard: String,
    pub values: Vec<(&'static str, f64)>,
}

/// Adds the copies to `nodes`. Each node is due, for every copy that it holds, the mean of that index or topic.
///
/// A shard has the numbers of its largest copy, since a smaller one may still be catching up.
pub(super) fn add_copies(nodes: &mut Observed, mut shards: Observed, copies: &[ShardCopy]) {
    let mut sums: HashMap<(&str, &str), (f64, f64)> = HashMap::new();
    for copy in copies {
        let shard = shards.node(&copy.shard);
        shard.group = Some(copy.group.clone());
        for &(quantity, value) in &copy.values {
            shard.set(quantity, value.max(shard.value(quantity).unwrap_or(0.0)));
            let (sum, count) = sums.entry((&copy.group, quantity)).or_default();
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
    }
    for copy in copies {
        let node = nodes.node(&copy.node);
        for &(quantity, value) in &copy.values {
            let (sum, count) = sums[&(copy.group.as_str(), quantity)];
            node.add(quantity, value);
            node.add_due(quantity, sum / count);
        }
    }
    // A node with no copy holds nothing. One whose copies all have blank cells holds an unknown amount.
    let holders: HashSet<&str> = copies.iter().map(|copy| copy.node.as_str()).collect();
    for quantity in
        shards.quantities.iter().filter(|quantity| sums.keys().any(|(_, name)| *name == quantity.name))
    {
        for node in nodes.nodes.iter_mut().filter(|node| !holders.contains(node.name.as_str())) {
            node.add(&quantity.name, 0.0);
            node.add_due(&quantity.name, 0.0);
        }
    }
    let blank = copies.iter().filter(|copy| copy.values.is_empty()).count() as u64;
    if blank > 0 && !sums.is_empty() {
        let shards = counted(blank, "shard");
        nodes.warnings.push(format!(
            "there are no figures for {shards}, as for a closed index; the sums are of the rest"
        ));
    }
    nodes.shards = Some(Box::new(shards));
}
