//! Long work, on a thread of its own. Python's thread then waits without the GIL, shows progress and hears Ctrl-C.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use shardlab::embedded::Watch;
use shardlab_core::lock::locked;

const TICK: Duration = Duration::from_millis(50);
/// Work that is interrupted gets this long to stop. A step that reports no progress ends by itself later.
const TIME_TO_STOP: Duration = Duration::from_secs(1);
const STACK_BYTES: usize = 8 << 20;

/// Ends the work that called into Python, from any of its threads. [`in_background`] raises the error again, with
/// its traceback. The library cannot carry one of Python's errors, so this unwinds as a panic does, but prints nothing.
pub fn abandon(error: PyErr) -> ! {
    resume_unwind(Box::new(error))
}

/// `progress` is called with what is being done, and the share of that which is done.
pub fn in_background<T: Send + 'static>(
    py: Python,
    progress: &Bound<PyAny>,
    work: impl FnOnce(Watch) -> shardlab::Result<T> + Send + 'static,
) -> PyResult<T> {
    let must_stop = Arc::new(AtomicBool::new(false));
    let latest = Arc::new(Mutex::new(("working", 0.0)));
    let watch: Watch = Arc::new({
        let (must_stop, latest) = (must_stop.clone(), latest.clone());
        move |what, share_done| {
            if must_stop.load(Ordering::Relaxed) {
                abandon(PyKeyboardInterrupt::new_err(()));
            }
            *locked(&latest) = (what, share_done);
        }
    });
    // The channel closes when the work ends, however it ends.
    let (working, ended) = channel::<()>();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _working = working;
        work(watch)
    })?;
    let ended = Mutex::new(ended);
    let goes_on_for =
        |time| py.detach(|| locked(&ended).recv_timeout(time) == Err(RecvTimeoutError::Timeout));
    while goes_on_for(TICK) {
        let now = *locked(&latest);
        if let Err(error) = py.check_signals().and_then(|()| progress.call1(now)) {
            must_stop.store(true, Ordering::Relaxed);
            goes_on_for(TIME_TO_STOP);
            return Err(error);
        }
    }
    match py.detach(|| thread.join()) {
        Ok(outcome) => outcome.map_err(crate::to_python),
        Err(payload) => Err(*payload.downcast::<PyErr>().unwrap_or_else(|panic| resume_unwind(panic))),
    }
}
