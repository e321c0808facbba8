//! The limit that the hottest key sets on balance.

/// No placement that keeps a key on one node has a lower max/mean.
pub fn hottest_key_floor(hottest_share: f64, largest_fair_share: f64) -> f64 {
    (hottest_share / largest_fair_share).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hottest_key_sets_a_floor_once_it_outgrows_a_fair_share() {
        assert_eq!([hottest_key_floor(0.375, 0.125), hottest_key_floor(0.01, 0.125)], [3.0, 1.0]);
    }
}
