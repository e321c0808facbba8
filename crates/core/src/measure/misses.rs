//! How a cache recovers from a change: each key that moved misses once, when it is first asked for.

use super::flows::Flows;
use super::per_measure::MeasureId;
use super::placed_keys::PlacedKeys;

/// The odds of a request for each key that moved. Keys with equal odds are counted together.
pub struct MovedOdds(Vec<EqualKeys>);

struct EqualKeys {
    odds: f64,
    keys: f64,
}

impl MovedOdds {
    /// `requests` is the measure that says how often each key is asked for.
    pub fn new(before: &PlacedKeys, after: &PlacedKeys, flows: &Flows, requests: MeasureId) -> Self {
        let keys = before.hashed.keys;
        let (mut amounts, mut total) = (Vec::new(), 0);
        for (index, (&from, &to)) in before.owners().iter().zip(after.owners().iter()).enumerate() {
            let amount = requests.amount_of_key(keys, index);
            total += amount;
            if amount > 0 && flows.is_move(from, to) {
                amounts.push(amount);
            }
        }
        amounts.sort_unstable();
        let together =
            |equal: &[u64]| EqualKeys { odds: equal[0] as f64 / total as f64, keys: equal.len() as f64 };
        Self(amounts.chunk_by(|a, b| a == b).map(together).collect())
    }

    /// Returns the chance that the request which comes `requests` after the change is the first for a key that moved.
    pub fn miss_rate_after(&self, requests: u64) -> f64 {
        let mut rate = 0.0;
        for &EqualKeys { odds, keys } in &self.0 {
            let still_unasked =
                if requests == 0 { 1.0 } else { libm::exp(requests as f64 * libm::log1p(-odds)) };
            rate += keys * odds * still_unasked;
        }
        rate
    }
}
