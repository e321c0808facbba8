//! Knows the output of the tools that give a number for each node.

/// Whether a word could be the id of a node in a Redis Cluster.
pub fn is_node_id(word: impl AsRef<[u8]>) -> bool {
    word.as_ref().len() == 40 && word.as_ref().iter().all(u8::is_ascii_hexdigit)
}

/// A tool is a command whose output cannot be mistaken for anything else.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    RedisCluster,
    NodetoolStatus,
    NodetoolRing,
    CatShards,
    CatAllocation,
    KafkaTopics,
    KafkaLogDirs,
    KafkaConsumerGroups,
    HaproxyStat,
    CephOsdDf,
    Prometheus,
    Grafana,
}

/// The output is known by one of this many lines at its top.
const TOP_LINES: usize = 40;

impl Tool {
    pub fn that_wrote(text: &str) -> Option<Self> {
        text.lines().filter(|line| !line.trim().is_empty()).take(TOP_LINES).find_map(Self::of_line)
    }

    fn of_line(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split_whitespace().take(24).collect();
        let has_words = |wanted: &[&str]| wanted.iter().all(|word| words.contains(word));
        let has_parts = |wanted: &[&str]| wanted.iter().all(|part| line.contains(part));
        let is_json_field =
            |name: &str| line.trim_start().starts_with(['[', '{', '"']) && line.contains(name);
        let is_size = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('b');
        let lower = String::from_iter(line.chars().take(8)).to_lowercase();
        Some(match words[..] {
            _ if has_parts(&["...) -> ", " keys | ", " slots | "]) => Self::RedisCluster,
            ["--", "Address", "Load", ..] => Self::NodetoolStatus,
            ["Address", "Rack", "Status", "State", ..] => Self::NodetoolRing,
            [_, _, "p" | "r", "STARTED" | "RELOCATING" | "INITIALIZING" | "UNASSIGNED", ..] => {
                Self::CatShards
            }
            _ if has_words(&["shard", "prirep"]) || is_json_field("\"prirep\"") => Self::CatShards,
            _ if has_words(&["shards", "node"]) && line.contains(" disk.") => Self::CatAllocation,
            _ if is_json_field("\"disk.indices\"") || is_json_field("\"disk.used\"") => Self::CatAllocation,
            [shards, ref rest @ ..]
                if shards.parse::<u32>().is_ok() && rest.iter().filter(|word| is_size(word)).count() >= 4 =>
            {
                Self::CatAllocation
            }
            [first, ..]
                if first.starts_with("Topic:")
                    && (has_words(&["Replicas:"]) || line.contains("PartitionCount:")) =>
            {
                Self::KafkaTopics
            }
            _ if is_json_field("\"logDirs\"") => Self::KafkaLogDirs,
            _ if has_words(&["PARTITION", "LOG-END-OFFSET", "LAG"]) => Self::KafkaConsumerGroups,
            _ if ["pxname", "svname"].iter().all(|word| line.to_lowercase().contains(word))
                && !line.contains('{') =>
            {
                Self::HaproxyStat
            }
            _ if has_words(&["ID", "WEIGHT", "REWEIGHT", "SIZE"]) => Self::CephOsdDf,
            _ if is_json_field("\"resultType\"") => Self::Prometheus,
            // A table of keys may start with a time too, but then it has a column of keys.
            _ if lower.starts_with("\"time\"")
                && line.starts_with("\"T")
                && line.matches('"').count() >= 6
                && !line.to_lowercase().contains("\"key\"")
                && !line.contains("\":") =>
            {
                Self::Grafana
            }
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::RedisCluster => "redis-cli --cluster",
            Self::NodetoolStatus => "nodetool status",
            Self::NodetoolRing => "nodetool ring",
            Self::CatShards => "_cat/shards",
            Self::CatAllocation => "_cat/allocation",
            Self::KafkaTopics => "kafka-topics --describe",
            Self::KafkaLogDirs => "kafka-log-dirs",
            Self::KafkaConsumerGroups => "kafka-consumer-groups --describe",
            Self::HaproxyStat => "HAProxy's show stat",
            Self::CephOsdDf => "ceph osd df",
            Self::Prometheus => "a Prometheus query",
            Self::Grafana => "Grafana",
        }
    }
}
