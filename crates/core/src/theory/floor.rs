//! The limit that the hottest key sets on balance.
//!
//! K keys that fall independently on a perfectly even layout still load the nodes unevenly. A node with share f has
//! a variance of K f (1 − f), from which the cv follows as below. The mean max/mean is that of the largest of
//! independent Poisson counts; a test holds its excess over 1 to within 5% of keys thrown at random. On 1,000 nodes
//! with 100,000 keys it is 1.34, whatever the scheme.
//!
//! The floor is a mean, and not a bound: `bounded`, or a hash that happens to deal sequential keys evenly, goes
//! below it. Charts leave it out where the weights are not known: after a change to a nodes file, in a scenario
//! with unequal weights, past 200 different weights, and for files in a results folder of 0.1.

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
