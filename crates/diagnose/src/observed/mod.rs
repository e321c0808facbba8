//! Judges loads that were measured on each node, with or without a layout and keys.

mod alerts;
#[cfg(test)]
mod honest_tests;
mod known;
mod layout;
mod matching;
mod next_steps;
mod notes;
mod prediction;
mod ring_law;
#[cfg(test)]
mod rule_tests;
mod sample;
mod verdict;
mod wording;

pub use known::Setup;
pub(crate) use known::is_made_up;
pub use next_steps::ObservedFix;

use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::Balance;
use shardlab_core::text::{excerpt, listed};
use shardlab_import::loads::{Kind, Observed, Quantity};

use self::known::Known;
use self::prediction::Predictor;
use self::sample::Sample;
use self::verdict::{Reason, Verdict};
use super::best_fixes::MOST_FIXES;
use super::cause::is_even;
use super::{Cause, Diagnosis, Status};

/// An observed diagnosis says how uneven measured loads are, what explains that, and what is left.
pub struct ObservedDiagnosis {
    /// The loads, with the weights and states of the config.
    pub observed: Observed,
    /// Every quantity that is a load. The judged ones come first, from the highest max/mean down.
    pub columns: Vec<Column>,
    pub shards: Option<Box<ObservedDiagnosis>>,
    pub alerts: Vec<Alert>,
    /// What `check` says of the config's layout, if one was given.
    pub of_layout: Option<Diagnosis>,
    /// Set if the rows are not those of the config's nodes, so that some load is not judged.
    pub mismatch: Option<String>,
    /// A paragraph for each distinct cause.
    pub verdicts: Vec<String>,
    /// A sentence for each quantity that is even.
    pub even_verdicts: Vec<String>,
    /// The sentence that follows the status, if that is `uneven`.
    pub unevenness: Option<String>,
    pub named_keys: Vec<String>,
    pub fixes: Vec<ObservedFix>,
    pub to_collect: Vec<String>,
    pub notes: Vec<String>,
}

/// A column is what was found of one quantity.
pub struct Column {
    pub quantity: Quantity,
    pub balance: Balance,
    /// This is `None` if the quantity was not judged, or if its numbers can name no cause.
    pub cause: Option<Cause>,
    pub busiest: usize,
    /// Each node's load over its fair load, if it is compared.
    pub over_fair: Vec<Option<f64>>,
    /// Each node's load by the layout, over its fair load, if the layout's shares are known.
    pub layout_over_fair: Option<Vec<Option<f64>>>,
    /// Each node's load as the keys predict it, scaled to the observed total.
    pub predicted: Option<Vec<Option<f64>>>,
    pub predicted_over_fair: Option<Vec<Option<f64>>>,
}

impl ObservedDiagnosis {
    /// Judges the quantities named in `by`, or without any, those that the format leads with.
    pub fn new(mut observed: Observed, setup: Setup, by: &[String]) -> Result<Self> {
        choose(&mut observed, by)?;
        let known = Known::new(&mut observed, setup)?;
        let shards =
            observed.shards.as_deref().map(|shards| judge(shards, &Known::nothing(), &[])).transpose()?;
        let verdicts = judge(&observed, &known, shards.as_deref().unwrap_or_default())?;

        let mut diagnosis = Self::of_verdicts(observed, &known, &verdicts);
        diagnosis.alerts = alerts::find(&diagnosis.observed);
        (diagnosis.of_layout, diagnosis.mismatch) = (known.of_layout, known.mismatch);
        if verdicts.is_empty() {
            let noun = diagnosis.observed.noun();
            diagnosis.verdicts.push(format!(
                "There is nothing to compare: that takes two {noun}s that are up, and some load."
            ));
        }
        if let Some((shards, verdicts)) =
            diagnosis.observed.shards.take().zip(shards).filter(|pair| !pair.1.is_empty())
        {
            let shards = Self::of_verdicts(*shards, &Known::nothing(), &verdicts);
            diagnosis.verdicts.extend(shards.verdicts.iter().cloned());
            diagnosis.even_verdicts.extend(shards.even_verdicts.iter().cloned());
            if shards.judged().any(|column| column.cause == Some(Cause::Unexplained))
                && diagnosis.unevenness.is_none()
            {
                diagnosis.unevenness.clone_from(&shards.unevenness);
            }
            diagnosis.to_collect.extend(shards.to_collect.iter().cloned());
            diagnosis.notes.extend(shards.notes.iter().cloned());
            diagnosis.shards = Some(Box::new(shards));
        }
        Ok(diagnosis)
    }

