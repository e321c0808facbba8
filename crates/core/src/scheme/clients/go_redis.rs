//! The `Ring` client of go-redis 8 and 9.

use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "go-redis",
    summary: "go-redis's Ring; a node's name is its key in Addrs",
    rows: &[Row::of("rendezvous:hash=xxh64,score=xorshift,key=tag,weights=none")],
    pitfalls: &[
        "go-redis hashes a shard's name in `Addrs` and not its address, so renaming a shard moves keys.",
        "Each go-redis client judges a shard's health by itself, so two can disagree while one is failing.",
    ],
    could_move_to_slots: true,
    ..Recipe::PLAIN
};
