//! What a file can say of its keys, and what is taken from each of several files.
//!
//! A list cannot say whether it is a log of requests or an inventory of what is stored. So requests are
//! taken only from the files that say most about them.

use super::scan::FileSummary;
use crate::text::counted;

/// A `Kind` says how much a file tells of requests. A later kind tells more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Each row is a stored object.
    #[default]
    Inventory,
    /// Each row is a key with its size, which could be a request.
    Sizes,
    /// Each row is a key, which could be a request.
    List,
    /// The rows are requests, or count them.
    Requests,
}

/// `Contents` says what the rows of a file hold beside their keys.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub kind: Kind,
    pub has_sizes: bool,
    /// Whether a row gives all of a key's requests, so that their order is lost.
    pub has_totals: bool,
}

impl Contents {
    pub const LIST: Self = Self { kind: Kind::List, has_sizes: false, has_totals: false };
    pub const REQUESTS: Self = Self { kind: Kind::Requests, ..Self::LIST };
    pub const REQUESTS_AND_SIZES: Self = Self { has_sizes: true, ..Self::REQUESTS };
    pub const TOTALS: Self = Self { has_totals: true, ..Self::REQUESTS };
}

/// Returns the kind of file whose rows count as requests, if any does.
pub(super) fn source_of_requests(files: &[FileSummary]) -> Option<Kind> {
    let kinds = || files.iter().map(|file| file.contents.kind);
    let best = kinds().max()?;
    let has_repeats = files.iter().any(|file| file.contents.kind == best && file.repeats() > 0);
    match best {
        Kind::Inventory => None,
        // Files of different kinds that name each key once all describe what is stored.
        Kind::Sizes | Kind::List if !has_repeats && kinds().any(|kind| kind != best) => None,
        _ => Some(best),
    }
}

/// Notes in each file's summary what is taken from it, and warns where that may not be what was meant.
pub(super) fn settle(files: &mut [FileSummary], source: Option<Kind>) {
    let has_log = files.iter().any(|file| Some(file.contents.kind) == source && repeats_often(file));
    for file in files {
        let kind = file.contents.kind;
        file.requests = (Some(kind) == source).then_some(file.mentions);
        if kind != Kind::Sizes && kind != Kind::List {
            continue;
        }
        if file.requests.is_some() {
            file.assumed = Some(Assumed::Log);
            if has_log && file.rows > 1 && file.repeats() == 0 {
                file.warnings.push(
                    "it repeats no key, but like the other lists it is taken as a log, with a request for each row; \
                     if it is an inventory, count the logs with `sort | uniq -c` first"
                        .to_owned(),
                );
            }
        } else {
            file.assumed = Some(Assumed::Inventory);
            if repeats_often(file) {
                file.warnings.push(format!(
                    "it has {}, but beside the other files it is taken as an inventory, which adds no requests; \
                     if it is a log, give its counts, as `sort | uniq -c` does",
                    counted(file.repeats(), "repeated row")
                ));
            }
        }
    }
}

/// `SCAN` may repeat a few keys, so a few repeats do not make a log.
fn repeats_often(file: &FileSummary) -> bool {
    file.repeats() > file.rows / 100
}

/// `Assumed` says what a file was taken to be, where it could be either.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Assumed {
    /// Each row is one request.
    Log,
    /// Its rows add no requests.
    Inventory,
}
