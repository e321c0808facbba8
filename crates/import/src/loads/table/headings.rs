//! What a column's heading says of it.

/// A heading is what a column is for, as far as its words tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Heading {
    /// It names machines, such as `host` or `ip`.
    Server,
    /// It names or numbers anything else, such as `shard_id` or `id % 4`.
    Name,
    Port,
    Time,
    /// It describes the nodes, and is neither their name nor their load.
    Label,
    /// It has numbers that describe the layout or a limit.
    Detail,
    Load,
    Unknown,
}

const SERVERS: &str = "node nodename host hostname server instance address addr ip broker master pod osd worker \
                       machine endpoint backend";
const NAMES: &str = "name id nodeid shardid partitionid brokerid serverid hostid segid shard partition bucket vbucket \
                     slot segment tablet db dn database remainder mod uuid label labels";
/// After one of the words above, these still mean its name.
const NUMBERINGS: &str = "no nr num number idx index key";
const PORTS: &str = "port nodeport hostport serverport";
const TIMES: &str = "time timestamp date";
const LABELS: &str =
    "dc datacenter group rack zone az state status up role version pid policy predicted rank year uptime";
const DETAILS: &str = "slots owns tokens maxmemory limit capacity";
/// Any of these words makes a load of whatever stands beside it, as in `count(id)` or `keys per node`.
const LOADS: &str = "count cnt sum avg mean total per n weight load size bytes keys dbsize docs documents items objects \
                     rows records entries pgs shards partitions replicas leaders primaries requests hits ops qps rps \
                     connections messages memory mem cpu disk used usage lag offset value rate";

pub(super) fn words_of(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

impl Heading {
    /// `text` is in lower case.
    pub fn of(text: &str) -> Self {
        let words = words_of(text);
        let Some((&last, earlier)) = words.split_last() else {
            return if text == "#" { Self::Label } else { Self::Unknown };
        };
        let has_any = |known: &str| words.iter().any(|word| is_among(word, known));
        let is_a_remainder = text.contains('%') && last.parse::<u32>().is_ok() || words[0] == "mod";
        let numbers_a_name =
            is_among(last, NUMBERINGS) && earlier.last().is_some_and(|word| is_only_a_name(word));
        match words[..] {
            [only] if is_among(only, TIMES) => Self::Time,
            [only] if is_among(only, DETAILS) => Self::Detail,
            _ if has_any(LOADS) => Self::Load,
            _ if is_among(last, PORTS) => Self::Port,
            _ if is_among(last, LABELS) => Self::Label,
            _ if is_among(last, SERVERS) || last == "name" && has_any(SERVERS) => Self::Server,
            _ if is_among(last, NAMES) || is_a_remainder || numbers_a_name => Self::Name,
            _ => Self::Unknown,
        }
    }

    pub fn is_a_name(self) -> bool {
        matches!(self, Self::Server | Self::Name)
    }
}

/// Whether a heading is one word for a node, and so cannot be a node's own name, as `cache-node` could.
pub(super) fn is_only_a_name(text: &str) -> bool {
    is_among(text, SERVERS) || ["name", "id", "shard", "partition"].contains(&text)
}
