//! What happens to each request, in order:
//!
//! ```text
//! request -> front cache -> route -> node -> the node's cache
//! ```
//!
//! There is no clock and no queue, so every result is exact and repeatable. Keys are dense numbers, so a cache
//! is a few arrays. No route sees the caches, so runs that differ only in those share one `Pipeline`.

mod cache;
mod extra_misses;
mod figures;
mod items;
mod layout;
mod pipeline;
mod player;
mod route;
mod stages;
mod theory;
mod timetable;

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

pub use cache::{CACHE_KINDS, CacheSpec, Capacity};
pub use figures::{ChangeFigures, Figures, NodeFigures, WindowFigures};
pub use route::{
    Route, RouteKind, RouteOptions, RouteSpec, View, register_route, route_kinds, unregister_route,
};
pub use theory::{Theory, pooled_theory, skew_behind_front};
pub use timetable::{Moment, Schedule};

use crate::error::{Context, Result, unsupported};
use crate::scheme::Deployment;
use crate::trial::Trial;
use crate::workload::Stream;
use crate::{group, memory};
use player::Player;
use stages::Stages;
use timetable::Timetable;

/// A run is one way to serve the requests.
#[derive(Clone, PartialEq)]
pub struct Run {
    pub route: RouteSpec,
    /// The cache of each node of weight 1.
    pub cache: Option<CacheSpec>,
    pub front: Option<CacheSpec>,
}

impl Run {
    /// Returns every combination, with the routes varying slowest and the front caches fastest.
    pub fn each_of(
        routes: &[RouteSpec],
        caches: &[Option<CacheSpec>],
        fronts: &[Option<CacheSpec>],
    ) -> Vec<Self> {
        let mut runs = Vec::new();
        for route in routes {
            for &cache in caches {
                runs.extend(fronts.iter().map(|&front| Self { route: route.clone(), cache, front }));
            }
        }
        runs
    }

    /// Returns the same caches at the nodes with no remedy, which is what a remedy is judged against.
    pub fn without_remedy(&self) -> Self {
        Self { route: RouteSpec::owner(), cache: self.cache, front: None }
    }
}

/// A replay is a stream of requests to a cluster that may change on the way.
pub struct Replay<'a> {
    stream: &'a Stream,
    stages: Stages,
    timetable: Timetable,
}

impl<'a> Replay<'a> {
    /// Makes every change once, so that one which cannot be made is refused before any request is sent.
    pub fn new(start: &Deployment, stream: &'a Stream, schedule: &Schedule, trial: Trial) -> Result<Self> {
        start.placement().check_places_keys()?;
        let timetable = Timetable::new(schedule, stream, start.cluster().len())?;
        let stages = Stages::new(start, &timetable.changes, stream, trial)?;
        Ok(Self { stream, stages, timetable })
    }

    /// Returns the deployment at the start, and after each change.
    pub fn deployments(&self) -> impl Iterator<Item = &Deployment> {
        self.stages.all.iter().map(|stage| &stage.deployment)
    }

    /// Returns an error that `is_unsupported` if the scheme or the keys lack what `run` needs.
    pub fn check(&self, run: &Run) -> Result<()> {
        for deployment in self.deployments() {
            run.route.check(deployment)?;
        }
        if let Some(cache) = run.cache.filter(|cache| cache.perfect_items().is_some()) {
            unsupported!("`{cache}` is only for the front; give the nodes a cache such as `lru`");
        }
        for cache in run.cache.iter().chain(&run.front) {
            if matches!(cache.capacity, Capacity::Bytes(_)) && !self.stream.has_sizes() {
                unsupported!(
                    "`{cache}` needs the sizes of the keys, and these have none; size the cache by `items`, or give \
                     sizes, as in zipf:bytes=1000 or the key format columns:size=2"
                );
            }
        }
        Ok(())
    }

    /// Returns the figures of each run. `on_progress` is told the share of the work that is done.
    pub fn play(&self, runs: &[Run], on_progress: &(dyn Fn(f64) + Sync)) -> Result<Vec<Figures>> {
        runs.iter().try_for_each(|run| self.check(run))?;
        let groups = group::by_key(0..runs.len(), |&run| (&runs[run].route, runs[run].front));
        self.check_memory(groups.iter().map(|(_, members)| members.len()))?;
        let work = self.stream.len as f64 * runs.len() as f64;
        let done = AtomicU64::new(0);
        let play_group = |((route, front), members): &((&RouteSpec, Option<CacheSpec>), Vec<usize>)| {
            let caches: Vec<_> = members.iter().map(|&run| runs[run].cache).collect();
            let mut player = Player::new(self, route, *front, &caches)?;
            self.stream.for_each_block(|requests, _| {
                player.play(requests).at(format_args!("the route `{route}`"))?;
                let more = (requests.len() * caches.len()) as u64;
                on_progress((done.fetch_add(more, Ordering::Relaxed) + more) as f64 / work);
                Ok(())
            })?;
            Ok(members.iter().copied().zip(player.finish()).collect())
        };
        // A lone group must run in the pool too, or it would wake that for every block.
        let by_group: Vec<Vec<(usize, Figures)>> =
            rayon::scope(|_| groups.par_iter().with_max_len(1).map(play_group).collect::<Result<_>>())?;
        let mut all: Vec<_> = by_group.into_iter().flatten().collect();
        all.sort_by_key(|&(run, _)| run);
        Ok(all.into_iter().map(|(_, figures)| figures).collect())
    }

    /// `sizes` says how many caches each pipeline has.
    fn check_memory(&self, sizes: impl ExactSizeIterator<Item = usize>) -> Result<()> {
        let at_once = sizes.len().min(rayon::current_num_threads()) as u64;
        let per_key = bytes_per_key(sizes.max().unwrap_or(0), self.stages.all.len() > 1);
        memory::check_if_large(at_once * per_key * self.stream.keys.len() as u64, "use fewer keys or caches")
    }
}

/// Returns the memory that a key takes while it is replayed through so many `caches`.
pub fn bytes_per_key(caches: usize, has_changes: bool) -> u64 {
    // After a change, the same run goes on without it too.
    let pipelines = if has_changes { 2 } else { 1 };
    pipelines * (40 + cache::BYTES_PER_ITEM * caches as u64)
}
