//! Sends a stream through one pipeline, stops wherever the timetable has something to do, and keeps the figures.

use super::Replay;
use super::cache::CacheSpec;
use super::extra_misses::ExtraMisses;
use super::figures::{ChangeFigures, Figures, NodeFigures, WindowFigures};
use super::items::Items;
use super::pipeline::Pipeline;
use super::route::RouteSpec;
use crate::error::Result;
use crate::measure::Balance;
use crate::workload::Request;

pub(super) struct Player<'a> {
    replay: &'a Replay<'a>,
    pipeline: Pipeline,
    /// How many requests have been served.
    position: u64,
    changes_made: usize,
    windows_begun: usize,
    last_change: Option<ExtraMisses>,
    /// The requests that had reached a node when `due` was last brought up to date.
    reached_when_settled: u64,
    /// The requests that each node has been due, by its id.
    due: Vec<f64>,
    window_start: Reading,
    runs: Vec<RunSoFar>,
}

/// A reading is the counts at one moment. A window is the difference of two.
#[derive(Default)]
struct Reading {
    requests: u64,
    reached: Vec<u64>,
    due: Vec<f64>,
    misses: Vec<u64>,
}

struct RunSoFar {
    /// Which of the pipeline's tiers is its cache.
    tier: Option<usize>,
    windows: Vec<WindowFigures>,
    changes: Vec<ChangeFigures>,
}

impl<'a> Player<'a> {
    /// There is a run for each of `caches`.
    pub fn new(
        replay: &'a Replay<'a>,
        route: &RouteSpec,
        front: Option<CacheSpec>,
        caches: &[Option<CacheSpec>],
    ) -> Result<Self> {
        let pipeline =
            Pipeline::new(&replay.stages, replay.stream, route, front, caches.iter().flatten().copied())?;
        let mut tiers = 0..;
        let mut run_of = |cache: &Option<CacheSpec>| RunSoFar {
            tier: cache.and_then(|_| tiers.next()),
            windows: Vec::new(),
            changes: Vec::new(),
        };
        let mut player = Self {
            replay,
            pipeline,
            position: 0,
            changes_made: 0,
            windows_begun: 0,
            last_change: None,
            reached_when_settled: 0,
            due: vec![0.0; replay.stages.names.len()],
            window_start: Reading::default(),
            runs: caches.iter().map(&mut run_of).collect(),
        };
        player.window_start = player.read();
        Ok(player)
    }

    pub fn play(&mut self, mut requests: &[Request]) -> Result<()> {
        while !requests.is_empty() {
            self.do_what_is_due()?;
            let count = (self.next_stop() - self.position).min(requests.len() as u64);
            let (now, later) = requests.split_at(count as usize);
            self.pipeline.serve(now)?;
            self.position += count;
            if let Some(change) = &mut self.last_change {
                change.without.serve(now)?;
                if self.position == change.next_look() {
                    change.look(&self.pipeline, self.position);
                }
            }
            requests = later;
        }
        Ok(())
    }

    fn next_stop(&self) -> u64 {
        let timetable = &self.replay.timetable;
        let stops = [
            Some(timetable.warmup).filter(|&end| end > self.position),
            timetable.windows.get(self.windows_begun).map(|window| window.position),
            timetable.changes.get(self.changes_made).map(|&(position, _)| position),
            self.last_change.as_ref().map(ExtraMisses::next_look),
        ];
        stops.into_iter().flatten().min().unwrap_or(u64::MAX)
    }

    fn do_what_is_due(&mut self) -> Result<()> {
        let Replay { timetable, stages, .. } = self.replay;
        if self.position == timetable.warmup && self.position > 0 {
            self.end_warmup();
        }
        if let Some(window) = timetable.windows.get(self.windows_begun)
            && window.position == self.position
        {
            if self.windows_begun > 0 {
                self.end_window();
                if window.follows_an_empty_one {
                    self.show_routes_the_end_of_a_window();
                }
            }
            self.windows_begun += 1;
        }
        while let Some((position, change)) = timetable.changes.get(self.changes_made)
            && *position == self.position
        {
            self.end_change();
            self.settle_dues();
            self.last_change = Some(ExtraMisses::new(&self.pipeline, *position, change.to_string()));
            self.changes_made += 1;
            self.pipeline.change_to(&stages.all[self.changes_made], self.replay.stream)?;
        }
        Ok(())
    }

