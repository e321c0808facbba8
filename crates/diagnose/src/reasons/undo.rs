//! The differences between two deployments that a user could undo.

use std::collections::{BTreeSet, HashSet};

use shardlab_core::cluster::{Node, Transition};
use shardlab_core::scheme::{Deployment, Kind, Scheme};
use shardlab_core::spec::Spec;
use shardlab_core::text::excerpt;

use super::{Reason, ReasonKind};

/// With more options than this, they are undone together, so that there are few combinations to try.
const MOST_SEPARATE_OPTIONS: usize = 3;

/// An undo is one difference, what to say of it, and the edit that takes it away.
pub(super) struct Undo {
    pub reason: Reason,
    /// An imperative clause.
    pub action: String,
    pub edit: Edit,
}

/// An edit is made to the side after the change. Its lists have an entry for each node of that side.
pub(super) enum Edit {
    Scheme(Spec),
    /// Each option gets this value, or else its default.
    Options(Vec<(String, Option<String>)>),
    Names(Vec<Option<String>>),
    Aliases(Vec<Option<String>>),
    Ids(Vec<u32>),
    /// Each node moves to this place.
    Places(Vec<usize>),
}

/// A draft is the side after the change, while edits are made to it.
pub(super) struct Draft {
    pub spec: Spec,
    /// Each node, with its place in the list.
    pub nodes: Vec<(usize, Node)>,
}

impl Edit {
    pub fn apply(&self, draft: &mut Draft) {
        match self {
            Self::Scheme(spec) => draft.spec = spec.clone(),
            Self::Options(options) => {
                for (option, value) in options {
                    draft.spec = value
                        .as_ref()
                        .map_or(draft.spec.without(option), |value| draft.spec.with(option, value));
                }
            }
            Self::Names(names) => {
                for ((_, node), name) in draft.nodes.iter_mut().zip(names) {
                    node.same_as = Some(node.identity().into());
                    node.name = name.clone().unwrap_or(node.name.clone());
                }
            }
            Self::Aliases(aliases) => {
                for ((_, node), alias) in draft.nodes.iter_mut().zip(aliases) {
                    node.alias = alias.clone().or(node.alias.take());
                }
            }
            Self::Ids(ids) => {
                for ((_, node), &id) in draft.nodes.iter_mut().zip(ids) {
                    node.id = Some(id);
                }
            }
            Self::Places(places) => {
                for ((place, _), &new_place) in draft.nodes.iter_mut().zip(places) {
                    *place = new_place;
                }
            }
        }
    }
}

impl Undo {
    pub fn new(kind: ReasonKind, text: impl Into<String>, action: impl Into<String>, edit: Edit) -> Self {
        Self { reason: Reason { kind, text: text.into() }, action: action.into(), edit }
    }
}

/// Returns the differences of the nodes. Of two that do as much good, the earlier is the better advice.
pub(super) fn of_nodes(before: &Deployment, after: &Deployment, transition: &Transition) -> Vec<Undo> {
    let lists = Lists::new(transition);
    let mut undos: Vec<_> = lists.ids(before.scheme(), after.scheme()).into_iter().collect();
    // Within one kind, an option that changes the names is a difference of its own.
    let is_one_kind = before.scheme().spec().kind == after.scheme().spec().kind;
    undos.extend(lists.names(if is_one_kind { before.scheme() } else { after.scheme() }));
    undos.extend(lists.order().filter(|_| !after.scheme().properties().claims.order_free));
    undos
}

/// Returns the differences between two schemes of one kind.
pub(super) fn of_options(before: &Scheme, after: &Scheme) -> Vec<Undo> {
    let options = changed_options(after.spec(), before.spec());
    let together = if options.len() > MOST_SEPARATE_OPTIONS { options.len() } else { 1 };
    let undo = |options: &[(String, Option<String>)]| {
        let changes = options.iter().map(|(option, _)| {
            format!(
                "`{option}` changes from {} to {}",
                shown(before.spec(), option),
                shown(after.spec(), option)
            )
        });
        let text = format!("The option {}.", changes.collect::<Vec<_>>().join(", and "));
        Undo::new(ReasonKind::Options, text, how_to_set(after, options), Edit::Options(options.to_vec()))
    };
    options.chunks(together).map(undo).collect()
}

/// Returns the options that turn one spec into the other.
pub(super) fn changed_options(from: &Spec, to: &Spec) -> Vec<(String, Option<String>)> {
    let names = BTreeSet::from_iter(from.options.keys().chain(to.options.keys()));
    let changed = names.into_iter().filter(|&name| from.options.get(name) != to.options.get(name));
    changed.map(|name| (name.clone(), to.options.get(name).cloned())).collect()
}

fn default_of(spec: &Spec, option: &str) -> Option<&'static str> {
    let known = Kind::named(&spec.kind).ok()?.options.iter().find(|known| known.name == option)?;
    Some(known.default).filter(|default| !default.is_empty())
}

fn shown(spec: &Spec, option: &str) -> String {
    let value = spec.options.get(option).map(String::as_str).or(default_of(spec, option));
    value.map_or("its default".to_owned(), |value| format!("`{}`", excerpt(value)))
}

