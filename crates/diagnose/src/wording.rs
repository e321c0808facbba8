//! The verdicts in plain words.

use shardlab_core::group;
use shardlab_core::measure::MeasureId;
use shardlab_core::scheme::ShareLaw;
use shardlab_core::text::{and_list, counted, excerpt, grouped, percent, ratio};
use shardlab_core::theory::floor::hottest_key_floor;
use shardlab_core::workload::Measure;

use super::cause::{Cause, Verdict};
use super::culprit::Culprit;
use super::evidence::{Evidence, NOTABLY_UNSERVED};
use super::hash_fault::{FailedTests, HashFault};
use super::luck::chance_from_ring;
use super::partitions::{EnoughPartitions, Level};
use super::side::Role;

pub(super) const NO_VERDICT: &str = "There is no verdict: this scheme's shares of the hash space are not known, so it can be judged only with keys. Add --keys FILE, or --workload uniform.";

pub(super) const BY_PLAN: &str = "The plan made it so: it picks what to move by the loads that it evens out, which can make others uneven.";

pub(super) fn noun(measure: Measure) -> &'static str {
    if measure == Measure::Space { "hash space" } else { measure.name() }
}

/// Returns the answer, a paragraph at a time. `verdicts` must have the worst first.
pub(super) fn paragraphs(evidence: &Evidence, hash: &HashFault, verdicts: &[Verdict]) -> Vec<String> {
    let Some(worst) = verdicts.first() else {
        return vec![NO_VERDICT.into()];
    };
    let mut paragraphs = Vec::new();
    let unserved = worst.measured.loads.unserved(evidence.cluster);
    if unserved >= NOTABLY_UNSERVED && worst.doubt.is_none() {
        paragraphs.push(format!(
            "No live node serves {} of the {}. Fair loads include that part, so max/mean understates the trouble.",
            percent(unserved),
            noun(worst.measured.measure)
        ));
    }
    paragraphs.extend(of_each_cause(evidence, verdicts, |verdict| explain(evidence, hash, verdict)));
    let even: Vec<_> = verdicts.iter().filter(|verdict| verdict.is_even()).collect();
    if !even.is_empty() && unserved < NOTABLY_UNSERVED && worst.doubt.is_none() {
        paragraphs.push(call_even(evidence, &even, even.len() == verdicts.len()));
    }
    paragraphs
}

/// Returns one paragraph for each distinct cause. `explain` gives that of the worst verdict that has it.
pub(super) fn of_each_cause(
    evidence: &Evidence,
    verdicts: &[Verdict],
    explain: impl Fn(&Verdict) -> String,
) -> Vec<String> {
    let doubts = verdicts.iter().filter_map(|verdict| verdict.doubt.as_ref());
    let mut paragraphs: Vec<_> =
        group::distinct(doubts).iter().map(|doubt| format!("Cause: input. {doubt}")).collect();
    let is_of_space = |verdict: &Verdict| verdict.measured.id == MeasureId::Space;
    let mut causes: Vec<Vec<&Verdict>> = Vec::new();
    for verdict in verdicts.iter().filter(|verdict| verdict.doubt.is_none() && !verdict.is_even()) {
        // Where the keys have been explained, the layout has been too.
        let explains =
            |other: &Verdict| other.side.role == verdict.side.role && !is_of_space(other) && !other.is_even();
        if is_of_space(verdict) && verdicts.iter().any(explains) {
            continue;
        }
        match causes.iter_mut().find(|alike| alike[0].has_same_cause(verdict)) {
            Some(alike) => alike.push(verdict),
            None => causes.push(vec![verdict]),
        }
    }
    paragraphs.extend(causes.iter().map(|alike| explain(alike[0]) + &further_measures(evidence, alike)));
    paragraphs
}

/// Gives the figures of the verdicts that share the cause of the first.
fn further_measures(evidence: &Evidence, alike: &[&Verdict]) -> String {
    let first = alike[0];
    let mut figures = Vec::new();
    for verdict in group::distinct_by(alike, |verdict| verdict.measured.measure).into_iter().skip(1) {
        let mut figure = format!("{} by {}", ratio(verdict.max_mean), noun(verdict.measured.measure));
        if verdict.busiest != first.busiest {
            figure += &format!(" (on {})", excerpt(&evidence.cluster.nodes()[verdict.busiest].name));
        }
        figures.push(figure);
    }
    if figures.is_empty() {
        return String::new();
    }
    format!(" For the same reason, max/mean is {}.", and_list(&figures))
}

/// Returns the sentence that follows the status `uneven`.
pub(super) fn headline(evidence: &Evidence, worst: &Verdict) -> String {
    let name = excerpt(&evidence.cluster.nodes()[worst.busiest].name);
    let subject = match worst.side.role {
        Role::Owners => format!("{name} has"),
        Role::Copies => format!("node {name} holds"),
        Role::Leaders => format!("node {name} leads"),
    };
    format!(
        "{subject} {} times its fair share of the {}.",
        ratio(worst.max_mean),
        noun(worst.measured.measure)
    )
}

