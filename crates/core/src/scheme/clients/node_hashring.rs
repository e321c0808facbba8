//! Node's hashring 3.2, as the memcached package 2.2 sets it up.

use crate::scheme::recipe::{NameDoubt, Recipe, Row};
use crate::spec::option;

pub(in crate::scheme) const RECIPE: Recipe = Recipe {
    name: "node-hashring",
    summary: "Node's memcached and hashring packages; uses weight",
    rows: &[Row::of(
        "ring:hash=md5,points=md5x4,label={host}-{i},first=0,weights=share_f64,ties=first,down=unserved",
    )],
    pitfalls: &[
        "hashring by itself keeps `:11211` in a label, which is label={node}-{i}; under the memcached package it does not.",
        "Rounding gives equal nodes 156 points at some counts, such as 7, 14 and 28, and libmemcached then disagrees on some keys.",
    ],
    variations: &[option("label", "", "").varying(|| vec!["{node}-{i}"])],
    could_move_to_slots: true,
    doubt_about_names: Some(NameDoubt {
        applies_to: |name| name.ends_with(":11211"),
        warning: "`node-hashring` drops `:11211` from each name, as the memcached package does; \
                  for the hashring package by itself, use 'node-hashring:label={node}-{i}'",
    }),
    ..Recipe::PLAIN
};
