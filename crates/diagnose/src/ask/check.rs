//! `check`: the load on each node, why it is uneven, and what would help.

use std::path::PathBuf;

use serde::Serialize;
use shardlab_core::alert::Alert;
use shardlab_core::cluster::Cluster;
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::WindowSize;
use shardlab_core::notice::Notices;
use shardlab_core::scheme::Deployment;
use shardlab_core::workload::Measure;
use shardlab_core::workload::file::Keeping;
use shardlab_import::Source;

use super::gate::{self, GateOutcome, Outage};
use super::keys::{Keys, ReadKeys};
use super::subject::{Subject, after_changes};
use super::{Answer, planned, windows};
use crate::Status;
use crate::cause::Cause;
use crate::check::Diagnosis;
use crate::probe::Probe;
use crate::remedies;
use crate::windows::Timeline;

/// Asks how even a cluster's load is, why, and what would help.
///
/// ```
/// # use shardlab_diagnose as shardlab;
/// use shardlab::ask::{Check, Keys, Subject};
///
/// let request = Check {
///     subject: Subject::generated("ring:vnodes=1", 10),
///     keys: Keys::Workload("uniform:keys=10000".parse()?),
///     max_mean: Some(1.1),
///     ..Default::default()
/// };
/// let answer = request.answer()?;
/// assert_eq!(answer.body.diagnosis.cause, Some(shardlab::Cause::Points));
/// assert!(answer.gate.is_some_and(|gate| !gate.passed()));
/// # Ok::<(), shardlab_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Check {
    /// The cluster.
    pub subject: Subject,
    /// Its keys.
    pub keys: Keys,
    /// The changes to make first, such as `add:1`.
    pub changes: Vec<String>,
    /// A saved plan. The cluster is judged as that would leave it.
    pub plan: Option<PathBuf>,
    /// The measures to judge and gate. With none, all are judged.
    pub by: Vec<Measure>,
    /// Each stretch of this length is judged too. The keys must be files of requests.
    pub window: Option<WindowSize>,
    /// The limit on max/mean.
    pub max_mean: Option<f64>,
    /// The limit on the share that has no live owner or no quorum. Beside another limit, it is 0 by default.
    pub max_unserved: Option<f64>,
}

/// This is what a [`Check`] finds.
#[derive(Serialize)]
pub struct Checked {
    pub input: ReadKeys,
    /// The loads, verdicts and fixes.
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    #[serde(rename = "windows", skip_serializing_if = "Option::is_none")]
    pub(crate) timeline: Option<Timeline>,
    /// What was judged, in a few words.
    #[serde(skip)]
    pub title: String,
    /// Which options of a listing's scheme were assumed, as a clause.
    #[serde(skip)]
    pub assumptions: Option<String>,
}

