//! Client libraries and services, as recipes. `docs/clients.md` says what each was compared against.

mod names;
mod thanos_copies;

pub(super) mod dalli;
pub(super) mod dubbo;
pub(super) mod go_redis;
pub(super) mod gomemcache;
pub(super) mod groupcache;
pub(super) mod guava;
pub(super) mod ingress_nginx;
pub(super) mod node_hashring;
pub(super) mod prometheus;
pub(super) mod pymemcache;
pub(super) mod redis_rb;
pub(super) mod thanos;
pub(super) mod uhashring;
pub(super) mod varnish;
