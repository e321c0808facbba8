//! Finds each observed node among the nodes of a config.

use std::collections::{HashMap, HashSet};

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Result, bail};
use shardlab_core::text::{excerpt, listed};
use shardlab_import::loads::{Absence, Observed, Unit};

/// Returns the index in `cluster` of each observed node, which takes its weight and state from there.
///
/// A node that the cluster lacks is left out, with a warning. Such a mismatch is returned too.
pub(super) fn match_nodes(
    observed: &mut Observed,
    cluster: &Cluster,
) -> Result<(Vec<Option<usize>>, Option<String>)> {
    let configured: Vec<_> = cluster.nodes().iter().map(|node| node.name.as_str()).collect();
    let matches = if observed.is_unnamed {
        if observed.nodes.len() != cluster.len() {
            bail!(
                "there are {} numbers for {} nodes; write each node's name before its number",
                observed.nodes.len(),
                cluster.len()
            );
        }
        let order = listed(&configured);
        observed.warnings.push(format!("the numbers have no names, and are taken in the order {order}"));
        (0..cluster.len()).map(Some).collect::<Vec<_>>()
    } else {
        by_name(observed, cluster)
    };

    let names = observed.nodes.iter().map(|node| node.name.as_str());
    let strangers: Vec<_> =
        names.zip(&matches).filter(|(_, found)| found.is_none()).map(|pair| pair.0).collect();
    if strangers.len() == matches.len() {
        bail!(
            "the loads are of {}, but the nodes are {}; use the same names in both",
            listed(&strangers),
            listed(&configured)
        );
    }
    // An exporter reports the replicas too, which have no share of their own.
    let standbys: HashSet<&str> =
        cluster.nodes().iter().flat_map(|node| &node.standbys).map(|name| host(name)).collect();
    let strangers: Vec<_> = strangers.into_iter().filter(|name| !standbys.contains(host(name))).collect();
    let mut warnings = Vec::new();
    if !strangers.is_empty() {
        warnings.push(format!("left out, as the config has no such node: {}", listed(&strangers)));
    }
    let mut lacks_load: Vec<_> = cluster.nodes().iter().map(|node| node.up && node.weight > 0.0).collect();
    for &found in matches.iter().flatten() {
        lacks_load[found] = false;
    }
    let missing: Vec<_> =
        configured.iter().zip(lacks_load).filter(|pair| pair.1).map(|pair| *pair.0).collect();
    if !missing.is_empty() {
        warnings.push(format!("no load is given for {}; the rest are compared", listed(&missing)));
    }
    let mismatch = (!warnings.is_empty()).then(|| "the rows are not those of the config's nodes".to_owned());
    observed.warnings.extend(warnings);
    let has_row: HashSet<usize> = matches.iter().flatten().copied().collect();
    for (index, node) in cluster.nodes().iter().enumerate() {
        if !node.up && node.weight > 0.0 && !has_row.contains(&index) {
            let text = format!("{} is down.", excerpt(&node.name));
            observed.alerts.push(Alert::of_node(AlertKind::Down, &node.name, text));
        }
    }

    let has_weights = cluster.nodes().iter().any(|node| node.weight != 1.0);
    for (node, found) in observed.nodes.iter_mut().zip(&matches) {
        let Some(configured) = found.map(|found| &cluster.nodes()[found]) else {
            node.left_out_as.get_or_insert(Absence::Other("not in the config"));
            continue;
        };
        if has_weights {
            node.weight = configured.weight;
        }
        if !configured.up {
            node.left_out_as.get_or_insert(Absence::Down);
        }
        node.rack = node.rack.take().or(configured.zone.clone());
        node.group = node.group.take().or(configured.datacenter.as_deref().map(str::to_owned));
    }
    Ok((matches, mismatch))
}

/// Tries whole names, then aliases, then hosts, since an exporter reports a node under a port of its own.
fn by_name(observed: &Observed, cluster: &Cluster) -> Vec<Option<usize>> {
    let names: Vec<_> = observed.nodes.iter().map(|node| node.name.as_str()).collect();
    let configured = || cluster.nodes().iter();
    let mut rounds: Vec<(Vec<&str>, Vec<&str>)> = vec![
        (names.clone(), configured().map(|node| node.name.as_str()).collect()),
        (names.clone(), configured().map(|node| node.alias.as_deref().unwrap_or_default()).collect()),
        (
            names.iter().map(|name| address(name)).collect(),
            configured().map(|node| address(&node.name)).collect(),
        ),
        (names.iter().map(|name| host(name)).collect(), configured().map(|node| host(&node.name)).collect()),
    ];
    if observed.unit == Unit::Partition && cluster.is_named_by_number() {
        let numbers = names.iter().map(|name| name.rsplit(['-', ':']).next().unwrap_or(name));
        rounds.push((numbers.collect(), rounds[0].1.clone()));
    }
    let mut matches = vec![None; names.len()];
    let mut is_taken = vec![false; cluster.len()];
    for (ours, theirs) in rounds {
        let theirs = unique(&theirs);
        for (name, node) in unique(&ours) {
            if let Some(&found) =
                theirs.get(&name).filter(|&&found| matches[node].is_none() && !is_taken[found])
            {
                (matches[node], is_taken[found]) = (Some(found), true);
            }
        }
    }
    matches
}

/// Returns the index of each name that stands only once, in any letter case.
fn unique(names: &[&str]) -> HashMap<String, usize> {
    let mut indices = HashMap::new();
    for (index, name) in names.iter().enumerate() {
        indices.entry(name.to_lowercase()).and_modify(|known| *known = None).or_insert(Some(index));
    }
    indices.into_iter().filter_map(|(name, index)| Some((name, index?))).collect()
}

fn address(name: &str) -> &str {
    name.split_once("://").map_or(name, |(_, address)| address)
}

fn host(name: &str) -> &str {
    let address = address(name);
    match address.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() && (!host.contains(':') || host.ends_with(']')) => {
            host.trim_matches(['[', ']'])
        }
        _ => address,
    }
}
