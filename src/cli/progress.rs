//! Signs of life on a terminal, for long work.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

/// Work that is over sooner than this shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Does `work`. If that takes a while, a terminal's standard error shows `what` with a spinner and the time so far.
pub(super) fn while_working<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(what);
    if spinner.is_hidden() {
        return work();
    }
    // The channel closes when the work ends, however it ends.
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut wait = DELAY;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                spinner.tick();
                wait = TICK;
            }
            spinner.finish_and_clear();
        });
        let _working = working;
        work()
    })
}

/// As [`while_working`], for printing a long list. On a terminal the list itself is the sign of life.
pub(super) fn while_printing<T>(print: impl FnOnce() -> T) -> T {
    if io::stdout().is_terminal() { print() } else { while_working("writing", print) }
}

/// This is a bar for work that has several steps, and knows how much of each is done. It is cleared when it is dropped.
pub(super) struct Steps(ProgressBar);

impl Steps {
    const LENGTH: f64 = 1e6;

    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}%, {eta} left  {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::new(Self::LENGTH as u64).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, step: &'static str, detail: &str, share_done: f64) {
        if self.0.prefix() != step {
            self.0.reset();
            self.0.set_prefix(step);
        }
        self.0.set_message(detail.to_owned());
        self.0.set_position((share_done.min(1.0) * Self::LENGTH) as u64);
    }

    pub fn is_hidden(&self) -> bool {
        self.0.is_hidden()
    }

    /// Returns the time that the rest of the step takes, at its pace so far.
    pub fn time_left(&self) -> HumanDuration {
        let done = self.0.position().max(1) as f64;
        HumanDuration(self.0.elapsed().mul_f64((Self::LENGTH - done) / done))
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}