/// Names the measures of `verdicts`, as in `hash space and keys`.
pub(super) fn measure_list(verdicts: &[&Verdict]) -> String {
    let mut measures: Vec<Measure> = verdicts.iter().map(|verdict| verdict.measured.measure).collect();
    measures.sort();
    and_list(&measures.into_iter().map(|measure| noun(measure).to_owned()).collect::<Vec<_>>())
}

fn call_even(evidence: &Evidence, verdicts: &[&Verdict], are_all: bool) -> String {
    if evidence.live().count() == 1 {
        return "There is only one live node, so it has all the load, and there is nothing to balance."
            .into();
    }
    let measures = measure_list(verdicts);
    let highest = ratio(verdicts.iter().map(|verdict| verdict.max_mean).fold(0.0, f64::max));
    if are_all {
        format!("The load is even: no node has more than {highest} times its fair share of the {measures}.")
    } else {
        format!("No node has more than {highest} times its fair share of the {measures}.")
    }
}

fn explain(evidence: &Evidence, hash: &HashFault, verdict: &Verdict) -> String {
    let Verdict { measured, busiest, max_mean, cause, .. } = *verdict;
    let name = excerpt(&evidence.cluster.nodes()[busiest].name);
    let share = percent(measured.loads.shares()[busiest]);
    let of = noun(measured.measure);
    format!(
        "Cause: {cause}. {name} has {share} of the {of}, {} times its fair share. {}{}",
        ratio(max_mean),
        why(evidence, hash, verdict),
        sources(verdict)
    )
}

/// Says what lies behind the cause.
pub(super) fn why(evidence: &Evidence, hash: &HashFault, verdict: &Verdict) -> String {
    let Verdict { side, busiest, max_mean, cause, .. } = *verdict;
    let why = match cause {
        Cause::Defect => defect(evidence, hash.failed, verdict),
        Cause::Points => too_few_points(evidence, verdict),
        Cause::Assignment if verdict.level == Some(Level::TooFewPartitions) => {
            EnoughPartitions::new(evidence.deployment, &side.fair)
                .map(|enough| enough.explanation())
                .unwrap_or_default()
        }
        Cause::Assignment if verdict.is_by_plan => BY_PLAN.to_owned(),
        Cause::Assignment if evidence.cluster.has_equal_weights() => format!(
            "The hash space is not dealt evenly: an equal share would be {}.",
            percent(evidence.fair[busiest])
        ),
        Cause::Assignment => format!(
            "The layout does not follow the weights, which call for {}.",
            percent(evidence.fair[busiest])
        ),
        Cause::Workload => workload(evidence, verdict),
        Cause::Chance => format!(
            "With only {}, {}. Another hash would be about as uneven.",
            counted(evidence.keys.len() as u64, "key"),
            how_often(side.chance_from_keys(evidence, busiest, max_mean), "set of keys", "sets of keys")
        ),
        Cause::Input | Cause::Unexplained => String::new(),
    };
    level(evidence, verdict) + &why
}

/// Says at which of the two levels of a placement with partitions the load is uneven.
fn level(evidence: &Evidence, verdict: &Verdict) -> String {
    let Some(kind) = evidence.deployment.scheme().properties().partitions else { return String::new() };
    match verdict.level {
        Some(Level::Keys) => format!("The keys fall unevenly on the {}s. ", kind.noun),
        Some(Level::Dealing) => {
            let held = verdict.side.partitions[verdict.busiest];
            let all = counted(evidence.deployment.placement().partition_count() as u64, kind.noun);
            format!("It has {} of the {all}. ", grouped(held))
        }
        _ => String::new(),
    }
}

/// Gives the sources of the excess, if more than one matters.
fn sources(verdict: &Verdict) -> String {
    let excess = verdict.excess;
    let weight_of_keys = match verdict.measured.measure {
        Measure::Requests => "how hot its keys are",
        Measure::Bytes => "how big its keys are",
        _ => "keys that stay together",
    };
    let parts = [
        (excess.layout, "the layout"),
        (excess.sampling, "how the keys fall"),
        (excess.popularity, weight_of_keys),
    ];
    parts_of_excess(verdict, &parts)
}

/// Gives each part of the excess with its source, if more than one matters.
pub(super) fn parts_of_excess(verdict: &Verdict, parts: &[(f64, &str)]) -> String {
    let total = verdict.max_mean - 1.0;
    let mut notable = Vec::new();
    for &(part, source) in parts.iter().filter(|(part, _)| part.abs() >= total / 10.0) {
        notable.push(format!("{}{} from {source}", if part > 0.0 { "+" } else { "" }, percent(part)));
    }
    if notable.len() < 2 {
        String::new()
    } else {
        format!(" It is {} over: {}.", percent(total), and_list(&notable))
    }
}

pub(super) fn how_often(chance: f64, one: &str, many: &str) -> String {
    if chance > 0.6 {
        format!("most {many} are this uneven")
    } else {
        format!("about one {one} in {} is this uneven", grouped((1.0 / chance).round() as u64))
    }
}