    fn end_warmup(&mut self) {
        self.pipeline.end_warmup();
        self.last_change.iter_mut().for_each(ExtraMisses::end_warmup);
        self.due.fill(0.0);
        self.reached_when_settled = 0;
        self.window_start = self.read();
    }

    /// Deals the requests since the last call out to the nodes, by their fair shares.
    fn settle_dues(&mut self) {
        let reached = self.reached();
        for (id, share) in self.pipeline.fair_shares() {
            self.due[id] += (reached - self.reached_when_settled) as f64 * share;
        }
        self.reached_when_settled = reached;
    }

    fn reached(&self) -> u64 {
        let counts = &self.pipeline.counts;
        counts.requests - counts.front_hits - counts.unserved
    }

    fn read(&mut self) -> Reading {
        self.settle_dues();
        Reading {
            requests: self.pipeline.counts.requests,
            reached: self.pipeline.counts.reached.clone(),
            due: self.due.clone(),
            misses: self.pipeline.tiers.iter().map(|tier| tier.misses).collect(),
        }
    }

    fn end_window(&mut self) {
        self.record_window();
        self.show_routes_the_end_of_a_window();
    }

    fn show_routes_the_end_of_a_window(&mut self) {
        self.pipeline.end_window();
        self.last_change.iter_mut().for_each(|change| change.without.end_window());
    }

    fn record_window(&mut self) {
        let timetable = &self.replay.timetable;
        let Some(window) = timetable.windows[..self.windows_begun].last() else { return };
        if self.position <= timetable.warmup {
            return;
        }
        let end = self.read();
        let start = &self.window_start;
        let requests = end.requests - start.requests;
        let in_window = |id: usize| (end.reached[id] - start.reached[id], end.due[id] - start.due[id]);
        let max_mean = balance((0..end.due.len()).map(in_window)).map(|balance| balance.max_mean);
        for run in &mut self.runs {
            let miss_ratio =
                run.tier.map(|tier| (end.misses[tier] - start.misses[tier]) as f64 / requests as f64);
            run.windows.push(WindowFigures {
                start: window.start,
                position: window.position,
                requests,
                miss_ratio,
                max_mean,
            });
        }
        self.window_start = end;
    }

    fn end_change(&mut self) {
        let Some(mut change) = self.last_change.take() else { return };
        if self.position <= self.replay.timetable.warmup {
            change.end_warmup();
        } else {
            change.look(&self.pipeline, self.position);
        }
        for run in &mut self.runs {
            run.changes.push(change.figures(run.tier));
        }
    }

    pub fn finish(mut self) -> Vec<Figures> {
        self.record_window();
        self.end_change();
        self.settle_dues();
        let (counts, reached) = (&self.pipeline.counts, self.reached());
        let of_requests = |count: u64| count as f64 / counts.requests as f64;
        let balance = balance(counts.reached.iter().copied().zip(self.due.iter().copied()));
        let key_copies =
            (reached > 0).then(|| self.pipeline.items.as_ref().map_or(1.0, Items::copies_of_a_key));
        let figures_of = |run: RunSoFar| {
            let tier = run.tier.map(|tier| &self.pipeline.tiers[tier]);
            let node = |(id, name): (usize, &String)| NodeFigures {
                name: name.clone(),
                requests: counts.reached[id],
                misses: tier.map(|tier| tier.misses_at[id]),
            };
            Figures {
                requests: counts.requests,
                front_hit_ratio: of_requests(counts.front_hits),
                miss_ratio: tier.map(|tier| of_requests(tier.misses)),
                byte_miss_ratio: tier
                    .filter(|_| counts.bytes > 0)
                    .map(|tier| tier.missed_bytes as f64 / counts.bytes as f64),
                max_mean: balance.map(|balance| balance.max_mean),
                cv: balance.map(|balance| balance.cv),
                off_owner: (reached > 0).then(|| counts.off_owner as f64 / reached as f64),
                key_copies,
                unserved: of_requests(counts.unserved),
                nodes: self.replay.stages.names.iter().enumerate().map(node).collect(),
                windows: run.windows,
                changes: run.changes,
            }
        };
        std::mem::take(&mut self.runs).into_iter().map(figures_of).collect()
    }
}

/// Each pair is what a node got and what it was due. Returns `None` if none was due anything.
fn balance(pairs: impl Iterator<Item = (u64, f64)>) -> Option<Balance> {
    let mut live = pairs.filter(|&(_, due)| due > 0.0).map(|(got, due)| (got as f64, due)).peekable();
    live.peek().is_some().then(|| Balance::of_pairs(live))
}
