//! Why keys still pass between nodes that stay, once every difference that can be undone is.

use super::undo::{changed_options, how_to_set};
use super::{Explanation, Keys, NEGLIGIBLE, Reason, ReasonKind};
use crate::cluster::Transition;
use crate::diagnose::search;
use crate::scheme::{Deployment, History, MorePoints, Scheme};
use crate::text::grouped;

/// Another scheme is suggested only if more than this share moves needlessly.
const WORTH_ANOTHER_SCHEME: f64 = 0.02;

impl Explanation {
    /// Adds the reason that lies in the scheme, and what would avoid it.
    pub(super) fn add_inherent(
        &mut self,
        keys: &Keys,
        before: &Deployment,
        after: &Deployment,
        needless: f64,
    ) {
        let (scheme, kind) = (after.scheme(), &after.scheme().spec().kind);
        if before.scheme().spec() != scheme.spec() {
            let of_options = before.scheme().spec().kind == *kind;
            let text = format!("`{}` and `{scheme}` place keys by different rules.", before.scheme());
            self.reasons.push(Reason {
                kind: if of_options { ReasonKind::Options } else { ReasonKind::Scheme },
                text,
            });
        } else if scheme.properties().partitions.is_some() {
            let text = "The new assignment also passes partitions between nodes that stay.";
            let noun = scheme.properties().partitions.map_or("partition", |partitions| partitions.noun);
            self.reasons.push(Reason { kind: ReasonKind::Scheme, text: text.replace("partition", noun) });
        } else if let Some((old, new)) = changed_count_of_points(before, after) {
            let text = format!(
                "Under `{kind}`, a node's count of points depends on the other nodes. One that stays goes from {} points to {}, \
                 so keys also pass between such nodes.",
                grouped(old),
                grouped(new)
            );
            self.reasons.push(Reason { kind: ReasonKind::PointCounts, text });
            self.add_size_that_keeps_points(keys, before, after, old);
        } else {
            let text = match after.caveats().last() {
                Some(caveat) if scheme.properties().history == History::Buckets => {
                    format!("Under `{kind}`, {caveat}.")
                }
                _ if after.placement().bucket_owners().is_empty() => {
                    format!("Under `{scheme}`, a change to some nodes also moves keys between the others.")
                }
                _ => format!(
                    "`{scheme}` deals the keys out anew whenever the nodes change, so they also pass between nodes that stay."
                ),
            };
            self.reasons.push(Reason { kind: ReasonKind::Scheme, text });
            if needless > WORTH_ANOTHER_SCHEME && !after.has_copies() {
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
        let own_rings = search::variations(own.spec(), 1, after.cluster()).into_iter();
        let own_rings = own_rings.filter(|scheme| {
            scheme.properties().claims != own.properties().claims
                || is_ring(scheme, after) != is_ring(own, after)
        });
        let plain_ring = "ring".parse().ok().filter(|_| own.properties().tuning.could_move_to_slots);
        for scheme in own_rings.chain(plain_ring) {
            let under_it = |side: &Deployment| side.afresh(scheme.clone(), side.cluster().without_holdings());
            let (Ok(old), Ok(new)) = (under_it(before), under_it(after)) else { continue };
            if keys.sampled_movement(&old, &new).needless <= NEGLIGIBLE {
                let how = match scheme.spec().kind == own.spec().kind {
                    true => how_to_set(own, &changed_options(own.spec(), scheme.spec())),
                    false => "Move to a hash ring (ring)".to_owned(),
                };
                self.add_fix(
                    format!("{how} beforehand, though that itself moves most keys once"),
                    keys.movement(&old, &new).moved,
                );
                return;
            }
        }
    }
}

fn is_ring(scheme: &Scheme, on: &Deployment) -> bool {
    scheme.facts(on.cluster()).is_ok_and(|facts| matches!(facts.size, crate::scheme::Size::Points(_)))
}

/// Returns the index before and after of each live node that the change leaves alone.
fn stayers(before: &Deployment, after: &Deployment) -> impl Iterator<Item = (usize, usize)> {
    let Transition { successors, untouched, after, .. } =
        Transition::between(before.cluster(), after.cluster());
    let pairs = successors.into_iter().enumerate().filter_map(|(old, new)| Some((old, new? as usize)));
    pairs.filter(move |&(_, new)| untouched[new] && after.nodes()[new].is_live())
}

/// Returns the points before and after of the first such node whose count of them changes.
fn changed_count_of_points(before: &Deployment, after: &Deployment) -> Option<(u64, u64)> {
    let points_of = |side: &Deployment| side.placement().points_of_owners(side.cluster().len());
    let (old_points, new_points) = (points_of(before), points_of(after));
    let mut counts =
        stayers(before, after).filter_map(|(old, new)| Some((*old_points.get(old)?, *new_points.get(new)?)));
    counts.find(|(old, new)| old != new)
}
