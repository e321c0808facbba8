//! The `balance` directive: what the key is, and which of its bytes are hashed.

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::spec::whole_number;
use shardlab_core::text::excerpt;
use shardlab_core::workload::file::{Field, KeyPiece, ProxyKey};

use crate::config::{KEYS_ARE_ADDRESSES, not_modelled_but};

/// These samples are addresses, whose bytes are hashed.
const ADDRESS_SAMPLES: [&str; 11] = [
    "src",
    "dst",
    "fc_src",
    "fc_dst",
    "bc_src",
    "bc_dst",
    "url_ip",
    "hdr_ip",
    "req.hdr_ip",
    "res.hdr_ip",
    "shdr_ip",
];
/// These samples are text. Any other may be a number or raw bytes, which a file of keys does not spell out.
const TEXT_SAMPLES: [&str; 21] = [
    "base",
    "baseq",
    "query",
    "urlp",
    "url_param",
    "hdr",
    "req.hdr",
    "req.fhdr",
    "cook",
    "cookie",
    "req.cook",
    "req.body",
    "req.body_param",
    "req.ssl_sni",
    "req_ssl_sni",
    "ssl_fc_sni",
    "ssl_c_s_dn",
    "http_auth_user",
    "http_auth_bearer",
    "req.rdp_cookie",
    "unique-id",
];

/// A `Balance` is what one `balance` line asks for.
#[derive(Default)]
pub(super) struct Balance {
    /// The options of the `haproxy` scheme that do to a key what the line does.
    pub options: Vec<(&'static str, String)>,
    /// Whether HAProxy falls back to round robin outside `mode http`.
    pub needs_http: bool,
    /// What the user must know of the keys to give.
    pub warning: Option<String>,
    pub key: Option<ProxyKey>,
    /// Whether the scheme and the host of an absolute URI are hashed too.
    pub hashes_absolute_uris: bool,
}

/// The scheme cuts a URI by itself, so the key is the whole of it.
fn key_of(method: &str, argument: &str) -> ProxyKey {
    let words = format!("{method} {argument}");
    let expression = if method == "hash" { argument } else { method };
    let (sample, inner) = expression.trim_end_matches(')').split_once('(').unwrap_or((expression, argument));
    let piece = match sample {
        "uri" | "url" | "path" | "pathq" => KeyPiece::Whole(Field::Uri),
        "source" | "src" => KeyPiece::Whole(Field::Ip),
        "query" => KeyPiece::Query,
        "url_param" | "urlp" if !inner.contains(',') => {
            KeyPiece::Argument { name: inner.to_owned(), ignores_case: false }
        }
        "hdr" | "req.hdr" | "req.fhdr" => KeyPiece::Whole(Field::of_header(inner)),
        _ => KeyPiece::Whole(Field::Named(expression.to_owned())),
    };
    ProxyKey::of_one(piece, words.trim_end())
}

impl Balance {
    pub fn parse(method: &str, arguments: &[&str]) -> Result<Self> {
        let mut balance = Self { needs_http: !["source", "hash"].contains(&method), ..Self::default() };
        match (method, arguments) {
            ("uri", _) => balance.cut_uri(arguments)?,
            ("source", _) => balance.hash_addresses("source"),
            ("hash", [expression, ..]) => balance.hash_sample(expression)?,
            ("url_param", [name, ..]) => {
                balance.ask_for_values(&format!("the parameter `{}`", excerpt(name)))
            }
            (_, ["use_domain_only", ..]) if method.starts_with("hdr(") => balance.set("balance", "domain"),
            _ if method.starts_with("hdr(") => {}
            _ => {
                let fix = "to try a hash, write `balance uri` or `balance source` in its place in a copy of the file";
                return Err(not_modelled_but(&format!("balance {method}"), fix));
            }
        }
        balance.hashes_absolute_uris = matches!((method, arguments), ("uri", _) | ("hash", ["url", ..]))
            && !arguments.contains(&"path-only");
        balance.key = Some(key_of(method, arguments.first().copied().unwrap_or_default()));
        Ok(balance)
    }

    fn set(&mut self, option: &'static str, value: &str) {
        self.options.push((option, value.to_owned()));
    }

    fn hash_addresses(&mut self, how: &str) {
        self.set("balance", how);
        self.warning = Some(KEYS_ARE_ADDRESSES.to_owned());
    }

    fn ask_for_values(&mut self, of: &str) {
        self.warning = Some(format!("each key is hashed whole, so give the values of {of} as the keys"));
    }

    fn cut_uri(&mut self, arguments: &[&str]) -> Result<()> {
        // This cuts nothing off.
        if arguments == ["whole"] {
            return Ok(());
        }
        self.set("balance", "uri");
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            let mut number = || whole_number(arguments.next().unwrap_or_default(), 1..=i32::MAX as u64);
            match argument {
                "depth" => self.set("depth", &number().at("depth")?.to_string()),
                "len" => self.set("len", &number().at("len")?.to_string()),
                "whole" => self.set("whole", "true"),
                "path-only" => self.set("path-only", "true"),
                _ => {
                    bail!("`balance uri` has no `{}`; use depth, len, whole or path-only", excerpt(argument))
                }
            }
        }
        Ok(())
    }

    /// Reads `balance hash SAMPLE[(ARGUMENTS)][,CONVERTER...]`.
    fn hash_sample(&mut self, expression: &str) -> Result<()> {
        let name_of = |text: &str| text.split(['(', ',']).next().unwrap_or_default().to_owned();
        let sample = name_of(expression);
        let mut rest = &expression[sample.len()..];
        if rest.starts_with('(') {
            rest = rest.split_once(')').map_or("", |(_, after)| after);
        }
        // A converter's arguments are not shown, since one may be a secret.
        if let Some(converters) = rest.strip_prefix(',') {
            let fix = "if that converter gives text or an address, apply it to the keys yourself, and write \
                       `balance hash url` or `balance hash src` in a copy of the file";
            return Err(not_modelled_but(&format!("balance hash {sample},{}", name_of(converters)), fix));
        }
        match sample.as_str() {
            "path" => self.cut_uri(&["path-only"])?,
            "pathq" => self.cut_uri(&["path-only", "whole"])?,
            "url" => {}
            "var" => {
                self.warning = Some(format!(
                    "`{}` is taken to hold text, so give its values as the keys; an address or a number \
                     is hashed differently",
                    excerpt(expression)
                ));
            }
            name if ADDRESS_SAMPLES.contains(&name) => self.hash_addresses("src"),
            name if TEXT_SAMPLES.contains(&name) => {
                self.ask_for_values(&format!("`{}`", excerpt(expression)))
            }
            _ => {
                let fix = "if that sample is text, give its values as the keys, and write `balance hash url` \
                           in a copy of the file";
                return Err(not_modelled_but(&format!("balance hash {sample}"), fix));
            }
        }
        Ok(())
    }
}
