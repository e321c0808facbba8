//! `Hashing.consistentHash` of Guava 31. Its arithmetic differs from the paper's only on rare hashes.

use crate::scheme::recipe::{Recipe, Row};
use crate::spec::option;

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "guava",
    summary: "Guava's consistentHash of hashString; nodes are buckets",
    rows: &[Row {
        how_to_set: &[("hash", "Hash the key with `Hashing.{value}()`")],
        ..Row::of("jump:hash=murmur3_128,gap=close")
    }],
    pitfalls: &[
        "Under Guava's `consistentHash`, only the last bucket can go without renumbering the others.",
    ],
    variations: &[option("hash", "", "").varying(|| vec!["murmur3_32", "md5", "sha1", "crc32"])],
    numbers_its_nodes: true,
    ..Recipe::PLAIN
};
