//! The output of `kafka-topics --describe`.

use std::collections::{BTreeMap, BTreeSet};

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::text::{counted, excerpt};

use super::config::{Config, Input, Listing, Reader, pick};
use super::partition_list::{self, ListedPartition, PartitionList, partition_number};

pub(super) const READER: Reader = Reader {
    what: "the output of `kafka-topics --describe`",
    recognises: |text| {
        text.lines().any(|line| {
            line.starts_with("Topic:") && (line.contains("Replicas:") || line.contains("PartitionCount:"))
        })
    },
    has_pools: true,
    read,
};

#[derive(Default)]
pub(super) struct Topic {
    name: String,
    /// What the topic's own line says, if it has one.
    partition_count: Option<usize>,
    pub partitions: PartitionList,
    /// The replication factor of each partition, less any replicas that are on their way out.
    factors: Vec<usize>,
    under_replicated: u64,
    /// A broker for each replica that is out of sync, less those that a reassignment is still making.
    lagging: Vec<String>,
    being_reassigned: u64,
}

/// Returns the word after `name`, which ends in a colon. Tabs may have become spaces in a paste.
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let starts_a_word = |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with(char::is_whitespace);
    let (at, _) = line.match_indices(name).find(starts_a_word)?;
    let value = line[at + name.len()..].split_whitespace().next().unwrap_or_default();
    Some(if value.ends_with(':') { "" } else { value })
}

fn brokers(list: &str) -> Result<Vec<String>> {
    let ids: Vec<_> = list.split(',').filter(|id| !id.is_empty()).map(str::to_owned).collect();
    if let Some(id) = ids.iter().find(|id| id.parse::<u32>().is_err()) {
        bail!("`{}` is not a broker's id; save the output again, unedited", excerpt(id));
    }
    Ok(ids)
}

pub(super) fn topics(text: &str) -> Result<BTreeMap<String, Topic>> {
    let mut topics: BTreeMap<String, Topic> = BTreeMap::new();
    for (line, text) in (1..).zip(text.lines()) {
        let Some(name) = field(text, "Topic:") else { continue };
        let topic =
            topics.entry(name.to_owned()).or_insert_with(|| Topic { name: name.into(), ..Topic::default() });
        topic.read_line(text, line).at_line(line)?;
    }
    Ok(topics)
}

fn read(input: &Input) -> Result<Config> {
    let topics = topics(input.text)?;
    // A broker that holds none of this topic is still one that could.
    let all_partitions = topics.values().flat_map(|topic| topic.partitions.values());
    let brokers = BTreeSet::from_iter(all_partitions.flat_map(|partition| partition.holders.clone()));
    let in_no_isr = brokers_in_no_isr(&brokers, &topics);
    let mut topic = pick(topics.into_iter().collect::<Vec<_>>(), input.pool, "topic")?;

    let count = topic.check_complete()?;
    topic.factors.sort_unstable();
    let rf = topic.factors[topic.factors.len() / 2].max(1);
    Ok(Config {
        balance_factor: None,
        proxy: None,
        cluster: partition_list::cluster_of(brokers, &topic.partitions, &in_no_isr)?,
        scheme: format!("kafka-cluster:partitions={count},rf={rf}").parse()?,
        warnings: topic.warnings(),
        alerts: alerts(&[&topic]),
        listing: Some(Listing {
            pool: Some(topic.name),
            held: &["partitions", "rf"],
            assumed: &["partitioner"],
        }),
    })
}

/// Returns an alert for each broker that has replicas out of sync.
pub(super) fn alerts(topics: &[&Topic]) -> Vec<Alert> {
    let mut lagging: BTreeMap<&String, u64> = BTreeMap::new();
    for broker in topics.iter().flat_map(|topic| &topic.lagging) {
        *lagging.entry(broker).or_default() += 1;
    }
    let mut alerts = Vec::new();
    for (broker, count) in lagging {
        let partitions = topics.iter().flat_map(|topic| topic.partitions.values());
        let held = partitions.filter(|partition| partition.holders.contains(broker)).count() as u64;
        let text = if count == held {
            format!("Broker {broker} is in no ISR, so it is down or far behind, and can lead nothing.")
        } else {
            format!(
                "Broker {broker} is out of sync in {count} of its {}, and cannot lead those.",
                counted(held, "partition")
            )
        };
        alerts.push(Alert::of_node(AlertKind::OutOfSync, broker, text));
    }
    alerts
}