    fn of_verdicts(mut observed: Observed, known: &Known, verdicts: &[Verdict]) -> Self {
        observed.warnings.extend(known.predictor.iter().flat_map(|keys| keys.diagnosis.warnings.clone()));
        let mut columns: Vec<_> = verdicts.iter().map(|verdict| Column::judged(&observed, verdict)).collect();
        for quantity in observed.quantities.iter().filter(|each| !each.is_judged && each.kind != Kind::Detail)
        {
            columns.extend(
                Sample::new(&observed, &quantity.name)
                    .map(|sample| Column::new(&observed, quantity, &sample)),
            );
        }
        let mut fixes = Vec::<ObservedFix>::new();
        let mut to_collect = Vec::new();
        for verdict in verdicts {
            for fix in next_steps::fixes(&observed, known, verdict) {
                if fixes.len() < MOST_FIXES && fixes.iter().all(|other| other.action != fix.action) {
                    fixes.push(fix);
                }
            }
            for step in next_steps::to_collect(&observed, known, verdict).into_iter().map(str::to_owned) {
                if !to_collect.contains(&step) {
                    to_collect.push(step);
                }
            }
        }
        let notes = notes::all(&observed, known, verdicts);
        let (even, uneven): (Vec<_>, Vec<_>) =
            verdicts.iter().partition(|verdict| wording::looks_even(verdict) && verdict.prediction.is_none());
        let of_keys = verdicts.iter().filter_map(Verdict::diagnosis_of_keys);
        Self {
            columns,
            shards: None,
            alerts: Vec::new(),
            of_layout: None,
            mismatch: None,
            verdicts: wording::of_each_cause(&observed, &uneven),
            even_verdicts: even
                .iter()
                .flat_map(|verdict| wording::paragraphs(&observed, &[verdict]))
                .collect(),
            unevenness: verdicts.first().and_then(|worst| wording::headline(&observed, worst)),
            named_keys: of_keys.flat_map(|diagnosis| diagnosis.named_keys.clone()).collect(),
            fixes,
            to_collect,
            notes,
            observed,
        }
    }

    pub fn judged(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.quantity.is_judged)
    }

    /// Returns the judged quantity with the highest max/mean.
    pub fn worst(&self) -> Option<&Column> {
        self.judged().next()
    }

    pub fn fix_sentences(&self) -> Vec<String> {
        self.fixes.iter().map(|fix| fix.sentence.clone()).collect()
    }

    pub fn is_even(&self) -> Option<bool> {
        let is_whole =
            self.observed.unserved == 0.0 && self.alerts.iter().all(|alert| alert.kind != AlertKind::Empty);
        self.worst().map(|worst| is_whole && is_even(worst.balance.max_mean))
    }

    pub fn status(&self) -> Status {
        let is_even = self.is_even().map(|is_even| is_even && self.unevenness.is_none());
        Status::new(&self.alerts, is_even.filter(|_| self.mismatch.is_none()))
    }
}

impl Column {
    fn new(observed: &Observed, quantity: &Quantity, sample: &Sample) -> Self {
        Self {
            quantity: quantity.clone(),
            balance: sample.balance(),
            cause: None,
            busiest: sample.members[sample.busiest()].node,
            over_fair: by_node(observed, sample, |member| sample.members[member].over_fair()),
            layout_over_fair: None,
            predicted: None,
            predicted_over_fair: None,
        }
    }

