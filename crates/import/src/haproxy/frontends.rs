//! What happens to a request before a backend balances it.

use super::sections::{self, Line};

/// After `http-request`, these only note or add something, and neither end a request nor change its URI.
const HARMLESS_ACTIONS: [&str; 9] = [
    "add-header",
    "set-header",
    "del-header",
    "replace-header",
    "replace-value",
    "set-var",
    "unset-var",
    "capture",
    "set-log-level",
];

/// This is what the frontends that lead to one backend do.
#[derive(Default)]
pub(super) struct Frontends {
    /// The first `bind` that may speak HTTP/2.
    pub offering_http2: Option<usize>,
    /// Why a log that does not name the backend may have requests that it did not hash as they stand.
    pub doubt: Option<String>,
}

impl Frontends {
    pub fn leading_to(backend: &str, text: &str) -> Self {
        let mut frontends = Self::default();
        for lines in sections::proxies(text) {
            let words: Vec<Vec<String>> = lines.iter().map(|line| line.words().unwrap_or_default()).collect();
            let names_backend = |words: &Vec<String>| {
                let is_route =
                    ["default_backend", "use_backend", "backend", "listen"].contains(&first(words));
                is_route && words.get(1).is_some_and(|name| name == backend || name.contains("%["))
            };
            if !words.iter().any(names_backend) {
                continue;
            }
            for (line, words) in lines.iter().zip(&words) {
                frontends.note(line, words, backend);
            }
        }
        frontends
    }

    fn note(&mut self, line: &Line, words: &[String], backend: &str) {
        let second = words.get(1).map_or("", String::as_str);
        let diverts = match first(words) {
            "bind" => {
                let has = |word: &str| words.iter().any(|own| own == word);
                let names_http2 = words.iter().any(|word| word.split(',').any(|protocol| protocol == "h2"));
                // From 2.8 on, TLS offers HTTP/2 unless it is told not to.
                if names_http2 || has("ssl") && !has("alpn") && !has("no-alpn") {
                    self.offering_http2.get_or_insert(line.number);
                }
                false
            }
            "default_backend" => second != backend,
            "use_backend" => second != backend || words.len() > 2,
            "redirect" | "monitor-uri" => true,
            "stats" => second == "uri" || second == "enable",
            "http-request" => !HARMLESS_ACTIONS.iter().any(|action| second.starts_with(action)),
            _ => false,
        };
        if diverts && self.doubt.is_none() {
            self.doubt =
                Some(format!("`{}` at line {} of the config is not followed", first(words), line.number));
        }
    }
}

fn first(words: &[String]) -> &str {
    words.first().map_or("", String::as_str)
}
