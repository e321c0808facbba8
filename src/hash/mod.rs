//! Hash functions, which turn the bytes of a key into an integer.

mod address;
pub(crate) mod cassandra;
mod clients;
mod function;
pub(crate) mod haproxy;
mod key_hash;
pub(crate) mod memcached;
mod series;
pub(crate) mod splitmix;
pub(crate) mod standard;
mod tag;
mod tuned;
mod url;

pub use function::HashFunction;
pub(crate) use key_hash::KeyHash;
pub(crate) use tag::Tag;
pub(crate) use url::UriCut;
