//! What a proxy's config says of its logs: which requests it hashes, by what key, and to which server.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::key::ProxyKey;
use crate::error::Result;

/// This is what a proxy's rules go by, as far as a line of a log has it.
pub struct Routed<'a> {
    /// The path as nginx's `$uri` has it.
    pub path: Option<&'a [u8]>,
    pub host: Option<&'a [u8]>,
    pub status: Option<u16>,
}

/// A reach says whether a request got as far as the hash.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    Yes,
    No,
    /// The clause says what keeps the rules from being followed.
    Doubtful(Arc<str>),
}

type Router = dyn Fn(&Routed) -> Reach + Send + Sync;
/// This returns the name of a key's server.
pub(super) type Locator = Box<dyn Fn(&[u8]) -> Option<Arc<str>>>;

#[derive(Clone)]
pub struct Proxy {
    pub key: ProxyKey,
    /// This is `None` where the file has no rules, as in a bare `upstream`. Every request is then taken to be hashed.
    pub router: Option<Arc<Router>>,
    /// The backend, as HAProxy's own log names it.
    pub backend: Option<String>,
    /// The node that each name of a server in a log stands for.
    pub nodes_by_logged_name: HashMap<Vec<u8>, String>,
    /// Whether a log has addresses where the config has host names, so that the two cannot be compared.
    pub has_host_names: bool,
    /// This lays the config out. It is called only for a log that names the servers.
    pub locator: Arc<dyn Fn() -> Result<Locator> + Send + Sync>,
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a proxy that hashes {}", self.key.words)
    }
}
