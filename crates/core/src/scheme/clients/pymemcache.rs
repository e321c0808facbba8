//! The `HashClient` of pymemcache 4.

use super::names;
use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "pymemcache",
    summary: "pymemcache's HashClient; a node's name is host or host:port",
    rows: &[Row {
        hashed_name: Some(names::of_memcached),
        ..Row::of("rendezvous:hash=murmur3_chars,score=joined,weights=none")
    }],
    pitfalls: &[
        "pymemcache hashes a `bytes` key as its printed form, `b'k'`, so it and the `str` key usually reach different servers.",
        "pymemcache does not hash `key_prefix`, so give the keys without it.",
    ],
    could_move_to_slots: true,
    ..Recipe::PLAIN
};