/// Kafka keeps the last member in the ISR of an offline partition, though that broker is down.
fn brokers_in_no_isr(brokers: &BTreeSet<String>, topics: &BTreeMap<String, Topic>) -> BTreeSet<String> {
    let mut left = brokers.clone();
    let partitions = topics.values().flat_map(|topic| topic.partitions.values());
    for partition in partitions.filter(|partition| partition.leader.is_some()) {
        for broker in partition.holders.iter().filter(|broker| !partition.out_of_sync.contains(broker)) {
            left.remove(broker);
        }
    }
    left
}

impl Topic {
    /// Returns the count of partitions, if all of them are listed.
    pub fn check_complete(&self) -> Result<usize> {
        let last_listed = self.partitions.keys().last().map_or(1, |&last| last as usize + 1);
        let count = self.partition_count.unwrap_or(0).max(last_listed);
        partition_list::check_complete(&self.partitions, count, "partition")?;
        Ok(count)
    }

    fn read_line(&mut self, text: &str, line: usize) -> Result<()> {
        if let Some(count) = field(text, "PartitionCount:") {
            self.partition_count = Some(partition_number(count, "partition")? as usize);
            return Ok(());
        }
        let [Some(number), Some(leader), Some(replicas), Some(in_sync)] =
            ["Partition:", "Leader:", "Replicas:", "Isr:"].map(|name| field(text, name))
        else {
            bail!("this line of a partition is not whole; save the output again, unedited");
        };
        let number = partition_number(number, "partition")?;
        let holders = brokers(replicas)?;
        let leader = (leader != "none" && leader != "-1").then(|| leader.to_owned());
        if holders.is_empty() || leader.as_ref().is_some_and(|leader| !holders.contains(leader)) {
            bail!("the leader is not among the replicas; save the output again, unedited");
        }
        let is_reassigned = text.contains("Adding Replicas:");
        let leaving = brokers(field(text, "Removing Replicas:").unwrap_or_default())?;
        self.being_reassigned += u64::from(is_reassigned);
        let in_sync = brokers(in_sync)?;
        let out_of_sync: Vec<_> =
            holders.iter().filter(|broker| !in_sync.contains(broker)).cloned().collect();
        self.under_replicated += u64::from(!is_reassigned && !out_of_sync.is_empty());
        let joining = brokers(field(text, "Adding Replicas:").unwrap_or_default())?;
        self.lagging.extend(out_of_sync.iter().filter(|broker| !joining.contains(broker)).cloned());
        self.factors.push(holders.len().saturating_sub(leaving.len()));
        if let Some(first) =
            self.partitions.insert(number, ListedPartition { line, holders, leader, out_of_sync })
        {
            bail!("partition {number} is on line {} too; keep one listing in the file", first.line);
        }
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        let offline = self.partitions.values().filter(|partition| partition.leader.is_none()).count() as u64;
        let troubles = [
            (offline, "offline, with no leader"),
            (
                self.under_replicated,
                "under-replicated; replicas that are out of sync count as load, but cannot take over",
            ),
            (self.being_reassigned, "in a reassignment; both the old and the new replicas are counted"),
        ];
        let mut warnings = Vec::new();
        for (count, trouble) in troubles.into_iter().filter(|&(count, _)| count > 0) {
            warnings.push(format!("{} {trouble}", counted(count, "partition")));
        }
        if self.partition_count.is_none() {
            warnings.push("no line gives the PartitionCount, so the last partition listed is taken for the topic's last".into());
        }
        warnings
    }
}
