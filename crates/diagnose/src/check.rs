//! Everything that `check` finds, in the order in which it is found.

use serde::Serialize;
use shardlab_core::alert::{Alert, AlertKind};
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::{MeasureId, MeasuredLoads, PlacedKeys};
use shardlab_core::workload::Measure;

use super::by_measure::{ByMeasure, with_implied_requests};
use super::cause::{Cause, Verdict};
use super::copies::{CopyEvidence, CopyLoads};
use super::evidence::Evidence;
use super::families::{self, Family};
use super::fixes::{Fix, Fixes};
use super::hash_fault::HashFault;
use super::hotspots::{self, Hotspot, Spot};
use super::judgement::{Judgement, judge};
use super::node_loads::NodeLoads;
use super::partitions::{Level, PartitionLoads};
use super::side::Side;
use super::terms::Terms;
use super::{Status, alerts, best_fixes, missing_keys, notes, wording};

/// A diagnosis says how uneven a deployment is, why, and what would help.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The answer in one word.
    pub status: Status,
    /// The dangers, which matter more than the balance.
    pub alerts: Vec<Alert>,
    /// The load on each node, by the leader or first copy of each key. Its fields serialise as those of the diagnosis.
    #[serde(flatten)]
    pub loads: NodeLoads,
    /// Whether no judged measure has a max/mean over 1.02, no node is empty, and all is served. It is `None` if nothing could be judged.
    pub even: Option<bool>,
    /// The cause of the [`worst`](Self::worst) measure. It is `None` if nothing could be judged.
    pub cause: Option<Cause>,
    /// The cause of each judged measure.
    pub causes: ByMeasure<Cause>,
    /// The name of the live node that is furthest over its fair load, in each measure.
    pub busiest: ByMeasure<String>,
    /// How that node's max/mean, less 1, splits into its sources, in each judged measure.
    pub excess: ByMeasure<Terms>,
    /// How the square of the worst measure's cv splits into its sources.
    pub terms: Terms,
    /// Where keys go to partitions or have copies, the level at which each uneven measure is uneven.
    #[serde(skip_serializing_if = "ByMeasure::is_empty")]
    pub(crate) levels: ByMeasure<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub partitions: Option<PartitionLoads>,
    /// Where keys have copies, the loads of all of them. The verdicts are then about those.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub copies: Option<CopyLoads>,
    /// The max/mean that each verdict is about.
    #[serde(skip)]
    #[doc(hidden)]
    pub max_mean: ByMeasure<f64>,
    /// The heaviest keys, hash tags and slots.
    pub hottest: Vec<Hotspot>,
    /// The largest groups of keys that have one pattern.
    pub families: Vec<Family>,
    /// The three actions that would help most within the user's own system, best first. Each was tried on the same keys.
    pub fixes: Vec<Fix>,
    /// Moves to another scheme that would help.
    pub migrations: Vec<Fix>,
    /// The verdicts, the notes, the warnings and the fixes, as sentences.
    pub findings: Vec<String>,
    /// The measure that the answer leads with: one whose input is in doubt, else that of the keys
    /// with the highest max/mean.
    #[serde(skip)]
    pub worst: Option<Measure>,
    /// The answer in plain words, a paragraph for each distinct cause.
    #[serde(skip)]
    pub verdicts: Vec<String>,
    /// What else is worth knowing.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// Doubts about the keys that were given, and copies that share a rack.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// The sentence that follows the status, if that is `uneven`.
    #[serde(skip)]
    pub(crate) unevenness: String,
    /// The keys, tags and patterns that its sentences and tables may hold.
    #[serde(skip)]
    pub(crate) named_keys: Vec<String>,
}

