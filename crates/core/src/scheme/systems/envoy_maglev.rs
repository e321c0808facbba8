//! Envoy's Maglev.

use std::sync::Arc;

use xxhash_rust::xxh64::xxh64;

use super::envoy_pool::{self, FILTER, HASHTAGGING, Host};
use crate::cluster::{Cluster, Node, Transition};
use crate::error::Result;
use crate::hash::KeyHash;
use crate::placement::{NO_OWNER, Placement, Shape, Table};
use crate::scheme::preferences::{Preferences, prime_size};
use crate::scheme::{
    Algorithm, ChangeFacts, Claims, Facts, Kind, LoadBound, Properties, Setting, ShareLaw, Size, Tuning,
    setting,
};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "envoy-maglev",
    summary: "Envoy's Maglev; uses weight, alias and state",
    options: &[
        option("table_size", "65537", "a prime, at most 5000011").varying(|| {
            vec!["251", "509", "1021", "2039", "4093", "8191", "16381", "32749", "65521", "131071"]
        }),
        FILTER,
        HASHTAGGING,
    ],
    build: |options| {
        let size = prime_size(options, "table_size", 5_000_011)?;
        Ok(Arc::new(EnvoyMaglev { key_hash: envoy_pool::key_hash(options)?, size }))
    },
};

const EVEN_SHARES: &[Setting] =
    &[setting("table_size", "655373", "Set `table_size: 655373` in `maglev_lb_config`")];

struct EnvoyMaglev {
    key_hash: KeyHash,
    size: u64,
}

/// A filler is one host while it claims its entries.
struct Filler<'a> {
    host: Host<'a>,
    preferences: Preferences,
    /// The host claims again once the round times its share reaches this.
    target: f64,
}

impl Algorithm for EnvoyMaglev {
    fn key_hash(&self) -> KeyHash {
        self.key_hash
    }

    fn properties(&self) -> Properties {
        Properties {
            claims: Claims { minimal: false, weighted: true, order_free: true },
            tuning: Tuning { even_shares: EVEN_SHARES, ..Tuning::default() },
            uses_alias: true,
            how_to_set: &[envoy_pool::HOW_TO_SET_ALIAS],
            load_bound: Some(LoadBound::Envoy),
            ..Properties::default()
        }
    }

    fn hashed_name<'a>(&self, node: &'a Node) -> Option<&'a str> {
        Some(envoy_pool::label(node))
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        envoy_pool::check(cluster)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let mut hosts = envoy_pool::hosts(cluster);
        hosts.sort_by_key(|host| host.label);
        let largest = hosts.iter().map(|host| host.share).fold(0.0, f64::max);
        let mut fillers = Vec::new();
        for host in hosts {
            let label = host.label.as_bytes();
            let preferences = Preferences::new(xxh64(label, 0), xxh64(label, 1), self.size);
            fillers.push(Filler { host, preferences, target: 0.0 });
        }

        let mut table = vec![NO_OWNER; self.size as usize];
        let (mut free, mut round) = (self.size, 0.0);
        while free > 0 {
            round += 1.0;
            // The heaviest host claims in every round, and one of half its weight in every other.
            for Filler { host, preferences, target } in &mut fillers {
                if free > 0 && round * host.share >= *target {
                    *target += largest;
                    preferences.claim(&mut table, host.index);
                    free -= 1;
                }
            }
        }
        Ok(Placement::new(self.key_hash(), Shape::Table(Table::new(table))))
    }

    fn facts(&self, cluster: &Cluster) -> Facts {
        Facts {
            size: Size::Entries(self.size),
            share_law: cluster.is_whole().then_some(ShareLaw::Buckets(self.size.into())),
            pitfalls: Vec::new(),
        }
    }

    fn change_facts(&self, _transition: &Transition) -> Result<ChangeFacts> {
        Ok(ChangeFacts::default())
    }
}
