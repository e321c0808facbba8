//! Ruby's Dalli, from 3.0 to 5.0.

use super::names;
use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "dalli",
    summary: "Ruby's Dalli; a node's name is host or host:port; uses weight and state",
    rows: &[Row {
        hashed_name: Some(names::of_memcached),
        ..Row::of(
            "ring:hash=crc32,points=sha1_be32,label={node}:{i},first=0,weights=share,pick=at_or_before,ties=last,down=rehash",
        )
    }],
    pitfalls: &[
        "Dalli hashes a key with its `namespace:` in front, and no ketama client agrees with it.",
        "Where weights differ, a resize changes every server's count of points.",
    ],
    could_move_to_slots: true,
    ..Recipe::PLAIN
};
