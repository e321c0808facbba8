//! The requests that each node gets in each stretch of a log, counted as the log streams past.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::str::FromStr;

use crate::error::{Error, Result, bail};
use crate::limits;
use crate::placement::Placement;
use crate::text::{counted, grouped};
use crate::workload::file::Batch;

/// A server logs a request when it ends, so lines of two windows mix where they meet.
const OPEN_WINDOWS: usize = 2;
const UNITS: [(&str, f64); 6] =
    [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86_400.0)];

/// A window size is a length of time, or a count of requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WindowSize {
    Seconds(f64),
    Requests(u64),
}

impl WindowSize {
    /// Half a microsecond keeps a request on a boundary from being rounded into the window before.
    pub(crate) fn elapsed(first_time: f64, time: f64) -> f64 {
        time - first_time + 5e-7
    }
}

impl FromStr for WindowSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(count) = crate::spec::whole_number(text, 1..=u64::MAX) {
            return Ok(Self::Requests(count));
        }
        let number = text.trim_end_matches(char::is_alphabetic);
        // A capital M could mean millions of requests.
        let unit = UNITS.iter().find(|(name, _)| *name == &text[number.len()..]);
        match number.trim().parse::<f64>().ok().zip(unit).map(|(number, (_, seconds))| number * seconds) {
            Some(seconds) if seconds.is_finite() && seconds >= 0.001 => Ok(Self::Seconds(seconds)),
            _ => bail!("give a time, such as 500ms, 60s, 5m or 1h, or a count of requests, such as 10000"),
        }
    }
}

impl Display for WindowSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Seconds(seconds) => write!(f, "{seconds} s"),
            Self::Requests(count) => f.write_str(&counted(count, "request")),
        }
    }
}

/// A window is what is kept of a stretch once its keys are let go.
#[derive(Clone, Debug)]
pub struct Window {
    /// The requests that each node got.
    pub requests: Vec<u64>,
    /// The most requested key of the node that is furthest over its fair load.
    pub hottest: Option<HotKey>,
}

#[derive(Clone, Debug)]
pub struct HotKey {
    pub node: usize,
    pub key: Box<[u8]>,
    pub requests: u64,
}

impl Window {
    /// Returns the node that is furthest over its `fair` share.
    pub fn busiest(&self, fair: &[f64]) -> Option<usize> {
        let over_fair = |node: usize| self.requests[node] as f64 / fair[node];
        let loaded = (0..fair.len()).filter(|&node| fair[node] > 0.0 && self.requests[node] > 0);
        loaded.rev().max_by(|&a, &b| over_fair(a).total_cmp(&over_fair(b)))
    }
}

type KeyCounts = HashMap<Box<[u8]>, u64>;

/// A window counter holds the keys of the latest windows, and a count for each node of all the others.
pub struct WindowCounter<'a> {
    placement: &'a Placement,
    pub fair: Vec<f64>,
    pub size: WindowSize,
    /// The time of the first request, at which window 0 starts.
    first_time: Option<f64>,
    pub requests: u64,
    /// The requests that came after the keys of their window had been let go.
    pub late_requests: u64,
    /// The window that was used last comes first.
    open: Vec<(i64, KeyCounts)>,
    pub windows: BTreeMap<i64, Window>,
}

impl<'a> WindowCounter<'a> {
    pub fn new(placement: &'a Placement, fair: Vec<f64>, size: WindowSize) -> Self {
        let open = Vec::new();
        let windows = BTreeMap::new();
        Self { placement, fair, size, first_time: None, requests: 0, late_requests: 0, open, windows }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        for (row, (key, record)) in batch.iter().enumerate() {
            if record.requests != 1 || batch.is_inventory() {
                bail!(
                    "--window needs a log with a row for each request, but this file has a row for each key"
                );
            }
            let number = match (self.size, batch.times().get(row)) {
                (WindowSize::Requests(count), _) => (self.requests / count) as i64,
                (WindowSize::Seconds(length), Some(&time)) => {
                    (WindowSize::elapsed(*self.first_time.get_or_insert(time), time) / length).floor() as i64
                }
                (WindowSize::Seconds(_), None) => bail!(
                    "this file gives no times; give --window a count of requests, such as 10000, or say where \
                     they are, as in --keys-format jsonl:time=NAME or columns:column=2,time=1"
                ),
            };
            self.requests += 1;
            let counts = self.open(number)?;
            match counts.get_mut(key) {
                Some(count) => *count += 1,
                None => drop(counts.insert(key.into(), 1)),
            }
        }
        Ok(())
    }

    fn open(&mut self, number: i64) -> Result<&mut KeyCounts> {
        match self.open.iter().position(|(open, _)| *open == number) {
            Some(place) => self.open.swap(0, place),
            None => {
                self.close_all_but(OPEN_WINDOWS - 1);
                let most = limits::WINDOWS.min(limits::WINDOW_LOADS / self.fair.len());
                if self.windows.len() + self.open.len() >= most && !self.windows.contains_key(&number) {
                    bail!("there are more than {} windows; give a larger --window", grouped(most as u64));
                }
                self.open.insert(0, (number, KeyCounts::default()));
            }
        }
        Ok(&mut self.open[0].1)
    }

    pub fn finish(&mut self) {
        self.close_all_but(0);
    }

    fn close_all_but(&mut self, kept: usize) {
        for (number, counts) in self.open.split_off(kept.min(self.open.len())) {
            if self.windows.contains_key(&number) {
                self.late_requests += counts.values().sum::<u64>();
            }
            let empty = || Window { requests: vec![0; self.fair.len()], hottest: None };
            let window = self.windows.entry(number).or_insert_with(empty);
            let mut keys = Vec::with_capacity(counts.len());
            for (key, requests) in counts {
                let Some(node) = self.placement.locate(&key) else { continue };
                window.requests[node] += requests;
                keys.push(HotKey { node, key, requests });
            }
            if let Some(earlier) = window.hottest.take() {
                match keys.iter_mut().find(|hot| hot.key == earlier.key) {
                    Some(again) => again.requests += earlier.requests,
                    None => keys.push(earlier),
                }
            }
            let busiest = window.busiest(&self.fair);
            let on_busiest = keys.into_iter().filter(|hot| Some(hot.node) == busiest);
            window.hottest = on_busiest.max_by(|a, b| a.requests.cmp(&b.requests).then(b.key.cmp(&a.key)));
        }
    }

    /// Returns the time at which a window starts, in seconds, or how many requests come before it.
    pub fn start_of(&self, number: i64) -> f64 {
        match self.size {
            WindowSize::Seconds(length) => self.first_time.unwrap_or(0.0) + number as f64 * length,
            WindowSize::Requests(count) => number as f64 * count as f64,
        }
    }
}
