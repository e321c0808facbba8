//! What a proxy hashes of each request, and how that is put together from a line of a log.

use std::borrow::Cow;

use super::uri;
use crate::error::Result;
use crate::spec::choose;
use crate::workload::file::batch::Batch;

/// A field is something that a line of a log may hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    /// The URI as it was sent.
    Uri,
    /// The client's address.
    Ip,
    Method,
    /// The host that was asked for, with any port.
    Host,
    Status,
    /// The server that took the request. It is empty if none did.
    Server,
    /// The backend of HAProxy that took it.
    Backend,
    /// Any other, by the name of its variable in nginx, such as `http_user_agent`.
    Named(String),
}

impl Field {
    pub fn of_header(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "host" | ":authority" => Self::Host,
            ":path" => Self::Uri,
            other => Self::Named(format!("http_{}", other.replace('-', "_"))),
        }
    }
}

/// A log line is one request, whatever the format.
pub(super) trait LogLine {
    /// Returns `None` if the log does not have the field.
    fn get(&self, field: &Field) -> Option<Cow<'_, [u8]>>;
}

/// A key is some pieces, end to end.
#[derive(Clone, Debug, PartialEq)]
pub enum KeyPiece {
    Text(String),
    Whole(Field),
    /// The URI without any scheme and host, which is nginx's `$request_uri`.
    PathAndQuery,
    Path,
    /// The path as nginx's `$uri` has it.
    DecodedPath,
    Query,
    /// A `?` if there is a query.
    QueryMark,
    Argument {
        name: String,
        ignores_case: bool,
    },
    /// The host as nginx's `$host` has it.
    BareHost,
}

/// A proxy's key is what its config says that it hashes.
#[derive(Clone, Debug)]
pub struct ProxyKey {
    pub pieces: Vec<KeyPiece>,
    /// The config's own words, for messages.
    pub words: String,
}

impl ProxyKey {
    const NAMES: [(&str, &KeyPiece); 4] = [
        ("uri", &KeyPiece::Whole(Field::Uri)),
        ("path", &KeyPiece::Path),
        ("decoded-path", &KeyPiece::DecodedPath),
        ("ip", &KeyPiece::Whole(Field::Ip)),
    ];

    pub fn of_one(piece: KeyPiece, words: &str) -> Self {
        Self { pieces: vec![piece], words: words.to_owned() }
    }

    /// Reads the option `field` of a log of text.
    pub(super) fn named(name: &str) -> Result<Self> {
        choose(name, &Self::NAMES).map(|(piece, name)| Self::of_one(piece.clone(), &name))
    }

    /// Returns the value of `field` that would give this key, or else the config's words.
    pub(super) fn name(&self) -> String {
        let named = Self::NAMES.iter().find(|(_, piece)| self.pieces == std::slice::from_ref(*piece));
        let is_uri = self.pieces == [KeyPiece::PathAndQuery];
        named.map_or(if is_uri { "uri" } else { &self.words }, |(name, _)| name).to_owned()
    }

    /// A plain list of keys may have absolute URIs too, of which `$request_uri` is only the end.
    pub(in crate::workload::file) fn drop_unhashed_hosts(&self, batch: &mut Batch) {
        if self.pieces == [KeyPiece::PathAndQuery] {
            batch.shorten_keys(|key| uri::host_and_rest(key).1);
        }
    }

    /// Returns the fields that a log must have.
    pub(super) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.pieces.iter().filter_map(|piece| match piece {
            KeyPiece::Text(_) => None,
            KeyPiece::Whole(field) => Some(field),
            KeyPiece::BareHost => Some(&Field::Host),
            _ => Some(&Field::Uri),
        })
    }

    /// Appends the line's key to `key`. A field that the line lacks is empty, as it is to the proxy.
    #[inline]
    pub(super) fn write(&self, line: &impl LogLine, key: &mut Vec<u8>) {
        let sent = || line.get(&Field::Uri).unwrap_or_default();
        for piece in &self.pieces {
            match piece {
                KeyPiece::Text(text) => key.extend_from_slice(text.as_bytes()),
                KeyPiece::Whole(Field::Uri) => key.extend_from_slice(&sent()),
                KeyPiece::Whole(field) => key.extend_from_slice(&line.get(field).unwrap_or_default()),
                KeyPiece::PathAndQuery => key.extend_from_slice(uri::host_and_rest(&sent()).1),
                KeyPiece::Path => key.extend_from_slice(uri::path(&sent())),
                KeyPiece::DecodedPath if sent().is_empty() => {}
                KeyPiece::DecodedPath => key.extend_from_slice(&uri::decoded_path(&sent())),
                KeyPiece::Query => key.extend_from_slice(uri::query(&sent())),
                KeyPiece::QueryMark => key.extend((!uri::query(&sent()).is_empty()).then_some(b'?')),
                KeyPiece::Argument { name, ignores_case } => {
                    key.extend_from_slice(uri::argument(&sent(), name, *ignores_case));
                }
                KeyPiece::BareHost => key.extend(host_of(line).unwrap_or_default()),
            }
        }
    }
}

/// The host in an absolute URI overrules the header.
pub(super) fn host_of(line: &impl LogLine) -> Option<Vec<u8>> {
    let in_uri = line.get(&Field::Uri).and_then(|sent| uri::host_and_rest(&sent).0.map(uri::bare_host));
    in_uri.or_else(|| line.get(&Field::Host).map(|host| uri::bare_host(&host)))
}