/// Says how to set the options of `scheme`, in its system's own words where those are known.
pub(super) fn how_to_set(scheme: &Scheme, options: &[(String, Option<String>)]) -> String {
    let action = |(option, value): &(String, Option<String>)| match value
        .as_deref()
        .or(default_of(scheme.spec(), option))
    {
        Some(value) => {
            scheme.how_to_set(option, value).unwrap_or(format!("Set `{option}={}`", excerpt(value)))
        }
        None => format!("Leave `{option}` unset"),
    };
    super::joined(options.iter().map(action))
}

/// Lists are the nodes before and after, and which old node each new one stands for.
struct Lists<'a> {
    old: &'a [Node],
    new: &'a [Node],
    /// For each node after: itself before, or a node that left and whose part it could take over.
    stands_for: Vec<Option<usize>>,
    is_newcomer: Vec<bool>,
}

impl<'a> Lists<'a> {
    fn new(transition: &'a Transition) -> Self {
        let old = transition.before.nodes();
        let new = transition.after.nodes();
        let mut stands_for = vec![None; new.len()];
        let mut leavers = Vec::new();
        for (index, successor) in transition.successors.iter().enumerate() {
            match successor {
                Some(successor) => stands_for[*successor as usize] = Some(index),
                None => leavers.push(index),
            }
        }
        let is_newcomer = stands_for.iter().map(Option::is_none).collect();
        for (newcomer, leaver) in stands_for.iter_mut().filter(|old| old.is_none()).zip(leavers) {
            *newcomer = Some(leaver);
        }
        Self { old, new, stands_for, is_newcomer }
    }

    fn ids(&self, before: &Scheme, after: &Scheme) -> Option<Undo> {
        let old_ids = before.ids(self.old)?;
        let new_ids = after.ids(self.new)?;
        let is_renumbered =
            |&node: &usize| self.stands_for[node].is_some_and(|old| old_ids[old] != new_ids[node]);
        let first = (0..self.new.len()).find(is_renumbered)?;
        let taken: HashSet<u32> = old_ids.iter().copied().collect();
        let mut free = (1..).filter(|id| !taken.contains(id));
        let ids = self
            .stands_for
            .iter()
            .map(|old| old.map(|old| old_ids[old]).or_else(|| free.next()))
            .collect::<Option<Vec<u32>>>()?;
        let name = excerpt(self.new[first].other_name().unwrap_or(&self.new[first].name));
        let rule = if self.new[first].id.is_none() {
            "HAProxy numbers servers by position"
        } else {
            "HAProxy places a server by its `id`"
        };
        let text =
            format!("{rule}, and `{name}` gets the number {} in place of {}.", new_ids[first], ids[first]);
        Some(Undo::new(
            ReasonKind::Ids,
            text,
            "Give each server the number that it had before as its `id`",
            Edit::Ids(ids),
        ))
    }

    fn names(&self, scheme: &Scheme) -> Option<Undo> {
        let renamed_from = |(node, old): (&Node, &Option<usize>)| {
            let old = &self.old[(*old)?];
            let old_text = scheme.hashed_name(old)?;
            let new_text = scheme.hashed_name(node)?;
            (old_text != new_text).then_some(old)
        };
        let old_nodes: Vec<_> = self.new.iter().zip(&self.stands_for).map(renamed_from).collect();
        let first = old_nodes.iter().position(Option::is_some)?;
        let old = excerpt(scheme.hashed_name(old_nodes[first]?)?);
        let new = excerpt(scheme.hashed_name(&self.new[first])?);
        let text = if self.is_newcomer[first] {
            format!("Nodes are placed by their names, so `{new}` does not take over the keys of `{old}`.")
        } else {
            format!("Nodes are placed by their names, and `{old}` becomes `{new}`.")
        };
        if !scheme.properties().uses_alias {
            let names = old_nodes.iter().map(|&old| Some(old?.name.clone())).collect();
            let action = "Keep the old names, for instance by pointing them at the new addresses";
            return Some(Undo::new(ReasonKind::Names, text, action, Edit::Names(names)));
        }
        let aliases = old_nodes.iter().map(|&old| Some(scheme.hashed_name(old?)?.to_owned())).collect();
        let action = scheme
            .how_to_set("alias", &old)
            .unwrap_or(format!("Give each node its old name as its alias, such as `{old}`"));
        Some(Undo::new(ReasonKind::Names, text, action, Edit::Aliases(aliases)))
    }

    /// Each node keeps its old place where that is still in the list, and the others fill the gaps.
    fn order(&self) -> Option<Undo> {
        let kept: Vec<_> =
            self.stands_for.iter().map(|old| old.filter(|&place| place < self.new.len())).collect();
        let taken: HashSet<usize> = kept.iter().flatten().copied().collect();
        let mut gaps = (0..self.new.len()).filter(|place| !taken.contains(place));
        let places =
            kept.iter().map(|place| place.or_else(|| gaps.next())).collect::<Option<Vec<usize>>>()?;
        let has_moved = |&node: &usize| !self.is_newcomer[node] && self.stands_for[node] != Some(node);
        let first = (0..self.new.len()).find(has_moved).filter(|_| !places.is_sorted())?;
        let text = format!(
            "Nodes are placed by their position in the list, and `{}` goes from place {} to place {}.",
            excerpt(&self.new[first].name),
            self.stands_for[first]? + 1,
            first + 1
        );
        let action = if self.new.len() < self.old.len() {
            "Keep each node in its old place, and fill a gap with the last node"
        } else {
            "Keep each node in its old place, and add new ones at the end"
        };
        Some(Undo::new(ReasonKind::Order, text, action, Edit::Places(places)))
    }
}
