//! What a file is, whichever flag it was given to, so that one under the wrong flag gets the right one named.

use shardlab_core::cluster::ClusterTemplate;
use shardlab_core::error::{Error, Result, error};
use shardlab_core::input::delimited::{self, Row, find_header};
use shardlab_core::input::pasted;
use shardlab_core::input::tool_output::Tool;
use shardlab_core::workload::file::sure_format_of;

use super::registry;

/// A flag is a way in for one kind of file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flag {
    Config,
    Loads,
    Keys,
    Nodes,
    Plan,
}

impl Flag {
    fn advice(self) -> &'static str {
        match self {
            Self::Config => "as --config",
            Self::Loads => "to `shardlab check --loads`",
            Self::Keys => "as --keys",
            Self::Nodes => "as --nodes, with a --scheme",
            Self::Plan => "to `shardlab check --plan` or `shardlab redis apply`",
        }
    }
}

/// A file kind is what a file is, and the flags that take it.
struct FileKind {
    what: String,
    flags: &'static [Flag],
    /// Whether the file could hardly be anything else. Otherwise it only explains why a reader has failed.
    is_sure: bool,
    /// What else the user may be after, as a sentence with a full stop and a space in front.
    hint: &'static str,
}

const NODE_HEADINGS: [&str; 8] =
    ["node", "name", "host", "hostname", "server", "instance", "broker", "master"];
const NODE_DETAILS: [&str; 10] =
    ["weight", "zone", "rack", "state", "slots", "id", "alias", "token", "dc", "datacenter"];
/// A longer table has a row for each key or request, and not for each node.
const MOST_NODES: usize = 1000;

/// Refuses a file that is surely of a kind that `given` does not take.
pub(crate) fn refuse_other_kinds(text: &str, given: Flag) -> Result<()> {
    match kind_of(text) {
        Some(kind) if kind.is_sure && !kind.flags.contains(&given) => Err(error!("{}", kind.advice("is"))),
        _ => Ok(()),
    }
}

/// Adds to a reader's error what the file looks like, if `given` does not take that and the error does not say so.
pub fn explain(cause: Error, text: &str, given: Flag) -> Error {
    let Some(kind) = kind_of(text).filter(|kind| !kind.flags.contains(&given)) else { return cause };
    let names_flags = kind.flags.iter().all(|flag| cause.to_string().contains(flag.advice()));
    if names_flags { cause } else { error!("{cause}. Or else {}", kind.advice("looks like")) }
}

/// Reads a nodes file, or says what else the text is.
pub fn nodes_in(text: &str) -> Result<ClusterTemplate> {
    refuse_other_kinds(text, Flag::Nodes)?;
    ClusterTemplate::parse(text).map_err(|cause| explain(cause, text, Flag::Nodes))
}

impl FileKind {
    fn sure(what: impl Into<String>, flags: &'static [Flag]) -> Self {
        Self { what: what.into(), flags, is_sure: true, hint: "" }
    }

    fn likely(what: &str, flags: &'static [Flag]) -> Self {
        Self { is_sure: false, ..Self::sure(what, flags) }
    }

    fn advice(&self, verb: &str) -> String {
        let ways: Vec<&str> = self.flags.iter().map(|flag| flag.advice()).collect();
        format!("this {verb} {}; give it {}{}", self.what, ways.join(", or "), self.hint)
    }
}

fn kind_of(text: &str) -> Option<FileKind> {
    let text = pasted::cleaned(text);
    if let Some(tool) = Tool::that_wrote(&text) {
        return Some(of_tool(tool, &text));
    }
    let of_keys = sure_format_of(&text);
    // A line of a log, or a key, can look like one of a config, but a config does not look like a whole log.
    if let Some(reader) = registry::recognising(&text).filter(|_| of_keys.is_none()) {
        let lines = || text.lines().filter(|line| !line.trim().is_empty());
        let is_sure = 2 * lines().filter(|line| line.contains([' ', '\t', '"'])).count() >= lines().count();
        return Some(FileKind { is_sure, ..FileKind::sure(reader.what, &[Flag::Config]) });
    }
    if let Some(format) = of_keys {
        return Some(FileKind::sure(
            format!("a file of keys, in the format `{}`", format.name),
            &[Flag::Keys],
        ));
    }
    of_table(&text).or_else(|| of_plain_lines(&text))
}

