//! What every reader of observed loads returns.

use std::collections::{BTreeMap, HashMap};

use shardlab_core::alert::Alert;
use shardlab_core::error::{Result, bail};
use shardlab_core::limits;
use shardlab_core::text::{excerpt, listed};

/// A kind says what a quantity's numbers are, and so what can be asked of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Counts of things that are placed independently, such as keys. Only these can be tested against chance.
    Items,
    /// Whole numbers that the file does not name, which are taken for such counts.
    PresumedItems,
    /// Counts of things that a balancer or an operator deals out, such as shards.
    Dealt,
    Bytes,
    /// The part of the key space that the node holds a copy of, which is the layout itself.
    Ownership,
    /// Any other amount, such as a rate, or a count that was rounded.
    Amount,
    /// A fact about the node that is no load, such as its tokens.
    Detail,
}

/// A quantity is one column of numbers.
#[derive(Clone, Debug)]
pub struct Quantity {
    pub name: String,
    pub kind: Kind,
    /// Whether it gets a verdict unless the user picks others.
    pub is_judged: bool,
    /// Where the file says what each node should hold of it, this is how it says so.
    pub due: Option<Due>,
}

/// A due is what a file's own layout consists of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    Slots,
    Ownership,
    Reweights,
    /// Each node holds some shards, and the shards of one index or topic are taken to be equal.
    Shards,
}

/// A system is where the numbers come from, which decides the advice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum System {
    #[default]
    Unknown,
    Redis,
    Cassandra,
    OpenSearch,
    Kafka,
    Ceph,
}

#[derive(Clone, Debug, Default)]
pub struct ObservedNode {
    pub name: String,
    /// Nodes are compared within their data centre, and shards within their index or topic.
    pub group: Option<String>,
    pub rack: Option<String>,
    pub weight: f64,
    /// A node that is down, joining or the like has that state here, and is not compared.
    pub left_out_as: Option<Absence>,
    /// The share of its disk that is in use.
    pub disk_use: Option<f64>,
    /// The share of its memory limit that is in use, if it is known to evict nothing.
    pub memory_use: Option<f64>,
    /// A quantity that the file does not give for this node is absent.
    pub values: BTreeMap<String, f64>,
    /// What the layout gives this node of each quantity, in any unit that all nodes share.
    pub due: BTreeMap<String, f64>,
}

impl ObservedNode {
    pub fn value(&self, quantity: &str) -> Option<f64> {
        self.values.get(quantity).copied()
    }

    /// Returns one quantity as a share of another, where that is above 0.
    pub(super) fn share(&self, part: &str, whole: &str) -> Option<f64> {
        Some(self.value(part)? / self.value(whole).filter(|&whole| whole > 0.0)?)
    }

    pub(super) fn set(&mut self, quantity: &str, value: impl Into<Option<f64>>) {
        self.values.extend(value.into().map(|value| (quantity.to_owned(), value)));
    }

    pub(super) fn add(&mut self, quantity: &str, value: f64) {
        *self.values.entry(quantity.to_owned()).or_default() += value;
    }

    pub(super) fn add_due(&mut self, quantity: &str, value: f64) {
        *self.due.entry(quantity.to_owned()).or_default() += value;
    }
}

/// Whether a name was blanked out before the output was shared, so that several nodes may have it.
pub(super) fn is_masked(name: &str) -> bool {
    let name = name.to_lowercase();
    ["x.x", "xxx", "**", "redacted", "masked", "hidden"].iter().any(|mask| name.contains(mask))
}

/// Observed loads are the numbers that some tool measured on each node.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub format: &'static str,
    pub system: System,
    pub unit: Unit,
    /// Whether the rows had no names, and are only numbered.
    pub is_unnamed: bool,
    pub quantities: Vec<Quantity>,
    pub nodes: Vec<ObservedNode>,
    /// The shards or partitions, where the file has numbers for those too.
    pub shards: Option<Box<Observed>>,
    pub warnings: Vec<String>,
    /// The dangers that the file shows and the nodes' numbers do not.
    pub alerts: Vec<Alert>,
    /// The share of the slots, shards or partitions that no live node serves.
    pub unserved: f64,
    /// A sentence that says which column was taken for what.
    pub reading: String,
    index_by_name: HashMap<String, usize>,
}

/// A unit is what each row is about.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    #[default]
    Node,
    Master,
    Broker,
    Osd,
    Server,
    Shard,
    Partition,
}

impl Unit {
    /// Whether it is a part of an index or a topic, and not a machine.
    pub fn is_a_part(self) -> bool {
        matches!(self, Self::Shard | Self::Partition)
    }
}

/// An absence is why a node is shown but not compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    Down,
    Joining,
    /// Any other reason, in the tool's own word.
    Other(&'static str),
}

impl Absence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Joining => "joining",
            Self::Other(name) => name,
        }
    }
}