    fn judged(observed: &Observed, verdict: &Verdict) -> Self {
        let sample = &verdict.sample;
        let has_shares =
            matches!(verdict.layout, layout::KnownLayout::Shares(..)) && verdict.quantity.kind != Kind::Dealt;
        let over_fair =
            |loads: &[f64]| by_node(observed, sample, |member| loads[member] / sample.members[member].fair);
        Self {
            cause: verdict.cause,
            layout_over_fair: has_shares.then(|| over_fair(&verdict.expected)),
            predicted_over_fair: verdict.prediction.as_ref().map(|keys| over_fair(&keys.loads)),
            predicted: verdict
                .prediction
                .as_ref()
                .map(|keys| by_node(observed, sample, |member| keys.loads[member])),
            ..Self::new(observed, &verdict.quantity, sample)
        }
    }
}

fn by_node(observed: &Observed, sample: &Sample, figure_of: impl Fn(usize) -> f64) -> Vec<Option<f64>> {
    let mut figures = vec![None; observed.nodes.len()];
    for (index, member) in sample.members.iter().enumerate() {
        figures[member.node] = Some(figure_of(index));
    }
    figures
}

/// Marks the quantities of `by` as the ones to judge.
fn choose(observed: &mut Observed, by: &[String]) -> Result<()> {
    if by.is_empty() {
        return Ok(());
    }
    let loads = observed.quantities.iter().filter(|quantity| quantity.kind != Kind::Detail);
    let names: Vec<_> = loads.map(|quantity| quantity.name.as_str()).collect();
    if let Some(unknown) =
        by.iter().find(|wanted| !names.iter().any(|name| name.eq_ignore_ascii_case(wanted)))
    {
        bail!("--by: the loads have no `{}`; choose from {}", excerpt(unknown), listed(&names));
    }
    let of_shards = observed.shards.iter_mut().flat_map(|shards| &mut shards.quantities);
    for quantity in observed.quantities.iter_mut().chain(of_shards) {
        quantity.is_judged = by.iter().any(|wanted| wanted.eq_ignore_ascii_case(&quantity.name));
    }
    Ok(())
}

/// Returns the verdict on each judged quantity, from the highest max/mean down.
fn judge(observed: &Observed, known: &Known, of_shards: &[Verdict]) -> Result<Vec<Verdict>> {
    let verdict_on = |quantity: &Quantity| {
        let sample = Sample::new(observed, &quantity.name)?;
        Some(Verdict::new(quantity, sample, known.layout_of(observed, quantity)))
    };
    let count =
        observed.quantities.iter().find(|quantity| matches!(quantity.kind, Kind::Items | Kind::Dealt));
    let count = count.and_then(verdict_on);
    let mut verdicts = Vec::new();
    for mut verdict in observed.quantities.iter().filter(|quantity| quantity.is_judged).filter_map(verdict_on)
    {
        if let Some(shards) = of_shards.iter().find(|shards| shards.quantity.name == verdict.quantity.name) {
            verdict.follow_shards(shards);
        } else if let Some(count) = count.as_ref().filter(|_| verdict.quantity.kind == Kind::Bytes) {
            verdict.follow_count(observed, count);
        }
        if verdict.is_unexplained() && verdict.owes_most_to_empty_nodes() {
            verdict.reason = Reason::EmptyNodes;
        }
        if let Some(predictor) = &known.predictor {
            compare_with_keys(&mut verdict, predictor)?;
        }
        verdicts.push(verdict);
    }
    verdicts.sort_by(|a, b| b.balance.max_mean.total_cmp(&a.balance.max_mean));
    Ok(verdicts)
}

/// The keys give their cause only if they come much closer than the layout, since a small sample agrees with anything.
fn compare_with_keys(verdict: &mut Verdict, predictor: &Predictor) -> Result<()> {
    let Some(prediction) = predictor.predict(&verdict.quantity, &verdict.sample) else { return Ok(()) };
    let distance = |loads: &[f64]| verdict.sample.furthest_from(loads).1;
    if !prediction.agrees {
        verdict.settle(Reason::Mispredicted, Cause::Unexplained);
    } else if distance(&prediction.loads) < distance(&verdict.expected) / 2.0 {
        let diagnosis = predictor.diagnose(prediction.measure)?;
        if let Some(cause) = diagnosis.cause.filter(|&cause| cause != Cause::Input) {
            verdict.settle(Reason::Keys(Box::new(diagnosis)), cause);
        }
    }
    verdict.prediction = Some(prediction);
    Ok(())
}
