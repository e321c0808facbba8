//! Which numeric options an experiment varies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::spec::Spec;

/// Fewer values than this make a comparison, not a curve.
pub(super) const CURVE_POINTS: usize = 3;

/// By kind, the values of the options that canonical specs leave out.
pub(super) type Defaults = BTreeMap<String, BTreeMap<String, String>>;

/// One option that takes enough values to be an axis.
pub(super) struct Sweep {
    pub option: String,
    pub families: Vec<Family>,
}

/// Specs that differ only in the swept option.
pub(super) struct Family {
    /// What they share.
    pub common: Spec,
    /// The option's values in ascending order, each with the index of its spec.
    pub members: Vec<(f64, usize)>,
}

pub(super) fn value<'a>(spec: &'a Spec, option: &str, defaults: &'a Defaults) -> Option<&'a String> {
    spec.options.get(option).or_else(|| defaults.get(&spec.kind)?.get(option))
}

pub(super) fn find(specs: &[&Spec], defaults: &Defaults) -> Vec<Sweep> {
    let options: BTreeSet<&String> = specs.iter().flat_map(|spec| spec.options.keys()).collect();
    let sweep = |option: &String| {
        let (mut families, mut places) = (Vec::<Family>::new(), HashMap::new());
        for (index, spec) in specs.iter().enumerate() {
            let number = value(spec, option, defaults).and_then(|text| text.parse().ok());
            let Some(number) = number.filter(|number: &f64| (0.0..1e19).contains(number)) else { continue };
            let place = *places.entry(spec.without(option)).or_insert_with_key(|common| {
                families.push(Family { common: common.clone(), members: Vec::new() });
                families.len() - 1
            });
            families[place].members.push((number, index));
        }
        families.retain(|family| family.members.len() >= CURVE_POINTS);
        families.iter_mut().for_each(|family| family.members.sort_by(|a, b| a.0.total_cmp(&b.0)));
        (!families.is_empty()).then(|| Sweep { option: option.clone(), families })
    };
    options.into_iter().filter_map(sweep).collect()
}

/// The specs that stand for the rest in tables and legends. Of a long sweep, they are its
/// ends, the default, and powers of ten.
pub(super) fn landmarks(specs: &[&Spec], sweeps: &[Sweep]) -> Vec<usize> {
    let mut kept = vec![true; specs.len()];
    for sweep in sweeps {
        for members in sweep.families.iter().map(|family| &family.members).filter(|members| members.len() > 5)
        {
            for &(value, index) in &members[1..members.len() - 1] {
                let is_default = !specs[index].options.contains_key(&sweep.option);
                kept[index] &= is_default || (value >= 1.0 && value.log10().fract() == 0.0);
            }
        }
    }
    (0..specs.len()).filter(|&index| kept[index]).collect()
}

/// At most `most` of `items`, evenly spaced, with both ends.
pub(super) fn spaced<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    if items.len() <= most {
        return items.to_vec();
    }
    (0..most).map(|index| items[index * (items.len() - 1) / (most - 1).max(1)].clone()).collect()
}

/// A name for each spec that also shows the defaults of options that vary within its kind.
pub(super) fn labels(specs: &[&Spec], defaults: &Defaults) -> Vec<String> {
    let set: BTreeSet<(&String, &String)> =
        specs.iter().flat_map(|spec| spec.options.keys().map(|option| (&spec.kind, option))).collect();
    let label = |spec: &&Spec| {
        let mut shown = (*spec).clone();
        for (_, option) in set.iter().filter(|(kind, _)| **kind == spec.kind) {
            shown
                .options
                .extend(value(spec, option, defaults).map(|value| ((*option).clone(), value.clone())));
        }
        shown.to_string()
    };
    specs.iter().map(label).collect()
}
