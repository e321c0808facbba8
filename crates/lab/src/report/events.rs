//! The `change` column of the summary, parsed once so that nothing else reads its text.

use shardlab_core::cluster::Change;

use crate::study::cascade::CASCADE_LABEL;
use crate::study::replicas::{FAILURES_LABEL, REPLICAS_LABEL};

/// A change to the cluster that the summary has rows for.
pub(super) struct MeasuredChange<'a> {
    pub label: &'a str,
    /// This is `None` if the label is not a change that this release knows.
    change: Option<Change>,
}

impl MeasuredChange<'_> {
    pub fn is_failure(&self) -> bool {
        self.change.as_ref().is_some_and(Change::is_failure)
    }
}

/// A study of how evenly the copies of keys are spread.
pub(super) struct Replication<'a> {
    pub label: &'a str,
    pub copies: usize,
}

/// A study of what is lost when some random nodes fail together.
pub(super) struct RandomFailures<'a> {
    pub label: &'a str,
    pub nodes: usize,
}

/// A study of the overloads that follow one failure.
#[derive(Clone, Copy)]
pub(super) struct Cascade<'a> {
    pub label: &'a str,
    /// A node can carry this share of its fair load on top of that load.
    pub headroom: f64,
}

/// Everything that the `change` column names, sorted by kind and kept in the summary's order.
/// Each event keeps its label, by which its rows are found.
#[derive(Default)]
pub(super) struct Events<'a> {
    pub changes: Vec<MeasuredChange<'a>>,
    pub replications: Vec<Replication<'a>>,
    pub random_failures: Vec<RandomFailures<'a>>,
    pub cascades: Vec<Cascade<'a>>,
}

impl<'a> Events<'a> {
    /// Parses distinct labels. A study whose number cannot be read is left out.
    pub fn parse(labels: &[&'a str]) -> Self {
        let mut events = Self::default();
        for &label in labels {
            match label.split_once(':') {
                Some((REPLICAS_LABEL, number)) => {
                    if let Ok(copies) = number.parse() {
                        events.replications.push(Replication { label, copies });
                    }
                }
                Some((FAILURES_LABEL, number)) => {
                    if let Ok(nodes) = number.parse() {
                        events.random_failures.push(RandomFailures { label, nodes });
                    }
                }
                Some((CASCADE_LABEL, number)) => {
                    if let Ok(headroom) = number.parse() {
                        events.cascades.push(Cascade { label, headroom });
                    }
                }
                _ => events.changes.push(MeasuredChange { label, change: label.parse().ok() }),
            }
        }
        events
    }

    /// Returns the changes in which a node or a zone goes down.
    pub fn failures(&self) -> impl Iterator<Item = &MeasuredChange<'a>> {
        self.changes.iter().filter(|change| change.is_failure())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_sorted_by_what_they_mean() {
        let events = Events::parse(&[
            "add:1",
            "fail:first",
            "fail-zone:a",
            "failover:1",
            "replicas:3",
            "fail-any:4",
            "cascade:0.25",
        ]);
        let failures: Vec<&str> = events.failures().map(|change| change.label).collect();
        assert_eq!(failures, ["fail:first", "fail-zone:a"]);
        assert_eq!(events.changes.len(), 4);
        assert_eq!(events.replications[0].copies, 3);
        assert_eq!(events.random_failures[0].nodes, 4);
        assert_eq!(events.cascades[0].headroom, 0.25);
    }
}
