//! Slots assigned by hand.

use std::ops::RangeInclusive;

use super::Cluster;
use crate::error::{Result, bail, error};
use crate::text::excerpt;

/// Reads `N` or `N-M`, both ends included.
pub fn parse_slot_range(text: &str) -> Result<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse::<u32>(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        (Ok(first), Ok(last)) => bail!("the slot range {first}-{last} runs backwards; write {last}-{first}"),
        _ => bail!("`{}` is not a slot range; write ranges like `0-99 500-600 7`", excerpt(text)),
    }
}

/// Returns the index of the node that lists each of `count` slots. Overlaps are refused; gaps are not.
pub fn slot_owners(cluster: &Cluster, count: u32) -> Result<Vec<Option<u32>>> {
    let mut owners: Vec<Option<u32>> = vec![None; count as usize];
    for (index, node) in cluster.nodes().iter().enumerate() {
        for slot in node.holdings().slots.iter().cloned().flatten() {
            let Some(owner) = owners.get_mut(slot as usize) else {
                let cause = error!("slot {slot} does not exist; slots run from 0 to {}", count - 1);
                return Err(node.blame(cause));
            };
            if let Some(other) = owner.replace(index as u32) {
                let other = excerpt(&cluster.nodes()[other as usize].name);
                let cause = error!("slot {slot} overlaps a range of `{other}`; list each slot once");
                return Err(node.blame(cause));
            }
        }
    }
    Ok(owners)
}