impl Observed {
    pub fn noun(&self) -> &'static str {
        match self.unit {
            Unit::Node => "node",
            Unit::Master => "master",
            Unit::Broker => "broker",
            Unit::Osd => "OSD",
            Unit::Server => "server",
            Unit::Shard => "shard",
            Unit::Partition => "partition",
        }
    }

    pub(super) fn new(format: &'static str, system: System, unit: Unit) -> Self {
        Self { format, system, unit, ..Self::default() }
    }

    /// `source` says where the names come from, and may go on to the numbers.
    pub(super) fn named_by(self, source: &str) -> Self {
        Self { reading: format!("The names are from {source}."), ..self }
    }

    /// Keeps a quantity from being judged, unless the user picks it.
    pub(super) fn leave_unjudged(&mut self, name: &str) {
        for quantity in self.quantities.iter_mut().filter(|quantity| quantity.name == name) {
            quantity.is_judged = false;
        }
    }

    /// Judges the column `owns`, where it gives the layout of another quantity for every node.
    pub(super) fn judge_ownership(&mut self) {
        let mut compared = self.nodes.iter().filter(|node| node.left_out_as.is_none());
        let is_whole = compared.all(|node| !node.due.is_empty() && node.value("owns").is_some());
        for quantity in self.quantities.iter_mut().filter(|quantity| quantity.name == "owns" && is_whole) {
            (quantity.kind, quantity.is_judged) = (Kind::Ownership, true);
        }
    }

    pub(super) fn has_node(&self, name: &str) -> bool {
        self.index_by_name.contains_key(name)
    }

    pub(super) fn judging(mut self, name: &str, kind: Kind, due: Option<Due>) -> Self {
        self.quantities.push(Quantity { name: name.to_owned(), kind, is_judged: true, due });
        self
    }

    pub(super) fn listing(mut self, names: &[&str], kind: Kind) -> Self {
        let listed = |name: &&str| Quantity { name: (*name).to_owned(), kind, is_judged: false, due: None };
        self.quantities.extend(names.iter().map(listed));
        self
    }

    /// Returns the node of this name, which is added if it is new.
    pub(super) fn node(&mut self, name: &str) -> &mut ObservedNode {
        let index = *self.index_by_name.entry(name.to_owned()).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            self.nodes.push(ObservedNode { name: name.to_owned(), weight: 1.0, ..ObservedNode::default() });
        }
        &mut self.nodes[index]
    }

    pub(super) fn new_node(&mut self, name: &str) -> Result<&mut ObservedNode> {
        if self.index_by_name.contains_key(name) {
            bail!("`{}` is listed above already; keep one row for each {}", excerpt(name), self.noun());
        }
        Ok(self.node(name))
    }

    pub fn quantity(&self, name: &str) -> Option<&Quantity> {
        self.quantities.iter().find(|quantity| quantity.name == name)
    }

    /// Drops the quantities that no node has, and puts the nodes in the order of their names.
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.nodes.len() > limits::NODES {
            bail!("there are more than a million {}s; give a part of them", self.noun());
        }
        let nodes = &self.nodes;
        self.quantities.retain(|quantity| nodes.iter().any(|node| node.values.contains_key(&quantity.name)));
        if !self.quantities.iter().any(|quantity| quantity.is_judged) {
            bail!(
                "no {} has a number; give a table of node and number, or a tool's whole output",
                self.noun()
            );
        }
        // A layout that leaves out a node says nothing of the shares.
        for quantity in &mut self.quantities {
            let mut compared = nodes
                .iter()
                .filter(|node| node.left_out_as.is_none() && node.values.contains_key(&quantity.name));
            quantity.due.take_if(|_| compared.any(|node| !node.due.contains_key(&quantity.name)));
        }
        self.nodes
            .sort_by(|a, b| a.group.cmp(&b.group).then(alphanumeric_sort::compare_str(&a.name, &b.name)));
        self.index_by_name = (0..).zip(&self.nodes).map(|(index, node)| (node.name.clone(), index)).collect();
        self.shards.take_if(|shards| shards.finish().is_err());
        Ok(())
    }

    /// Adds another file, which has further nodes or further quantities.
    pub fn join(&mut self, other: Self) -> Result<()> {
        if other.shards.is_some() && self.shards.is_some() {
            bail!("an earlier file lists shards too; judge each file by itself");
        }
        let shares_a_node = other.nodes.iter().any(|node| self.index_by_name.contains_key(&node.name));
        let shares_a_quantity =
            other.quantities.iter().any(|quantity| self.quantity(&quantity.name).is_some());
        if !shares_a_node && !shares_a_quantity {
            let names: Vec<_> = self.nodes.iter().map(|node| node.name.as_str()).collect();
            bail!(
                "it shares no node and no quantity with the files before it, which have {}; use the same names",
                listed(&names)
            );
        }
        for quantity in other.quantities {
            match self.quantities.iter_mut().find(|known| known.name == quantity.name) {
                None => self.quantities.push(quantity),
                Some(known) if known.kind != quantity.kind => known.kind = Kind::Amount,
                Some(_) => {}
            }
        }
        for node in other.nodes {
            let known = self.node(&node.name);
            if let Some(name) = node.values.keys().find(|name| known.values.contains_key(*name)) {
                bail!(
                    "an earlier file gives `{}` for `{}` too; give each file's numbers a heading of their own",
                    excerpt(name),
                    excerpt(&node.name)
                );
            }
            if known.weight == 1.0 {
                known.weight = node.weight;
            }
            known.group = known.group.take().or(node.group);
            known.rack = known.rack.take().or(node.rack);
            known.left_out_as = known.left_out_as.or(node.left_out_as);
            known.disk_use = known.disk_use.or(node.disk_use);
            known.memory_use = known.memory_use.or(node.memory_use);
            known.values.extend(node.values);
            known.due.extend(node.due);
        }
        if self.system == System::Unknown {
            self.system = other.system;
        }
        self.alerts.extend(other.alerts);
        self.unserved = self.unserved.max(other.unserved);
        self.shards = self.shards.take().or(other.shards);
        self.finish()
    }
}
