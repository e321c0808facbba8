//! What clients make of a server's name before they hash it.

use crate::error::{Result, bail};

/// pymemcache and Dalli both hash `host:port`, with memcached's port by default and no brackets round an IPv6
/// host, or else the path of a socket.
pub(super) fn of_memcached(name: &str) -> Result<String> {
    let name = name.strip_prefix("unix:").unwrap_or(name);
    if name.starts_with('/') {
        return Ok(name.to_owned());
    }
    let name = name.strip_prefix("memcached://").map_or(name, |rest| rest.rsplit('@').next().unwrap_or(rest));
    let in_brackets = name.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let (host, rest) = in_brackets.unwrap_or(name.split_at(name.find(':').unwrap_or(name.len())));
    match rest.split(':').collect::<Vec<_>>()[..] {
        [""] => Ok(format!("{host}:11211")),
        ["", port, weight] if [port, weight].iter().all(|number| number.parse::<u32>().is_ok()) => {
            bail!("its name ends in a weight; put that in a column `weight`")
        }
        _ => Ok(format!("{host}{rest}")),
    }
}

/// redis-rb 4 names a server that has no `id` by its URL, with the port and the database written out.
pub(super) fn of_redis_rb_4(name: &str) -> Result<String> {
    let Some((scheme @ ("redis" | "rediss"), rest)) = name.split_once("://") else {
        return Ok(name.to_owned());
    };
    let rest = rest.rsplit('@').next().unwrap_or(rest);
    let (server, database) = rest.split_once('/').unwrap_or((rest, ""));
    let port = if server.contains(':') && !server.ends_with(']') { "" } else { ":6379" };
    Ok(format!("{scheme}://{server}{port}/{}", if database.is_empty() { "0" } else { database }))
}
