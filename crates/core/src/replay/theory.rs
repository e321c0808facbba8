//! The figures of a run that have a closed form. All are of the steady state, which a run nears after its warm-up.

use rayon::prelude::*;
use serde::Serialize;

use super::cache::{CacheSpec, Capacity};
use super::layout::Layout;
use super::{Replay, RouteSpec, Run};
use crate::cluster::Cluster;
use crate::error::Result;
use crate::theory::che;
use crate::workload::Skew;

/// This is what Che's approximation gives for independent requests and LRU caches that are sized in items.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Theory {
    /// It is known for the route `owner` with no front cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub miss_ratio: Option<f64>,
    /// It is known for any route.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub front_hit_ratio: Option<f64>,
}

fn is_lru_of_items(cache: &CacheSpec) -> bool {
    cache.kind.name == "lru" && matches!(cache.capacity, Capacity::Items(_))
}

/// Returns the nodes' cache, if the requests that reach each are independent.
fn cache_with_a_form(run: &Run) -> Option<CacheSpec> {
    run.cache.filter(is_lru_of_items).filter(|_| run.route == RouteSpec::owner() && run.front.is_none())
}

/// Returns each key's chance of being asked for and passing the front cache.
fn chances_past(front: CacheSpec, chances: &[f64]) -> Option<Vec<f64>> {
    if let Some(held) = front.perfect_items() {
        let mut left = chances.to_vec();
        left.sort_by(|a, b| b.total_cmp(a));
        return Some(left.split_off(held.min(left.len())));
    }
    let misses =
        is_lru_of_items(&front).then(|| che::miss_chances(chances, front.capacity.for_weight(1.0) as f64))?;
    Some(misses.zip(chances).map(|(miss, chance)| miss * chance).collect())
}

fn front_hit_ratio(run: &Run, chances: &[f64]) -> Option<f64> {
    Some(1.0 - chances_past(run.front?, chances)?.iter().sum::<f64>())
}

/// Returns how the part of so many `requests` that reaches the owners falls on the keys (Saino et al., equations 15 and 16).
pub fn skew_behind_front(run: &Run, chances: &[f64], requests: u64) -> Option<Skew> {
    let past = match run.front {
        Some(front) => chances_past(front, chances)?,
        None => chances.to_vec(),
    };
    let sum: f64 = past.iter().sum();
    let total = requests as f64 * sum;
    let exact: f64 = past.iter().map(|chance| (chance / sum).powi(2)).sum();
    let hottest = past.iter().copied().fold(0.0, f64::max) / sum;
    (run.route == RouteSpec::owner() && total >= 1.0).then_some(Skew {
        collision: exact + (1.0 - exact) / total,
        hottest,
        total,
    })
}

impl Replay<'_> {
    /// Returns the theory of each run, for the very keys that each node owns.
    pub fn theory(&self, runs: &[Run]) -> Result<Vec<Theory>> {
        let Some(chances) = self.stream.steady_chances() else {
            return Ok(vec![Theory::default(); runs.len()]);
        };
        let start = &self.stages.all[0].deployment;
        let mut chances_at = vec![Vec::new(); start.cluster().len()];
        let has_forms = self.stages.all.len() == 1 && runs.iter().any(|run| cache_with_a_form(run).is_some());
        if has_forms {
            let layout = Layout::new(start, self.stream)?;
            for (&owner, &chance) in layout.owners.iter().zip(&chances) {
                if let Some(node) = layout.if_up(owner) {
                    chances_at[node].push(chance);
                }
            }
        }
        let miss_ratio = |cache: CacheSpec| {
            let nodes = chances_at.iter().zip(start.cluster().nodes());
            nodes.map(|(own, node)| che::misses(own, cache.capacity.for_weight(node.weight) as f64)).sum()
        };
        let theory_of = |run: &Run| Theory {
            miss_ratio: cache_with_a_form(run).filter(|_| has_forms).map(miss_ratio),
            front_hit_ratio: front_hit_ratio(run, &chances),
        };
        Ok(runs.par_iter().map(theory_of).collect())
    }
}

/// Returns the theory of a run on any even placement, where the nodes' caches act as one of their summed size
/// (Saino, Psaras and Pavlou, 2016, theorem 6).
pub fn pooled_theory(run: &Run, chances: &[f64], cluster: &Cluster) -> Theory {
    let miss_ratio = cache_with_a_form(run).map(|cache| {
        che::misses(
            chances,
            cluster.live().map(|(_, node)| cache.capacity.for_weight(node.weight) as f64).sum(),
        )
    });
    Theory { miss_ratio, front_hit_ratio: front_hit_ratio(run, chances) }
}
