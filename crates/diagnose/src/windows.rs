//! Judges each window of a log, and names the worst.

use chrono::DateTime;
use serde::Serialize;
use shardlab_core::measure::{Window, WindowCounter, WindowSize};
use shardlab_core::scheme::Deployment;
use shardlab_core::text::{counted, excerpt, grouped, key_text, percent, ratio};
use shardlab_core::theory::tails::count_at_least;
use shardlab_core::workload::Measure;

use super::cause::is_even;
use super::hash_fault::SIGNIFICANCE;
use super::{Diagnosis, Status};

/// With this many requests due, chance alone moves a node's load by a seventh. A window with fewer is not judged.
const LEAST_DUE: f64 = 50.0;
/// Times from 2001 on are taken for dates. Traces count seconds from their own start.
const FIRST_DATE: f64 = 1e9;

/// A judged window is one stretch of the log, and its busiest node.
#[derive(Clone, Debug, Serialize)]
pub struct JudgedWindow {
    /// The time in seconds, or how many requests come before it.
    pub start: f64,
    /// The requests that live nodes got.
    pub requests: u64,
    pub max_mean: f64,
    pub node: String,
    /// That node's most requested key.
    pub key: Option<String>,
    pub key_requests: u64,
    pub too_small: bool,
    /// Each node's load over its fair load, where the nodes are few enough to be drawn.
    #[serde(skip)]
    pub over_fair: Vec<f64>,
    #[serde(skip)]
    busiest_requests: u64,
    #[serde(skip)]
    busiest_fair_share: f64,
}

/// A timeline is the windows that have requests, in order, and what is said of them.
pub struct Timeline {
    pub size: WindowSize,
    pub windows: Vec<JudgedWindow>,
    /// The nodes of each window's `over_fair`.
    pub drawn_nodes: Vec<String>,
    verdict: String,
    notes: Vec<String>,
    warnings: Vec<String>,
}

/// A timeline serialises as its windows.
impl Serialize for Timeline {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.windows.serialize(serializer)
    }
}

impl Timeline {
    /// `whole` is the diagnosis of the whole log.
    pub fn new(counter: &WindowCounter, deployment: &Deployment, whole: &Diagnosis) -> Self {
        const MOST_DRAWN: usize = 8;
        let fair = &counter.fair;
        let nodes = deployment.cluster().nodes();
        let live: Vec<_> = (0..fair.len()).filter(|&node| fair[node] > 0.0).collect();
        let drawn = if live.len() <= MOST_DRAWN { &live[..] } else { &[] };
        let least_requests = LEAST_DUE / live.iter().map(|&node| fair[node]).fold(1.0, f64::min);
        let judge = |(&number, window): (&i64, &Window)| {
            let busiest = window.busiest(fair)?;
            let requests: u64 = live.iter().map(|&node| window.requests[node]).sum();
            let over_fair = |node: usize| window.requests[node] as f64 / requests as f64 / fair[node];
            Some(JudgedWindow {
                start: counter.start_of(number),
                requests,
                max_mean: over_fair(busiest),
                node: nodes[busiest].name.clone(),
                key: window.hottest.as_ref().map(|hot| key_text(&hot.key)),
                key_requests: window.hottest.as_ref().map_or(0, |hot| hot.requests),
                too_small: (requests as f64) < least_requests.round(),
                over_fair: drawn.iter().map(|&node| over_fair(node)).collect(),
                busiest_requests: window.requests[busiest],
                busiest_fair_share: fair[busiest],
            })
        };
        let mut timeline = Self {
            size: counter.size,
            windows: counter.windows.iter().filter_map(judge).collect(),
            drawn_nodes: drawn.iter().map(|&node| nodes[node].name.clone()).collect(),
            verdict: String::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
        };
        let balance = &whole.loads.balance;
        let whole = balance.get(Measure::Requests).unwrap_or(&balance[Measure::Keys]).max_mean;
        timeline.verdict = timeline.verdict(whole, live.len(), least_requests.round() as u64);
        if deployment.has_copies() {
            timeline
                .notes
                .push("A window counts each request once, on the leader or first copy of its key.".into());
        }
        if counter.late_requests > counter.requests / 100 {
            timeline.warnings.push(format!(
                "{} of the requests are out of order; each window's loads are exact, but its key may not be the \
                 hottest; sort the lines by time",
                percent(counter.late_requests as f64 / counter.requests as f64)
            ));
        }
        timeline
    }

