//! `CLUSTER NODES` output and `nodes.conf`.

use std::collections::HashSet;

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::cluster::{Cluster, Holdings, Node, slot_owners};
use shardlab_core::error::Result;
use shardlab_core::input::tool_output::is_node_id;
use shardlab_core::scheme::REDIS_SLOTS;
use shardlab_core::text::{counted, excerpt};

use super::cluster_nodes::{ListedNode, listed_nodes};
use super::config::{Config, Input, Reader};

pub(super) const READER: Reader = Reader {
    what: "the output of CLUSTER NODES",
    recognises: |text| text.lines().any(is_about_a_node),
    has_pools: false,
    read,
};

fn is_about_a_node(line: &str) -> bool {
    let fields: Vec<&str> = line.split_whitespace().collect();
    // Other configs hold SHA-1 digests too, but nginx ends such a line with a semicolon.
    matches!(fields[..], [id, address, _, ..] if is_node_id(id) && address.contains(':'))
        && !line.contains(';')
}

fn read(input: &Input) -> Result<Config> {
    let (mut masters, replicas): (Vec<_>, Vec<_>) =
        listed_nodes(input.text)?.into_iter().partition(ListedNode::is_master);
    // redis-cli sees the node that it asked first, and then the others in the order of the file.
    masters.sort_by_key(|master| !master.is_myself());
    rename_stale_masters(&mut masters);

    let mut warnings = Vec::new();
    let migrating: usize = masters.iter().map(|master| master.marks.len()).sum();
    if migrating > 0 {
        let slots = counted(migrating as u64, "slot");
        warnings.push(format!(
            "{slots} in migration; each is counted with its old master, though some keys may have left"
        ));
    }
    let alerts = masters.iter().chain(&replicas).filter_map(alert_of).collect();
    let mut cluster = Cluster::new(masters.into_iter().map(|master| node_of(master, &replicas)).collect())?;
    let unassigned = slot_owners(&cluster, REDIS_SLOTS)?.iter().filter(|owner| owner.is_none()).count();
    if unassigned > 0 {
        warnings
            .push(format!("{} unassigned, so some keys have no owner", counted(unassigned as u64, "slot")));
        cluster = cluster.with_unassigned_slots();
    }
    Ok(Config { alerts, ..Config::new("redis-cluster".parse()?, cluster, warnings) })
}

/// A master that has failed is down in the cluster, and gets its alert from there.
fn alert_of(node: &ListedNode) -> Option<Alert> {
    let name = excerpt(&node.address);
    let text = if node.is_suspected() {
        format!("{name} does not answer the node that wrote the listing, and may be down.")
    } else if node.has_failed() && !node.is_master() {
        format!("The replica {name} is down, so it cannot take over from its master.")
    } else {
        return None;
    };
    Some(Alert::of_node(AlertKind::Down, &node.address, text))
}

fn node_of(master: ListedNode, replicas: &[ListedNode]) -> Node {
    let own = replicas.iter().filter(|replica| replica.master.as_ref() == Some(&master.id));
    let standbys =
        own.filter(|replica| replica.could_take_over()).map(|replica| replica.address.clone()).collect();
    let node =
        Node { up: !master.has_failed(), standbys, line: Some(master.line), ..Node::new(master.address) };
    node.with_holdings(Holdings { slots: master.slots, ..Holdings::default() })
}

/// A master that failed stays listed after its address has gone or been reused. Its id tells it apart.
fn rename_stale_masters(masters: &mut [ListedNode]) {
    let (live, stale): (Vec<_>, Vec<_>) = masters
        .iter_mut()
        .partition(|master| !master.has_failed() && !master.is_suspected() && master.address != ":0");
    let mut taken: HashSet<String> = live.iter().map(|master| master.address.clone()).collect();
    for master in stale {
        if !taken.insert(master.address.clone()) {
            master.address = format!("{}/{}", master.address, master.id);
        }
    }
}
