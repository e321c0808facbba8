//! A Prometheus series, such as `up{job="api"}`, as the bytes that Thanos hashes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::lock::locked;

const SEPARATOR: u8 = 0xff;

struct Label<'a> {
    name: &'a [u8],
    value: Cow<'a, [u8]>,
}

/// Keeps one copy of each tenant's name for good, so that a `KeyHash` can hold it and stay `Copy`.
pub(super) fn lasting(tenant: &str) -> &'static str {
    static TENANTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut tenants = locked(&TENANTS);
    let kept = tenants.get(tenant).copied().unwrap_or_else(|| String::leak(tenant.to_owned()));
    tenants.insert(kept);
    kept
}

/// Returns the tenant, and then each label's name and value in the order of the names.
/// A key of any other form is a metric's name alone.
pub(super) fn bytes(tenant: &str, key: &[u8]) -> Vec<u8> {
    let mut labels = labels_of(key).unwrap_or_else(|| vec![metric_name(key)]);
    labels.sort_by_key(|label| label.name);
    let mut bytes = Vec::with_capacity(tenant.len() + key.len() + 16);
    bytes.extend_from_slice(tenant.as_bytes());
    bytes.push(SEPARATOR);
    for label in &labels {
        for part in [label.name, &label.value] {
            bytes.extend_from_slice(part);
            bytes.push(SEPARATOR);
        }
    }
    bytes
}

fn metric_name(name: &[u8]) -> Label<'_> {
    Label { name: b"__name__", value: name.into() }
}

fn labels_of(key: &[u8]) -> Option<Vec<Label<'_>>> {
    let (metric, list) = key.split_at(memchr::memchr(b'{', key)?);
    let mut labels: Vec<_> = (!metric.is_empty()).then(|| metric_name(metric)).into_iter().collect();
    let mut rest = list[1..].strip_suffix(b"}")?;
    while !rest.is_empty() {
        let (name, assignment) = rest.split_at(memchr::memchr(b'=', rest)?);
        let (value, after) = quoted(assignment.strip_prefix(b"=\"")?)?;
        labels.push(Label { name, value: value.into() });
        rest = if after.is_empty() { after } else { after.strip_prefix(b",")?.trim_ascii_start() };
    }
    (!labels.is_empty()).then_some(labels)
}

/// Reads up to the closing quote, and returns the value and what follows it.
fn quoted(mut text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut value = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return None,
            [b'"', rest @ ..] => return Some((value, rest)),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', byte @ (b'"' | b'\\'), rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        value.push(byte);
        text = rest;
    }
}

#[test]
fn a_series_gives_the_hash_that_thanos_does() {
    for key in [r#"up{job="api"}"#, r#"{job="api", __name__="up"}"#] {
        assert_eq!(
            super::standard::XXH64.hash(&bytes("default-tenant", key.as_bytes())),
            0x4e32_3b8d_afae_8155
        );
    }
    assert_eq!(bytes("t", b"a{b}"), b"t\xff__name__\xffa{b}\xff");
}
