//! Made-up keys, by which rules are found to be the same or are told apart.

use std::cmp::Reverse;
use std::collections::HashSet;

use shardlab_core::cluster::NO_OWNER;
use shardlab_core::hash::splitmix::mix;

/// Rules that agree on all of these differ on under 0.1% of plain keys, at 99% confidence.
const COUNT: u64 = 10_000;

/// Returns plain keys first, and then keys of each form that some rule treats in its own way.
pub(super) fn all() -> Vec<String> {
    const ODD_FORMS: [&str; 5] = ["{#}:probe", "probe:{#}", "probé:#", "/probe?id=#", "{}#}:probe"];
    let key = |number: u64| {
        let form = if number < COUNT / 2 { "probe:#" } else { ODD_FORMS[number as usize % ODD_FORMS.len()] };
        form.replace('#', &format!("{:08x}", mix(number) >> 32))
    };
    (0..COUNT).map(key).collect()
}

/// Returns a few keys, by index, whose owners together differ between any two of the rules.
pub(super) fn telling_apart(owners_by_rule: &[&[u32]]) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::new();
    // Rules are in one group while the chosen keys do not tell them apart.
    let mut group_of = vec![Vec::new(); owners_by_rule.len()];
    let mut groups = 1;
    while groups < owners_by_rule.len() {
        let groups_with = |&key: &usize| {
            HashSet::<_>::from_iter(
                group_of.iter().zip(owners_by_rule).map(|(group, owners)| (group, owners[key])),
            )
            .len()
        };
        let placed_by_all =
            (0..COUNT as usize).filter(|&key| owners_by_rule.iter().all(|owners| owners[key] != NO_OWNER));
        let Some(best) =
            placed_by_all.min_by_key(|key| Reverse(groups_with(key))).filter(|key| groups_with(key) > groups)
        else {
            break;
        };
        groups = groups_with(&best);
        for (group, owners) in group_of.iter_mut().zip(owners_by_rule) {
            group.push(owners[best]);
        }
        chosen.push(best);
    }
    chosen
}
