//! Puts the verdict on an observed quantity into words.

use shardlab_core::text::{and_list, counted, excerpt, grouped, percent, ratio};
use shardlab_core::theory::tails::count_at_least;
use shardlab_import::loads::{Due, Kind, Observed, System, Unit};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::layout::{KnownLayout, Origin};
use super::prediction::Prediction;
use super::verdict::{Reason, TOLERANCE, Verdict};
use crate::Cause;
use crate::cause::is_even;
use crate::hash_fault::SIGNIFICANCE;
use crate::wording::how_often;

/// Returns what a quantity is called after "the".
pub(super) fn called(quantity: &str) -> String {
    match quantity {
        "pgs" => "placement groups".into(),
        "owns" => "ownership".into(),
        "docs" => "documents".into(),
        "offset" => "messages".into(),
        "disk_used_bytes" => "used disk".into(),
        "value" | "mean" => "load".into(),
        "last" => "latest load".into(),
        _ => excerpt(quantity),
    }
}

/// Whether no node has notably too much or too little.
pub(super) fn looks_even(verdict: &Verdict) -> bool {
    is_even(verdict.balance.max_mean) && verdict.balance.min_mean >= 1.0 - TOLERANCE
}

/// Returns a paragraph for each distinct cause, and those on what the keys predict.
pub(super) fn of_each_cause(observed: &Observed, verdicts: &[&Verdict]) -> Vec<String> {
    let mut causes: Vec<Vec<&Verdict>> = Vec::new();
    for &verdict in verdicts {
        match causes.iter_mut().find(|alike| alike[0].has_same_cause(verdict)) {
            Some(alike) => alike.push(verdict),
            None => causes.push(vec![verdict]),
        }
    }
    for alike in &mut causes {
        // The quantity that the others follow has the reason.
        alike.sort_by_key(|verdict| matches!(verdict.reason, Reason::FollowsCount(_) | Reason::Shares(_)));
    }
    causes.iter().flat_map(|alike| paragraphs(observed, alike)).collect()
}

/// Returns the sentence that follows the status `uneven`, if the quantity is.
pub(super) fn headline(observed: &Observed, worst: &Verdict) -> Option<String> {
    let name = excerpt(&observed.nodes[worst.busiest().node].name);
    let noun = if has_telling_names(observed) { String::new() } else { format!("{} ", observed.noun()) };
    let (times, load) = (ratio(worst.balance.max_mean), called(&worst.quantity.name));
    (!is_even(worst.balance.max_mean))
        .then(|| format!("{noun}{name} has {times} times its fair share of the {load}."))
}

fn has_telling_names(observed: &Observed) -> bool {
    matches!(observed.unit, Unit::Node | Unit::Master | Unit::Osd)
}

/// Returns the paragraphs on the first of some quantities that have one cause.
pub(super) fn paragraphs(observed: &Observed, alike: &[&Verdict]) -> Vec<String> {
    let verdict = alike[0];
    let words = Words { observed, verdict, noun: observed.noun(), load: called(&verdict.quantity.name) };
    let mut paragraphs = vec![format!("{} {}", words.figures(), words.reason()).trim_end().to_owned()];
    let figure =
        |other: &&Verdict| format!("{} by {}", ratio(other.balance.max_mean), called(&other.quantity.name));
    if alike.len() > 1 {
        let figures: Vec<String> = alike[1..].iter().map(figure).collect();
        paragraphs[0] += &format!(" For the same reason, max/mean is {}.", and_list(&figures));
    }
    paragraphs.extend(verdict.prediction.as_ref().map(|prediction| words.prediction(prediction)));
    if let Reason::Keys(diagnosis) = &verdict.reason {
        paragraphs.extend(diagnosis.verdicts.iter().map(|verdict| format!("From the keys alone. {verdict}")));
    }
    paragraphs
}

struct Words<'a> {
    observed: &'a Observed,
    verdict: &'a Verdict,
    noun: &'static str,
    load: String,
}

