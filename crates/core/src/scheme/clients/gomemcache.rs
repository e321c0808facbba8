//! The `ServerList` of Brad Fitzpatrick's gomemcache.

use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "gomemcache",
    summary: "gomemcache; only the order of the list matters",
    rows: &[Row::of("modulo:hash=crc32,weights=repeat,down=unserved")],
    pitfalls: &[
        "Under gomemcache, any change to the length or the order of the list moves most keys, and there is no failover.",
    ],
    could_move_to_slots: true,
    ..Recipe::PLAIN
};
