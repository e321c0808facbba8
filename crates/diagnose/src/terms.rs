//! Splits imbalance into its three sources: the layout, how the keys fall, and how much they weigh.

use serde::Serialize;
use shardlab_core::measure::{MeasureId, MeasuredLoads};
use shardlab_core::workload::Measure;

use super::evidence::Evidence;
use super::side::Side;

/// A source is one of the three steps from a node's fair share to its load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    Layout,
    Sampling,
    Popularity,
}

/// Terms say how much of an imbalance comes from each of its three sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Terms {
    /// The part from shares of the hash space that differ from the fair shares.
    pub layout: f64,
    /// The part from shares of the keys that differ from the shares of the space. Keys of one tag count as one.
    pub sampling: f64,
    /// The part from shares of the measure that differ from the shares of the keys.
    pub popularity: f64,
}

impl Terms {
    /// Splits one node's load over its fair load, less 1. The parts add up to that exactly, and any may be negative.
    pub(super) fn of_excess(side: &Side, measured: &MeasuredLoads, node: usize) -> Self {
        let fair = side.fair[node];
        let layout = (side.layout[node] - fair) / fair;
        if measured.measure == Measure::Space {
            return Self { layout, ..Self::default() };
        }
        Self {
            layout,
            sampling: (side.of_groups[node] - side.layout[node]) / fair,
            popularity: (measured.loads.shares()[node] - side.of_groups[node]) / fair,
        }
    }

    /// Splits the square of the cv, which is about all the nodes.
    pub(super) fn of_cv_squared(evidence: &Evidence, side: &Side, measured: &MeasuredLoads) -> Self {
        let mean_relative = |square: &dyn Fn(usize) -> f64| {
            let sum: f64 = side.live().map(|node| square(node) / side.fair[node].powi(2)).sum();
            sum / side.live().count() as f64
        };
        let distance =
            |shares: &[f64], others: &[f64]| mean_relative(&|node| (shares[node] - others[node]).powi(2));
        let mut terms = Self { layout: distance(&side.layout, &side.fair), ..Self::default() };
        if measured.measure != Measure::Space {
            let copies = side.copies_in(MeasureId::Keys);
            let draws = evidence.groups.len() as f64 * copies;
            let usual_noise =
                mean_relative(&|node| side.layout[node] * (1.0 - side.layout[node] * copies) / draws);
            terms.sampling = distance(&side.of_groups, &side.layout).max(usual_noise);
            terms.popularity = distance(&measured.loads.shares(), &side.of_groups);
        }
        terms
    }

    pub(super) fn of(&self, source: Source) -> f64 {
        match source {
            Source::Layout => self.layout,
            Source::Sampling => self.sampling,
            Source::Popularity => self.popularity,
        }
    }

    /// This is the rule of every verdict. The sources are asked from the largest down, and each names a cause or passes.
    pub(super) fn first_named<T>(&self, mut ask: impl FnMut(Source) -> Option<T>) -> Option<(T, Source)> {
        self.largest_first().into_iter().find_map(|source| Some((ask(source)?, source)))
    }

    /// Returns the sources that add anything, the largest first.
    pub(super) fn largest_first(&self) -> Vec<Source> {
        let mut sources = vec![Source::Layout, Source::Sampling, Source::Popularity];
        sources.retain(|&source| self.of(source) > 0.0);
        sources.sort_by(|&a, &b| self.of(b).total_cmp(&self.of(a)));
        sources
    }
}