fn too_few_points(evidence: &Evidence, verdict: &Verdict) -> String {
    let Some(&points) = evidence.points.get(verdict.busiest) else {
        return "The layout is random, and too coarse to come out even.".into();
    };
    let has = format!("It has {} on the ring", counted(points, "point"));
    // The odds are those of a plain ring, which some systems, such as HAProxy, do not have.
    let law = evidence.deployment.scheme().facts(evidence.cluster).ok().and_then(|facts| facts.share_law);
    if !matches!(law, Some(ShareLaw::Points(_))) {
        return format!("{has}, which is too few to come out even.");
    }
    format!(
        "{has}. With so few, {}.",
        how_often(chance_from_ring(evidence, verdict.max_mean), "ring", "rings")
    )
}

fn defect(evidence: &Evidence, failed: FailedTests, verdict: &Verdict) -> String {
    let of_points = fault_of_points(failed);
    let of_keys = fault_of_keys(evidence, failed);
    let fault = if verdict.excess.layout >= verdict.excess.sampling {
        of_points.or(of_keys)
    } else {
        of_keys.or(of_points)
    };
    fault.unwrap_or_else(|| {
        let or_else = if evidence.keys.are_collected {
            " Keys that were aimed at one node, or collected only in part from another, would look the same."
        } else {
            ""
        };
        format!("A sound hash does this badly less than once in 1,000.{or_else}")
    })
}

pub(super) fn fault_of_points(failed: FailedTests) -> Option<String> {
    let rarity = rarity(failed.of_points()?);
    Some(match failed.ring {
        Some(_) => format!(
            "The hash spreads the points of these nodes worse than at random: a sound hash does this {rarity}."
        ),
        None => format!(
            "More points alone will not even this ring out: with many more it is worse than a sound hash makes it, which happens by chance {rarity}."
        ),
    })
}

pub(super) fn fault_of_keys(evidence: &Evidence, failed: FailedTests) -> Option<String> {
    if let Some(p_value) = failed.clumps {
        let rarity = rarity(p_value);
        return Some(format!(
            "The hash puts these keys side by side, so they would share nodes on almost any ring: a sound hash does this {rarity}."
        ));
    }
    let mut text = format!(
        "The hash spreads these keys worse than at random: a sound hash does this {}.",
        rarity(failed.counts?)
    );
    if evidence.keys.are_collected {
        text += " Keys that were collected only in part from some node would look the same.";
    }
    Some(text)
}

fn rarity(chance: f64) -> String {
    match -chance.log10().ceil() {
        zeros if zeros < 9.0 => format!("less than once in {}", grouped(10u64.pow(zeros as u32))),
        _ => "less than once in a billion".to_owned(),
    }
}

/// Names what weighs most on the busiest node, if that makes a good part of its excess.
fn workload(evidence: &Evidence, verdict: &Verdict) -> String {
    let Verdict { side, measured, .. } = *verdict;
    let of = noun(measured.measure);
    let copies = side.copies_in(measured.id);
    let are_cut = evidence.how_to_hash_whole_keys().is_some();
    let (heavy, heavier) =
        if measured.measure == Measure::Bytes { ("big", "bigger") } else { ("hot", "hotter") };
    let (mut text, share) = match Culprit::of(verdict) {
        Culprit::Tag(tag) => {
            let keys = counted(tag.group.size, "key");
            let grouped_as = if are_cut { "that are cut to" } else { "tagged" };
            let label = tag.spot.label();
            let share = percent(tag.share);
            (
                format!("The {keys} {grouped_as} {label} stay together on it, and are {share} of the {of}."),
                tag.share,
            )
        }
        Culprit::Key(key) => {
            (format!("Its key {} alone is {} of the {of}.", key.spot.label(), percent(key.share)), key.share)
        }
        Culprit::Family(family) => {
            return format!(
                "The family `{}` has only {}, but {} of the {of}. So few {heavy} keys cannot fall evenly.",
                excerpt(&family.pattern),
                counted(family.keys, "key"),
                percent(family.share[measured.measure])
            );
        }
        Culprit::ManyTags => {
            let keys = counted(evidence.keys.len() as u64, "key");
            let groups = grouped(evidence.groups.len() as u64);
            let reason = if are_cut {
                "Only a part of each key is hashed, which bunches"
            } else {
                "No one tag is to blame, but tags bunch"
            };
            return format!("{reason} the {keys} into {groups} groups, which fall less evenly.");
        }
        Culprit::ManyKeys if measured.measure == Measure::Keys => {
            return "Keys that have the same hashed part stay together, so they fall less evenly.".into();
        }
        Culprit::ManyKeys => {
            return format!("No one key is to blame, but its keys are {heavier} than the average.");
        }
    };
    let floor = hottest_key_floor(share / copies, side.fair.iter().copied().fold(0.0, f64::max));
    if floor > 1.0 {
        let place = if copies > 1.0 { "is kept whole" } else { "is on one node" };
        text += &format!(" While that {place}, max/mean cannot go below {}.", ratio(floor));
    }
    text
}
