//! `diff`: what a change moves.

use std::path::PathBuf;

use serde::{Serialize, Serializer};
use shardlab_core::cluster::{Cluster, Match, Transition};
use shardlab_core::error::{Context, Result};
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Deployment;
use shardlab_core::text::percent;
use shardlab_core::workload::Measure;

use super::Answer;
use super::gate::{self, GateOutcome, Outage};
use super::keys::{Keys, ReadKeys};
use super::subject::{Subject, after_changes};
use crate::by_measure::ByMeasure;
use crate::diff::Difference;
use crate::evidence::Evidence;
use crate::missing_keys;
use crate::probe::Probe;
use crate::steps::Steps;

/// Asks what a change moves, between which nodes, and why if that is more than it must.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::{Diff, Subject};
///
/// let request = Diff {
///     subject: Subject::generated("modulo", 10),
///     changes: vec!["add:1".to_owned()],
///     max_moved: Some(0.1),
///     ..Default::default()
/// };
/// let gate = request.answer()?.gate.unwrap();
/// assert_eq!(gate.summary(), "90.9% of the space would move, above --max-moved 10.0%");
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Diff {
    /// The cluster before.
    pub subject: Subject,
    /// Its keys.
    pub keys: Keys,
    /// The scheme afterwards.
    pub to_scheme: Option<String>,
    /// The nodes afterwards: a count, or the path of a nodes file.
    pub to_nodes: Option<String>,
    /// The config afterwards.
    pub to_config: Option<PathBuf>,
    /// Which pool of that config, if it is not the subject's.
    pub to_pool: Option<String>,
    /// Which of the nodes afterwards are the same as those before.
    pub match_by: Match,
    /// The changes that follow, such as `add:1`.
    pub changes: Vec<String>,
    /// Whether to compare each step with the one before, too.
    pub steps: bool,
    /// Whether the answer's JSON and CSV list the keys that move.
    pub list: bool,
    /// The limit on the share of any measure that moves.
    pub max_moved: Option<f64>,
    /// The limit on the share that has no live owner or no quorum. Beside another limit, it is 0 by default.
    pub max_unserved: Option<f64>,
}

/// This is what a [`Diff`] finds.
pub struct Compared {
    pub input: ReadKeys,
    /// It compares the start with the end, however many steps lie between.
    pub difference: Difference,
    pub steps: Option<Steps>,
    pub(crate) lists_keys: bool,
    /// What was compared, in a few words.
    pub title: String,
    /// What must be known of the keys before any figure.
    pub reservations: Vec<String>,
    /// The command that counts the misses of the same changes in finite caches.
    pub(crate) replay_command: Option<String>,
}

impl Serialize for Compared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            input: &'a ReadKeys,
            #[serde(flatten)]
            difference: &'a Difference,
            #[serde(flatten)]
            steps: Option<&'a Steps>,
            #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_moved_keys")]
            keys: Option<&'a Difference>,
        }
        let keys = self.lists_keys.then_some(&self.difference);
        Json { input: &self.input, difference: &self.difference, steps: self.steps.as_ref(), keys }
            .serialize(serializer)
    }
}

fn serialize_moved_keys<S: Serializer>(of: &Option<&Difference>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(of.iter().flat_map(|difference| difference.moved_keys()))
}

