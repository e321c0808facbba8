//! Envoy's config as a tree of values. Its schema is vast, and only a few fields bear on placement.

use serde_json::Value;
use shardlab_core::error::{Result, error};

pub(super) fn parse(text: &str) -> Result<Value> {
    let options =
        serde_saphyr::options! { non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString };
    serde_saphyr::from_str_with_options(text, options).map_err(|cause| {
        // The parser's own message is not shown, since it may quote a secret.
        let message = error!("this is not whole YAML or JSON; check the file with `envoy --mode validate`");
        match cause.location() {
            Some(location) => message.at_line(location.line()),
            None => message,
        }
    })
}

/// A tree is one value, which is null where the config has none.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a>(&'a Value);

impl<'a> Tree<'a> {
    pub fn of(value: &'a Value) -> Self {
        Self(value)
    }

    /// Envoy takes each field as `lb_policy` or as `lbPolicy`.
    pub fn get(self, field: &str) -> Self {
        let is_it = |name: &str| name == field || name.to_lowercase() == field.replace('_', "");
        let found = self.0.as_object().into_iter().flatten().find(|(name, _)| is_it(name));
        Self(found.map_or(&Value::Null, |(_, value)| value))
    }

    pub fn has(self, field: &str) -> bool {
        !self.get(field).0.is_null()
    }

    pub fn or(self, other: Self) -> Self {
        if self.0.is_null() { other } else { self }
    }

    pub fn items(self) -> Vec<Self> {
        self.0.as_array().into_iter().flatten().map(Self).collect()
    }

    /// Returns a plain value as text. A number may be wrapped, as in `{ value: 5 }`.
    pub fn text(self) -> String {
        match self.0 {
            Value::String(text) => text.clone(),
            Value::Number(_) | Value::Bool(_) => self.0.to_string(),
            Value::Object(_) => self.get("value").text(),
            Value::Null | Value::Array(_) => String::new(),
        }
    }

    /// Returns the value of every field of this name, however deep.
    pub fn find_all(self, field: &str) -> Vec<Self> {
        let mut found: Vec<_> = self.has(field).then(|| self.get(field)).into_iter().collect();
        let fields = self.0.as_object().into_iter().flat_map(|fields| fields.values().map(Self));
        for inner in fields.chain(self.items()) {
            found.extend(inner.find_all(field));
        }
        found
    }
}
