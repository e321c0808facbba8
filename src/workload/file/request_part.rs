//! The part of a web request that serves as its key.

use std::borrow::Cow;

use crate::error::{Result, bail};
use crate::spec::choose;
use crate::text::excerpt;

/// A request part is one that web logs hold, and that a proxy may hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RequestPart {
    /// The URI as it was sent, with its query.
    Uri,
    /// The URI as it was sent, up to its query.
    Path,
    /// The path as nginx's `$uri` has it: decoded, with `//`, `.` and `..` resolved.
    DecodedPath,
    /// The client's address.
    Ip,
}

/// A proxy's key is what its config says that it hashes.
#[derive(Clone, Debug)]
pub(crate) enum ProxyKey {
    Part(RequestPart),
    /// The config's own words for anything else, such as a cookie.
    Other(String),
}

impl RequestPart {
    const NAMES: [(&str, Self); 4] =
        [("uri", Self::Uri), ("path", Self::Path), ("decoded-path", Self::DecodedPath), ("ip", Self::Ip)];

    pub(super) fn named(name: &str) -> Result<Self> {
        choose(name, &Self::NAMES).map(|(part, _)| part)
    }

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// Returns the part that the proxy hashes, or the URI if there is no proxy.
    pub(super) fn hashed_by(proxy: Option<&ProxyKey>, fix: &str) -> Result<Self> {
        match proxy {
            None => Ok(Self::Uri),
            Some(ProxyKey::Part(part)) => Ok(*part),
            Some(ProxyKey::Other(words)) => {
                bail!(
                    "the config hashes `{}`, which is not a log's URI, path or address; {fix}",
                    excerpt(words)
                )
            }
        }
    }

    /// Cuts this part out of a URI. Other text is left whole.
    pub(super) fn of(self, uri: &[u8]) -> Cow<'_, [u8]> {
        let path = || &uri[..memchr::memchr(b'?', uri).unwrap_or(uri.len())];
        match self {
            Self::Uri | Self::Ip => uri.into(),
            Self::Path => path().into(),
            Self::DecodedPath => resolved(&Cow::from(percent_encoding::percent_decode(path()))).into(),
        }
    }
}

/// Merges slashes and resolves dots, as nginx does.
fn resolved(path: &[u8]) -> Vec<u8> {
    let (mut segments, mut names_a_folder) = (Vec::new(), false);
    for segment in path.split(|&byte| byte == b'/') {
        names_a_folder = matches!(segment, b"" | b"." | b"..");
        if segment == b".." {
            segments.pop();
        } else if !names_a_folder {
            segments.push(segment);
        }
    }
    if names_a_folder {
        segments.push(b"");
    }
    [b"/", &segments.join(&b'/')[..]].concat()
}
