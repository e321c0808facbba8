//! TOML, with errors that name the line.

use shardlab_core::error::{Result, error};
use shardlab_core::input::line_at;

pub(crate) fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let cause = error!("{}", error.message().trim_end());
        match error.span().filter(|span| *span != (0..0) && span.len() < text.trim_end().len()) {
            Some(span) => cause.at_line(line_at(text.as_bytes(), span.start)),
            None => cause,
        }
    })
}
