//! Ctrl-C and its kin, for work that must end at a safe point.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use shardlab_core::error::{Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::cli::output;

/// A shell reports a death by a signal as this plus the signal's number.
const SIGNAL_STATUS: i32 = 128;

#[derive(Default)]
pub(super) struct Signals {
    pub stop: Arc<AtomicBool>,
    status: Arc<AtomicUsize>,
}

impl Signals {
    /// From now on a signal only sets `stop`. A second Ctrl-C ends the program at once.
    pub fn catch() -> Result<Self> {
        let signals = Self::default();
        flag::register_conditional_shutdown(SIGINT, SIGNAL_STATUS + SIGINT, signals.stop.clone())?;
        for signal in [
            SIGINT,
            SIGTERM,
            #[cfg(unix)]
            signal_hook::consts::SIGHUP,
        ] {
            flag::register_usize(signal, signals.status.clone(), (SIGNAL_STATUS + signal) as usize)?;
            flag::register(signal, signals.stop.clone())?;
        }
        Ok(signals)
    }

    /// Passes a failure on, unless a signal caused it. Then it prints it, and returns the signal's status.
    pub fn status_of(&self, failure: Error) -> Result<ExitCode> {
        match self.status.load(Ordering::Relaxed) {
            0 => Err(failure),
            status => {
                output::tell("stopped", failure);
                Ok(ExitCode::from(status as u8))
            }
        }
    }
}
