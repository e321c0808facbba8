//! Keys that are IP addresses, for the systems that hash an address's bytes and not its text.

use std::net::{IpAddr, SocketAddr};

use xxhash_rust::xxh3::xxh3_64;

/// Gives `then` the 4 or 16 bytes of the address that `key` spells. A port is ignored.
///
/// Any other key stands for a random IPv4 address, so that generated keys can stand in for clients.
pub(super) fn with_bytes<T>(key: &[u8], then: impl FnOnce(&[u8]) -> T) -> T {
    match parse(key) {
        Some(IpAddr::V4(address)) => then(&address.octets()),
        Some(IpAddr::V6(address)) => then(&address.octets()),
        None => then(&(xxh3_64(key) as u32).to_be_bytes()),
    }
}

fn parse(key: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(key).ok()?.trim();
    if let Ok(with_port) = text.parse::<SocketAddr>() {
        return Some(with_port.ip());
    }
    text.trim_matches(['[', ']']).parse().ok()
}
