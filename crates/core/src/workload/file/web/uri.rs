//! The parts of a URI as it was sent.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

/// Cuts an absolute URI into its host and the rest. Any other has no host.
#[inline]
pub(super) fn host_and_rest(uri: &[u8]) -> (Option<&[u8]>, &[u8]) {
    let scheme_length = uri.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let Some(after_scheme) = uri[scheme_length..].strip_prefix(b"://") else { return (None, uri) };
    let (host, rest) = after_scheme.split_at(memchr2(b'/', b'?', after_scheme).unwrap_or(after_scheme.len()));
    (Some(host), if rest.is_empty() { b"/" } else { rest })
}

pub(super) fn path(uri: &[u8]) -> &[u8] {
    let (_, rest) = host_and_rest(uri);
    &rest[..memchr(b'?', rest).unwrap_or(rest.len())]
}

pub(super) fn query(uri: &[u8]) -> &[u8] {
    memchr(b'?', uri).map_or(&[], |mark| &uri[mark + 1..])
}

/// Returns the value of the first argument that has this name, still encoded.
pub(super) fn argument<'a>(uri: &'a [u8], name: &str, ignores_case: bool) -> &'a [u8] {
    let value_of = |pair: &'a [u8]| {
        let (own_name, value) = pair.split_at(memchr(b'=', pair)?);
        let is_it = if ignores_case {
            own_name.eq_ignore_ascii_case(name.as_bytes())
        } else {
            own_name == name.as_bytes()
        };
        is_it.then(|| &value[1..])
    };
    query(uri).split(|&byte| byte == b'&').find_map(value_of).unwrap_or_default()
}

/// Returns the path as nginx's `$uri` has it: decoded, with its slashes merged and its dots resolved.
pub(super) fn decoded_path(uri: &[u8]) -> Cow<'_, [u8]> {
    let path = path(uri);
    let is_plain = !path.contains(&b'%') && !path.windows(2).any(|pair| pair == b"//" || pair == b"/.");
    if is_plain && path.starts_with(b"/") {
        return path.into();
    }
    let decoded = Cow::from(percent_encoding::percent_decode(path));
    let mut segments = Vec::new();
    let mut names_a_folder = false;
    for segment in decoded.split(|&byte| byte == b'/') {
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
    [b"/", &segments.join(&b'/')[..]].concat().into()
}

/// Returns a host as nginx's `$host` has it: in lower case, and without a port or a final dot.
pub(super) fn bare_host(host: &[u8]) -> Vec<u8> {
    let port_start = host.iter().rposition(|&byte| byte == b':').filter(|_| !host.ends_with(b"]"));
    let name = &host[..port_start.unwrap_or(host.len())];
    name.strip_suffix(b".").unwrap_or(name).to_ascii_lowercase()
}

/// Returns the method and the URI of a request line. It is `None` for what was no HTTP request, such as a
/// TLS handshake on a plain port.
#[inline]
pub(super) fn of_request_line(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (method, rest) = line.split_at(memchr(b' ', line)?);
    let end =
        memchr::memrchr(b' ', rest).filter(|&at| rest[at..].starts_with(b" HTTP/")).unwrap_or(rest.len());
    let uri = rest[..end].trim_ascii();
    let is_method = method.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'-');
    (is_method && !uri.is_empty()).then_some((method, uri))
}
