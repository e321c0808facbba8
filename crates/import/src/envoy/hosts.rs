//! The hosts of a cluster, and the text that Envoy hashes for each.

use std::net::IpAddr;

use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::error::{Context, Result, bail};
use shardlab_core::spec::whole_number;
use shardlab_core::text::excerpt;

use super::tree::Tree;
use crate::config::{not_modelled, not_modelled_but};

pub(super) fn of(cluster: Tree, warnings: &mut Vec<String>) -> Result<Cluster> {
    let hashes_host_names =
        cluster.find_all("use_hostname_for_hashing").iter().any(|flag| flag.text() == "true");
    let resolves_names =
        cluster.get("type").text().to_uppercase().contains("DNS") || cluster.has("cluster_type");
    let mut nodes = Vec::new();
    for group in cluster.get("load_assignment").get("endpoints").items() {
        if !["", "0"].contains(&group.get("priority").text().as_str()) {
            return Err(not_modelled_but(
                "priority",
                "keep only the hosts of priority 0 in a copy of the file",
            ));
        }
        for entry in group.get("lb_endpoints").items() {
            nodes.push(host(entry, hashes_host_names, resolves_names)?);
        }
    }
    if nodes.is_empty() {
        bail!("it has no `lb_endpoints`; give the file that lists its hosts");
    }
    if !cluster.find_all("healthy_panic_threshold").is_empty() {
        if nodes.iter().any(|node| !node.up) {
            return Err(not_modelled("healthy_panic_threshold"));
        }
        warnings.push(
            "after a failure, Envoy is taken to panic at its default threshold of 50%, not at this one"
                .to_owned(),
        );
    }
    Cluster::new(nodes)
}

fn host(entry: Tree, hashes_host_names: bool, resolves_names: bool) -> Result<Node> {
    let endpoint = entry.get("endpoint");
    let socket = endpoint.get("address").get("socket_address");
    let address = socket.get("address").text();
    let port = socket.get("port_value").text();
    let pipe = endpoint.get("address").get("pipe").get("path").text();
    let parsed = address.parse::<IpAddr>();
    let name = match parsed {
        _ if !pipe.is_empty() => pipe.clone(),
        _ if address.is_empty() || port.is_empty() => {
            bail!("an endpoint has no `address` and `port_value`; add them")
        }
        Ok(IpAddr::V6(address)) => format!("[{address}]:{port}"),
        _ => format!("{address}:{port}"),
    };
    let own_key = entry.get("metadata").get("filter_metadata").get("envoy.lb").get("hash_key").text();
    let mut host_name = endpoint.get("hostname").text();
    if host_name.is_empty() && resolves_names {
        host_name = address;
    }
    let alias = [own_key, if hashes_host_names { host_name } else { String::new() }]
        .into_iter()
        .find(|text| !text.is_empty());
    if alias.is_none() && (hashes_host_names || parsed.is_err() && pipe.is_empty()) {
        bail!(
            "what Envoy hashes for `{}` is not in the file; write its IP address, or its `hostname` under \
             `use_hostname_for_hashing`, in a copy of the file",
            excerpt(&name)
        );
    }
    let weight = match entry.get("load_balancing_weight").text().as_str() {
        "" => 1,
        text => whole_number(text, 1..=u32::MAX.into()).at("load_balancing_weight").at(excerpt(&name))?,
    };
    let up = match entry.get("health_status").text().to_uppercase().as_str() {
        "" | "UNKNOWN" | "HEALTHY" => true,
        "UNHEALTHY" | "DRAINING" | "TIMEOUT" => false,
        other => return Err(not_modelled(&format!("health_status: {other}"))),
    };
    Ok(Node { weight: weight as f64, up, alias, ..Node::new(name) })
}
