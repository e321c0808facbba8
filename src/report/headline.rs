//! Tables of the main figures.

use super::TextTable;
use super::data::{Data, Quantity};
use super::sweep::spaced;
use crate::text::{counted, figure, percent, ratio};

/// For a terminal: one cluster, and means only.
pub(super) fn short(data: &Data) -> TextTable {
    table(data, data.focus(), false)
}

pub(super) fn left_out(data: &Data) -> Option<String> {
    let (clusters, workloads) = (data.clusters.len() as u64, data.workloads.specs.len() as u64);
    let is_more = clusters > 1 || data.key_views().len() > 1 || data.weighted_views().len() > 1;
    let all = format!("{} and {}", counted(clusters, "cluster"), counted(workloads, "workload"));
    is_more.then(|| format!("That is a part of the results, which cover {all}."))
}

/// For the page: every change, and each mean with the reach of its 95% interval.
pub(super) fn full(data: &Data, cluster: usize) -> TextTable {
    table(data, cluster, true)
}

fn table(data: &Data, cluster: usize, is_full: bool) -> TextTable {
    let keys = data.keys();
    let requests = data.weighted_views();
    let requests = requests.get(requests.len().saturating_sub(1) / 2).copied();
    let mut columns = vec![keys.balance("cv"), keys.balance("max_mean")];
    columns.extend(requests.map(|view| view.balance("max_mean")));
    for change in data.changes.iter().take(if is_full { 12 } else { 3 }) {
        columns.push(keys.after(change, "moved"));
        columns.extend(is_full.then(|| keys.after(change, "needless")));
        columns.extend(data.leaves_unserved(change).then(|| keys.after(change, "unserved")));
    }
    let heading = |quantity: &Quantity| {
        let scope = if quantity.change.is_empty() { quantity.view.measure } else { quantity.change };
        [quantity.metric.replace('_', "/"), scope.to_owned()]
    };
    let row = |scheme: usize| {
        let figures = columns.iter().map(|&quantity| entry(data, scheme, cluster, quantity, is_full));
        [data.schemes.labels[scheme].clone()].into_iter().chain(figures).collect()
    };
    let present = |&scheme: &usize| !data.rows(scheme, cluster, keys.workload).is_empty();
    let schemes: Vec<usize> = data.schemes.landmarks.iter().copied().filter(present).collect();
    let over =
        [keys].into_iter().chain(requests).map(|view| data.view_name(view)).collect::<Vec<_>>().join("; ");
    TextTable {
        text_columns: 1,
        caption: format!(
            "{}, mean of {}: {over}",
            data.cluster_name(cluster),
            counted(data.trials(), "trial")
        ),
        headings: [[String::new(), "scheme".to_owned()]]
            .into_iter()
            .chain(columns.iter().map(heading))
            .collect(),
        rows: spaced(&schemes, if is_full { 100 } else { 24 }).into_iter().map(row).collect(),
    }
}

fn entry(data: &Data, scheme: usize, cluster: usize, quantity: Quantity, with_interval: bool) -> String {
    let Some((row, found)) = data.row(scheme, cluster, quantity).and_then(|row| Some((row, row.statistics?)))
    else {
        return "n/a".to_owned();
    };
    let format = match quantity.metric {
        "cv" => figure,
        "max_mean" => ratio,
        _ => percent,
    };
    let reach =
        found.interval.map(|(low, high)| (high - low) / 2.0).filter(|&reach| with_interval && reach > 0.0);
    let reach = reach.map(|reach| format!(" ± {}", format(reach))).unwrap_or_default();
    format!("{}{}{reach}", if row.note.is_empty() { "" } else { "*" }, format(found.mean))
}