    /// Puts what is said of the windows before what is said of the whole log.
    pub fn add_to(&self, whole: &mut Diagnosis) {
        if let Some(first) = whole.verdicts.first_mut() {
            first.insert_str(0, "The log as a whole. ");
        }
        let looks = whole.loads.nodes.len() * self.judged().count();
        let is_uneven = |worst: &&JudgedWindow| !is_even(worst.max_mean) && !worst.is_by_chance(looks);
        if let Some(worst) = self.worst().filter(is_uneven).filter(|_| whole.status == Status::Ok) {
            whole.status = Status::Uneven;
            whole.unevenness = format!(
                "{} has {} times its fair share of the requests in the window from {}.",
                excerpt(&worst.node),
                ratio(worst.max_mean),
                self.label(worst)
            );
        }
        whole.named_keys.extend(self.windows.iter().filter_map(|window| window.key.clone()));
        whole.verdicts.insert(0, self.verdict.clone());
        whole.findings.insert(0, self.verdict.clone());
        whole.findings.extend(self.notes.iter().chain(&self.warnings).cloned());
        whole.notes.extend(self.notes.iter().cloned());
        whole.warnings.extend(self.warnings.iter().cloned());
    }

    pub fn judged(&self) -> impl DoubleEndedIterator<Item = &JudgedWindow> {
        self.windows.iter().filter(|window| !window.too_small)
    }

    pub fn worst(&self) -> Option<&JudgedWindow> {
        self.judged().rev().max_by(|a, b| a.max_mean.total_cmp(&b.max_mean))
    }

    /// Returns where a window starts, in words.
    pub fn label(&self, window: &JudgedWindow) -> String {
        let date = DateTime::from_timestamp_millis((window.start * 1e3).round() as i64);
        match (self.size, date.filter(|_| window.start >= FIRST_DATE)) {
            (WindowSize::Requests(_), _) => format!("request {}", grouped(window.start as u64 + 1)),
            (WindowSize::Seconds(length), Some(date)) if length < 1.0 => {
                date.format("%F %T%.3f UTC").to_string()
            }
            (WindowSize::Seconds(_), Some(date)) => date.format("%F %T UTC").to_string(),
            (WindowSize::Seconds(_), None) => format!("second {}", (window.start * 1e3).round() / 1e3),
        }
    }

    fn verdict(&self, whole: f64, nodes: usize, least_requests: u64) -> String {
        let needed = format!(
            "a window needs {} here, or chance alone makes it uneven",
            counted(least_requests, "request")
        );
        let Some(worst) = self.worst() else {
            let most = self.windows.iter().map(|window| window.requests).max().unwrap_or(0);
            let advice = if self.windows.len() > 1 { "a larger --window" } else { "a longer log" };
            return format!(
                "The windows are too small to mean anything: {needed}, and the fullest has {}. Give {advice}.",
                grouped(most)
            );
        };
        let mut max_means: Vec<_> = self.judged().map(|window| window.max_mean).collect();
        max_means.sort_by(f64::total_cmp);
        let count = max_means.len();
        let size = self.size;
        let mut sentences = Vec::new();
        if self.windows.len() == 1 {
            sentences.push(format!("The whole log fits in one window of {size}; give a smaller --window."));
        } else if is_even(worst.max_mean) {
            sentences.push(format!(
                "Every window of {size} is even: the highest max/mean is {}.",
                ratio(worst.max_mean)
            ));
        } else {
            sentences.push(format!(
                "Over the whole log, max/mean by requests is {}. In {} of {size} it is from {} to {}.",
                ratio(whole),
                counted(count as u64, "window"),
                ratio(max_means[0]),
                ratio(worst.max_mean)
            ));
            sentences.push(format!(
                "The worst starts at {}, when {} has {} of the requests.",
                self.label(worst),
                excerpt(&worst.node),
                percent(worst.busiest_requests as f64 / worst.requests as f64)
            ));
            sentences.push(worst.reason(nodes * count));
        }
        let too_small = (self.windows.len() - count) as u64;
        if too_small > 0 {
            let verb = if too_small == 1 { "is" } else { "are" };
            sentences.push(format!(
                "{} {verb} too small to be judged: {needed}.",
                counted(too_small, "more window")
            ));
        }
        sentences.join(" ")
    }
}

impl JudgedWindow {
    /// `looks` is how many loads this one was the highest of.
    fn is_by_chance(&self, looks: usize) -> bool {
        count_at_least(self.busiest_requests, self.requests, self.busiest_fair_share) * looks as f64
            >= SIGNIFICANCE
    }

    fn reason(&self, looks: usize) -> String {
        if self.is_by_chance(looks) {
            return format!(
                "With only {} in it, chance alone can do that.",
                counted(self.requests, "request")
            );
        }
        let Some(key) = &self.key else { return String::new() };
        let key = excerpt(key);
        let share = percent(self.key_requests as f64 / self.requests as f64);
        let rest = self.busiest_requests - self.key_requests;
        let all_others = self.requests - self.key_requests;
        let without = rest as f64 / all_others.max(1) as f64 / self.busiest_fair_share;
        if without - 1.0 <= (self.max_mean - 1.0) / 2.0 {
            format!(
                "The key behind it is `{key}`, with {share} of the window's requests; without it that node would have {} times its fair share.",
                ratio(without)
            )
        } else {
            format!(
                "No one key is behind it: that node's hottest, `{key}`, has {share} of the window's requests."
            )
        }
    }
}
