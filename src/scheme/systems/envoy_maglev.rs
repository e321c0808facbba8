//! Envoy's Maglev, from its source.

use std::sync::Arc;

use xxhash_rust::xxh64::xxh64;

use super::{envoy_pool, while_all_up};
use crate::cluster::Cluster;
use crate::error::Result;
use crate::hash::KeyHash;
use crate::hash::standard::XXH64;
use crate::placement::{NO_OWNER, Placement, Shape, Table};
use crate::scheme::preferences::{Preferences, prime_size};
use crate::scheme::{Algorithm, Claims, Kind, ShareLaw, Size};
use crate::spec::option;

pub(in crate::scheme) const KIND: Kind = Kind {
    name: "envoy-maglev",
    summary: "Envoy's Maglev; uses weight, alias and state",
    options: &[option("table_size", "65537", "a prime, at most 5000011")],
    build: |options| Ok(Arc::new(EnvoyMaglev { size: prime_size(options, "table_size", 5_000_011)? })),
};

struct EnvoyMaglev {
    size: u64,
}

impl Algorithm for EnvoyMaglev {
    fn key_hash(&self) -> KeyHash {
        KeyHash::new(XXH64)
    }

    fn claims(&self) -> Claims {
        Claims { minimal: false, weighted: true, order_free: true }
    }

    fn check(&self, cluster: &Cluster) -> Result<()> {
        envoy_pool::check(cluster)
    }

    fn size(&self, _cluster: &Cluster) -> Size {
        Size::Entries(self.size)
    }

    fn place(&self, cluster: &Cluster) -> Result<Placement> {
        let mut hosts = envoy_pool::hosts(cluster);
        hosts.sort_by_key(|host| host.label);
        let largest = hosts.iter().map(|host| host.share).fold(0.0, f64::max);
        let preferences =
            |label: &str| Preferences::new(xxh64(label.as_bytes(), 0), xxh64(label.as_bytes(), 1), self.size);
        let mut fillers: Vec<_> = hosts.iter().map(|host| (host, preferences(host.label), 0.0)).collect();

        let mut table = vec![NO_OWNER; self.size as usize];
        let (mut free, mut round) = (self.size, 0.0);
        while free > 0 {
            round += 1.0;
            // The heaviest host claims in every round, and one of half its weight in every other.
            for (host, preferences, target) in &mut fillers {
                if free > 0 && round * host.share >= *target {
                    *target += largest;
                    preferences.claim(&mut table, host.index);
                    free -= 1;
                }
            }
        }
        Ok(Placement::new(self.key_hash(), Shape::Table(Table::new(table))))
    }

    fn model(&self, cluster: &Cluster) -> Option<ShareLaw> {
        while_all_up(cluster, || ShareLaw::Buckets(self.size.into()))
    }
}
