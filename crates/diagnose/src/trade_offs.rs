//! What each remedy of a replay buys and costs, against sending every request to its owner.

use shardlab_core::group;
use shardlab_core::replay::Figures;
use shardlab_core::text::{and_list, figure, percent, ratio};

use crate::ask::ReplayedRun;

/// Returns a sentence for each route and front cache. `runs` must have the run without a remedy for every cache.
pub(crate) fn sentences(runs: &[ReplayedRun]) -> Vec<String> {
    let mut pairs = Vec::new();
    for run in runs {
        let plain = run.run.without_remedy();
        if run.run != plain {
            pairs.extend(runs.iter().find(|other| other.run == plain).map(|baseline| (baseline, run)));
        }
    }
    let by_remedy = group::by_key(pairs, |(_, run)| run.remedy());
    by_remedy.iter().map(|(remedy, pairs)| sentence(remedy, pairs)).collect()
}

/// Each pair is `owner` and the remedy, with one cache. Only their misses differ from pair to pair.
fn sentence(remedy: &str, pairs: &[(&ReplayedRun, &ReplayedRun)]) -> String {
    let (owner, with) = (&pairs[0].0.figures, &pairs[0].1.figures);
    let mut effects = Vec::from_iter(moves("max/mean", owner.max_mean, with.max_mean, ratio));
    let with_caches: Vec<_> = pairs.iter().filter(|(_, run)| run.cache.is_some()).collect();
    let first_and_last = with_caches.first().into_iter().chain(with_caches.iter().skip(1).next_back());
    for (owner, run) in first_and_last {
        let subject = match &run.cache {
            Some(cache) if with_caches.len() > 1 => format!("the misses of `{cache}`"),
            _ => "the nodes' misses".to_owned(),
        };
        effects.extend(moves(&subject, owner.figures.miss_ratio, run.figures.miss_ratio, percent));
    }
    if owner.unserved != with.unserved {
        effects.extend(moves("unserved requests", Some(owner.unserved), Some(with.unserved), percent));
    }
    let mut text = format!("Against `owner`, `{remedy}` {}", and_list(&effects));
    if effects.is_empty() {
        text += "leaves no request for the nodes";
    }
    match &costs(owner, with)[..] {
        [] => text + ".",
        costs => format!("{text}; {}.", and_list(costs)),
    }
}

/// Returns a clause such as `lowers max/mean from 1.5 to 1.1`.
fn moves(subject: &str, from: Option<f64>, to: Option<f64>, write: fn(f64) -> String) -> Option<String> {
    let (from, to) = from.zip(to)?;
    let verb = if to < from { "lowers" } else { "raises" };
    Some(match (write(from), write(to)) {
        (from, to) if from == to => format!("leaves {subject} at {to}"),
        (from, to) => format!("{verb} {subject} from {from} to {to}"),
    })
}

/// Returns what else a remedy changes, as clauses.
pub(crate) fn costs(owner: &Figures, with: &Figures) -> Vec<String> {
    let mut costs = Vec::new();
    if with.front_hit_ratio > 0.0 {
        costs.push(format!(
            "{} of the requests get an answer that may be stale",
            percent(with.front_hit_ratio)
        ));
    }
    if let Some(share) = with.off_owner.filter(|&share| share > 0.0) {
        costs.push(format!("{} of the nodes' requests leave their owner", percent(share)));
    }
    if let Some(copies) =
        with.key_copies.filter(|&copies| Some(figure(copies)) != owner.key_copies.map(figure))
    {
        costs.push(format!("a key reaches {} nodes on average", figure(copies)));
    }
    costs
}
