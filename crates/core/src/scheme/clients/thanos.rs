//! The hashrings of Thanos Receive 0.42.

use super::thanos_copies;
use crate::scheme::recipe::{Recipe, Row};
use crate::spec::option;

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "thanos",
    summary: "Thanos Receive; a key is a series such as up{job=\"api\"}; uses zone",
    choice: Some(option("algorithm", "hashmod", "hashmod or ketama").varying(|| vec!["ketama"])),
    rows: &[
        Row {
            name: "hashmod",
            pitfalls: &[
                "Under Thanos's default, `hashmod`, any resize moves most series. Before 0.34 it kept the file's order, which is order=list.",
            ],
            how_to_set: &[("algorithm", "Set `\"algorithm\": \"{value}\"` in the hashring file")],
            copy_rule: Some(thanos_copies::HASHMOD),
            ..Row::of("modulo:hash=xxh64,key=series,order=name,weights=none,down=unserved")
        },
        Row {
            name: "ketama",
            pitfalls: &[
                "Thanos spreads copies evenly over the zones, so the nodes of a small zone hold more.",
            ],
            how_to_set: &[("algorithm", "Set `\"algorithm\": \"{value}\"` in the hashring file")],
            copy_rule: Some(thanos_copies::KETAMA),
            ..Row::of(
                "ring:hash=xxh64,bits=64,key=series,label={node}:{i},vnodes=1000,weights=none,down=unserved",
            )
        },
    ],
    variations: &[option("order", "", "").varying(|| vec!["list"])],
    ..Recipe::PLAIN
};
