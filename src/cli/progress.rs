//! Signs of life on a terminal, for long work.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use shardlab_import::key_files::OnProgress;

/// Work that is over sooner than this shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
const SPINNER: &str = "{spinner} {msg}, {elapsed}";

/// Work shows on a terminal's standard error once it takes a while: as a bar while files are read, and else as a spinner.
#[derive(Clone)]
pub(super) struct Work {
    bar: ProgressBar,
    watch: Option<Watch>,
}

/// This is told what is being done, and the share of that which is done.
pub type Watch = Arc<dyn Fn(&'static str, f64) + Send + Sync>;

impl Work {
    pub fn new(what: &'static str) -> Self {
        Self { bar: ProgressBar::hidden().with_style(style(SPINNER)).with_message(what), watch: None }
    }

    /// Makes work that shows nothing, and tells `watch` in place of that.
    pub fn watched(what: &'static str, watch: Watch) -> Self {
        watch(what, 0.0);
        let work = Self { bar: ProgressBar::hidden(), watch: Some(watch) };
        work.hide();
        work
    }

    pub fn hide(&self) {
        self.bar.finish_and_clear();
    }

    pub fn of_reading(&self) -> OnProgress {
        if let Some(watch) = self.watch.clone() {
            return Arc::new(move |done, size| watch("reading", done as f64 / size.max(done).max(1) as f64));
        }
        let bar = self.bar.clone();
        Arc::new(move |done, size| {
            if bar.length().is_none() {
                bar.set_length(size);
                bar.set_style(style(if size > 0 {
                    "reading {wide_bar} {percent}%, {eta} left"
                } else {
                    "{spinner} {msg}, {decimal_bytes} read"
                }));
            }
            if done == size && bar.position() < size {
                bar.set_style(style(SPINNER));
            }
            bar.set_position(done);
        })
    }

    /// Returns what is told the share of a later step that is done.
    pub fn of_step(&self, what: &'static str) -> Arc<dyn Fn(f64) + Send + Sync> {
        if let Some(watch) = self.watch.clone() {
            return Arc::new(move |share_done| watch(what, share_done));
        }
        let bar = self.bar.clone();
        let started = std::sync::Once::new();
        Arc::new(move |share_done| {
            started.call_once(|| {
                bar.set_style(style("{msg} {wide_bar} {percent}%, {eta} left"));
                bar.set_message(what);
                bar.set_length(Steps::LENGTH as u64);
                bar.set_position(0);
                bar.reset_eta();
            });
            bar.set_position((share_done * Steps::LENGTH) as u64);
        })
    }

    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.bar.is_finished() || !io::stderr().is_terminal() {
            return work();
        }
        // The channel closes when the work ends, however it ends.
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let goes_on_for = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
                if goes_on_for(DELAY) {
                    self.bar.set_draw_target(ProgressDrawTarget::stderr());
                    while goes_on_for(TICK) {
                        self.bar.tick();
                    }
                }
                self.bar.finish_and_clear();
            });
            let _working = working;
            work()
        })
    }
}

pub(super) fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

pub(super) fn while_working<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    Work::new(what).run(work)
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
        let style = style("{prefix} {wide_bar} {percent}%, {eta} left  {msg}");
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
