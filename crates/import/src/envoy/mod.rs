//! Envoy's static config, as YAML or JSON.

mod hosts;
mod listeners;
mod tree;

use std::sync::Arc;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::scheme::Scheme;
use shardlab_core::spec::{Spec, whole_number};
use shardlab_core::text::excerpt;

use self::tree::Tree;
use super::config::{Config, Input, Reader, not_modelled, not_modelled_but, pick};

pub(super) const READER: Reader = Reader {
    what: "Envoy's config with `clusters`",
    recognises: |text| {
        let has_field =
            |name: &str| text.contains(&format!("{name}:")) || text.contains(&format!("\"{name}\""));
        ["lb_policy", "lbPolicy", "lb_endpoints", "lbEndpoints", "static_resources"]
            .into_iter()
            .any(has_field)
    },
    has_pools: true,
    read,
};

/// Each of these, anywhere in a cluster, makes it choose hosts in a way that is not modelled.
const NOT_MODELLED: [&str; 2] = ["locality_weighted_lb_config", "lb_subset_config"];

const BALANCE_FACTOR: &str = "hash_balance_factor";

/// A balancer is a cluster's way of hashing.
struct Balancer<'a> {
    kind: &'static str,
    settings: Tree<'a>,
    options: &'static [&'static str],
}

fn read(input: &Input) -> Result<Config> {
    let document = tree::parse(input.text)?;
    let root = Tree::of(&document);
    let resources = root.get("static_resources").or(root);
    // A cluster may have been cut out of its file, alone or in its list.
    let mut clusters = resources.get("clusters").or(root).items();
    clusters.extend(Some(root).filter(|root| root.has("load_assignment")));
    let is_wanted = |cluster: &Tree| input.pool.is_some() || balancer_of(*cluster).is_some();
    if !clusters.is_empty() && !clusters.iter().any(is_wanted) {
        bail!(
            "no cluster has `lb_policy: RING_HASH` or `MAGLEV`, so keys have no fixed host; set one of those"
        );
    }
    clusters.retain(is_wanted);
    let named = clusters.into_iter().map(|cluster| (cluster.get("name").text(), cluster));
    let cluster = pick(named.collect(), input.pool, "cluster")?;
    let name = cluster.get("name").text();
    read_cluster(cluster, &name, resources.get("listeners")).at(format_args!("cluster `{}`", excerpt(&name)))
}

fn read_cluster(cluster: Tree, name: &str, listeners: Tree) -> Result<Config> {
    let Some(balancer) = balancer_of(cluster) else {
        bail!("it does not hash, so keys have no fixed host; set `lb_policy: RING_HASH` or `MAGLEV`");
    };
    if let Some(setting) = NOT_MODELLED.into_iter().find(|setting| !cluster.find_all(setting).is_empty()) {
        return Err(not_modelled(setting));
    }
    if !cluster.has("load_assignment") {
        let fix = "write the hosts that it has now as a `load_assignment` in a copy of the file";
        return Err(not_modelled_but("a cluster that discovers its hosts", fix));
    }
    let mut spec: Spec = balancer.kind.parse()?;
    for option in balancer.options.iter().filter(|option| balancer.settings.has(option)) {
        let value = balancer.settings.get(option).text().to_lowercase();
        if value != "default_hash" {
            spec = spec.with(option, &value);
        }
    }
    let usage = listeners::usage_of(name, listeners)?;
    for (option, value) in usage.options {
        spec = spec.with(option, value);
    }
    let mut warnings = usage.warnings;
    let nodes = hosts::of(cluster, &mut warnings)?;
    let config = Config::new(Scheme::from_spec(&spec)?, nodes, warnings)
        .with_balance_factor(BALANCE_FACTOR, balance_factor(cluster, &balancer)?);
    let Some(key) = usage.key else { return Ok(config) };
    let mut proxy = config.proxy_hashing(key);
    if let Some(reach) = usage.reach {
        proxy.router = Some(Arc::new(move |_| reach.clone()));
    }
    Ok(Config { proxy: Some(Arc::new(proxy)), ..config })
}

/// A typed policy has its own settings, and then Envoy does not read `common_lb_config`.
fn balance_factor(cluster: Tree, balancer: &Balancer) -> Result<Option<u64>> {
    let settings =
        if balancer.settings.has("@type") { balancer.settings } else { cluster.get("common_lb_config") };
    let found = settings.get("consistent_hashing_lb_config").or(settings).get(BALANCE_FACTOR);
    let text = Some(found.text()).filter(|text| !text.is_empty());
    text.map(|text| whole_number(&text, 100..=100_000)).transpose().at(BALANCE_FACTOR)
}

/// `load_balancing_policy` overrules the older `lb_policy`.
fn balancer_of(cluster: Tree<'_>) -> Option<Balancer<'_>> {
    let typed = cluster.get("load_balancing_policy").find_all("typed_config").first().copied();
    let policy = typed.map_or(cluster.get("lb_policy"), |config| config.get("@type")).text().to_lowercase();
    let (kind, older, options): (_, _, &[&str]) = if policy.contains("ring_hash") {
        ("envoy-ring", "ring_hash_lb_config", &["minimum_ring_size", "maximum_ring_size", "hash_function"])
    } else if policy.contains("maglev") {
        ("envoy-maglev", "maglev_lb_config", &["table_size"])
    } else {
        return None;
    };
    Some(Balancer { kind, settings: typed.unwrap_or(cluster.get(older)), options })
}
