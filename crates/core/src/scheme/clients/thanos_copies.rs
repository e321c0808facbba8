//! Where Thanos puts the further copies of a series.

use crate::cluster::Racks;
use crate::error::{Result, unsupported};
use crate::placement::{Holders, Shape};
use crate::scheme::{CopyRule, Deployment};

pub(super) const HASHMOD: CopyRule =
    CopyRule { spreads_over_zones: false, is_one_of_two_enough: true, holders: next_entries };
pub(super) const KETAMA: CopyRule =
    CopyRule { spreads_over_zones: true, is_one_of_two_enough: true, holders: across_zones };

fn next_entries(deployment: &Deployment, copies: usize, hashes: &[u64]) -> Result<Holders> {
    let Shape::Table(table) = deployment.placement().shape() else { unsupported!("{NOT_AS_IN_THANOS}") };
    let entries = table.owners();
    if entries.len() != deployment.cluster().len() {
        unsupported!("{NOT_AS_IN_THANOS}");
    }
    let holders = |&hash: &u64| entries.iter().cycle().skip(table.bucket(hash)).take(copies).copied();
    Ok(Holders::of_equal_lists(hashes.iter().flat_map(holders).collect(), copies))
}

const NOT_AS_IN_THANOS: &str =
    "with these options Thanos's rule for copies does not apply; leave them as they are";

/// Walks up the ring, and takes each new node whose zone holds no more copies than any other.
fn across_zones(deployment: &Deployment, copies: usize, hashes: &[u64]) -> Result<Holders> {
    let Shape::Arcs(ring) = deployment.placement().shape() else { unsupported!("{NOT_AS_IN_THANOS}") };
    if deployment
        .placement()
        .points_of_owners(deployment.cluster().len())
        .split_last()
        .is_some_and(|(_, points)| points.contains(&0))
    {
        unsupported!("{NOT_AS_IN_THANOS}");
    }
    let zones = Racks::of(deployment.cluster());
    check_room(&zones, copies)?;
    let mut holders = Vec::with_capacity(hashes.len() * copies);
    let mut copies_in = vec![0; zones.rack_count()];
    for &hash in hashes {
        let start = holders.len();
        copies_in.fill(0);
        // A node that was passed over can be taken on a later round.
        for &node in ring.owners()[ring.index().arc(hash)..].iter().chain(ring.owners().iter().cycle()) {
            let zone = zones.rack_of[node as usize] as usize;
            if !holders[start..].contains(&node) && copies_in.iter().all(|&other| copies_in[zone] <= other) {
                holders.push(node);
                copies_in[zone] += 1;
            }
            if holders.len() == start + copies {
                break;
            }
        }
    }
    Ok(Holders::of_equal_lists(holders, copies))
}

/// Refuses a count of copies for which the real walk would never end.
fn check_room(zones: &Racks, copies: usize) -> Result<()> {
    let mut sizes = vec![0; zones.rack_count()];
    for &zone in &zones.rack_of {
        sizes[zone as usize] += 1;
    }
    let smallest = sizes.iter().copied().min().unwrap_or(0);
    let most: usize = sizes.iter().map(|&size| size.min(smallest + 1)).sum();
    if copies > most {
        unsupported!(
            "Thanos spreads copies evenly over zones, and these have room for {most}; add nodes to the smallest zone"
        );
    }
    Ok(())
}
