//! A scheme with its options set to the values that real clusters often have.

use shardlab_core::cluster::Cluster;
use shardlab_core::group;
use shardlab_core::scheme::{Kind, Scheme};
use shardlab_core::spec::Spec;

/// Returns `base`, and each valid scheme that differs from it in at most `most_changes` options.
pub(crate) fn variations(base: &Spec, most_changes: usize, cluster: &Cluster) -> Vec<Scheme> {
    let Ok(kind) = Kind::named(&base.kind) else { return Vec::new() };
    let mut specs = vec![(base.clone(), 0)];
    for option in kind.options {
        let values = (option.usual_values)();
        if values.is_empty() || option.name == "weights" && has_unit_weights(cluster) {
            continue;
        }
        for (spec, changes) in specs.clone().into_iter().filter(|&(_, changes)| changes < most_changes) {
            let at_default = spec.options.contains_key(option.name).then(|| spec.without(option.name));
            let others = values.iter().map(|value| spec.with(option.name, value)).chain(at_default);
            specs.extend(others.map(|other| (other, changes + 1)));
        }
    }
    specs.sort_by_key(|&(_, changes)| changes);
    let schemes = specs.iter().filter_map(|(spec, _)| Scheme::from_spec(spec).ok());
    group::distinct_by(schemes, |scheme| scheme.spec().clone())
}

fn has_unit_weights(cluster: &Cluster) -> bool {
    cluster.nodes().iter().all(|node| node.weight == 1.0)
}
