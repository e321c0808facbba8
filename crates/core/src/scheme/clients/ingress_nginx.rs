//! The `upstream-hash-by` annotation of ingress-nginx 1.15.

use crate::scheme::recipe::{Recipe, Row};

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "ingress-nginx",
    summary: "ingress-nginx's upstream-hash-by; a node's name is the pod's ip:port",
    rows: &[Row::of("ring:hash=crc32,label={node}{previous},weights=none")],
    pitfalls: &[
        "ingress-nginx places a pod by its address, so replacing one moves keys.",
        "nginx's own `hash … consistent` makes other points, and does not agree with it.",
    ],
    ..Recipe::PLAIN
};
