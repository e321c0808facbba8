//! Short names for the specs in a chart: each kind, with only the options that tell it from the others there.

use shardlab_core::group;
use shardlab_core::spec::Spec;
use shardlab_core::text::and_list;
use shardlab_render::chart::Figure;

use super::data::Data;
use crate::results::Part;

/// This parts the specs of one label, such as a scheme and a route. Within a spec, no space follows a comma.
pub(super) const BETWEEN_SPECS: &str = ", ";
/// This stands before the spec of a front cache.
pub(super) const IN_FRONT: &str = "front ";

/// Shortens the legend and the names of the rows. The subtitle gains the options that are left out.
pub(super) fn shorten(data: &Data, figure: &mut Figure) {
    let runs = group::distinct(data.report.replays.iter().map(|row| &row.run));
    let of_runs = runs.iter().flat_map(|run| Part::OF_RUN.into_iter().filter_map(|part| part.of_run(run)));
    let of_cells = data.schemes.specs.iter().chain(&data.workloads.specs).map(|spec| spec.kind.clone());
    let kinds = group::distinct(of_cells.chain(of_runs.map(|spec| spec.kind)));
    let spec_in = |piece: &str| {
        let spec: Spec = piece.parse().ok()?;
        kinds.iter().any(|kind| kind == spec.kind.trim_start_matches(IN_FRONT)).then_some(spec)
    };

    let mut specs = Vec::new();
    figure.edit_names(&mut |name| specs.extend(name.split(BETWEEN_SPECS).filter_map(spec_in)));
    let mut shared: Vec<Spec> = Vec::new();
    for (_, alike) in group::by_key(specs, |spec| spec.kind.clone()) {
        let mut common = alike[0].clone();
        common
            .options
            .retain(|option, value| alike.iter().all(|spec| spec.options.get(option) == Some(value)));
        shared.push(common);
    }

    figure.edit_names(&mut |name| {
        let short = |piece: &str| {
            let Some(mut spec) = spec_in(piece) else { return piece.to_owned() };
            let common = shared.iter().find(|common| common.kind == spec.kind);
            spec.options.retain(|option, _| common.is_none_or(|common| !common.options.contains_key(option)));
            if spec.options.is_empty() { spec.kind } else { format!("{} ({})", spec.kind, options_of(&spec)) }
        };
        *name = name.split(BETWEEN_SPECS).map(short).collect::<Vec<_>>().join(BETWEEN_SPECS);
    });
    shared.retain(|common| !common.options.is_empty());
    let clauses: Vec<String> =
        shared.iter().map(|common| format!("{} has {}", common.kind, options_of(common))).collect();
    if !clauses.is_empty() {
        figure.subtitle += &format!(" Here {}.", and_list(&clauses));
    }
}

fn options_of(spec: &Spec) -> String {
    spec.options.iter().map(|(option, value)| format!("{option}={value}")).collect::<Vec<_>>().join(" ")
}
