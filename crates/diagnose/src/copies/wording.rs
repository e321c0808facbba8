//! The verdicts on copies in plain words.

use shardlab_core::placement::Shape;
use shardlab_core::text::{counted, excerpt, figure, grouped, percent, ratio};

use super::layout::points_over_due;
use super::racks::RackSizes;
use super::single_tokens::{Faults, has_single_tokens};
use super::stand_ins::StandIns;
use crate::cause::{Cause, Verdict};
use crate::evidence::Evidence;
use crate::hash_fault::HashFault;
use crate::partitions::Level;
use crate::side::Role;
use crate::wording::{
    BY_PLAN, NO_VERDICT, fault_of_points, measure_list, noun, of_each_cause, parts_of_excess, why,
};

/// Returns the answer, a paragraph at a time. `verdicts` must have the worst first.
pub(super) fn paragraphs(evidence: &Evidence, hash: &HashFault, verdicts: &[Verdict]) -> Vec<String> {
    let Some(worst) = verdicts.first() else { return vec![NO_VERDICT.into()] };
    let mut paragraphs = of_each_cause(evidence, verdicts, |each| explain(evidence, hash, each));
    for (role, what, verb) in [(Role::Copies, "copies", "holds"), (Role::Leaders, "leaders", "leads")] {
        let of_role: Vec<_> = verdicts.iter().filter(|each| each.side.role == role).collect();
        let even: Vec<_> = of_role.iter().copied().filter(|verdict| verdict.is_even()).collect();
        if even.is_empty() || worst.doubt.is_some() {
            continue;
        }
        let lead = if even.len() == of_role.len() { format!("The {what} are even: no") } else { "No".into() };
        let highest = ratio(even.iter().map(|verdict| verdict.max_mean).fold(0.0, f64::max));
        paragraphs.push(format!(
            "{lead} node {verb} more than {highest} times its fair share of the {}.",
            measure_list(&even)
        ));
    }
    paragraphs
}

fn explain(evidence: &Evidence, hash: &HashFault, each: &Verdict) -> String {
    let Verdict { measured, busiest, max_mean, cause, level, .. } = *each;
    let why = match level {
        Some(Level::Keys | Level::TooFewPartitions) | None => why(evidence, hash, each),
        Some(Level::Dealing) if each.is_by_plan => BY_PLAN.to_owned(),
        Some(Level::Dealing) => of_dealing(evidence, each),
        Some(Level::Racks) => of_racks(evidence, each),
        Some(Level::Tokens) => {
            fault_of_points(hash.failed).filter(|_| cause == Cause::Defect).unwrap_or_else(|| {
                let points = counted(evidence.points[busiest], point_noun(evidence));
                format!("It has {points} on the ring, and the ranges that it holds through them are longer than the average.")
            })
        }
    };
    format!(
        "Cause: {cause}. Node {} {} {} of the {}, {} times its fair share. {why}{}",
        excerpt(&evidence.cluster.nodes()[busiest].name),
        if each.side.role == Role::Copies { "holds a copy of" } else { "leads" },
        percent(each.side.part_of_whole(measured, measured.loads.by_owner[busiest])),
        noun(measured.measure),
        ratio(max_mean),
        parts(evidence, each)
    )
}

fn partition_noun(evidence: &Evidence) -> &'static str {
    evidence.deployment.scheme().properties().partitions.map_or("node", |kind| kind.noun)
}

fn point_noun(evidence: &Evidence) -> &'static str {
    if evidence.deployment.placement().partition_count() > 0 { "token" } else { "point" }
}

fn parts(evidence: &Evidence, each: &Verdict) -> String {
    let part_of = |level| each.parts.iter().filter(|(own, _)| *own == level).map(|(_, part)| part).sum();
    let parts = [
        (part_of(Level::Racks), "racks of unequal size"),
        (part_of(Level::TooFewPartitions), &format!("too few {}s", partition_noun(evidence))),
        (part_of(Level::Dealing), "how the copies are dealt"),
        (part_of(Level::Tokens), &format!("where the {}s fell", point_noun(evidence))),
        (part_of(Level::Keys), "the keys themselves"),
    ];
    parts_of_excess(each, &parts)
}

fn of_dealing(evidence: &Evidence, each: &Verdict) -> String {
    let (side, node) = (each.side, each.busiest);
    let stand_ins = StandIns::find(evidence);
    let taken_over = stand_ins.led_by(node);
    match evidence.deployment.placement().shape() {
        Shape::Table(_) if side.role == Role::Leaders && taken_over > 0 => {
            let partitions = counted(taken_over, partition_noun(evidence));
            match stand_ins.absent_nodes(evidence) {
                Some(absent) => format!("It leads {partitions} in place of {absent}, which must be in sync to lead."),
                None => format!("It leads {partitions} in which it is not the first replica."),
            }
        }
        Shape::Table(_) => {
            let all: u64 = side.partitions.iter().sum();
            format!(
                "The {}s are dealt unevenly: it has {} of the {} {}, where {} are due.",
                partition_noun(evidence),
                grouped(side.partitions[node]),
                grouped(all),
                if side.role == Role::Copies { "copies" } else { "leaders" },
                figure(all as f64 * side.fair[node])
            )
        }
        Shape::Arcs(_) if has_single_tokens(evidence) => Faults::around(evidence, node).explanation(),
        Shape::Arcs(_) if points_over_due(evidence, side, node) > 1.05 => format!(
            "It has {}, {} times as many as its weight calls for. If it is a larger machine, give it that weight.",
            counted(evidence.points[node], point_noun(evidence)),
            figure(points_over_due(evidence, side, node))
        ),
        _ if evidence.cluster.has_equal_weights() => "The scheme deals its copies unevenly.".into(),
        _ => "Copies cannot follow the weights: a heavy node holds each key once at most, so light nodes take more.".into(),
    }
}

fn of_racks(evidence: &Evidence, each: &Verdict) -> String {
    let node = each.busiest;
    let (own, most) = RackSizes::around(node, &evidence.deployment.rule_for_copies().1, &each.side.fair)
        .own_and_most_nodes();
    let rack = evidence.cluster.nodes()[node]
        .zone
        .as_deref()
        .map_or("its rack".into(), |zone| format!("its rack, {},", excerpt(zone)));
    let size = if own < most {
        format!("has {} where another has {most}", counted(own, "node"))
    } else {
        "has less weight than another".into()
    };
    format!("The racks are of unequal size: copies are spread over racks, and {rack} {size}.")
}

/// Says so if an election alone would move leaders.
pub(super) fn leaders_out_of_place(evidence: &Evidence) -> Option<String> {
    let count = StandIns::find(evidence).count();
    (count > 0).then(|| {
        format!(
            "In {} the leader is not the first replica. A preferred election hands the lead back, once that replica is in sync.",
            counted(count, partition_noun(evidence))
        )
    })
}
