//! The parts of a URI or a host name that HAProxy hashes.

/// A `UriCut` holds the parameters of HAProxy's `balance uri`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UriCut {
    /// At most this many directories are kept. Zero means all.
    pub depth: u32,
    /// At most this many bytes are kept. Zero means all.
    pub len: u32,
    pub keeps_query: bool,
    /// Whether the scheme and the host of an absolute URI are dropped first.
    pub path_only: bool,
}

impl UriCut {
    pub const NOTHING: Self = Self { depth: 0, len: 0, keeps_query: true, path_only: false };

    pub fn of(self, mut uri: &[u8]) -> &[u8] {
        if self.path_only {
            uri = from_path(uri);
        }
        if self.len > 0 {
            uri = &uri[..uri.len().min(self.len as usize)];
        }
        let mut slashes = 0;
        for (at, &byte) in uri.iter().enumerate() {
            slashes += u32::from(byte == b'/');
            let is_too_deep = self.depth > 0 && slashes > self.depth;
            if is_too_deep || (byte == b'?' && !self.keeps_query) {
                return &uri[..at];
            }
        }
        uri
    }
}

/// Drops `scheme://host` from the start of a URI, if it is there.
fn from_path(uri: &[u8]) -> &[u8] {
    let scheme_length = uri.iter().take_while(|&&byte| byte != b':' && byte != b'/').count();
    let Some(rest) = uri[scheme_length..].strip_prefix(b"://") else { return uri };
    &rest[memchr::memchr(b'/', rest).unwrap_or(rest.len())..]
}

/// Returns the label before the last dot of a host name: `example` of `www.example.com`.
pub(super) fn domain(host: &[u8]) -> &[u8] {
    let Some(end) = memchr::memrchr(b'.', host).filter(|&end| end > 0) else { return host };
    let start = memchr::memrchr(b'.', &host[..end - 1]).map_or(0, |dot| dot + 1);
    &host[start..end]
}
