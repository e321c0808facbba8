//! The key of a `hash` directive: text, with variables in it.

use shardlab_core::workload::file::{Field, KeyPiece, ProxyKey};

pub(super) fn parse(words: &str) -> ProxyKey {
    let mut parts = words.split('$');
    let mut pieces: Vec<KeyPiece> = text_piece(parts.next().unwrap_or_default()).into_iter().collect();
    for part in parts {
        let name_length = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
        let in_braces = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, text) = in_braces.unwrap_or(part.split_at(name_length));
        pieces.push(variable(&name.to_ascii_lowercase()));
        pieces.extend(text_piece(text));
    }
    ProxyKey { pieces, words: words.to_owned() }
}

fn text_piece(text: &str) -> Option<KeyPiece> {
    (!text.is_empty()).then(|| KeyPiece::Text(text.to_owned()))
}

fn variable(name: &str) -> KeyPiece {
    match name {
        "request_uri" => KeyPiece::PathAndQuery,
        "uri" | "document_uri" => KeyPiece::DecodedPath,
        "args" | "query_string" => KeyPiece::Query,
        "is_args" => KeyPiece::QueryMark,
        "host" => KeyPiece::BareHost,
        "remote_addr" | "binary_remote_addr" => KeyPiece::Whole(Field::Ip),
        "request_method" => KeyPiece::Whole(Field::Method),
        _ => match name.strip_prefix("arg_") {
            Some(name) => KeyPiece::Argument { name: name.to_owned(), ignores_case: true },
            None => KeyPiece::Whole(Field::Named(name.to_owned())),
        },
    }
}

/// Whether a `rewrite` would change the key.
pub(super) fn follows_rewrites(key: &ProxyKey) -> bool {
    let is_rewritten = |piece: &KeyPiece| {
        matches!(
            piece,
            KeyPiece::DecodedPath | KeyPiece::Query | KeyPiece::QueryMark | KeyPiece::Argument { .. }
        )
    };
    key.pieces.iter().any(is_rewritten)
}