impl Diff {
    /// Reads the inputs, and compares the two sides.
    pub fn answer(&self) -> Result<Answer<Compared>> {
        let mut notices = Notices::default();
        let trial = self.subject.trial();
        let (before, proxy) = self.start(&mut notices)?;
        let mut target = self.target(&before, &mut notices)?;
        if !target.has_copies() {
            target = self.subject.with_copies(target)?;
        }
        let mut input = self.keys.read(proxy.as_ref(), &mut notices)?;
        let has_own_keys = input.are_given();
        let probe = input.probe(trial);
        let after = after_changes(target.clone(), &self.changes, &probe, &mut notices)?;

        let unseen_change = unseen_change(&before, &after, &probe)?;
        let doubt = doubt_about_keys(&before, &probe)?;
        doubt.iter().for_each(|doubt| notices.warn(doubt));
        let compare = |probe: &Probe| -> Result<(Difference, Option<Steps>)> {
            let steps = self.steps.then(|| self.take_steps(probe, &before, &target));
            Ok((probe.diff(&before, &after)?, steps.transpose()?))
        };
        let (mut difference, mut steps) = compare(&probe)?;
        if let Some(why) = why_keys_are_needed(&difference, steps.as_ref()) {
            notices.note(format_args!("{why}, so generated keys stand in; give --keys for your own"));
            input = Keys::Workload("uniform".parse()?).read(None, &mut notices)?;
            (difference, steps) = compare(&input.probe(trial))?;
        }
        for caveat in after.caveats().iter().copied().chain(notes_on_changes(&target, &after)) {
            notices.note(caveat);
        }
        if !before.cluster().shares_a_node_with(after.cluster()) {
            notices.warn(self.when_no_node_stays(before.cluster(), after.cluster()));
        }

        let mut gate = self.gate(&difference, steps.as_ref(), has_own_keys);
        let blind_spot = match unseen_change {
            Some(why) if self.max_moved.is_some() => Some(format!("--max-moved cannot judge this: {why}")),
            Some(why) => {
                notices.warn(why);
                None
            }
            None => None,
        };
        if let Some(gate) = &mut gate {
            gate.blind_spot = blind_spot.or(input.blind_spot()).or(doubt.as_ref().map(|_| {
                "the limit cannot be judged on these keys; mend them as the warning says".to_owned()
            }));
        }
        let mut title = format!("From {before} to {after}");
        if !self.changes.is_empty() && !self.steps {
            title += &format!(", by {}", self.changes.join(", then "));
        }
        let reservations = input.reservations().into_iter().chain(doubt).collect();
        let replay_command = super::replay_command::of(self, &input);
        Ok(Answer::new(
            Compared { input, difference, steps, lists_keys: self.list, title, reservations, replay_command },
            notices,
            gate,
        ))
    }

    /// Compares each deployment with the one before. Any move to another `target` is the first step.
    fn take_steps(&self, probe: &Probe, start: &Deployment, target: &Deployment) -> Result<Steps> {
        let mut steps = Steps::starting_from(&probe.loads(start)?);
        if self.to_scheme.is_some() || self.has_other_nodes() {
            steps.add(
                format!("to {target}"),
                target.cluster().live_count(),
                probe.diff_without_reasons(start, target)?,
            );
        }
        let mut current = target.clone();
        for text in &self.changes {
            let next = text
                .parse()
                .and_then(|change| probe.after(&current, &change))
                .at(format_args!("--change {text}"))?;
            steps.add(
                text.clone(),
                next.cluster().live_count(),
                probe.diff_without_reasons(&current, &next)?,
            );
            current = next;
        }
        Ok(steps)
    }

    fn when_no_node_stays(&self, before: &Cluster, after: &Cluster) -> String {
        let shared = if self.match_by == Match::Alias { "name or alias" } else { "name" };
        let warning = format!("no node has the same {shared} before and after, so everything moves");
        if !self.has_other_nodes() {
            return warning;
        }
        let has_aliases = before.shares_a_node_with(&after.matched_to(before, Match::Alias));
        let by = if has_aliases { "alias" } else { "position" };
        format!(
            "{warning}; if these are the same nodes, or copies of them, under new names, add --match {by}"
        )
    }

