//! The names that the user wants in place of specs.

use shardlab_core::error::{Result, bail};
use shardlab_core::group;
use shardlab_core::spec::Spec;
use shardlab_core::text::excerpt;

use super::Rename;
use super::columns::is_same_value;
use super::grid::Grid;
use super::selection::choices;
use crate::report::data::Data;
use crate::report::legends::{BETWEEN_SPECS, IN_FRONT};
use crate::results::option_value;

/// Each pair is a spec as the figure has it, and its new name.
pub(super) struct Renames(Vec<(String, String)>);

impl Renames {
    /// Refuses a spec that the figure does not show.
    pub fn new(data: &Data, grid: &Grid, asked: &[Rename]) -> Result<Self> {
        let mut names: Vec<String> = grid.curves().map(|curve| curve.label.clone()).collect();
        names
            .extend(grid.entries().filter_map(|entry| grid.x_text(data, entry)).filter(|_| !grid.is_numeric));
        let pieces = names.iter().flat_map(|name| name.split(BETWEEN_SPECS)).map(str::to_owned);
        let shown = group::distinct(
            pieces.chain(grid.entries().filter_map(|entry| Some(entry.record.bound?.label.to_owned()))),
        );
        let mut pairs = Vec::new();
        for Rename { spec, text } in asked {
            let exact: Vec<&String> =
                shown.iter().filter(|piece| *piece == spec || means(data, spec, piece, true)).collect();
            let loose: Vec<&String> = shown.iter().filter(|piece| means(data, spec, piece, false)).collect();
            match (&exact[..], &loose[..]) {
                ([piece, ..], _) | ([], [piece]) => pairs.push(((*piece).clone(), text.clone())),
                _ => bail!(
                    "--rename: no one curve or row of this figure is `{}`; {}",
                    excerpt(spec),
                    choices(&shown)
                ),
            }
        }
        Ok(Self(pairs))
    }

    pub fn apply(&self, name: &mut String) {
        let renamed =
            |piece| self.0.iter().find(|(spec, _)| spec == piece).map_or(piece, |(_, text)| text.as_str());
        *name = name.split(BETWEEN_SPECS).map(renamed).collect::<Vec<_>>().join(BETWEEN_SPECS);
    }
}

/// Whether the `typed` spec agrees with `piece`: in all options if `is_whole`, and else in those that it gives.
fn means(data: &Data, typed: &str, piece: &str, is_whole: bool) -> bool {
    let parse = |text: &str| text.trim_start_matches(IN_FRONT).parse::<Spec>().ok();
    let Some((typed, piece)) = parse(typed).zip(parse(piece)) else { return false };
    let defaults = &data.report.manifest.defaults;
    let agrees = |option: &String| {
        let both = option_value(&typed, option, defaults).zip(option_value(&piece, option, defaults));
        both.is_some_and(|(typed, shown)| is_same_value(typed, shown))
    };
    typed.kind == piece.kind
        && typed.options.keys().chain(piece.options.keys().filter(|_| is_whole)).all(agrees)
}