impl Words<'_> {
    fn name(&self, member: usize) -> String {
        excerpt(&self.observed.nodes[self.verdict.sample.members[member].node].name)
    }

    fn figures(&self) -> String {
        let (Verdict { sample, balance, .. }, Self { noun, load, .. }) = (self.verdict, self);
        let highest = ratio(balance.max_mean);
        let lowest = ratio(balance.min_mean);
        if highest == lowest {
            return format!("Even by {load}: every {noun} has its fair share.");
        }
        if looks_even(self.verdict) {
            return format!(
                "Even by {load}: every {noun} has from {lowest} to {highest} times its fair share."
            );
        }
        let lead = match (&self.verdict.reason, self.verdict.cause) {
            (Reason::WithinTolerance, _) | (_, None) => "Within the tolerance.".into(),
            (_, Some(cause)) => format!("Cause: {cause}."),
        };
        let busiest = sample.busiest();
        let member = self.verdict.busiest();
        if self.verdict.quantity.kind == Kind::Ownership {
            let (owns, fair) = (percent(member.load), percent(member.fair));
            return format!(
                "{lead} {} owns {owns} where {fair} is fair, {highest} times its share.",
                self.name(busiest)
            );
        }
        let group = self.observed.nodes[member.node].group.as_ref().filter(|_| sample.groups.len() > 1);
        format!(
            "{lead} {}{} has {} of the {load}{}, {highest} times its fair share; the least is {lowest} times, on {}{}.",
            if has_telling_names(self.observed) { String::new() } else { format!("The {noun} ") },
            self.name(busiest),
            percent(member.load / sample.total_of(sample.group_of(busiest))),
            group.map(|group| format!(" in {}", excerpt(group))).unwrap_or_default(),
            if self.observed.unit == Unit::Broker { "broker " } else { "" },
            self.name(sample.idlest()),
        )
    }

    fn reason(&self) -> String {
        let (verdict, Self { noun, .. }) = (self.verdict, self);
        let by_layout = ratio(verdict.expected[verdict.sample.busiest()] / verdict.busiest().fair);
        let busiest = self.name(verdict.sample.busiest());
        let tolerance = format!("{:.0}%", TOLERANCE * 100.0);
        match &verdict.reason {
            Reason::Unexplained if looks_even(verdict) && verdict.has_counts() => {
                "The differences are small, though more than chance would give.".into()
            }
            Reason::Unexplained
                if looks_even(verdict) && matches!(verdict.layout, KnownLayout::Shares(..)) =>
            {
                "That does not follow the layout, and may not last as the data grows.".into()
            }
            Reason::Chance if looks_even(verdict) => "Chance explains the differences.".into(),
            Reason::Keys(_) => String::new(),
            _ if looks_even(verdict) => String::new(),
            Reason::Chance => self.chance(),
            Reason::Shares(origin) => {
                let rest = match origin {
                    Origin::File(Due::Shards) => String::new(),
                    _ if !verdict.fits_shares => ", which is most of it".into(),
                    _ if verdict.has_counts() => ", and chance explains the rest".into(),
                    _ => format!(", and every {noun} is within {tolerance} of what it is due"),
                };
                let fault = match origin {
                    Origin::Config(Cause::Defect) => {
                        " The hash spreads the points of these nodes worse than at random."
                    }
                    _ => "",
                };
                format!(
                    "By {} alone, {busiest} would have {by_layout} times{rest}.{fault}",
                    self.source(*origin)
                )
            }
            Reason::Ring(fit) => {
                let odds = how_often(fit.how_often.max(1e-3), "ring", "rings");
                let copies =
                    if fit.copies > 1 { format!(" and {} copies", fit.copies) } else { String::new() };
                format!(
                    "With {}{copies}, {odds}. The ring's real shares were not given, so they may not be the only cause.",
                    self.points()
                )
            }
            Reason::Tokens if matches!(verdict.layout, KnownLayout::Ring(_)) => {
                format!("The ring has {}, which is too few to come out even at random.", self.points())
            }
            Reason::Tokens => "The ring's tokens cut it unevenly.".into(),
            Reason::EmptyNodes => format!(
                "Most of that is the share of any {noun} that holds nothing, so find out first why that gets no load."
            ),
            Reason::UnequalPoints => format!(
                "The counts of points or the racks are unequal, and on the average ring {busiest} would have {by_layout} times."
            ),
            Reason::WithinTolerance => format!(
                "No {noun} is more than {tolerance} from {}, and these numbers cannot show what causes a smaller gap.",
                if matches!(verdict.layout, KnownLayout::Shares(..)) {
                    "what the layout gives it"
                } else {
                    "its fair share"
                }
            ),
            Reason::Dealt { least } => self.deal(*least),
            Reason::FollowsCount(count) => {
                let sizes = verdict.item_sizes(self.observed, count).unwrap_or_default();
                let sizes = || sizes.iter().map(|&(_, size)| size);
                format!(
                    "That follows from the count of {}: their mean size on each {noun} is from {} to {} times the whole mean.",
                    called(count),
                    ratio(sizes().fold(f64::INFINITY, f64::min)),
                    ratio(sizes().fold(0.0, f64::max))
                )
            }
            Reason::FollowsShards => format!(
                "If the {0}s were of equal size, {busiest} would have {by_layout} times. The rest comes from unequal {0}s.",
                self.shard_noun()
            ),
            Reason::Mispredicted => "The keys do not explain that.".into(),
            Reason::Unexplained => self.unexplained(),
        }
    }

    fn shard_noun(&self) -> &'static str {
        self.observed.shards.as_ref().map_or("shard", |shards| shards.noun())
    }

    fn source(&self, origin: Origin) -> String {
        match origin {
            Origin::EvenScheme => "the scheme".into(),
            Origin::Config(_) => "the config".into(),
            Origin::File(Due::Slots) => "the counts of slots".into(),
            Origin::File(Due::Ownership) => "the ownership".into(),
            Origin::File(Due::Reweights) => "the weights".into(),
            Origin::File(Due::Shards) => format!("the deal of {}s", self.shard_noun()),
        }
    }

    /// A count can pass the test and still be rare, which the reader should know.
    fn chance(&self) -> String {
        const RARE: f64 = 0.02;
        let sample = &self.verdict.sample;
        let busiest = self.verdict.busiest();
        let total = sample.total_of(sample.group_of(sample.busiest()));
        let of_one = count_at_least(busiest.load.round() as u64, total.round() as u64, busiest.fair / total);
        let of_any = (of_one * sample.members.len() as f64).max(1e-4);
        if of_any >= RARE {
            return format!("Chance explains that: {}.", self.luck());
        }
        format!(
            "Chance could explain that, but only just: {}, and {}. The keys would show whether there is more to it.",
            self.luck(),
            how_often(of_any, "cluster", "clusters")
        )
    }

    /// Says how far chance moves the busiest node's count: one standard deviation of a binomial.
    fn luck(&self) -> String {
        let sample = &self.verdict.sample;
        let busiest = self.verdict.sample.busiest();
        let total = sample.total_of(sample.group_of(busiest));
        let fair = sample.members[busiest].fair;
        format!(
            "when {} {} fall at random on {}, a load is typically {} from its share",
            grouped(total as u64),
            if self.load == "load" { "items" } else { &self.load },
            counted(sample.group_of(busiest).len() as u64, self.noun),
            percent(((1.0 - fair / total) / fair).sqrt())
        )
    }

    fn points(&self) -> String {
        let KnownLayout::Ring(law) = &self.verdict.layout else { return String::new() };
        let point = if self.observed.system == System::Cassandra { "token" } else { "point" };
        let members = &self.verdict.sample.members;
        let total: u64 = members.iter().map(|member| law.points[member.node]).sum();
        let first = law.points[members[0].node];
        if members.iter().all(|member| law.points[member.node] == first) {
            format!("{} on each {}", counted(first, point), self.noun)
        } else {
            format!("{} in all", counted(total, point))
        }
    }

    fn deal(&self, least: f64) -> String {
        let Self { load, noun, .. } = self;
        if self.verdict.balance.max_mean <= least * (1.0 + 1e-9) {
            return format!("No deal of so few {load} on these {noun}s has a lower max/mean.");
        }
        if self.verdict.quantity.name == "primaries" {
            return format!(
                "A primary leads every write, and under segment replication does all the indexing. An even deal would give {}.",
                ratio(least)
            );
        }
        let dealer = match self.observed.system {
            System::OpenSearch => "The allocator and its settings deal them out",
            _ => "They are dealt out",
        };
        format!("{dealer}, so hashing has no part in it. An even deal would give {}.", ratio(least))
    }

    fn unexplained(&self) -> String {
        let (verdict, noun) = (self.verdict, self.noun);
        let (furthest, _) = verdict.sample.furthest_from(&verdict.expected);
        let over_due = verdict.sample.members[furthest].load / verdict.expected[furthest];
        let by_layout = match &verdict.layout {
            KnownLayout::Shares(_, origin) if over_due.is_infinite() => {
                format!("By {}, {} should have nothing.", self.source(*origin), self.name(furthest))
            }
            KnownLayout::Shares(_, origin) => format!(
                "The layout does not explain it: {} has {} times what it is due by {}.",
                self.name(furthest),
                ratio(over_due),
                self.source(*origin)
            ),
            KnownLayout::Ring(_) => {
                format!("With {}, not one random ring in 1,000 is this uneven.", self.points())
            }
            KnownLayout::Unknown | KnownLayout::Untold if self.observed.unit.is_a_part() => {
                format!(
                    "A hash gives the {noun}s equal shares, so look for a hot or big key, or custom routing."
                )
            }
            KnownLayout::Unknown | KnownLayout::Untold if self.observed.system != System::Unknown => {
                format!("This output does not show what each {noun} should hold.")
            }
            KnownLayout::Unknown | KnownLayout::Untold => {
                format!("The layout is not known. {}", self.ring_that_would_do())
            }
        };
        if verdict.has_counts() {
            return format!("That is more than chance: {}. {by_layout}", self.luck());
        }
        // For K equal items that fall at random, K times cv² follows the law of chi-square.
        let law = ChiSquared::new(verdict.sample.degrees_of_freedom() as f64);
        let most_items =
            law.map_or(0.0, |law| law.inverse_cdf(1.0 - SIGNIFICANCE)) / verdict.balance.cv.powi(2);
        format!(
            "{by_layout} These numbers are not counts, so they cannot be tested against chance. Chance, at 1 in 1,000, is \
             ruled out only if the whole load is more than about {}.",
            counted(about(most_items), "equal piece")
        )
    }

    /// A ring of v points on each node has a cv² of about 1 / v.
    fn ring_that_would_do(&self) -> String {
        let sample = &self.verdict.sample;
        let sampling =
            if self.verdict.has_counts() { sample.degrees_of_freedom() as f64 / sample.total() } else { 0.0 };
        let points = 1.0 / (self.verdict.balance.cv.powi(2) - sampling);
        let others = "unequal slots or weights, or a few hot or big keys";
        if points < 0.75 {
            return format!("The cause may be {others}.");
        }
        format!(
            "A ring of about {} a {} is typically this uneven, and so are {others}.",
            counted(about(points), "point"),
            self.noun
        )
    }

    fn prediction(&self, prediction: &Prediction) -> String {
        let (sample, Self { noun, load, .. }) = (&self.verdict.sample, self);
        let (furthest, distance) = sample.furthest_from(&prediction.loads);
        let subject = format!("Predicted {} and observed {load}", prediction.measure);
        if prediction.agrees {
            let closeness = if distance < 1e-9 {
                "exactly".into()
            } else {
                format!("to within {} on every {noun}", percent(distance))
            };
            let proof = if prediction.is_weak && distance >= 1e-9 {
                "An even spread would agree as well, so this proves little about the scheme, the names or the key."
            } else {
                "That bears out the scheme, the names and the key."
            };
            return format!("{subject} agree {closeness}. {proof}");
        }
        let total = sample.total_of(sample.group_of(furthest));
        let advice = if prediction.is_shuffled {
            "The same loads are predicted for other nodes, so check the order and the names of the nodes."
        } else {
            "The scheme, the names that it hashes or the key is not what was given; or the keys are not a fair sample."
        };
        format!(
            "{subject} disagree: {} should have {} and has {}. {advice}",
            self.name(furthest),
            percent(prediction.loads[furthest] / total),
            percent(sample.members[furthest].load / total)
        )
    }
}

/// Rounds an estimate to two figures, and to no less than 1.
fn about(estimate: f64) -> u64 {
    let step = 10_f64.powf((estimate.log10().floor() - 1.0).max(0.0));
    (((estimate / step).round() * step) as u64).max(1)
}
