//! The steps of a `Check` that are particular to windows.

use shardlab_core::cluster::Change;
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::{WindowCounter, WindowSize};
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::ratio;
use shardlab_core::workload::file::Keeping;
use shardlab_import::Source;

use super::gate::GateOutcome;
use super::keys::{Keys, ReadKeys};
use crate::windows::Timeline;

/// The log streams past once, so every key's node must be known before it is read.
pub(super) fn refuse_changes_that_need_keys(changes: &[String], deployment: &Deployment) -> Result<()> {
    let needs_keys = |text: &&String| {
        text.parse().is_ok_and(|change: Change| change.names_the_busiest(deployment.cluster()))
    };
    if let Some(change) = changes.iter().find(needs_keys) {
        bail!(
            "--change {change}: beside --window, name the node, as the busiest is not known until the log ends"
        );
    }
    Ok(())
}

/// Reads the keys, and counts their windows on the way.
pub(super) fn read<'a>(
    keys: &Keys,
    size: WindowSize,
    deployment: &'a Deployment,
    source: &Source,
    notices: &mut Notices,
) -> Result<(ReadKeys, WindowCounter<'a>)> {
    let Keys::Files(files) = keys else {
        bail!("--window needs the requests in order; give a log as --keys")
    };
    let placement = deployment.placement();
    placement.check_places_keys()?;
    if placement.needs_all_keys() {
        bail!(
            "under `{}` a key's node depends on all the keys, so a log cannot be judged by --window",
            deployment.scheme()
        );
    }
    let is_timed = matches!(size, WindowSize::Seconds(_));
    if files.paths.len() > 1 && !is_timed {
        bail!(
            "the requests of several files have no one order; give one file, or a --window of time, such as 60s"
        );
    }
    let mut windows = WindowCounter::new(placement, deployment.cluster().fair_shares(), size);
    let keys = files.count(
        source.proxy.as_ref(),
        is_timed,
        Keeping::First(crate::remedies::MOST_REQUESTS),
        Some(&mut |batch| windows.add(batch)),
        notices,
    )?;
    windows.finish();
    Ok((ReadKeys::of_files(keys, notices)?, windows))
}

/// The limit holds for the worst window as well as for the whole log.
pub(super) fn gate(timeline: &Timeline, limit: f64, outcome: &mut GateOutcome) {
    match timeline.worst() {
        // A limit that the whole log breaks needs no window.
        None if !outcome.breaches.is_empty() => {}
        None => {
            outcome.blind_spot =
                Some("the windows are too small for the limit to judge; give a larger --window".into())
        }
        Some(worst) => {
            let (found, start) = (ratio(worst.max_mean), timeline.label(worst));
            let text = format!("max/mean is {found} in the window from {start}, above --max-mean {limit}");
            outcome.judge("max_mean", "requests", worst.max_mean, limit, text);
        }
    }
}
