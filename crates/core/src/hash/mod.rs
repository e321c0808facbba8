//! Hash functions, which turn the bytes of a key into an integer.

mod address;
pub mod cassandra;
mod clients;
mod function;
pub mod haproxy;
mod key_hash;
pub(crate) mod memcached;
mod series;
pub mod splitmix;
pub mod standard;
mod tag;
mod tuned;
mod url;

pub use function::HashFunction;
pub use key_hash::KeyHash;
pub use tag::Tag;
pub use url::UriCut;
