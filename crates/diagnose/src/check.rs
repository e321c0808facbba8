//! Everything that `check` finds, in the order in which it is found.

use serde::Serialize;
use shardlab_core::error::{Result, bail};
use shardlab_core::measure::{MeasureId, MeasuredLoads, PlacedKeys};
use shardlab_core::workload::Measure;

use super::by_measure::{ByMeasure, with_implied_requests};
use super::cause::{Cause, Verdict};
use super::copies::{CopyEvidence, CopyLoads};
use super::evidence::Evidence;
use super::fixes::{Fix, Fixes};
use super::hash_fault::HashFault;
use super::hotspots::{self, Hotspot};
use super::judgement::{Judgement, judge};
use super::node_loads::NodeLoads;
use super::partitions::{Level, PartitionLoads};
use super::side::Side;
use super::terms::Terms;
use super::{missing_keys, notes, wording};

/// A diagnosis says how uneven a deployment is, why, and what would help.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The load on each node, by the leader or first copy of each key. Its fields serialise as those of the diagnosis.
    #[serde(flatten)]
    pub loads: NodeLoads,
    /// Whether no judged measure has a max/mean over 1.02. It is `None` if nothing could be judged.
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
    /// What would help within the user's own system. Each was tried on the same keys.
    pub fixes: Vec<Fix>,
    /// Moves to another scheme that would help.
    pub migrations: Vec<Fix>,
    /// The verdicts, the notes, the warnings and the fixes, as sentences.
    pub findings: Vec<String>,
    /// The measure that the answer leads with: one whose input is in doubt, else that of the keys
    /// with the highest max/mean.
    #[serde(skip)]
    pub worst: Option<Measure>,
    /// The answer in plain words, a paragraph for each uneven measure.
    #[serde(skip)]
    pub verdicts: Vec<String>,
    /// What else is worth knowing.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// Doubts about the keys that were given, and copies that share a rack.
    #[serde(skip)]
    pub warnings: Vec<String>,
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
        if evidence.deployment.has_copies() {
            let copies = CopyEvidence::gather(&evidence)?;
            let judgement = copies.explain(&hash, &judge(&evidence, &hash, &copies.sides, &judged));
            return Ok(Self::reporting(&evidence, judgement, Some(copies.loads())));
        }
        let sides = [Side::of_owners(&evidence)];
        let verdicts = judge(&evidence, &hash, &sides, &judged);
        let judgement = Judgement {
            fixes: if doubt_about_keys.is_none() {
                Fixes::try_all(&evidence, &hash, &sides, &verdicts)
            } else {
                Fixes::default()
            },
            paragraphs: wording::paragraphs(&evidence, &hash, &verdicts),
            notes: notes::all(&evidence, &hash, &verdicts),
            warnings: Vec::new(),
            verdicts,
        };
        Ok(Self::reporting(&evidence, judgement, None))
    }

    fn reporting(evidence: &Evidence, judgement: Judgement, copies: Option<CopyLoads>) -> Self {
        let Judgement { verdicts, fixes: Fixes { fixes, migrations }, paragraphs, notes, .. } = judgement;
        let mut warnings = warnings(evidence, verdicts.iter().find_map(|verdict| verdict.doubt.clone()));
        warnings.extend(judgement.warnings);
        let mut findings = [paragraphs.clone(), notes.clone(), warnings.clone()].concat();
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
        Self {
            loads: NodeLoads::new(evidence.placed, &evidence.measured),
            even: worst.map(|_| verdicts.iter().all(Verdict::is_even)),
            cause: worst.map(|verdict| verdict.cause),
            causes: by_measure.map(|verdict| verdict.cause),
            busiest: with_implied_requests(evidence.measured.iter().map(busiest_name), keys),
            excess: by_measure.map(|verdict| verdict.excess),
            terms: worst
                .map(|worst| Terms::of_cv_squared(evidence, worst.side, worst.measured))
                .unwrap_or_default(),
            levels: uneven.filter_map(|(measure, verdict)| Some((measure, verdict.level?))).collect(),
            partitions: PartitionLoads::new(evidence),
            copies,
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

    /// Refuses keys that a diagnosis of `measures` would call incomplete, and returns its other warnings.
    pub(crate) fn refuse_doubtful_input(placed: &PlacedKeys, measures: &[Measure]) -> Result<Vec<String>> {
        let evidence = Evidence::gather(placed)?;
        let mut judged: Vec<Measure> =
            measures.iter().copied().filter(|&measure| measure != Measure::Space).collect();
        if !judged.is_empty() {
            // Missing keys spoil their requests and their bytes too.
            judged.retain(|&measure| measure != Measure::Keys);
            judged.insert(0, Measure::Keys);
        }
        for measure in judged {
            let id = MeasureId::of(measure, evidence.keys).unwrap_or(MeasureId::Keys);
            let Some(doubt) = missing_keys::doubt_about(&evidence, id) else { continue };
            let other_way = match id {
                MeasureId::Keys => String::new(),
                _ => format!(" To plan without the {measure}, name the other measures with --by."),
            };
            bail!("a plan from this input could make the cluster less even. {doubt}{other_way}");
        }
        Ok(warnings(&evidence, None))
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
