//! How full each node is, where a table's columns tell.

use super::headings::{is_among, words_of};
use super::sheet::Sheet;
use crate::loads::observed::Observed;

const DISK: &str = "disk disks storage filesystem fs volume";
const IN_USE: &str = "use used usage full";
const WHOLE: &str = "total size capacity limit";
const PERCENT: &str = "percent percentage pct";
/// A disk's percentage with one of these is no share of its space in use.
const OTHER: &str = "free avail available io busy util utilization utilisation inode inodes iuse";

fn has_any(heading: &str, words: &str) -> bool {
    words_of(heading).iter().any(|word| is_among(word, words))
}

/// `nodes` has the name of each row's node.
pub(super) fn read(observed: &mut Observed, sheet: &Sheet, nodes: &[String]) {
    let headings: Vec<String> = (0..sheet.width).map(|column| sheet.heading(column)).collect();
    let find = |test: &dyn Fn(&str) -> bool| headings.iter().find(|heading| test(heading));
    let has_percent_signs = |heading: &str| {
        sheet
            .column(heading)
            .is_some_and(|column| sheet.cells_of(column).any(|(_, cell)| cell.ends_with('%')))
    };
    let is_of_disk = |heading: &str| has_any(heading, DISK) && !has_any(heading, OTHER);
    let disk_percent = find(&|heading| {
        let is_percent = heading.contains('%') || has_any(heading, PERCENT) || has_percent_signs(heading);
        is_percent && is_of_disk(heading) || ["use%", "%use"].contains(&heading)
    });
    let disk_used = find(&|heading| is_of_disk(heading) && has_any(heading, IN_USE));
    let disk_size =
        find(&|heading| is_of_disk(heading) && has_any(heading, WHOLE) && !has_any(heading, IN_USE));
    let memory = find(&|heading| ["memory", "used_memory"].contains(&heading));
    let policy =
        sheet.column("policy").or(sheet.column("maxmemory_policy")).or(sheet.column("maxmemory-policy"));

    for (name, row) in nodes.iter().zip(&sheet.rows) {
        let node = observed.node(name);
        node.disk_use = match disk_percent {
            Some(heading) => node.value(heading).map(|percent| percent / 100.0),
            None => disk_used.zip(disk_size).and_then(|(used, size)| node.share(used, size)),
        };
        if policy.is_some_and(|column| row.cell(column).eq_ignore_ascii_case("noeviction")) {
            node.memory_use = memory.and_then(|memory| node.share(memory, "maxmemory"));
        }
    }
}