fn of_tool(tool: Tool, text: &str) -> FileKind {
    let is_listing = matches!(tool, Tool::NodetoolRing | Tool::KafkaTopics | Tool::CatShards)
        && !text.contains("\"prirep\"");
    let hint = match tool {
        _ if is_listing => "",
        Tool::NodetoolStatus => ". The config is the output of `nodetool ring`",
        Tool::CatShards | Tool::CatAllocation => ". The config is `_cat/shards?v`, without format=json",
        Tool::RedisCluster => ". The config is the output of CLUSTER NODES",
        _ => "",
    };
    let what = format!("the output of {}, which has numbers for each node", tool.name());
    FileKind {
        hint,
        ..FileKind::sure(what, if is_listing { &[Flag::Config, Flag::Loads] } else { &[Flag::Loads] })
    }
}

/// Tells a table by its header.
fn of_table(text: &str) -> Option<FileKind> {
    let has_any = |row: &Row, headings: &[&str]| headings.iter().any(|heading| row.column(heading).is_some());
    let is_plan =
        |row: &Row| has_any(row, &["slot", "partition"]) && has_any(row, &["from"]) && has_any(row, &["to"]);
    let score =
        |row: &Row| (row.width() > 1 && (has_any(row, &NODE_HEADINGS) || is_plan(row))).then(|| row.width());
    let header = find_header(|separator| delimited::rows(text.as_bytes(), separator), score)?;
    if is_plan(&header.row) {
        return Some(FileKind::sure("a plan", &[Flag::Plan]));
    }
    let is_known = |column: usize| {
        NODE_HEADINGS.iter().chain(&NODE_DETAILS).any(|heading| header.row.column(heading) == Some(column))
            || header.row.cell(column).is_none_or(|cell| cell.trim_ascii().is_empty())
    };
    let first_row = delimited::rows(text.as_bytes(), header.separator).nth(header.titles + 1)?;
    let has_number = |column: usize| {
        first_row.cell(column).is_some_and(|cell| cell.trim_ascii().first().is_some_and(u8::is_ascii_digit))
    };
    let mut others = (0..header.row.width()).filter(|&column| !is_known(column)).peekable();
    if others.peek().is_none() {
        let hint = ". A `weight` is a node's capacity; if it is the load, head it `load` or `keys`";
        let hint = if has_any(&header.row, &["weight"]) { hint } else { "" };
        return Some(FileKind { hint, ..FileKind::sure("a list of nodes, with no loads", &[Flag::Nodes]) });
    }
    // A nodes file may have notes of any kind beside its weights.
    let flags: &[Flag] =
        if has_any(&header.row, &["weight"]) { &[Flag::Loads, Flag::Nodes] } else { &[Flag::Loads] };
    let is_like_weight = |cell: &[u8]| strsim::osa_distance(&String::from_utf8_lossy(cell), "weight") == 1;
    let could_be_nodes = has_any(&header.row, &NODE_DETAILS) || header.row.cells().any(is_like_weight);
    let is_sure = text.lines().count() < MOST_NODES && !could_be_nodes;
    others
        .any(has_number)
        .then(|| FileKind { is_sure, ..FileKind::sure("a table with numbers for each node", flags) })
}

fn of_plain_lines(text: &str) -> Option<FileKind> {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mostly = |test: fn(&str) -> bool| 2 * lines.iter().filter(|line| test(line)).count() > lines.len();
    let has_name_and_number = |line: &str| {
        let mut cells = line.split([' ', '\t', ',', ';', '|', '=']).filter(|cell| !cell.is_empty());
        cells.clone().count() > 1 && cells.any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()))
    };
    if mostly(has_name_and_number) {
        Some(FileKind::likely("a number for each node, or for each key", &[Flag::Loads, Flag::Keys]))
    } else if mostly(|line| !line.contains(' ') && line.parse::<f64>().is_err()) {
        Some(FileKind::likely("a list of nodes or of keys", &[Flag::Nodes, Flag::Keys]))
    } else {
        None
    }
}
