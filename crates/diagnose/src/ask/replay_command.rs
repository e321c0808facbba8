//! The `replay` command that measures what a `diff` can only forecast.

use super::diff::Diff;
use super::keys::{Keys, ReadKeys};

/// Returns the command that makes the changes halfway through the same requests. There is none where the
/// comparison is with other nodes or another scheme, or where the inputs were not in files.
pub(super) fn of(diff: &Diff, input: &ReadKeys) -> Option<String> {
    let subject = &diff.subject;
    if diff.changes.is_empty()
        || diff.to_scheme.is_some()
        || diff.has_other_nodes()
        || subject.cluster.is_some()
    {
        return None;
    }
    let path = |path: &std::path::PathBuf| path.display().to_string();
    let mut flags = vec![
        ("--config", subject.config.as_ref().map(path)),
        ("--pool", subject.pool.clone()),
        ("--scheme", subject.scheme.clone()),
        ("--nodes", subject.nodes.clone()),
        ("--seed", Some(subject.seed.to_string()).filter(|_| subject.seed != 1)),
    ];
    let mut words = vec!["shardlab".to_owned(), "replay".to_owned()];
    match &diff.keys {
        Keys::Files(files) => {
            flags.extend(files.paths.iter().map(|file| ("--keys", Some(path(file)))));
            flags.push(("--keys-format", files.format.clone()));
            words.extend(files.skip_bad_rows.then(|| "--skip-bad-rows".to_owned()));
        }
        Keys::Workload(workload) if workload.to_string() != "file" => {
            flags.push(("--workload", Some(workload.to_string())))
        }
        _ => return None,
    }
    let halfway = input.workload()?.requests_to_draw() / 2;
    flags.push(("--cache", Some("lru:items=10000".to_owned())));
    flags.extend(diff.changes.iter().map(|change| ("--at", Some(format!("{halfway}={change}")))));
    for (flag, value) in flags {
        words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
    }
    shlex::try_join(words.iter().map(String::as_str)).ok()
}
