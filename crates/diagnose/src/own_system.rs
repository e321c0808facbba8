//! What the user's own system can set to meet a target. Everything is measured on its own nodes and keys.

use shardlab_core::measure::{HashedKeys, MeasureId, PlacedKeys};
use shardlab_core::scheme::{Deployment, MorePoints};
use shardlab_core::text::{grouped, ratio};
use shardlab_core::workload::{Measure, TrialKeys};

use super::copies;
use super::partitions::{EnoughPartitions, least_max_mean};
use super::variants::Variant;

/// Returns the highest max/mean of the keys' measures, or without keys that of the space.
pub(super) fn highest_max_mean(deployment: &Deployment, keys: &TrialKeys) -> Option<f64> {
    if deployment.has_copies() {
        let all = copies::max_means(deployment, keys)?;
        let judged = all.iter().filter(|(measure, _)| (*measure == Measure::Space) == keys.is_empty());
        return judged.map(|(_, &max_mean)| max_mean).reduce(f64::max);
    }
    let hashed = HashedKeys::unstored(keys, deployment.placement().key_hash());
    let loads = PlacedKeys::new(&hashed, deployment).loads();
    let judged = loads.iter().filter(|(id, _)| (*id == MeasureId::Space) == keys.is_empty());
    judged.map(|(_, loads)| loads.max_mean(deployment.cluster())).reduce(f64::max)
}

/// Returns the advice as sentences. `vnodes` is how many points a sound ring needs for each unit of weight.
pub(super) fn advise(own: &Deployment, keys: &TrialKeys, target: f64, vnodes: Option<u64>) -> Vec<String> {
    let Some(today) = highest_max_mean(own, keys) else { return Vec::new() };
    let kind = &own.scheme().spec().kind;
    let tuning = own.scheme().properties().tuning;
    if today <= target {
        return vec![format!(
            "Your {kind} layout meets the target today, with a max/mean of {}.",
            ratio(today)
        )];
    }
    let mut sentences =
        vec![format!("Your {kind} layout misses the target today, with a max/mean of {}.", ratio(today))];
    let meeting = |variant: Variant| {
        let max_mean = highest_max_mean(&variant.deployment, keys).filter(|&max_mean| max_mean <= target)?;
        Some(format!("{}: max/mean would be {}.", variant.action, ratio(max_mean)))
    };
    if own.scheme().properties().partitions.is_some() && !own.scheme().has_movable_slots() {
        let more_partitions =
            EnoughPartitions::new(own, &own.fair_shares_of_copies()).map(|enough| enough.variants(own));
        sentences.extend(
            with_allocated_tokens(own).chain(more_partitions.into_iter().flatten()).find_map(meeting),
        );
        sentences.push("`shardlab check` says why it is uneven, and what would help.".into());
        return sentences;
    }
    let fair = own.cluster().fair_shares();
    let least = least_max_mean(own.placement().partition_count(), &fair);
    if let Some(enough) = EnoughPartitions::new(own, &fair).filter(|_| least > target) {
        sentences.push(format!(
            "{} Until then, no move gives less than {}.",
            enough.explanation(),
            ratio(least)
        ));
        sentences.extend(enough.variants(own).into_iter().find_map(meeting));
        return sentences;
    }
    let points: u64 = own.placement().points_of_owners(own.cluster().len()).iter().sum();
    let points_per_weight = points as f64 / own.cluster().live().map(|(_, node)| node.weight).sum::<f64>();

    let mut ways = Vec::new();
    if let Some(vnodes) = vnodes.filter(|_| points > 0) {
        // These names may be unlucky, so more points than a sound ring usually needs are tried too.
        let needed = (vnodes as f64 / points_per_weight).max(1.0);
        let factors =
            [1.0, 1.5, 2.0, 4.0].into_iter().map(|times| times * needed).filter(|&factor| factor > 1.0);
        ways.extend(factors.filter_map(|factor| Variant::with_more_points(own, factor)).find_map(meeting));
    }
    // Another hash is no advice unless the present one is at fault, which is for `check` to find.
    ways.extend(Variant::with_each(own, tuning.even_shares).filter_map(meeting));

    let points_per_node = grouped(points / own.cluster().live_count() as u64);
    if own.scheme().has_movable_slots() {
        sentences
            .push("It has slots in place of virtual nodes; `shardlab rebalance` plans which to move.".into());
    } else if points == 0 {
        sentences.push("It has no virtual nodes to set.".into());
    } else if tuning.more_points.is_none() {
        sentences
            .push(format!("It gives a server about {points_per_node} points, and has no setting for more."));
    } else if ways.is_empty() && matches!(tuning.more_points, Some(MorePoints::MultiplyWeights)) {
        sentences.push(
            "Its points follow the weights, and none of the larger weights that were tried is enough.".into(),
        );
    }
    if ways.is_empty() && !own.scheme().has_movable_slots() {
        sentences.push("`shardlab check` says why it is uneven, and what else would help.".into());
    }
    sentences.extend(ways);
    sentences
}

/// Returns fresh rings with ever more tokens from the system's own allocator, if it has one.
fn with_allocated_tokens(own: &Deployment) -> impl Iterator<Item = Variant> {
    [4, 8, 16, 32, 64].into_iter().filter_map(|tokens: u32| {
        let scheme = own
            .scheme()
            .with_option("allocator", "replication")
            .ok()?
            .with_option("vnodes", &tokens.to_string())
            .ok()?;
        let action =
            format!("Move to a new data centre with {tokens} tokens a node from the allocator ({scheme})");
        let deployment = own.afresh(scheme, own.cluster().without_holdings()).ok()?;
        Some(Variant { action, deployment, has_new_weights: false })
    })
}
