//! `replay`: what routes and caches do to a stream of requests.

use std::sync::Arc;

use serde::Serialize;
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::measure::WindowSize;
use shardlab_core::notice::Notices;
use shardlab_core::replay::{self, CacheSpec, Figures, Moment, RouteSpec, Run, Schedule, Theory};
use shardlab_core::text::{counted, excerpt, grouped, percent, ratio};
use shardlab_core::workload::file::Keeping;
use shardlab_core::workload::{KeySource, Stream, Workload};
use shardlab_core::{group, limits};
use shardlab_import::Source;

use super::Answer;
use super::diff::doubt_about_keys;
use super::gate::GateOutcome;
use super::keys::{Keys, ReadKeys};
use super::subject::{Subject, note_failovers};
use crate::trade_offs;

/// Where no window is given, the charts over time have this many.
const WINDOWS_OF_A_CHART: u64 = 100;

/// Asks what happens to each request, in order, under some routes and caches. Each combination of route, cache
/// and front cache is one run.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::{Keys, Replay, Subject};
///
/// let request = Replay {
///     subject: Subject::generated("ring", 20),
///     keys: Keys::Workload("zipf:keys=10000".parse()?),
///     routes: vec!["owner".into(), "choices:d=2".into()],
///     caches: vec!["lru:items=100".into()],
///     ..Default::default()
/// };
/// let runs = request.answer()?.body.runs;
/// assert!(runs[1].figures.max_mean < runs[0].figures.max_mean);
/// assert!(runs[1].figures.miss_ratio > runs[0].figures.miss_ratio);
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Replay {
    /// The cluster.
    pub subject: Subject,
    /// The requests.
    pub keys: Keys,
    /// Specs such as `choices:d=2`. With none, it is the config's own route, or `owner`.
    pub routes: Vec<String>,
    /// Specs such as `lru:items=1000`, for the cache of each node of weight 1.
    pub caches: Vec<String>,
    /// Specs for one cache before the route.
    pub fronts: Vec<String>,
    /// Changes in mid-stream, such as `50000=add:1` or `10m=fail:first`.
    pub at: Vec<String>,
    /// This many requests fill the caches, and count in no figure.
    pub warmup: u64,
    /// Each stretch of this length gets figures of its own, and some routes act on it.
    pub window: Option<WindowSize>,
    /// The limit on every run's max/mean.
    pub max_mean: Option<f64>,
    /// The limit on every run's miss ratio.
    pub max_miss: Option<f64>,
    /// The limit on the share that has no live node. Beside another limit, it is 0 by default.
    pub max_unserved: Option<f64>,
    /// This is told the share of the replay that is done.
    pub on_progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

/// This is what a [`Replay`] finds.
#[derive(Serialize)]
pub struct Replayed {
    pub input: ReadKeys,
    /// The runs in the order given, with the routes varying slowest.
    pub runs: Vec<ReplayedRun>,
    /// What each remedy buys and costs against `owner`, as sentences.
    pub findings: Vec<String>,
    /// The runs of `owner` that the findings need, and that were not asked for.
    #[serde(skip)]
    pub(crate) baselines: Vec<ReplayedRun>,
    /// What was replayed, in a few words.
    #[serde(skip)]
    pub title: String,
}

/// This is one combination of route, cache and front cache, and its figures.
#[derive(Serialize)]
#[non_exhaustive]
pub struct ReplayedRun {
    /// The route's spec, with all its options.
    pub route: String,
    /// The spec of the nodes' caches.
    pub cache: Option<String>,
    /// That of the front cache.
    pub front: Option<String>,
    /// What was counted.
    #[serde(flatten)]
    pub figures: Figures,
    /// The figures that have a closed form.
    pub theory: Theory,
    #[serde(skip)]
    pub(crate) run: Run,
    /// The windows to draw, which there are even where none were asked for.
    #[serde(skip)]
    pub(crate) over_time: Vec<replay::WindowFigures>,
}

impl Replay {
    /// Reads the inputs once, and replays them for every run.
    pub fn answer(&self) -> Result<Answer<Replayed>> {
        let mut notices = Notices::default();
        let trial = self.subject.trial();
        let source = self.subject.source(&mut notices)?;
        let deployment = self.subject.with_copies(source.deployment()?)?;
        let asked = self.runs(&source, &mut notices)?;
        let mut schedule = self.schedule()?;
        // A long log is not read for a run that would then be refused.
        asked.iter().try_for_each(|run| run.route.check(&deployment))?;

        let has_several_files = matches!(&self.keys, Keys::Files(files) if files.paths.len() > 1);
        let needs_times = has_several_files || schedule.needs_times();
        let input =
            self.keys.read_in_order(Keeping::All, needs_times, source.proxy.as_ref(), &mut notices)?;
        let Some(workload) = input.workload() else {
            bail!("a replay needs requests; give --keys or --workload")
        };
        let stream = workload.stream(trial)?;
        note_order(workload, &stream, &mut notices)?;
        if deployment.cluster().len() <= limits::NODES / 10 {
            schedule.window.get_or_insert(WindowSize::Requests(stream.len.div_ceil(WINDOWS_OF_A_CHART)));
        }
        let replay = replay::Replay::new(&deployment, &stream, &schedule, trial)?;
        note_changes(&replay, &mut notices);

        let mut all = asked.clone();
        for baseline in asked.iter().map(Run::without_remedy) {
            if !all.contains(&baseline) {
                all.push(baseline);
            }
        }
        let figures = replay.play(&all, &|done| self.on_progress.iter().for_each(|show| show(done)))?;
        let theories = replay.theory(&all)?;
        let mut runs = Vec::new();
        for ((run, figures), theory) in all.into_iter().zip(figures).zip(theories) {
            runs.push(ReplayedRun::new(run, figures, theory, self.window.is_some()));
        }
        let mut findings = input.reservations();
        findings.extend(trade_offs::sentences(&runs));
        let baselines = runs.split_off(asked.len());

        let mut gate = self.gate(&runs);
        if let Some(gate) = &mut gate {
            let doubt = doubt_about_keys(&deployment, &input.probe(trial))?;
            gate.blind_spot = input
                .blind_spot()
                .or(doubt.map(|doubt| format!("the limit cannot be judged on these keys. {doubt}")));
        }
        let mut title = format!("{} to {deployment}", counted(stream.len, "request"));
        if self.warmup > 0 {
            title += &format!(", with a warm-up of {}", grouped(self.warmup));
        }
        Ok(Answer::new(Replayed { input, runs, findings, baselines, title }, notices, gate))
    }

    fn runs(&self, source: &Source, notices: &mut Notices) -> Result<Vec<Run>> {
        let mut routes: Vec<RouteSpec> = Vec::new();
        for text in &self.routes {
            routes.push(text.parse().at(format_args!("--route {}", excerpt(text)))?);
        }
        if routes.is_empty() {
            routes.push(own_route(source, notices)?);
        }
        if let Some(route) = routes.iter().find(|route| route.needs_windows() && self.window.is_none()) {
            bail!(
                "the route `{route}` acts on the last window; add --window, with a count of requests or a time"
            );
        }
        let caches_of = |flag: &str, texts: &[String]| -> Result<Vec<Option<CacheSpec>>> {
            let read =
                |text: &String| CacheSpec::parse_or_none(text).at(format_args!("{flag} {}", excerpt(text)));
            if texts.is_empty() { Ok(vec![None]) } else { texts.iter().map(read).collect() }
        };
        let (caches, fronts) = (caches_of("--cache", &self.caches)?, caches_of("--front", &self.fronts)?);
        if self.max_miss.is_some() && caches.contains(&None) {
            bail!(
                "without a cache there are no misses for --max-miss to judge; add one, as in --cache lru:items=10000"
            );
        }
        if routes.len() * caches.len() * fronts.len() > limits::RUNS {
            bail!("the routes, caches and fronts make more than {} runs; use fewer", limits::RUNS);
        }
        Ok(Run::each_of(&routes, &caches, &fronts))
    }

    fn schedule(&self) -> Result<Schedule> {
        let mut changes = Vec::new();
        for text in &self.at {
            let read = || match text.split_once('=') {
                Some((moment, change)) => Ok((moment.parse::<Moment>()?, change.trim().parse()?)),
                None => bail!("write when, and then what, as in 50000=add:1 or 10m=fail:first"),
            };
            changes.push(read().at(format_args!("--at {}", excerpt(text)))?);
        }
        Ok(Schedule { warmup: self.warmup, window: self.window, changes })
    }

    fn gate(&self, runs: &[ReplayedRun]) -> Option<GateOutcome> {
        self.max_mean.or(self.max_miss).or(self.max_unserved)?;
        let mut outcome = GateOutcome::default();
        for run in runs {
            let figures = &run.figures;
            let under = if runs.len() > 1 { format!(" under {}", run.label()) } else { String::new() };
            if let Some((found, limit)) = figures.max_mean.zip(self.max_mean) {
                let text = format!("max/mean is {}{under}, above --max-mean {limit}", ratio(found));
                outcome.judge("max_mean", "requests", found, limit, text);
            }
            if let Some((found, limit)) = figures.miss_ratio.zip(self.max_miss) {
                let text = format!(
                    "{} of the requests miss{under}, above --max-miss {}",
                    percent(found),
                    percent(limit)
                );
                outcome.judge("miss_ratio", "requests", found, limit, text);
            }
            let allowed = GateOutcome::allowance(self.max_unserved);
            let text =
                format!("{} of the requests have no live node{under}, {allowed}", percent(figures.unserved));
            outcome.judge("unserved", "requests", figures.unserved, self.max_unserved.unwrap_or(0.0), text);
        }
        Some(outcome)
    }
}

impl ReplayedRun {
    fn new(run: Run, mut figures: Figures, theory: Theory, lists_windows: bool) -> Self {
        let over_time =
            if lists_windows { figures.windows.clone() } else { std::mem::take(&mut figures.windows) };
        Self {
            route: run.route.to_string(),
            cache: run.cache.map(|cache| cache.to_string()),
            front: run.front.map(|front| front.to_string()),
            figures,
            theory,
            run,
            over_time,
        }
    }

    /// Names the route and any front cache, which together are the remedy.
    pub(crate) fn remedy(&self) -> String {
        match &self.front {
            None => self.route.clone(),
            Some(front) if self.run.route == RouteSpec::owner() => format!("front {front}"),
            Some(front) => format!("{} + front {front}", self.route),
        }
    }

    pub(crate) fn label(&self) -> String {
        let with_cache = self.cache.as_ref().map_or(String::new(), |cache| format!(" with `{cache}`"));
        format!("`{}`{with_cache}", self.remedy())
    }
}

/// A config with a balance factor bounds its loads, but does not say how many requests are open at once.
fn own_route(source: &Source, notices: &mut Notices) -> Result<RouteSpec> {
    let Some(percent) = source.balance_factor else { return Ok(RouteSpec::owner()) };
    let route: RouteSpec = format!("bounded:factor={}", percent as f64 / 100.0).parse()?;
    notices.note(format_args!(
        "the route is taken to be `{route}`; `in_flight` is assumed, so give --route with the requests that are open at once on your proxy"
    ));
    Ok(route)
}

/// Says where the order of the requests is not simply that of one file.
fn note_order(workload: &Workload, stream: &Stream, notices: &mut Notices) -> Result<()> {
    let KeySource::Stored(keys) = workload.keys() else { return Ok(()) };
    let requests = counted(stream.len, "request");
    match workload.log()? {
        None if keys.requests.is_some() => notices.note(format_args!(
            "these keys come with counts and no order, so {requests} are drawn at random, in proportion"
        )),
        None => notices.note(format_args!(
            "these keys come with no requests and no order, so {requests} are drawn at random, evenly over them"
        )),
        Some(_) if stream.len == keys.len() as u64 => notices.warn(
            "no key comes twice, so every request misses; if this is an inventory, give a log of requests in its place",
        ),
        Some(log) if log.joins_files_blindly() => {
            notices.note("the files have no times to merge them by, so each follows the one that is named before it")
        }
        Some(_) => {}
    }
    Ok(())
}

fn note_changes(replay: &replay::Replay, notices: &mut Notices) {
    for (before, after) in replay.deployments().zip(replay.deployments().skip(1)) {
        note_failovers(before.cluster(), after.cluster(), notices);
    }
    let caveats = replay.deployments().flat_map(|deployment| deployment.caveats());
    group::distinct(caveats).into_iter().for_each(|caveat| notices.note(caveat));
}
