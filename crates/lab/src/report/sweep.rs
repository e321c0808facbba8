//! Which numeric options an experiment varies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use shardlab_core::spec::Spec;

pub(super) use crate::results::{Defaults, option_value};

/// Fewer values than this make a comparison, not a curve.
pub(super) const CURVE_POINTS: usize = 3;
/// A family of up to this many specs is shown whole in tables and legends.
const SHORT_FAMILY: usize = 5;

/// A sweep is one option that takes enough values to be an axis.
pub(super) struct Sweep {
    pub option: String,
    pub families: Vec<Family>,
}

/// A family is a set of specs that differ only in the swept option. It is drawn as one curve.
#[derive(Clone)]
pub(super) struct Family {
    /// This is the spec without the swept option.
    pub common: Spec,
    /// The members are in ascending order of value.
    pub members: Vec<Member>,
}

/// A member is one step of a sweep: a value, and the index of the scheme, workload or cluster that has it.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub value: f64,
    pub index: usize,
}

pub(super) fn find(specs: &[&Spec], defaults: &Defaults) -> Vec<Sweep> {
    let options: BTreeSet<&String> = specs.iter().flat_map(|spec| spec.options.keys()).collect();
    let mut sweeps = Vec::new();
    for option in options {
        let families = families(specs, option, defaults);
        if !families.is_empty() {
            sweeps.push(Sweep { option: option.clone(), families });
        }
    }
    sweeps
}

/// Returns the families in which `option` takes enough values for a curve.
fn families(specs: &[&Spec], option: &str, defaults: &Defaults) -> Vec<Family> {
    let mut families: Vec<Family> = Vec::new();
    let mut family_numbers = HashMap::new();
    for (index, spec) in specs.iter().enumerate() {
        let Some(value) = option_value(spec, option, defaults).and_then(axis_value) else { continue };
        let number = *family_numbers.entry(spec.without(option)).or_insert(families.len());
        if number == families.len() {
            families.push(Family { common: spec.without(option), members: Vec::new() });
        }
        families[number].members.push(Member { value, index });
    }
    families.retain(|family| family.members.len() >= CURVE_POINTS);
    for family in &mut families {
        family.members.sort_by(|a, b| a.value.total_cmp(&b.value));
    }
    families
}

/// Parses an option's value, if it is a number that an axis can show.
fn axis_value(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value| (0.0..1e19).contains(value))
}

/// Returns the specs that stand for the rest in tables and legends. Of a long sweep, they are its
/// ends, the default, and powers of ten.
pub(super) fn representatives(specs: &[&Spec], sweeps: &[Sweep]) -> Vec<usize> {
    let mut kept = vec![true; specs.len()];
    for sweep in sweeps {
        for Family { members, .. } in &sweep.families {
            if members.len() <= SHORT_FAMILY {
                continue;
            }
            for &Member { value, index } in &members[1..members.len() - 1] {
                let is_default = !specs[index].options.contains_key(&sweep.option);
                let is_power_of_ten = value >= 1.0 && value.log10().fract() == 0.0;
                kept[index] &= is_default || is_power_of_ten;
            }
        }
    }
    (0..specs.len()).filter(|&index| kept[index]).collect()
}

/// Returns at most `most` of `items`, including both ends.
pub(super) fn evenly_spaced<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    if items.len() <= most {
        return items.to_vec();
    }
    (0..most).map(|index| items[index * (items.len() - 1) / (most - 1).max(1)].clone()).collect()
}

/// Returns a name for each spec. Where another spec of its kind sets an option, the name spells out the
/// default, so that `ring:vnodes=160` stands beside `ring:vnodes=10`.
pub(super) fn labels(specs: &[&Spec], defaults: &Defaults) -> Vec<String> {
    let mut options_by_kind: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
    for spec in specs {
        options_by_kind.entry(&spec.kind).or_default().extend(spec.options.keys());
    }
    let mut labels = Vec::new();
    for &spec in specs {
        let mut shown = spec.clone();
        for &option in &options_by_kind[spec.kind.as_str()] {
            if let Some(value) = option_value(spec, option, defaults) {
                shown.options.insert(option.clone(), value.to_owned());
            }
        }
        labels.push(shown.to_string());
    }
    labels
}
