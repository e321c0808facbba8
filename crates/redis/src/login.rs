//! Where a node is, and how to get in.

use std::fmt::{self, Display};
use std::str::FromStr;

use shardlab_core::error::{Error, Result, bail};
use shardlab_core::text::excerpt;

use super::link::Link;
use super::tls::Tls;

/// A login is the same for every node of a cluster.
#[derive(Clone, Default)]
pub struct Login {
    /// The ACL user, if it is not the default one.
    pub user: Option<String>,
    pub password: Option<Vec<u8>>,
    pub tls: Option<Tls>,
}

impl Login {
    /// Whether the node answers, and wants a password that this login does not have.
    pub fn is_asked_for_password(&self, node: &Address) -> bool {
        let reply = Link::open(node, self).and_then(|mut link| link.try_ask(&redis::cmd("PING")));
        reply.is_ok_and(|reply| reply.is_err_and(|refusal| refusal.code() == "NOAUTH"))
    }
}

/// An address is written as `CLUSTER NODES` writes it, with no brackets round an IPv6 host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub(super) host: String,
    pub(super) port: u16,
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A URL is not shown, since it may hold a password.
        if text.contains(['@', '/']) {
            bail!("write a node as HOST:PORT, not as a URL; a password goes in REDISCLI_AUTH");
        }
        let (host, port) = text.rsplit_once(':').unwrap_or_default();
        let host = host.trim_matches(['[', ']']);
        let is_host =
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-:%".contains(c));
        match port.parse() {
            Ok(port @ 1..) if is_host => Ok(Self { host: host.to_owned(), port }),
            _ => bail!("`{}` is not a node's address; write HOST:PORT, such as 10.0.0.1:6379", excerpt(text)),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