impl Diagnosis {
    /// Judges the measures `by`, or every measure if that is empty.
    #[doc(hidden)]
    pub fn new(placed: &PlacedKeys, by: &[Measure]) -> Result<Self> {
        let evidence = Evidence::gather(placed)?;
        let doubt_about_keys = missing_keys::doubt_about(&evidence, MeasureId::Keys);
        // Keys that are missing fail the tests of the hash, through no fault of the hash.
        let hash = if doubt_about_keys.is_some() { HashFault::default() } else { hash_fault(&evidence) };
        let mut judged = Vec::new();
        for measured in judged_measures(&evidence, by)? {
            let doubt = match measured.id {
                MeasureId::Space => None,
                MeasureId::Keys => doubt_about_keys.clone(),
                id => doubt_about_keys.clone().or_else(|| missing_keys::doubt_about(&evidence, id)),
            };
            judged.push((measured.id, doubt));
        }
        let trusts_keys = doubt_about_keys.is_none();
        if evidence.deployment.has_copies() {
            let copies = CopyEvidence::gather(&evidence)?;
            let loads = copies.loads();
            let mut verdicts = judge(&evidence, &hash, &copies.sides, &judged);
            let families = families::find(&evidence, &mut verdicts);
            let alerts = alerts::find(&evidence, &copies.sides[0], Some(&loads), trusts_keys);
            let diagnosis = Self::reporting(&evidence, copies.explain(&hash, &verdicts), alerts);
            return Ok(Self { families, copies: Some(loads), ..diagnosis }.naming_keys_of(&verdicts));
        }
        let sides = [Side::of_owners(&evidence)];
        let mut verdicts = judge(&evidence, &hash, &sides, &judged);
        let families = families::find(&evidence, &mut verdicts);
        let judgement = Judgement {
            fixes: if trusts_keys {
                Fixes::try_all(&evidence, &hash, &sides, &verdicts)
            } else {
                Fixes::default()
            },
            paragraphs: wording::paragraphs(&evidence, &hash, &verdicts),
            notes: notes::all(&evidence, &hash, &verdicts),
            warnings: Vec::new(),
            verdicts: verdicts.clone(),
        };
        let alerts = alerts::find(&evidence, &sides[0], None, trusts_keys);
        Ok(Self { families, ..Self::reporting(&evidence, judgement, alerts) }.naming_keys_of(&verdicts))
    }

    fn reporting(evidence: &Evidence, judgement: Judgement, alerts: Vec<Alert>) -> Self {
        let Judgement { verdicts, fixes: Fixes { fixes, migrations }, paragraphs, notes, .. } = judgement;
        let fixes = best_fixes::best(fixes, &verdicts);
        let mut warnings = warnings(evidence, verdicts.iter().find_map(|verdict| verdict.doubt.clone()));
        warnings.extend(judgement.warnings);
        let mut findings: Vec<String> = alerts.iter().map(|alert| alert.text.clone()).collect();
        findings.extend([&paragraphs, &notes, &warnings].into_iter().flatten().cloned());
        findings.extend(fixes.iter().chain(&migrations).map(Fix::to_string));

        let keys = evidence.keys;
        let by_measure =
            with_implied_requests(verdicts.iter().map(|verdict| (verdict.measured.measure, verdict)), keys);
        let busiest_name = |each: &MeasuredLoads| {
            let of_owners = || each.loads.most_overloaded(evidence.cluster);
            let node = by_measure.get(each.measure).map_or_else(of_owners, |verdict| verdict.busiest);
            (each.measure, evidence.cluster.nodes()[node].name.clone())
        };
        let uneven = by_measure.iter().filter(|(_, verdict)| !verdict.is_even());
        let worst = verdicts.first();
        let loads = NodeLoads::new(evidence.placed, &evidence.measured);
        let is_whole = loads.unserved_by_layout().is_none_or(|(_, share)| share == 0.0)
            && alerts.iter().all(|alert| alert.kind != AlertKind::Empty);
        let even = worst.map(|_| is_whole && verdicts.iter().all(Verdict::is_even));
        Self {
            status: Status::new(&alerts, even.filter(|_| verdicts[0].doubt.is_none())),
            alerts,
            loads,
            even,
            unevenness: worst.map(|worst| wording::headline(evidence, worst)).unwrap_or_default(),
            named_keys: Vec::new(),
            families: Vec::new(),
            cause: worst.map(|verdict| verdict.cause),
            causes: by_measure.map(|verdict| verdict.cause),
            busiest: with_implied_requests(evidence.measured.iter().map(busiest_name), keys),
            excess: by_measure.map(|verdict| verdict.excess),
            terms: worst
                .map(|worst| Terms::of_cv_squared(evidence, worst.side, worst.measured))
                .unwrap_or_default(),
            levels: uneven.filter_map(|(measure, verdict)| Some((measure, verdict.level?))).collect(),
            partitions: PartitionLoads::new(evidence),
            copies: None,
            max_mean: by_measure.map(|verdict| verdict.max_mean),
            hottest: hotspots::find(evidence),
            fixes,
            migrations,
            findings,
            worst: worst.map(|verdict| verdict.measured.measure),
            verdicts: paragraphs,
            notes,
            warnings,
        }
    }

