//! Why keys still pass between nodes that stay, once every difference that can be undone is.

use shardlab_core::cluster::Transition;
use shardlab_core::scheme::{Deployment, History, MorePoints, Scheme, Size};
use shardlab_core::text::grouped;

use super::undo::{self, changed_options, how_to_set};
use super::{Explanation, Keys, NEGLIGIBLE, Reason, ReasonKind, with_edits};
use crate::search;

/// Another scheme is suggested only if more than this share moves needlessly.
const WORTH_ANOTHER_SCHEME: f64 = 0.02;

impl Explanation {
    /// Adds the reason why `needless` still moves to `mended`, and what would avoid that on the real side `after`.
    pub(super) fn add_inherent(
        &mut self,
        keys: &Keys,
        before: &Deployment,
        after: &Deployment,
        mended: &Deployment,
        needless: f64,
    ) {
        let old = before.scheme();
        let scheme = mended.scheme();
        if old.spec() != scheme.spec() {
            let kind =
                if old.spec().kind == scheme.spec().kind { ReasonKind::Options } else { ReasonKind::Scheme };
            self.reasons.push(Reason {
                kind,
                text: format!("`{old}` and `{scheme}` place keys by different rules."),
            });
        } else if scheme.properties().history == History::None && has_same_members(before, mended) {
            let text = "The same nodes are given in another way, as with other aliases or in another order, and that changes where their keys go.";
            self.reasons.push(Reason { kind: ReasonKind::Names, text: text.into() });
        } else if let Some(partitions) = scheme.properties().partitions {
            let text =
                format!("The new assignment also passes {}s between nodes that stay.", partitions.noun);
            self.reasons.push(Reason { kind: ReasonKind::Scheme, text });
        } else if let Some((old_points, new_points)) = changed_count_of_points(before, mended) {
            let text = format!(
                "Under `{}`, a node's count of points depends on the other nodes. One that stays goes from {} points to {}, \
                 so keys also pass between such nodes.",
                scheme.spec().kind,
                grouped(old_points),
                grouped(new_points)
            );
            self.reasons.push(Reason { kind: ReasonKind::PointCounts, text });
            self.add_size_that_keeps_points(keys, before, after, old_points);
        } else {
            let text = format!(
                "`{}` {}, so keys also pass between nodes that stay.",
                scheme.spec().kind,
                weakness(before, mended)
            );
            self.reasons.push(Reason { kind: ReasonKind::Scheme, text });
            if needless > WORTH_ANOTHER_SCHEME && !after.has_copies() && after.scheme().spec() == old.spec() {
                self.add_steadier_scheme(keys, before, after);
            }
        }
    }

    /// Where the size of the whole ring can be set, sets it so that each node keeps its `points`.
    fn add_size_that_keeps_points(
        &mut self,
        keys: &Keys,
        before: &Deployment,
        after: &Deployment,
        points: u64,
    ) {
        let Some(MorePoints::RaiseOption { option, .. }) = after.scheme().properties().tuning.more_points
        else {
            return;
        };
        let Some((_, stayer)) = stayers(before, after).next() else { return };
        let size = (points as f64 / after.cluster().fair_shares()[stayer]).floor().to_string();
        let Ok(scheme) = after.scheme().with_option(option, &size) else { return };
        let Ok(resized) = after.afresh(scheme, after.cluster().clone()) else { return };
        let movement = keys.movement(before, &resized);
        if movement.needless <= NEGLIGIBLE {
            let how = how_to_set(after.scheme(), &[(option.to_owned(), Some(size))]);
            self.add_fix(
                format!("{how} along with the change, so that each node keeps its points"),
                movement.moved,
            );
        }
    }

    /// Tries the same change under one other option of the user's own system, and then under a plain ring.
    fn add_steadier_scheme(&mut self, keys: &Keys, before: &Deployment, after: &Deployment) {
        let own = after.scheme();
        let is_ring = |scheme: &Scheme| {
            scheme.facts(after.cluster()).is_ok_and(|facts| matches!(facts.size, Size::Points(_)))
        };
        let own_rings = search::variations(own.spec(), 1, after.cluster())
            .into_iter()
            .filter(|scheme| is_ring(scheme) && !is_ring(own));
        let plain_ring =
            "ring".parse().ok().filter(|_| own.properties().tuning.could_move_to_slots && !is_ring(own));
        for scheme in own_rings.chain(plain_ring) {
            let under_it = |side: &Deployment| side.afresh(scheme.clone(), side.cluster().without_holdings());
            let (Ok(old), Ok(mut new)) = (under_it(before), under_it(after)) else { continue };
            let mut how = "Move to a hash ring (ring)".to_owned();
            if scheme.spec().kind == own.spec().kind {
                how = how_to_set(own, &changed_options(own.spec(), scheme.spec()));
            }
            // A ring that numbers its nodes by position is steady only once their numbers are fixed.
            let undos = undo::of_nodes(&old, &new, &Transition::between(old.cluster(), new.cluster()));
            if let Some(ids) = undos.iter().find(|undo| undo.reason.kind == ReasonKind::Ids) {
                new = with_edits(&old, &new, [&ids.edit].into_iter()).unwrap_or(new);
                how += " and give each server an `id`";
            }
            if keys.sampled_movement(&old, &new).needless <= NEGLIGIBLE {
                self.add_fix(
                    format!("{how} beforehand, though that itself moves most keys once"),
                    keys.movement(&old, &new).moved,
                );
                return;
            }
        }
    }
}

/// Says what about a scheme makes it move keys needlessly, as the rest of a sentence.
fn weakness(before: &Deployment, after: &Deployment) -> &'static str {
    let entries = |side: &Deployment| side.placement().bucket_owners().len();
    let history = after.scheme().properties().history;
    if history == History::Buckets
        || history == History::Registered
            && after.caveats().iter().any(|caveat| caveat.contains("last bucket"))
    {
        "can lose only its last bucket cleanly, and renumbers a node to lose any other"
    } else if entries(before) != entries(after) {
        "takes the hash modulo the length of its list, and that length changes"
    } else if entries(after) > 0 {
        "fills its table afresh when the nodes change"
    } else {
        "lets a node's keys depend on the other nodes"
    }
}

/// Returns the index before and after of each live node that the change leaves alone.
fn stayers(before: &Deployment, after: &Deployment) -> impl Iterator<Item = (usize, usize)> {
    let Transition { successors, untouched, after, .. } =
        Transition::between(before.cluster(), after.cluster());
    let pairs = successors.into_iter().enumerate().filter_map(|(old, new)| Some((old, new? as usize)));
    pairs.filter(move |&(_, new)| untouched[new] && after.nodes()[new].is_live())
}

fn has_same_members(before: &Deployment, after: &Deployment) -> bool {
    let transition = Transition::between(before.cluster(), after.cluster());
    transition.keeps_weights() && transition.untouched.iter().all(|&is_untouched| is_untouched)
}

/// Returns the points before and after of the first such node whose count of them changes.
fn changed_count_of_points(before: &Deployment, after: &Deployment) -> Option<(u64, u64)> {
    let points_of = |side: &Deployment| side.placement().points_of_owners(side.cluster().len());
    let old_points = points_of(before);
    let new_points = points_of(after);
    let mut counts =
        stayers(before, after).filter_map(|(old, new)| Some((*old_points.get(old)?, *new_points.get(new)?)));
    counts.find(|(old, new)| old != new)
}
