//! The `hashmod` action of Prometheus's relabelling.

use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "prometheus",
    summary: "Prometheus's hashmod; nodes are shards, and a key is the source labels' values joined by ;",
    rows: &[Row::of("modulo:hash=md5_tail,weights=none,down=unserved")],
    pitfalls: &[
        "`hashmod` spreads targets and not series, so one large target loads its shard.",
        "A new `modulus` moves most targets.",
    ],
    numbers_its_nodes: true,
    ..Recipe::PLAIN
};
