//! Cuts short whatever in a key could be a token, an address or a person's id, for pages that get passed round.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use shardlab_core::text::{excerpt, shortened};

/// Each expression has the secret in its last group, and what stays before it in any first one.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let e_mail = r"()([^:/|{}?&=#,; ]+(?:@|%40)[^:/|{}?&=#,; ]+)";
    let ipv4 = r"()(\d{1,3}(?:\.\d{1,3}){3})";
    let ipv6 = r"(?i)(\b)([0-9a-f]{1,4}(?:(?::[0-9a-f]{0,4}){3,7}|::[0-9a-f]{1,4})\b)";
    let query_value = r"(=)([^&; …*]{4,})";
    let after_telling_word = r"(?i)((?:^|[^a-z])(?:users?|uid|account|customer|member|login|e?mail|phone|session|sess|sid|token|auth|secret|password|api_?key|reset|otp)[:/|]\{?)([^:/|{}?&=#,; …*]{4,})";
    [e_mail, ipv4, ipv6, query_value, after_telling_word]
        .into_iter()
        .filter_map(|text| Regex::new(text).ok())
        .collect()
});

/// An id with this many digits could be that of a person.
const MANY_DIGITS: usize = 5;

/// Returns the key with each secret cut to its first few characters, as in `session:9f2…`.
pub fn cut_short(key: &str) -> String {
    let mut key = key.to_owned();
    for secret in SECRETS.iter() {
        key = secret
            .replace_all(&key, |found: &Captures| format!("{}{}", &found[1], start_of(&found[2])))
            .into_owned();
    }
    let is_separator = |c: char| !c.is_alphanumeric() && !"-_.+%\\".contains(c);
    let mut cut = String::new();
    for part in key.split_inclusive(is_separator) {
        let field = part.strip_suffix(is_separator).unwrap_or(part);
        match start_of_id(field) {
            Some(start) => {
                cut += &format!("{}{}{}", &field[..start], start_of(&field[start..]), &part[field.len()..])
            }
            None => cut += part,
        }
    }
    cut
}

/// Keeps enough to tell two secrets apart, which is at most three characters and a quarter of them.
fn start_of(secret: &str) -> String {
    secret.chars().take((secret.chars().count() / 4).min(3)).chain(['…']).collect()
}

/// Returns where a long number or a token starts, behind any plain words.
fn start_of_id(field: &str) -> Option<usize> {
    let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
    let is_token = |word: &str| {
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        let has_stem =
            word.trim_end_matches(|c: char| c.is_ascii_digit()).bytes().all(|byte| !byte.is_ascii_digit());
        let is_mixed_case = capitals >= 4 && capitals + digits(word) < word.len();
        word.len() >= 20
            || word.len() >= 8
                && (!has_stem || is_mixed_case || word.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let words = || field.split(['-', '_', '.']);
    if digits(field) < MANY_DIGITS && !words().any(is_token) {
        return None;
    }
    let is_plain = |word: &&str| !is_token(word) && word.bytes().all(|byte| byte.is_ascii_lowercase());
    Some(words().take_while(is_plain).map(|word| word.len() + 1).sum::<usize>().min(field.len()))
}

/// Replacements take each of some keys, in every length in which an answer shows it, to its form without secrets.
pub struct Replacements(Vec<(String, String)>);

impl Replacements {
    /// A narrow column shows this many characters of a key.
    pub(crate) const NARROW: usize = 32;

    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        let mut pairs = Vec::new();
        for key in shardlab_core::group::distinct(keys) {
            let cut = cut_short(&key);
            if cut != key {
                pairs.push((shortened(&key, Self::NARROW), shortened(&cut, Self::NARROW)));
                pairs.push((excerpt(&key), excerpt(&cut)));
                pairs.push((key, cut));
            }
        }
        // One key may be a part of another.
        pairs.sort_by_key(|(whole, _)| std::cmp::Reverse(whole.len()));
        Self(pairs)
    }

    pub fn apply_to(&self, text: &mut String) {
        for (whole, cut) in &self.0 {
            if text.contains(whole) {
                *text = text.replace(whole, cut);
            }
        }
    }
}

#[test]
fn secrets_are_cut_and_the_rest_of_a_key_stays() {
    for (key, expected) in [
        ("session:9f2c7e41b8a04d6593ce17f0a2d85b36", "session:9f2…"),
        ("reset:maria.keller@example.org", "reset:mar…"),
        ("rate:203.0.113.77:get", "rate:203…:get"),
        ("rate:2001:db8:85a3::8a2e:370:7334", "rate:200…"),
        ("order:550e8400-e29b-41d4-a716-446655440000:lines", "order:550…:lines"),
        ("/feed?access=hunter2&v=2", "/feed?access=h…&v=2"),
        ("user:alice:cart", "user:a…:cart"),
        ("sms:+4915112345678", "sms:+49…"),
        ("key_live_Xk29fjAqPz", "key_live_Xk…"),
        ("{8273645}:inbox", "{8…}:inbox"),
        ("jwt:eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "jwt:eyJ…"),
    ] {
        assert_eq!(cut_short(key), expected);
    }
    for plain in [
        "config:flags",
        "cart:{tenant7}:*",
        "page:1407",
        "/img/logo.png",
        "user:1",
        "recommendations_v2",
        "é:ü",
    ] {
        assert_eq!(cut_short(plain), plain);
    }
}