    fn naming_keys_of(mut self, verdicts: &[Verdict]) -> Self {
        let heavy = verdicts.iter().flat_map(|verdict| verdict.heavy.keys.iter().chain(&verdict.heavy.tags));
        let spots = heavy.map(|each| &each.spot).chain(self.hottest.iter().map(|hot| &hot.spot));
        let blamed = verdicts.iter().filter_map(|verdict| Some(&verdict.heavy.family.as_ref()?.0));
        let patterns = blamed.chain(&self.families).map(|family| family.pattern.clone());
        self.named_keys = spots.filter_map(Spot::text).chain(patterns).collect();
        self
    }

    /// Whether the requests are uneven, and the workload is why.
    pub(crate) fn has_hot_keys(&self) -> bool {
        self.causes.get(Measure::Requests) == Some(&Cause::Workload)
            && self.max_mean[Measure::Requests] > crate::evidence::EVEN
    }

    /// Adds a fix that was found by a replay. It takes the place of the last, if there are enough already.
    pub(crate) fn add_remedy(&mut self, remedy: Fix) {
        let sentences: Vec<String> = self.fixes.iter().chain(&self.migrations).map(Fix::to_string).collect();
        self.findings.retain(|finding| !sentences.contains(finding));
        self.fixes = best_fixes::with_remedy(std::mem::take(&mut self.fixes), remedy);
        self.findings.extend(self.fixes.iter().chain(&self.migrations).map(Fix::to_string));
    }

    /// Adds the dangers that only the user's file shows.
    pub(crate) fn add_alerts(&mut self, alerts: Vec<Alert>) {
        self.findings.splice(..0, alerts.iter().map(|alert| alert.text.clone()));
        self.alerts.extend(alerts);
        self.alerts.sort_by_key(|alert| alert.kind);
        if !self.alerts.is_empty() {
            self.status = Status::AtRisk;
        }
    }

    /// Refuses keys that a diagnosis of `measures` would call incomplete, and returns its other warnings.
    pub(crate) fn refuse_doubtful_input(placed: &PlacedKeys, measures: &[Measure]) -> Result<Vec<String>> {
        let evidence = Evidence::gather(placed)?;
        let Some((measure, doubt)) = missing_keys::first_doubt(&evidence, measures) else {
            return Ok(warnings(&evidence, None));
        };
        let other_way = match measure {
            Measure::Keys => String::new(),
            _ => format!(" To plan without the {measure}, name the other measures with --by."),
        };
        bail!("a plan from this input could make the cluster less even. {doubt}{other_way}");
    }
}

fn hash_fault(evidence: &Evidence) -> HashFault {
    // A plan picks slots by these very keys, which would then fail the tests through no fault of the hash.
    match evidence.deployment.before_plan() {
        Some(original) => Evidence::of_other(evidence.keys, original, HashFault::find).unwrap_or_default(),
        None => HashFault::find(evidence),
    }
}

/// Returns the loads of the measures `by`, or of all if that is empty.
fn judged_measures<'a>(evidence: &'a Evidence, by: &[Measure]) -> Result<Vec<&'a MeasuredLoads>> {
    let mut ids = Vec::new();
    for &measure in by {
        match MeasureId::of(measure, evidence.keys) {
            Some(id) if evidence.measured.iter().any(|each| each.id == id) => ids.push(id),
            _ if measure == Measure::Space => {
                bail!("this scheme has no shares of the hash space to judge; judge its keys")
            }
            _ => bail!("there are no {measure} to judge; give keys that have them, or judge another measure"),
        }
    }
    Ok(evidence.measured.iter().filter(|each| by.is_empty() || ids.contains(&each.id)).collect())
}

fn warnings(evidence: &Evidence, doubt: Option<String>) -> Vec<String> {
    missing_keys::all_on_one_master(evidence).or(doubt).into_iter().collect()
}
