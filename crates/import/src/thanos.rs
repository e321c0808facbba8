//! The hashrings file of Thanos Receive.

use serde::Deserialize;
use serde::de::IgnoredAny;
use shardlab_core::cluster::{Cluster, Node};
use shardlab_core::error::{Result, error};
use shardlab_core::scheme::Scheme;
use shardlab_core::spec::Spec;

use super::config::{Config, Input, Listing, Reader, not_modelled, pick};

pub(super) const READER: Reader = Reader {
    what: "Thanos' hashrings with `endpoints`",
    recognises: |text| text.trim_start().starts_with('[') && text.contains("\"endpoints\""),
    has_pools: true,
    read,
};

#[derive(Deserialize)]
struct Hashring {
    hashring: Option<String>,
    tenants: Option<Vec<String>>,
    tenant_matcher_type: Option<String>,
    algorithm: Option<String>,
    endpoints: Vec<Endpoint>,
    shuffle_sharding_config: Option<ShuffleSharding>,
}

#[derive(Deserialize)]
struct ShuffleSharding {
    #[serde(default)]
    shard_size: u64,
    #[serde(default)]
    overrides: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an endpoint must be an address, or have an `address`")]
enum Endpoint {
    Bare(String),
    Whole { address: String, az: Option<String> },
}

fn read(input: &Input) -> Result<Config> {
    let all: Vec<Hashring> = serde_json::from_str(input.text).map_err(|cause| {
        error!("{cause}; the file must be a JSON list of hashrings, each with its `endpoints`")
    })?;
    // A hashring need have no name.
    let name_of =
        |(number, ring): (usize, Hashring)| (ring.hashring.clone().unwrap_or(number.to_string()), ring);
    let ring = pick((1..).zip(all).map(name_of).collect(), input.pool, "hashring")?;
    if ring.shuffle_sharding_config.is_some_and(|config| config.shard_size > 0 || config.overrides.is_some())
    {
        return Err(not_modelled("shuffle_sharding_config"));
    }

    let mut spec: Spec = "thanos".parse()?;
    let algorithm = ring.algorithm.filter(|name| !name.is_empty());
    if let Some(algorithm) = &algorithm {
        spec = spec.with("algorithm", algorithm);
    }
    // The tenant is hashed with each series.
    let are_patterns = ring.tenant_matcher_type.is_some_and(|matcher| matcher == "glob");
    let tenants = ring.tenants.filter(|_| !are_patterns).unwrap_or_default();
    if let Some(first) = tenants.first() {
        spec = spec.with("tenant", first);
    }
    // Without an `algorithm`, a flag of the program picks one.
    let assumed: &[&str] = match (algorithm.is_some(), tenants.len() == 1) {
        (true, true) => &[],
        (true, false) => &["tenant"],
        (false, true) => &["algorithm"],
        (false, false) => &["algorithm", "tenant"],
    };
    let node_of = |endpoint| match endpoint {
        Endpoint::Bare(address) => Node::new(address),
        Endpoint::Whole { address, az } => {
            Node { zone: az.filter(|zone| !zone.is_empty()), ..Node::new(address) }
        }
    };
    let cluster = Cluster::new(ring.endpoints.into_iter().map(node_of).collect())?;
    let listing = Listing { pool: ring.hashring, held: &[], assumed };
    Ok(Config { listing: Some(listing), ..Config::new(Scheme::from_spec(&spec)?, cluster, Vec::new()) })
}
