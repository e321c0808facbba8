//! Finds the nodes that the WHO of a change stands for.

use super::count::Count;
use super::{Cluster, Node, random_nodes};
use crate::error::{Result, bail, error, unknown};
use crate::text::{counted, excerpt, grouped};
use crate::trial::Trial;

/// The nodes among which `random` and `K@…` pick.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Among {
    All,
    Up,
    Live,
    Down,
}

/// `Who` is the text after a change's verb, as it reads on one cluster.
pub(super) enum Who {
    Node(usize),
    Busiest,
    Several(Count, Order),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    First,
    Last,
    Random,
}

impl Who {
    /// A node's name wins over the words for a position, those over an alias, and an alias over the rest.
    pub fn read(text: &str, cluster: &Cluster) -> Result<Self> {
        if let Some(index) = cluster.nodes.iter().position(|node| node.name == text) {
            return Ok(Self::Node(index));
        }
        match text {
            "first" => return Ok(Self::Node(0)),
            "middle" => return Ok(Self::Node(cluster.len() / 2)),
            "last" => return Ok(Self::Node(cluster.len() - 1)),
            "busiest" => return Ok(Self::Busiest),
            _ => {}
        }
        if let Some(index) = cluster.nodes.iter().position(|node| node.other_name() == Some(text)) {
            return Ok(Self::Node(index));
        }
        if text == "random" {
            return Ok(Self::Several(Count::Nodes(1), Order::Random));
        }
        match text.rsplit_once('@').map(|(count, order)| (count, order.trim())) {
            Some((count, "first")) => Ok(Self::Several(count.parse()?, Order::First)),
            Some((count, "last")) => Ok(Self::Several(count.parse()?, Order::Last)),
            Some((count, "random")) => Ok(Self::Several(count.parse()?, Order::Random)),
            Some((count, order)) if count.parse::<Count>().is_ok() => {
                Err(unknown("order of nodes", order, ["first", "last", "random"]))
            }
            _ => {
                let text = excerpt(text);
                let example = excerpt(&cluster.nodes[0].name);
                bail!(
                    "no node is named `{text}`; use a name such as `{example}`, or first, middle, last, busiest or \
                     random; for several nodes write 3@first, 3@last or 10%@random"
                )
            }
        }
    }

    /// Returns the nodes in the order in which they are taken. `busiest` is the node with most keys, if that is known.
    pub fn nodes(
        &self,
        among: Among,
        cluster: &Cluster,
        busiest: Option<usize>,
        trial: Trial,
    ) -> Result<Vec<usize>> {
        let (count, order) = match *self {
            Self::Node(index) => return Ok(vec![index]),
            Self::Busiest => {
                let node =
                    busiest.ok_or_else(|| error!("`busiest` needs keys to go by; name the node instead"));
                return Ok(vec![node?]);
            }
            Self::Several(count, order) => (count.on(cluster), order),
        };
        // Otherwise chance would also settle how many nodes stay live.
        let among = if order == Order::Random && among != Among::Down { Among::Live } else { among };
        let candidates = among.nodes_of(cluster);
        if count > candidates.len() {
            bail!(
                "that is {}, of {} {}; pick fewer",
                counted(count as u64, "node"),
                grouped(candidates.len() as u64),
                among.description()
            );
        }
        Ok(match order {
            Order::First => candidates[..count].to_vec(),
            Order::Last => candidates.into_iter().rev().take(count).collect(),
            Order::Random => random_nodes::pick(&candidates, count, cluster.past.nodes_picked, trial),
        })
    }
}

impl Among {
    pub fn nodes_of(self, cluster: &Cluster) -> Vec<usize> {
        let is_candidate = |node: &Node| match self {
            Self::All => true,
            Self::Up => node.up,
            Self::Live => node.is_live(),
            Self::Down => !node.up,
        };
        (0..cluster.len()).filter(|&index| is_candidate(&cluster.nodes[index])).collect()
    }

    fn description(self) -> &'static str {
        match self {
            Self::All => "in the cluster",
            Self::Up => "that are up",
            Self::Live => "that are live",
            Self::Down => "that are down",
        }
    }
}
