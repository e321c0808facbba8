//! `Redis::Distributed` of redis-rb, from 4.8 to 6.0.

use super::names;
use crate::scheme::recipe::{Recipe, Row};
use crate::scheme::setting;
use crate::spec::option;

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "redis-rb",
    summary: "Ruby's Redis::Distributed; a node's name is its id, or else its URL",
    choice: Some(option("version", "5", "4, or 5 for that and later versions").varying(|| vec!["4"])),
    rows: &[
        Row {
            name: "5",
            pitfalls: &[
                "Without an `id`, a node is named by its URL, from which redis-client has dropped `/0` since 0.21. That update alone moves most keys.",
            ],
            how_to_set: &[("version", "Use version {value} of redis-rb")],
            ..Row::of(
                "ring:hash=crc32,points=md5_be32,key=leading_tag,label={node}:{i},first=0,weights=none,pick=at_or_before,ties=last,down=unserved",
            )
        },
        Row {
            name: "4",
            pitfalls: &[
                "redis-rb 4 makes its points with CRC-32, which spreads them badly. Moving to 5 moves most keys.",
            ],
            how_to_set: &[("version", "Use version {value} of redis-rb")],
            hashed_name: Some(names::of_redis_rb_4),
            sound_hashes: &[setting("version", "5", "Move to redis-rb 5, which makes its points with MD5")],
            ..Row::of(
                "ring:hash=crc32,key=leading_tag,label={node}:{i},first=0,weights=none,pick=at_or_before,ties=last,down=unserved",
            )
        },
    ],
    pitfalls: &["redis-rb reads a hash tag only at the start of a key, so `user.{1}.cart` has none."],
    variations: &[option("label", "", "").varying(|| vec!["redis://{node}:{i}", "redis://{node}/0:{i}"])],
    could_move_to_slots: true,
    ..Recipe::PLAIN
};
