//! The `HashRing` of Python's uhashring 2.5. By default it compares all 128 bits of MD5, for which 64 stand in.

use crate::scheme::recipe::{Recipe, Row};
use crate::spec::option;

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "uhashring",
    summary: "Python's uhashring; uses weight",
    choice: Some(option("hash_fn", "default", "default or ketama").varying(|| vec!["ketama"])),
    rows: &[
        Row {
            name: "default",
            pitfalls: &["uhashring's default ring is not ketama's, so no memcached client agrees with it."],
            how_to_set: &[
                ("hash_fn", "Pass `hash_fn=\"{value}\"` to `HashRing`"),
                ("vnodes", "Pass `vnodes={value}` to `HashRing`"),
            ],
            ..Row::of("ring:hash=md5_be64,bits=64,label={node}-{i},first=0,pick=after")
        },
        Row {
            name: "ketama",
            pitfalls: &[
                "Unlike libmemcached, uhashring's ketama keeps `:11211` in a label and rounds exactly, so the two can disagree.",
            ],
            how_to_set: &[("hash_fn", "Leave `hash_fn` out of the call to `HashRing`")],
            ..Row::of(
                "ring:hash=md5,points=md5x4,label={node}-{i},first=0,weights=share,pick=after,ties=last",
            )
        },
    ],
    pitfalls: &[
        "uhashring hashes a `bytes` key as its printed form, `b'k'`, so it and the `str` key usually reach different nodes.",
    ],
    could_move_to_slots: true,
    ..Recipe::PLAIN
};