    /// With copies, the limits judge the copies to make and the share that loses them all.
    /// With steps, the limits hold for what all of them move, and for what each leaves unserved.
    fn gate(
        &self,
        difference: &Difference,
        steps: Option<&Steps>,
        has_own_keys: bool,
    ) -> Option<GateOutcome> {
        self.max_moved.or(self.max_unserved)?;
        let mut outcome = GateOutcome::default();
        let measures = gate::usual_measures(difference.distinct_measures(), has_own_keys);
        let moved = match steps {
            Some(steps) => steps.copies_moved_total().unwrap_or_else(|| steps.moved_total.clone()),
            None => difference.copies.as_ref().map_or(&difference.moved, |copies| &copies.moved).clone(),
        };
        if let Some(limit) = self.max_moved
            && let Some((measure, moved)) = gate::highest(&moved, &measures)
        {
            let text = format!(
                "{} of the {measure} would move, above --max-moved {}",
                percent(moved),
                percent(limit)
            );
            outcome.judge("moved", measure.name(), moved, limit, text);
        }
        let each_step = || steps.into_iter().flat_map(|steps| &steps.steps);
        let copies = || difference.copies.iter().chain(each_step().flat_map(|step| &step.copies));
        let unserved = each_step().map(|step| &step.unserved).chain([&difference.unserved]);
        let unserved = unserved.chain(copies().map(|copies| &copies.lost));
        outcome.judge_outage(Outage::Unserved, unserved, &measures, self.max_unserved);
        let without_quorum = copies()
            .filter(|copies| copies.needs_quorum)
            .flat_map(|copies| copies.without_local_quorum.iter().chain([&copies.without_quorum]));
        outcome.judge_outage(Outage::WithoutQuorum, without_quorum, &measures, self.max_unserved);
        Some(outcome)
    }
}

/// Says why the keys cannot be trusted, if `check` would say so of the cluster that they came from.
pub(super) fn doubt_about_keys(before: &Deployment, probe: &Probe) -> Result<Option<String>> {
    let keys = probe.keys_in_memory()?;
    if !keys.are_collected {
        return Ok(None);
    }
    let found =
        Evidence::of_other(keys, before, |evidence| missing_keys::first_doubt(evidence, &Measure::ALL));
    Ok(found.flatten().map(|(_, doubt)| doubt))
}

/// Returns what a reader must know of how the changes led from `start` to `end`.
fn notes_on_changes(start: &Deployment, end: &Deployment) -> Vec<&'static str> {
    let properties = end.scheme().properties();
    let mut notes = Vec::new();
    let transition = Transition::between(start.cluster(), end.cluster());
    let has_newcomers = transition.successors.iter().flatten().count() < end.cluster().len();
    let goes_by_names = properties.claims.order_free || properties.uses_alias;
    if has_newcomers && goes_by_names && !start.cluster().has_drawn_names() {
        notes.push(
            "the new nodes' names are made up, and this scheme places keys by name; for exact figures, give the real ones with --to-nodes or --to-config",
        );
    }
    if properties.ignores_weights && start.cluster().has_equal_weights() && !end.cluster().has_equal_weights()
    {
        notes.push("this scheme ignores weights, so a new weight moves nothing");
    }
    notes
}

/// Says why the hash space alone gives no answer, if it does not.
fn why_keys_are_needed(difference: &Difference, steps: Option<&Steps>) -> Option<&'static str> {
    let compares_nothing = |moved: &ByMeasure<f64>| moved.iter().next().is_none();
    let copies_moved = difference.copies.as_ref().map(|copies| &copies.moved);
    if compares_nothing(&difference.moved)
        || copies_moved.is_some_and(compares_nothing)
        || steps.is_some_and(|steps| compares_nothing(&steps.moved_total))
    {
        return Some("these layouts can be compared only key by key");
    }
    (steps.is_none() && difference.flows.measures().is_empty())
        .then_some("the hash space has too many flows to list")
}

/// Says so if the two sides hash different parts of a key, and no key that was given would show it.
fn unseen_change(before: &Deployment, after: &Deployment, probe: &Probe) -> Result<Option<&'static str>> {
    let old = before.placement().key_hash().tag();
    let new = after.placement().key_hash().tag();
    let keys = probe.keys_in_memory()?;
    // The user's own keys give the true answer, even if that is that none is affected.
    let has_own_keys = keys.are_collected;
    if old == new
        || has_own_keys
        || keys.listing().iter().any(|key| old.hashed_part(key) != new.hashed_part(key))
    {
        return Ok(None);
    }
    Ok(Some(
        "the two sides hash different parts of a key, as under another hash tag, and generated keys do not show that; give --keys with your own",
    ))
}
