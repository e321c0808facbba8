//! The shard director of Varnish 7 and 8.

use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "varnish",
    summary: "Varnish's shard director; a node's name is its ident or VCL name; uses weight and state",
    rows: &[Row {
        how_to_set: &[("vnodes", "Call `reconfigure(replicas={value})` on the director")],
        ..Row::of(
            "ring:hash=sha256_tail,label={node}{i},first=0,vnodes=67,weights=floor,pick=no_wrap,ties=first,down=next",
        )
    }],
    pitfalls: &[
        "Varnish puts the number straight after the name, so point 10 of `cache1` is point 0 of `cache11`. Pad numbers in names with zeros.",
        "On the backend side, the default `by=HASH` hashes the host too, which is not modelled; `by=URL` and `by=KEY` are.",
    ],
    ..Recipe::PLAIN
};
