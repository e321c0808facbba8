//! The remedy for hot keys that the user's own system has, tried by replaying the user's own requests.

use shardlab_core::error::Result;
use shardlab_core::replay::{CacheSpec, Capacity, Figures, Replay, Run, Schedule};
use shardlab_core::scheme::{Deployment, LoadBound};
use shardlab_core::text::{and_list, grouped};
use shardlab_core::trial::Trial;
use shardlab_core::workload::{Measure, Workload};

use crate::fixes::{Fix, WORTHWHILE};
use crate::trade_offs;

/// `check` keeps the order of about this many requests, so that its time and memory stay bounded.
pub(crate) const MOST_REQUESTS: u64 = 2_000_000;
const FRONT_SIZES: [u64; 3] = [10, 100, 1000];
/// A smaller remedy is preferred if it takes away this much of what the best one does.
const NEARLY_AS_GOOD: f64 = 0.9;

struct Remedy {
    /// What to do, as an imperative clause in the system's own words.
    action: String,
    route: &'static str,
    front: Option<String>,
    /// A cost that no figure shows, as a clause.
    drawback: Option<&'static str>,
}

impl Remedy {
    fn routing(action: &str, route: &'static str) -> Self {
        Self { action: action.to_owned(), route, front: None, drawback: None }
    }
}

/// Returns the remedies that the system has, the smallest first.
fn of_system(deployment: &Deployment) -> Vec<Remedy> {
    let in_front = |action: &str| {
        let of_size = |items| Remedy {
            front: Some(format!("lru:items={items}")),
            ..Remedy::routing(
                &action.replace("{keys}", &format!("the {} latest keys", grouped(items))),
                "owner",
            )
        };
        Vec::from(FRONT_SIZES.map(of_size))
    };
    let scheme = deployment.scheme();
    let is_ring = !deployment.placement().points_of_owners(deployment.cluster().len()).is_empty();
    match (scheme.properties().load_bound, scheme.spec().kind.as_str()) {
        (Some(LoadBound::Haproxy), _) if is_ring => {
            vec![Remedy::routing("Add `hash-balance-factor 125` to the backend", "bounded")]
        }
        (Some(LoadBound::Haproxy), _) => in_front("Let HAProxy's `cache` section keep {keys}"),
        // Envoy's Redis proxy must send a key to the server that stores it.
        (Some(LoadBound::Envoy), _) if !scheme.spec().options.contains_key("filter") => {
            vec![Remedy::routing(
                "Set `hash_balance_factor: 125` in the cluster's `consistent_hashing_lb_config`",
                "bounded",
            )]
        }
        (_, "nginx" | "ingress-nginx") => in_front("Let `proxy_cache` keep {keys}"),
        (_, "redis-cluster") => {
            in_front("Turn on client-side caching (`CLIENT TRACKING`), with room for {keys} in each client")
        }
        (_, "kafka" | "kafka-cluster") => vec![Remedy {
            drawback: Some("a key's records lose their order"),
            ..Remedy::routing(
                "Set the producers' `partitioner.class` to `RoundRobinPartitioner`",
                "round-robin",
            )
        }],
        // These take writes, which no cache can answer.
        (_, "flink" | "opensearch" | "thanos" | "prometheus") => Vec::new(),
        _ => in_front("Keep {keys} in a cache in each client"),
    }
}

/// Returns `None` if the requests came in no order, or no remedy helps. `own_factor` is the config's balance factor.
pub(crate) fn replayed_fix(
    deployment: &Deployment,
    own_factor: Option<u64>,
    workload: &Workload,
    trial: Trial,
) -> Result<Option<Fix>> {
    let Some(log) = workload.log()? else { return Ok(None) };
    // With copies the verdict is about all of them, and a replay reads only one. A bound that is set is no advice.
    if deployment.has_copies() || own_factor.is_some() {
        return Ok(None);
    }
    let stream = workload.stream(trial)?;
    let replay = Replay::new(deployment, &stream, &Schedule::default(), trial)?;
    let mut remedies = Vec::new();
    let mut runs = Vec::new();
    let most_items = FRONT_SIZES[0].max(stream.keys.len() as u64 / 2);
    for remedy in of_system(deployment) {
        let front = CacheSpec::parse_or_none(remedy.front.as_deref().unwrap_or("none"))?;
        let run = Run { route: remedy.route.parse()?, cache: None, front };
        // A cache that holds most of the keys is no remedy for a few hot ones.
        let is_small =
            |front: CacheSpec| matches!(front.capacity, Capacity::Items(items) if items <= most_items);
        if front.is_none_or(is_small) && replay.check(&run).is_ok() {
            runs.push(run);
            remedies.push(remedy);
        }
    }
    let Some(plain) = runs.first().map(Run::without_remedy) else { return Ok(None) };
    runs.push(plain);
    let mut figures = replay.play(&runs, &|_| {})?;
    let Some(owner) = figures.pop() else { return Ok(None) };

    let today = owner.max_mean.unwrap_or(1.0);
    let gain = |with: &Figures| today - with.max_mean.unwrap_or(today);
    let best_gain = figures.iter().map(gain).fold(0.0, f64::max);
    let enough = (NEARLY_AS_GOOD * best_gain).max(WORTHWHILE * (today - 1.0));
    let Some(chosen) = figures.iter().position(|with| gain(with) > 0.0 && gain(with) >= enough) else {
        return Ok(None);
    };
    let (remedy, run, with) = (&remedies[chosen], &runs[chosen], &figures[chosen]);

    let flag = match run.front {
        Some(front) => format!("--front {front}"),
        None => format!("--route {}", run.route),
    };
    let mut costs = trade_offs::costs(&owner, with);
    costs.truncate(1);
    costs.extend(remedy.drawback.map(str::to_owned));
    let part = if log.is_cut_short {
        format!(" on the first {} requests", grouped(stream.len))
    } else {
        String::new()
    };
    let shared = if run.front.is_some() { ", where all share one cache" } else { "" };
    let cost = format!("{} (by `shardlab replay {flag}`{part}{shared})", and_list(&costs));
    let fix = Fix::costing(remedy.action.clone(), Measure::Requests, today - gain(with), &cost);
    Ok(Some(Fix { replay: Some(flag), ..fix }))
}
