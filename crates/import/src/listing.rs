//! What the flags add to a listing of partitions: the options and the facts about nodes that it does not hold.

use std::collections::HashMap;

use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::error::{Result, bail, error};
use shardlab_core::scheme::{Kind, Scheme};
use shardlab_core::spec::Spec;
use shardlab_core::text::{and_list, excerpt};

use crate::config::Listing;

/// Returns the listing's scheme with the options that are `given`. Those that the listing holds must agree with it.
pub(super) fn with_options(listed: &Scheme, listing: &Listing, given: &Spec) -> Result<Scheme> {
    for (option, value) in given.options.iter().filter(|(option, _)| listing.held.contains(&option.as_str()))
    {
        if listed.with_option(option, value)?.spec() != listed.spec() {
            bail!(
                "`{option}={}` disagrees with the listing, which shows {}; leave it out, or try it with --change set:{option}={0}",
                excerpt(value),
                value_of(listed, option)?
            );
        }
    }
    let mut spec = listed.spec().clone();
    spec.options.extend(given.options.clone());
    Scheme::from_spec(&spec)
}

fn value_of(scheme: &Scheme, option: &str) -> Result<String> {
    let default = Kind::named(&scheme.spec().kind)?
        .options
        .iter()
        .find(|known| known.name == option)
        .map(|known| known.default);
    Ok(scheme.spec().options.get(option).map(String::as_str).or(default).unwrap_or_default().to_owned())
}

/// Says which options were neither in the listing nor `given`, if any.
pub(super) fn assumptions(
    scheme: &Scheme,
    listing: &Listing,
    given: Option<&Spec>,
) -> Result<Option<String>> {
    let is_open = |option: &&&str| given.is_none_or(|given| !given.options.contains_key(**option));
    let open: Vec<_> = listing.assumed.iter().filter(is_open).collect();
    let Some(first) = open.first() else { return Ok(None) };
    let mut assumed = Vec::new();
    for option in &open {
        let value = value_of(scheme, option)?;
        assumed.push(if value.is_empty() {
            format!("the default {option}")
        } else {
            format!("{option}={value}")
        });
    }
    let verb = if open.len() == 1 { "was" } else { "were" };
    Ok(Some(format!(
        "{} {verb} assumed, as the listing does not say; for another value, add --scheme {}:{first}=VALUE",
        and_list(&assumed),
        scheme.spec().kind
    )))
}

/// Returns the listed nodes with the zones, weights and states that a nodes file gives them, and then its other nodes.
pub(super) fn with_details(listed: &Cluster, file: &Cluster) -> Result<Cluster> {
    if file.has_drawn_names() {
        bail!("a row has no name; name each node as the listing does");
    }
    let mut details: HashMap<&String, &Node> = file.nodes().iter().map(|node| (&node.name, node)).collect();
    let has_zones = file.nodes().iter().any(|node| node.zone.is_some());
    let mut nodes = Vec::new();
    for node in listed.nodes() {
        nodes.push(match details.remove(&node.name) {
            // A node that the listing shows as down or as joining stays so.
            Some(row) => Node {
                weight: node.weight * row.weight,
                up: node.up && row.up,
                zone: row.zone.clone().or_else(|| node.zone.clone()),
                ..node.clone()
            },
            None if has_zones && node.zone.is_none() => {
                bail!("`{}` is in the listing, but has no zone here; add a row for it", excerpt(&node.name))
            }
            None => node.clone(),
        });
    }
    for row in file.nodes().iter().filter(|row| details.contains_key(&row.name)) {
        if listed.has_tokens() {
            return Err(row.blame(error!(
                "it is not on the ring; name nodes by their address there, and add new ones with --change"
            )));
        }
        nodes.push(row.clone());
    }
    Cluster::new(nodes)
}
