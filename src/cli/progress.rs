//! A sign of life for work whose length is not known beforehand.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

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
