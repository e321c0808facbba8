//! The parts of `shardlab check` that are particular to `--window`.

use super::check::Check;
use super::gate::{self, Gates};
use super::key_flags::Keys;
use super::output::Csv;
use crate::cluster::Change;
use crate::diagnose::Timeline;
use crate::error::{Result, bail};
use crate::measure::{WindowCounter, WindowSize};
use crate::scheme::Deployment;
use crate::text::ratio;

impl Check {
    /// The log streams past once, so every key's node must be known before it is read.
    pub(super) fn refuse_changes_that_need_keys(&self, deployment: &Deployment) -> Result<()> {
        let needs_keys = |text: &&String| {
            text.parse().is_ok_and(|change: Change| change.names_the_busiest(deployment.cluster()))
        };
        if let Some(change) = self.changes.iter().find(needs_keys) {
            bail!(
                "--change {change}: beside --window, name the node, as the busiest is not known until the log ends"
            );
        }
        Ok(())
    }

    /// Reads the keys, and counts their windows on the way.
    pub(super) fn read_windows<'a>(
        &self,
        size: WindowSize,
        deployment: &'a Deployment,
    ) -> Result<(Option<Keys>, WindowCounter<'a>)> {
        let (placement, is_timed) = (deployment.placement(), matches!(size, WindowSize::Seconds(_)));
        placement.check_places_keys()?;
        if placement.needs_all_keys() {
            bail!(
                "under `{}` a key's node depends on all the keys, so a log cannot be judged by --window",
                deployment.scheme()
            );
        }
        if self.keys.file_count() > 1 && !is_timed {
            bail!(
                "the requests of several files have no one order; give one file, or a --window of time, such as 60s"
            );
        }
        let mut windows = WindowCounter::new(placement, deployment.cluster().fair_shares(), size);
        let keys = self.keys.load_watching(self.cluster.proxy(), is_timed, |batch| windows.add(batch))?;
        windows.finish();
        Ok((keys, windows))
    }

    /// The limit holds for the worst window as well as for the whole log.
    pub(super) fn gate_windows(&self, timeline: &Timeline, gates: &mut Gates) {
        match (self.max_mean, timeline.worst()) {
            (Some(_), None) => {
                gates.blind_spot =
                    Some("the windows are too small for the limit to judge; give a larger --window".into())
            }
            (Some(limit), Some(worst)) if gate::exceeds(worst.max_mean, limit) => {
                gates.breaches.push(format!(
                    "max/mean is {} in the window from {}, above --max-mean {limit}",
                    ratio(worst.max_mean),
                    timeline.label(worst)
                ))
            }
            _ => {}
        }
    }
}

pub(super) fn print_csv(timeline: &Timeline) -> Result<()> {
    let mut csv = Csv::new(&["start", "requests", "max_mean", "node", "key", "key_requests", "too_small"])?;
    for window in &timeline.windows {
        csv.row(&[
            window.start.to_string(),
            window.requests.to_string(),
            window.max_mean.to_string(),
            window.node.clone(),
            window.key.clone().unwrap_or_default(),
            window.key_requests.to_string(),
            window.too_small.to_string(),
        ])?;
    }
    csv.finish()
}
