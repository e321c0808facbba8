//! When things happen in a replay. Times are turned into counts of requests first, so the rest knows only those.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::cluster::Change;
use crate::error::{Error, Result, bail};
use crate::limits;
use crate::measure::WindowSize;
use crate::spec::whole_number;
use crate::text::{excerpt, grouped};
use crate::workload::Stream;

/// A moment is a point in a stream, counted from its start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Request(u64),
    Seconds(f64),
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(count) = whole_number(text, 0..=u64::MAX) {
            return Ok(Self::Request(count));
        }
        match text.trim().parse() {
            Ok(WindowSize::Seconds(seconds)) => Ok(Self::Seconds(seconds)),
            _ => bail!(
                "`{}` is neither a count of requests, such as 50000, nor a time, such as 10m",
                excerpt(text)
            ),
        }
    }
}

impl Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Request(count) => write!(f, "request {}", grouped(count)),
            Self::Seconds(seconds) => write!(f, "{seconds} s"),
        }
    }
}

/// A schedule is what the user asks to happen when.
#[derive(Clone, Default)]
pub struct Schedule {
    /// This many requests fill the caches, and count in no figure.
    pub warmup: u64,
    pub window: Option<WindowSize>,
    pub changes: Vec<(Moment, Change)>,
}

impl Schedule {
    pub fn needs_times(&self) -> bool {
        matches!(self.window, Some(WindowSize::Seconds(_)))
            || self.changes.iter().any(|(moment, _)| matches!(moment, Moment::Seconds(_)))
    }
}

/// A timetable is a schedule for one stream. Each position in it is how many requests come before.
pub(super) struct Timetable {
    pub warmup: u64,
    /// The windows that have any request, in order.
    pub windows: Vec<Window>,
    /// The changes in the order in which they are made.
    pub changes: Vec<(u64, Change)>,
}

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub position: u64,
    /// Its time in seconds, or its position.
    pub start: f64,
    pub follows_an_empty_one: bool,
}

impl Timetable {
    pub fn new(schedule: &Schedule, stream: &Stream, nodes: usize) -> Result<Self> {
        let len = grouped(stream.len);
        if schedule.warmup >= stream.len {
            bail!("the warm-up leaves none of the {len} requests to count; shorten it");
        }
        let most_windows = limits::WINDOWS.min(limits::WINDOW_LOADS / nodes);
        let mut clock = Clock::new(schedule, most_windows);
        if schedule.needs_times() {
            if !stream.has_times() {
                bail!(
                    "these requests have no times; give a count of requests in place of a time, or say where the times \
                     are, as in the key formats jsonl:time=NAME and columns:column=2,time=1"
                );
            }
            stream.for_each_block(|_, times| times.iter().try_for_each(|&time| clock.tick(time)))?;
        }

        let mut changes = Vec::new();
        for (moment, change) in &schedule.changes {
            let position = match *moment {
                Moment::Request(count) => Some(count).filter(|&count| count < stream.len),
                Moment::Seconds(seconds) => clock.position_of(seconds),
            };
            let Some(position) = position else {
                bail!("`{change}` at {moment} comes after the last of the {len} requests; make it earlier");
            };
            changes.push((position, change.clone()));
        }
        changes.sort_by_key(|&(position, _)| position);

        let mut windows = clock.windows;
        if let Some(WindowSize::Requests(size)) = schedule.window {
            check_window_count(stream.len.div_ceil(size) as usize, most_windows)?;
            let window_at =
                |position| Window { position, start: position as f64, follows_an_empty_one: false };
            windows.extend((0..stream.len).step_by(size as usize).map(window_at));
        }
        Ok(Self { warmup: schedule.warmup, windows, changes })
    }
}

fn check_window_count(count: usize, most: usize) -> Result<()> {
    if count > most {
        bail!("there are more than {} windows; make them larger", grouped(most as u64));
    }
    Ok(())
}

/// A clock follows the times of the requests. It never goes back, though a log's lines may be a little out of order.
struct Clock {
    first_time: Option<f64>,
    position: u64,
    window_length: Option<f64>,
    most_windows: usize,
    window_number: f64,
    windows: Vec<Window>,
    /// The times of the changes, in order, and the positions of those that have been reached.
    alarms: Vec<f64>,
    reached: Vec<u64>,
}

impl Clock {
    fn new(schedule: &Schedule, most_windows: usize) -> Self {
        let mut alarms = Vec::new();
        for (moment, _) in &schedule.changes {
            if let Moment::Seconds(seconds) = *moment {
                alarms.push(seconds);
            }
        }
        alarms.sort_by(f64::total_cmp);
        let window_length = match schedule.window {
            Some(WindowSize::Seconds(length)) => Some(length),
            _ => None,
        };
        let (windows, reached) = (Vec::new(), Vec::new());
        Self {
            first_time: None,
            position: 0,
            window_length,
            most_windows,
            window_number: -1.0,
            windows,
            alarms,
            reached,
        }
    }

    fn tick(&mut self, time: f64) -> Result<()> {
        let first_time = *self.first_time.get_or_insert(time);
        let elapsed = WindowSize::elapsed(first_time, time);
        while self.alarms.get(self.reached.len()).is_some_and(|&alarm| alarm <= elapsed) {
            self.reached.push(self.position);
        }
        if let Some(length) = self.window_length
            && let number = (elapsed / length).floor()
            && number > self.window_number
        {
            let follows_an_empty_one = number > self.window_number + 1.0;
            self.windows.push(Window {
                position: self.position,
                start: first_time + number * length,
                follows_an_empty_one,
            });
            self.window_number = number;
            check_window_count(self.windows.len(), self.most_windows)?;
        }
        self.position += 1;
        Ok(())
    }

    fn position_of(&self, seconds: f64) -> Option<u64> {
        self.reached.get(self.alarms.partition_point(|&alarm| alarm < seconds)).copied()
    }
}