impl Check {
    /// Reads the inputs, and judges them.
    pub fn answer(&self) -> Result<Answer<Checked>> {
        let mut notices = Notices::default();
        let trial = self.subject.trial();
        let source = self.subject.source_using(None, &mut notices)?;
        let mut deployment = self.subject.with_copies(source.deployment()?)?;
        if let Some(path) = &self.plan {
            deployment = planned::apply(path, &deployment, source.pool().as_deref(), &mut notices)?;
        }
        let (input, windows) = if let Some(size) = self.window {
            windows::refuse_changes_that_need_keys(&self.changes, &deployment)?;
            deployment = after_changes(deployment, &self.changes, &Probe::without_keys(trial), &mut notices)?;
            let (input, windows) = windows::read(&self.keys, size, &deployment, &source, &mut notices)?;
            (input, Some(windows))
        } else {
            let input = self.keys.read_keeping(
                Keeping::First(remedies::MOST_REQUESTS),
                source.proxy.as_ref(),
                &mut notices,
            )?;
            deployment = after_changes(deployment, &self.changes, &input.probe(trial), &mut notices)?;
            (input, None)
        };

        let probe = input.probe(trial);
        let mut by = self.by.clone();
        if by.is_empty() && self.plan.is_some() && input.are_given() {
            // A plan makes the shares of the space uneven on purpose.
            by = gate::usual_measures(probe.loads(&deployment)?.distinct_measures(), true);
        }
        let mut diagnosis = probe.check_by(&deployment, &by)?;
        let timeline = windows.map(|windows| Timeline::new(&windows, &deployment, &diagnosis));
        let gate = self.gate(&diagnosis, timeline.as_ref(), &input)?;

        if let Some(workload) = input.workload().filter(|_| diagnosis.has_hot_keys()) {
            let remedy = remedies::replayed_fix(&deployment, source.balance_factor, workload, trial)?;
            remedy.into_iter().for_each(|remedy| diagnosis.add_remedy(remedy));
        }
        diagnosis.add_alerts(still_true(&source, &deployment));
        if input.blind_spot().is_some() && diagnosis.status != Status::AtRisk {
            diagnosis.status = Status::Unknown;
        }
        if let Some(timeline) = &timeline {
            timeline.add_to(&mut diagnosis);
        }
        for sentences in [&mut diagnosis.verdicts, &mut diagnosis.findings] {
            sentences.splice(..0, input.reservations());
        }
        let assumed = source.assumptions.iter().map(|assumed| format!("For this answer, {assumed}."));
        diagnosis.findings.extend(assumed.clone());
        diagnosis.notes.splice(..0, assumed);
        deployment.caveats().iter().for_each(|caveat| notices.note(caveat));
        diagnosis.warnings.iter().for_each(|warning| notices.warn(warning));
        let title = match &self.plan {
            Some(path) => format!("{deployment}, after the plan {}", path.display()),
            None => deployment.to_string(),
        };
        Ok(Answer::new(
            Checked { input, diagnosis, timeline, title, assumptions: source.assumptions },
            notices,
            gate,
        ))
    }

    fn gate(
        &self,
        diagnosis: &Diagnosis,
        timeline: Option<&Timeline>,
        input: &ReadKeys,
    ) -> Result<Option<GateOutcome>> {
        if self.max_mean.or(self.max_unserved).is_none() {
            return Ok(None);
        }
        let loads = &diagnosis.loads;
        let measures = if self.by.is_empty() {
            gate::usual_measures(loads.distinct_measures(), input.are_given())
        } else {
            self.by.clone()
        };
        let Some((measure, found)) = gate::highest(&diagnosis.max_mean, &measures) else {
            bail!(
                "the limit has nothing to judge, as this scheme has no shares of the space; give --keys or --workload"
            );
        };
        let mut outcome = GateOutcome::default();
        outcome.judge_max_mean(measure.name(), found, self.max_mean);
        outcome.judge_outage(Outage::Unserved, [&loads.unserved], &measures, self.max_unserved);
        outcome.judge_quorum(diagnosis, &measures, self.max_unserved);
        if diagnosis.cause == Some(Cause::Input) {
            outcome.blind_spot =
                Some("the limit cannot be judged on this input; mend it as the verdict says".into());
        }
        if let Some((timeline, limit)) = timeline.zip(self.max_mean) {
            windows::gate(timeline, limit, &mut outcome);
        }
        outcome.blind_spot = input.blind_spot().or(outcome.blind_spot);
        Ok(Some(outcome))
    }
}

/// Returns the alerts of the config, less those about a node that the changes have taken away.
fn still_true(source: &Source, deployment: &Deployment) -> Vec<Alert> {
    let has = |cluster: &Cluster, name: &String| cluster.nodes().iter().any(|node| node.name == *name);
    let has_left = |name: &String| has(&source.cluster, name) && !has(deployment.cluster(), name);
    source.alerts.iter().filter(|alert| !alert.node.as_ref().is_some_and(has_left)).cloned().collect()
}
