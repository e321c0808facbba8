//! Whether loads fit a ring of which only the counts of points are known. Such rings are drawn to find out.

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Gamma};
use shardlab_core::cluster::Racks;
use shardlab_core::measure::RandomRings;
use shardlab_core::trial::{Purpose, Trial};

use super::sample::Sample;

/// This many draws say how usual a spread is.
const LEAST_DRAWS: usize = 400;
/// Loads fail only if they are beyond all of these draws in one of three ways, which keeps the level under 0.1%.
const MOST_DRAWS: usize = 4000;
/// A larger ring is drawn with one copy, which is quick and errs towards passing.
const MOST_POINTS_WALKED: u64 = 200_000;

/// A ring law is all that is known of a ring whose points are random.
#[derive(Clone, Debug)]
pub(super) struct RingLaw {
    /// The points of each observed node.
    pub points: Vec<u64>,
    pub racks: Racks,
    /// The counts of copies that the ring may have, to be tried in turn.
    pub copies: Vec<usize>,
}

/// A ring fit says how the loads compare with such rings.
#[derive(Clone, Debug)]
pub(super) struct RingFit {
    pub fits: bool,
    pub copies: usize,
    /// Each member's load on the average ring.
    pub expected: Vec<f64>,
    /// The share of rings whose busiest node is at least as far over that load.
    pub how_often: f64,
}

/// A spread is three measures of how far loads are from the expected ones. In each, more is further.
#[derive(Default)]
struct Spread {
    pearson: f64,
    highest: f64,
    lowest_negated: f64,
}

impl Spread {
    fn of(loads: &[f64], expected: &[f64]) -> Self {
        let mut spread = Self { lowest_negated: f64::NEG_INFINITY, ..Self::default() };
        for (&load, &expected) in loads.iter().zip(expected).filter(|(load, due)| **load + **due > 0.0) {
            spread.pearson += (load - expected).powi(2) / expected;
            spread.highest = spread.highest.max(load / expected);
            spread.lowest_negated = spread.lowest_negated.max(-load / expected);
        }
        spread
    }

    /// Returns how far the fullest or the emptiest node is from its expected load, as a share of that.
    fn furthest(&self) -> f64 {
        (self.highest - 1.0).max(1.0 + self.lowest_negated)
    }
}

impl RingLaw {
    /// Returns the first count of copies that fits, or else the first that was tried.
    pub fn fit(&self, sample: &Sample, are_counts: bool) -> RingFit {
        let mut fits = self.copies.iter().map(|&copies| self.fit_with(copies, sample, are_counts));
        let first = fits.next().unwrap_or_else(|| self.fit_with(1, sample, are_counts));
        if first.fits { first } else { fits.find(|fit| fit.fits).unwrap_or(first) }
    }

    fn fit_with(&self, copies: usize, sample: &Sample, are_counts: bool) -> RingFit {
        // The draws are the same in every run, so that a file has one verdict.
        let mut rng = Trial::new(1, 0).rng(Purpose::RandomRings);
        let is_walked = copies > 1 && self.points.iter().sum::<u64>() <= MOST_POINTS_WALKED;
        let mut rings = is_walked.then(|| RandomRings::new(&self.points, &self.racks, copies));
        let mut mean_shares: Vec<_> = self.points.iter().map(|&points| points as f64).collect();
        if let Some(rings) = &mut rings {
            mean_shares.fill(0.0);
            for _ in 0..LEAST_DRAWS {
                for (sum, share) in mean_shares.iter_mut().zip(rings.draw(&mut rng)) {
                    *sum += share;
                }
            }
        }
        let expected = sample.share_out(|node| mean_shares[node]);
        let found =
            Spread::of(&sample.members.iter().map(|member| member.load).collect::<Vec<_>>(), &expected);

        let (mut draws, mut as_wide, mut as_high, mut as_low) = (0, 0, 0, 0);
        let mut furthest_drawn: f64 = 0.0;
        while draws < LEAST_DRAWS || draws < MOST_DRAWS && as_wide.min(as_high).min(as_low) == 0 {
            let shares = match &mut rings {
                Some(rings) => rings.draw(&mut rng),
                None => self.draw_first_copies(&mut rng),
            };
            let mut loads = sample.share_out(|node| shares[node]);
            if are_counts {
                for group in &sample.groups {
                    draw_counts(&mut loads[group.clone()], &mut rng);
                }
            }
            let drawn = Spread::of(&loads, &expected);
            draws += 1;
            as_wide += usize::from(drawn.pearson >= found.pearson);
            as_high += usize::from(drawn.highest >= found.highest);
            as_low += usize::from(drawn.lowest_negated >= found.lowest_negated);
            furthest_drawn = furthest_drawn.max(drawn.furthest());
            // More rings would take long, and none would go twice as far. Small counts can make such a jump.
            if draws == LEAST_DRAWS && !are_counts && found.furthest() > 2.0 * furthest_drawn {
                break;
            }
        }
        let how_often = as_high as f64 / draws as f64;
        RingFit { fits: as_wide.min(as_high).min(as_low) > 0, copies, expected, how_often }
    }

    /// The arcs of v random points add up to a Gamma(v) variable, before the ring is scaled to length 1.
    fn draw_first_copies(&self, rng: &mut impl Rng) -> Vec<f64> {
        let arcs = |&points: &u64| Gamma::new(points as f64, 1.0).map_or(0.0, |arcs| rng.sample(arcs));
        self.points.iter().map(arcs).collect()
    }
}

/// Replaces mean counts with a multinomial draw that has the same total.
fn draw_counts(loads: &mut [f64], rng: &mut impl Rng) {
    let mut mean_left: f64 = loads.iter().sum();
    let mut items_left = mean_left.round() as u64;
    for load in loads {
        let odds = (*load / mean_left).clamp(0.0, 1.0);
        let count = Binomial::new(items_left, odds).map_or(0, |count| rng.sample(count));
        (mean_left, items_left) = (mean_left - *load, items_left - count);
        *load = count as f64;
    }
}

#[test]
fn a_spread_is_pearson_s_sum_and_the_two_extremes() {
    let spread = Spread::of(&[16.0, 14.0, 0.0], &[10.0, 20.0, 0.0]);
    let found = [spread.pearson, spread.highest, spread.lowest_negated, spread.furthest()];
    for (found, expected) in found.into_iter().zip([36.0 / 10.0 + 36.0 / 20.0, 1.6, -0.7, 0.6]) {
        assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
    }
    assert_eq!(Spread::of(&[25.0, 5.0], &[10.0, 20.0]).furthest(), 1.5);
    assert_eq!(Spread::of(&[25.0, 5.0], &[20.0, 20.0]).furthest(), 0.75);
}

#[test]
fn drawn_counts_keep_their_total_and_stay_near_their_means() {
    let means = [500_000.0, 300_000.0, 150_000.0, 50_000.0];
    let mut counts = means;
    draw_counts(&mut counts, &mut Trial::new(1, 0).rng(Purpose::RandomRings));
    assert_ne!(counts, means);
    assert_eq!(counts.iter().sum::<f64>(), 1e6);
    for (count, mean) in counts.into_iter().zip(means) {
        assert!((count - mean).abs() < 5.0 * mean.sqrt(), "{count} is far from {mean}");
    }
}
