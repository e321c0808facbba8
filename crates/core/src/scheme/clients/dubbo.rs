//! The `ConsistentHashLoadBalance` of Apache Dubbo 3.3.

use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "dubbo",
    summary: "Dubbo's consistent hash; a node's name is ip:port, and a key is the hashed arguments",
    rows: &[Row {
        how_to_set: &[("vnodes", "Set `hash.nodes` to {value}")],
        ..Row::of("ring:hash=md5,points=md5x4,label={node}{i},first=0,weights=none,ties=last")
    }],
    pitfalls: &[
        "Dubbo hashes an argument's `toString` in the JVM's default charset, so one without a `toString` of its own has no stable provider.",
    ],
    ..Recipe::PLAIN
};
