//! Times an operation: warms up, repeats, and gives the median with an interval.

use std::time::{Duration, Instant};

use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::results::Time;

/// A sample repeats the operation for at least this long, so that reading the clock counts for nothing.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(300);
/// A large structure takes longer to come into the processor's caches, and would otherwise be timed cold.
const SHORTEST_WARM_UP: Duration = Duration::from_millis(4);
const WARM_UP_FOR_EACH_MB: Duration = Duration::from_millis(20);
const LONGEST_WARM_UP: Duration = Duration::from_millis(100);
/// An operation that takes longer than this gets only the few samples that an interval needs.
const SLOW: Duration = Duration::from_millis(5);

/// How many samples are taken, and how many at each end lie outside the interval. The true median is
/// within it with a chance of 96% or 97%, whatever the distribution.
struct Sampling {
    samples: usize,
    outside: usize,
}

const USUAL: Sampling = Sampling { samples: 15, outside: 3 };
const FEWEST: Sampling = Sampling { samples: 6, outside: 0 };

/// `run` does as many rounds as it is asked to. Each round is this many `operations`, on a structure of
/// this many `bytes`.
pub(super) fn time(operations: usize, bytes: usize, mut run: impl FnMut(usize)) -> Time {
    let warm_up = WARM_UP_FOR_EACH_MB.mul_f64(bytes as f64 / 1e6).clamp(SHORTEST_WARM_UP, LONGEST_WARM_UP);
    let mut sample = |rounds: usize| {
        let start = Instant::now();
        run(rounds);
        start.elapsed()
    };
    let mut rounds = 1;
    let warming_since = Instant::now();
    let mut took = sample(rounds);
    while took < SHORTEST_SAMPLE || warming_since.elapsed() < warm_up {
        if took < SHORTEST_SAMPLE {
            rounds *= 2;
        }
        took = sample(rounds);
    }
    let sampling = if took > SLOW { FEWEST } else { USUAL };
    let each = |took: Duration| took.as_nanos() as f64 / (rounds * operations) as f64;
    sampling.summarise((0..sampling.samples).map(|_| each(sample(rounds))).collect()).as_printed()
}

impl Sampling {
    fn summarise(&self, mut times: Vec<f64>) -> Time {
        times.sort_unstable_by(f64::total_cmp);
        let last = self.samples - 1;
        let median = (times[last / 2] + times[self.samples / 2]) / 2.0;
        Time { median, low: times[self.outside], high: times[last - self.outside] }
    }
}

/// Returns the name of this machine's processor.
pub(super) fn processor() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let first_cpu = system.as_ref().ok().and_then(|system| system.cpus().first());
    let brand = first_cpu.map_or("an unknown processor", |cpu| cpu.brand().trim());
    format!("{brand} ({})", std::env::consts::ARCH)
}

#[test]
fn the_interval_holds_the_median_at_least_95_times_in_100() {
    use statrs::distribution::{Binomial, DiscreteCDF};

    for (sampling, median) in [(USUAL, 7.0), (FEWEST, 2.5)] {
        let time = sampling.summarise((0..sampling.samples).rev().map(|rank| rank as f64).collect());
        assert_eq!((time.median, time.low + time.high), (median, 2.0 * median));
        // It misses on one side if no more samples than lie outside it fall on that side of the true median.
        assert!(2.0 * Binomial::new(0.5, sampling.samples as u64).unwrap().cdf(time.low as u64) < 0.05);
    }
}
