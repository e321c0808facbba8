//! The tables of `check` that have a row for each node: of all copies, of leaders, or of the one owner.

use std::collections::BTreeSet;

use shardlab_core::text::{counted, excerpt, figure, grouped, ratio};
use shardlab_core::workload::Measure;
use shardlab_render::TextTable;

use crate::partitions::PartitionLoads;
use crate::{Diagnosis, NodeLoads};

/// Of a larger cluster, only the busiest and the idlest are shown.
pub(super) const MOST_NODES: usize = 40;
const IDLEST: usize = 10;

/// A load view is one way to count the load on each node.
pub(super) struct LoadView<'a> {
    diagnosis: &'a Diagnosis,
    pub loads: &'a NodeLoads,
    /// What is counted, as it starts a caption.
    pub subject: &'static str,
    /// The heading of a column of each node's partitions, and their counts.
    counts: Option<(String, Vec<u64>)>,
}

/// Returns the views of a diagnosis. The first is the one that its verdicts are mainly about.
pub(super) fn views(diagnosis: &Diagnosis) -> Vec<LoadView<'_>> {
    let partitions = diagnosis.partitions.as_ref();
    let leaders = |all: &PartitionLoads| {
        (format!("{}s", all.kind), all.nodes.iter().map(|node| node.leaders).collect())
    };
    let owners =
        LoadView { diagnosis, loads: &diagnosis.loads, subject: "Load", counts: partitions.map(leaders) };
    let Some(copies) = &diagnosis.copies else { return vec![owners] };
    let held =
        |all: &PartitionLoads| (format!("{}s", all.kind), all.nodes.iter().map(|node| node.copies).collect());
    let mut views = vec![LoadView {
        diagnosis,
        loads: &copies.loads,
        subject: "All copies",
        counts: partitions.map(held),
    }];
    // A first copy is nothing special, and where its node is down it tells nothing of the load.
    if copies.has_leaders || diagnosis.loads.nodes.iter().all(|node| node.up) {
        views.push(LoadView {
            subject: if copies.has_leaders { "Leaders" } else { "First copies" },
            ..owners
        });
    }
    views
}

/// Returns as many of `nodes` as a table shows. One that a verdict names stays, whichever measure it is busiest in.
pub(super) fn busiest_and_idlest(
    mut nodes: Vec<usize>,
    over_fair: impl Fn(usize) -> f64,
    is_named: impl Fn(usize) -> bool,
) -> Vec<usize> {
    if nodes.len() > MOST_NODES {
        nodes.sort_by(|&a, &b| over_fair(b).total_cmp(&over_fair(a)));
        let middle: Vec<_> = nodes.drain(MOST_NODES - IDLEST..nodes.len() - IDLEST).collect();
        nodes.extend(middle.into_iter().filter(|&node| is_named(node)));
    }
    nodes
}

impl LoadView<'_> {
    /// Returns the indices of the nodes to show, in the natural order of their names: `n2` before `n10`.
    pub fn shown_nodes(&self) -> Vec<usize> {
        let loads = self.loads;
        let mut nodes: Vec<usize> = (0..loads.nodes.len()).collect();
        if let Some(measure) = self.diagnosis.worst {
            let ratio = |node: usize| loads.load_over_fair(node, measure).unwrap_or(0.0);
            let named: BTreeSet<&String> = self.diagnosis.busiest.iter().map(|(_, name)| name).collect();
            nodes = busiest_and_idlest(nodes, ratio, |node| named.contains(&loads.nodes[node].name));
        }
        nodes.sort_by(|&a, &b| alphanumeric_sort::compare_str(&loads.nodes[a].name, &loads.nodes[b].name));
        nodes
    }

    /// Returns one table of nodes by measures: a row for each of the shown nodes, and then the balance.
    pub fn table(&self) -> TextTable {
        let loads = self.loads;
        let measures = self.loads.distinct_measures();
        let has_weights = loads.nodes.iter().any(|node| node.weight != 1.0);
        let racks = self.diagnosis.copies.as_ref().map_or(&[][..], |copies| &copies.racks);
        let mut headings = vec!["node"];
        headings.extend(racks.first().map(|_| "rack"));
        let text_columns = headings.len();
        headings.extend(has_weights.then_some("weight"));
        headings.extend(self.counts.as_ref().map(|(heading, _)| heading.as_str()));
        let leading_columns = headings.len();
        for measure in measures {
            headings.extend([measure.name(), "× fair"]);
        }
        let mut rows = Vec::new();
        for index in self.shown_nodes() {
            let node = &loads.nodes[index];
            // A node that is down has no fair load, unless it is of copies, which it keeps.
            let keeps_copies =
                !node.up && measures.iter().any(|&measure| loads.load_over_fair(index, measure).is_some());
            let mut row =
                vec![format!("{}{}", excerpt(&node.name), if keeps_copies { " (down)" } else { "" })];
            row.extend(racks.get(index).map(|rack| excerpt(rack)));
            row.extend(has_weights.then(|| node.weight.to_string()));
            row.extend(self.counts.as_ref().map(|(_, counts)| grouped(counts[index])));
            for &measure in measures {
                let without_share = if node.up { "-" } else { "down" };
                let over_fair = loads.load_over_fair(index, measure).map_or(without_share.to_owned(), ratio);
                row.extend([node.load[measure].to_string(), over_fair]);
            }
            rows.push(row);
        }
        let figures = [
            ("max/mean", loads.balance.map(|balance| ratio(balance.max_mean))),
            ("min/mean", loads.balance.map(|balance| ratio(balance.min_mean))),
            ("cv", loads.balance.map(|balance| figure(balance.cv))),
        ];
        for (name, by_measure) in figures {
            let mut row = vec![name.to_owned()];
            row.resize(leading_columns, String::new());
            row.extend(measures.iter().flat_map(|&measure| [String::new(), by_measure[measure].clone()]));
            rows.push(row);
        }
        let caption = match loads.nodes.len() {
            ..=MOST_NODES => format!("{} on each node", self.subject),
            count => format!(
                "{} on the busiest and the idlest of {count} nodes; --format csv lists all",
                self.subject
            ),
        };
        TextTable::new(caption, &headings, text_columns, rows)
    }
}

/// Returns how even the keys are over the partitions, where those are few enough and of one size for that to matter.
pub(super) fn partitions(diagnosis: &Diagnosis) -> Option<TextTable> {
    const MOST_PARTITIONS: usize = 2048;
    let partitions =
        diagnosis.partitions.as_ref().filter(|all| all.count <= MOST_PARTITIONS && all.are_equal)?;
    let mut rows = Vec::new();
    for &measure in diagnosis.loads.distinct_measures().iter().filter(|&&measure| measure != Measure::Space) {
        let balance = partitions.balance[measure];
        rows.push(vec![
            measure.to_string(),
            ratio(balance.max_mean),
            ratio(balance.min_mean),
            figure(balance.cv),
        ]);
    }
    let caption = format!("Balance over the {}", counted(partitions.count as u64, partitions.kind));
    (!rows.is_empty()).then(|| TextTable::new(caption, &["measure", "max/mean", "min/mean", "cv"], 1, rows))
}
