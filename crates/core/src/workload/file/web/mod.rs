//! The logs of web servers and proxies. Each format gives the fields of a line, and `requests.rs` then keeps
//! what the proxy hashed, as it hashed it.

pub(super) mod access_log;
pub(super) mod haproxy_log;
pub(super) mod jsonl;
mod key;
mod proxy;
mod requests;
mod uri;

pub use key::{Field, KeyPiece, ProxyKey};
pub use proxy::{Proxy, Reach, Routed};
pub use requests::Routing;
