//! The miss rate of a cache as it recovers from a change.

use serde::Serialize;
use shardlab_core::measure::{Flows, MeasureId, MovedOdds, PlacedKeys};
use shardlab_core::workload::Measure;

/// The curve ends once the rate has fallen to this part of what it was at first.
const NEGLIGIBLE: f64 = 0.01;
/// A sample knows nothing of the keys that it never saw, so the curve ends at this part of its requests.
const PART_OF_SAMPLE: u128 = 10;

/// One point of the curve by which a warm cache that evicts nothing recovers from a change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MissRate {
    /// How many requests the whole cluster has had since the change.
    pub after_requests: u64,
    /// The chance that the next request misses because its key moved.
    pub rate: f64,
}

/// Returns the rate at once, and then after 10, 100, 1,000 and more requests. `total` is that of the requests.
pub(super) fn miss_curve(
    before: &PlacedKeys,
    after: &PlacedKeys,
    flows: &Flows,
    total: u128,
) -> Vec<MissRate> {
    let keys = before.hashed.keys;
    let Some(requests) = MeasureId::of(Measure::Requests, keys) else { return Vec::new() };
    let odds = MovedOdds::new(before, after, flows, requests);
    let last = if requests.is_shares(keys) { u128::MAX } else { total / PART_OF_SAMPLE };
    let at_first = odds.miss_rate_after(0);
    let mut curve = vec![MissRate { after_requests: 0, rate: at_first }];
    for after_requests in (1..=u64::MAX.ilog10()).map(|power| 10u64.pow(power)) {
        if u128::from(after_requests) > last || curve[curve.len() - 1].rate <= NEGLIGIBLE * at_first {
            break;
        }
        curve.push(MissRate { after_requests, rate: odds.miss_rate_after(after_requests) });
    }
    curve
}
