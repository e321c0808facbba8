//! A node's numbers over time, as Grafana and Prometheus give them.

use super::observed::{Kind, Observed, ObservedNode};

pub(super) fn with_quantities(observed: Observed, kind: Kind) -> Observed {
    observed.judging("mean", kind, None).listing(&["last"], kind)
}

/// Gives the node the mean and the last of its samples. Both pass over gaps.
pub(super) fn summarise(node: &mut ObservedNode, samples: &[Option<f64>]) {
    let known = Vec::from_iter(samples.iter().flatten().copied());
    if let Some(&last) = known.last() {
        node.set("mean", known.iter().sum::<f64>() / known.len() as f64);
        node.set("last", last);
    }
}
