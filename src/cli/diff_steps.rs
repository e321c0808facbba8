//! `shardlab diff --steps`

use super::output::Csv;
use crate::diagnose::Steps;
use crate::error::{Context, Result};
use crate::probe::Probe;
use crate::scheme::Deployment;

/// Compares each deployment with the one before. The move to a `target` is the first step.
pub(super) fn take(
    probe: &Probe,
    start: &Deployment,
    target: Option<&Deployment>,
    changes: &[String],
) -> Result<Steps> {
    let mut steps = Steps::starting_from(&probe.loads(start)?);
    let mut current = start.clone();
    if let Some(target) = target {
        steps.add(
            format!("to {target}"),
            target.cluster().live_count(),
            probe.diff_without_reasons(start, target)?,
        );
        current = target.clone();
    }
    for text in changes {
        let next = text
            .parse()
            .and_then(|change| probe.after(&current, &change))
            .at(format_args!("--change {text}"))?;
        steps.add(text.clone(), next.cluster().live_count(), probe.diff_without_reasons(&current, &next)?);
        current = next;
    }
    Ok(steps)
}

/// Prints a row for each step and measure.
pub(super) fn print_csv(steps: &Steps) -> Result<()> {
    let header = "step,change,live_nodes,measure,moved,ideal,needless,max_mean_before,max_mean,unserved";
    let mut csv = Csv::new(&Vec::from_iter(header.split(',')))?;
    for (number, step) in (1u64..).zip(&steps.steps) {
        for (measure, _) in steps.moved_total.iter() {
            let mut row = vec![
                number.to_string(),
                step.change.clone(),
                step.live_nodes.to_string(),
                measure.to_string(),
            ];
            let figures = [
                step.moved[measure],
                step.ideal,
                step.needless[measure],
                step.max_mean_before[measure],
                step.max_mean[measure],
                step.unserved[measure],
            ];
            row.extend(figures.map(|figure| figure.to_string()));
            csv.row(&row)?;
        }
    }
    csv.finish()
}
