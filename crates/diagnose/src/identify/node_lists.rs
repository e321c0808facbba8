//! The ways in which a client's own list of nodes may differ from the one in the nodes file.

use std::cmp::Reverse;

use shardlab_core::cluster::{Cluster, NO_OWNER, Node};
use shardlab_core::scheme::Scheme;

use crate::search::KnownOwners;

/// A node list is the user's nodes as some client may know them.
#[derive(Clone)]
pub(super) struct NodeList {
    pub cluster: Cluster,
    /// For each node, its index in the user's own list.
    pub own_indices: Vec<u32>,
    pub difference: Option<ListDifference>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ListDifference {
    WithoutPorts,
    WithPort(&'static str),
    Sorted,
    Reversed,
    /// The order was worked out from the keys.
    Inferred,
}

/// These are the ports of memcached and of Redis.
const DEFAULT_PORTS: [&str; 2] = ["11211", "6379"];

fn host_of(name: &str) -> Option<&str> {
    name.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map(|(host, _)| host)
}

impl NodeList {
    /// Returns the list as it was given, and then each usual variation that differs from it.
    pub fn usual_ones(cluster: &Cluster) -> Vec<Self> {
        let in_order: Vec<_> = (0..cluster.len() as u32).collect();
        let name_of = |&node: &u32| cluster.nodes()[node as usize].name.as_str();
        let mut lists =
            vec![Self { cluster: cluster.clone(), own_indices: in_order.clone(), difference: None }];
        if in_order.iter().map(name_of).all(|name| host_of(name).is_some()) {
            let rename = |name: &str| host_of(name).unwrap_or(name).to_owned();
            lists.extend(Self::renamed(cluster, ListDifference::WithoutPorts, rename));
        } else if in_order.iter().map(name_of).any(|name| name.parse::<u64>().is_err()) {
            for port in DEFAULT_PORTS {
                let rename = |name: &str| {
                    if host_of(name).is_some() { name.to_owned() } else { format!("{name}:{port}") }
                };
                lists.extend(Self::renamed(cluster, ListDifference::WithPort(port), rename));
            }
        }
        let mut sorted = in_order.clone();
        sorted.sort_by_key(name_of);
        lists.extend(Self::reordered(cluster, ListDifference::Sorted, sorted));
        lists.extend(Self::reordered(
            cluster,
            ListDifference::Reversed,
            in_order.into_iter().rev().collect(),
        ));
        lists
    }

    /// It is `None` if two nodes would have one name.
    fn renamed(
        cluster: &Cluster,
        difference: ListDifference,
        rename: impl Fn(&str) -> String,
    ) -> Option<Self> {
        let nodes = cluster.nodes().iter().map(|node| Node { name: rename(&node.name), ..node.clone() });
        let own_indices = (0..cluster.len() as u32).collect();
        Some(Self { cluster: Cluster::new(nodes.collect()).ok()?, own_indices, difference: Some(difference) })
    }

    /// It is `None` if the order is the given one.
    fn reordered(cluster: &Cluster, difference: ListDifference, own_indices: Vec<u32>) -> Option<Self> {
        if own_indices.is_sorted() {
            return None;
        }
        let nodes = own_indices.iter().map(|&node| cluster.nodes()[node as usize].clone());
        Some(Self { cluster: Cluster::new(nodes.collect()).ok()?, own_indices, difference: Some(difference) })
    }

    /// Gives each place in the list to the node that has most of the keys which were `predicted` for that place.
    /// Also returns how many keys then agree, if the scheme goes by nothing but places.
    pub fn inferred(cluster: &Cluster, predicted: &[u32], known: &KnownOwners) -> Option<(Self, usize)> {
        let mut pairs: Vec<_> =
            predicted.iter().zip(&known.owners).filter(|(place, _)| **place != NO_OWNER).collect();
        pairs.sort_unstable();
        let mut commonest_first: Vec<_> = pairs.chunk_by(|a, b| a == b).collect();
        commonest_first.sort_by_key(|keys| Reverse(keys.len()));
        let mut node_at = vec![None; cluster.len()];
        let mut is_placed = vec![false; cluster.len()];
        let mut agreed = 0;
        for keys in commonest_first {
            let (&place, &node) = keys[0];
            if node_at[place as usize].is_none() && !is_placed[node as usize] {
                (node_at[place as usize], is_placed[node as usize]) = (Some(node), true);
                agreed += keys.len();
            }
        }
        let mut others = (0..cluster.len() as u32).filter(|&node| !is_placed[node as usize]);
        let order = node_at.into_iter().map(|node| node.or_else(|| others.next())).collect::<Option<_>>()?;
        Some((Self::reordered(cluster, ListDifference::Inferred, order)?, agreed))
    }

    /// Whether the difference could change what `scheme` does.
    pub fn matters_to(&self, scheme: &Scheme) -> bool {
        let properties = scheme.properties();
        match self.difference {
            None => true,
            Some(ListDifference::WithoutPorts | ListDifference::WithPort(_)) => {
                properties.claims.order_free || properties.uses_alias
            }
            Some(_) => !properties.claims.order_free,
        }
    }

    /// Turns indices into this list into those of the user's own.
    pub fn in_own_indices(&self, mut owners: Vec<u32>) -> Vec<u32> {
        for owner in owners.iter_mut().filter(|owner| **owner != NO_OWNER) {
            *owner = self.own_indices[*owner as usize];
        }
        owners
    }

    /// Says how the list differs from the nodes file.
    pub fn description(&self) -> Option<String> {
        Some(match self.difference? {
            ListDifference::WithoutPorts => "the names without their ports".to_owned(),
            ListDifference::WithPort(port) => format!("the names with `:{port}`"),
            ListDifference::Sorted => "the nodes sorted by name".to_owned(),
            ListDifference::Reversed => "the nodes in reverse".to_owned(),
            ListDifference::Inferred => "the nodes in another order".to_owned(),
        })
    }
}
