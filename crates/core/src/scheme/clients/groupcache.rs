//! The `consistenthash` ring of Go's groupcache.

use crate::scheme::recipe::{Recipe, Row};
use crate::scheme::setting;
use crate::spec::option;

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "groupcache",
    summary: "groupcache; a node's name is its URL, http://ip:port",
    rows: &[Row {
        how_to_set: &[
            ("vnodes", "Set `Replicas: {value}` in `HTTPPoolOptions`"),
            ("hash", "Set `HashFn` in `HTTPPoolOptions` to {value}"),
        ],
        sound_hashes: &[setting(
            "hash",
            "murmur3_32",
            "Set `HashFn` in `HTTPPoolOptions` to a 32-bit MurmurHash3",
        )],
        ..Row::of("ring:hash=crc32,label={i}{node},first=0,vnodes=50,weights=none,ties=last,down=unserved")
    }],
    pitfalls: &[
        "groupcache's CRC-32 spreads similar labels badly, and names that start with digits can share points.",
    ],
    variations: &[option("label", "", "").varying(|| vec!["{i}http://{node}"])],
    ..Recipe::PLAIN
};
