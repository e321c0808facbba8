//! Everything that `check` finds, in the order in which it is found.

use serde::Serialize;

use super::by_measure::{ByMeasure, with_implied_requests};
use super::cause::{Cause, Verdict};
use super::evidence::Evidence;
use super::fixes::{Fix, Fixes};
use super::hash_fault::HashFault;
use super::hotspots::{self, Hotspot};
use super::node_loads::NodeLoads;
use super::terms::Terms;
use super::{missing_keys, notes, wording};
use crate::error::{Result, bail};
use crate::measure::{MeasureId, MeasuredLoads, PlacedKeys};
use crate::workload::Measure;

/// A diagnosis says how uneven a deployment is, why, and what would help.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The load on each node. Its fields serialise as those of the diagnosis.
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
    /// Doubts about the keys that were given.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Diagnosis {
    /// Judges the measures `by`, or every measure if that is empty.
    pub(crate) fn new(placed: &PlacedKeys, by: &[Measure]) -> Result<Self> {
        let evidence = Evidence::gather(placed)?;
        let doubt_about_keys = missing_keys::doubt_about(&evidence, MeasureId::Keys);
        // Keys that are missing fail the tests of the hash, through no fault of the hash.
        let hash = if doubt_about_keys.is_some() { HashFault::default() } else { HashFault::find(&evidence) };

        let mut verdicts = Vec::new();
        for measured in judged(&evidence, by)? {
            let doubt = match measured.id {
                MeasureId::Space => None,
                MeasureId::Keys => doubt_about_keys.clone(),
                id => doubt_about_keys.clone().or_else(|| missing_keys::doubt_about(&evidence, id)),
            };
            verdicts.push(Verdict::new(&evidence, &hash, measured, doubt));
        }
        sort_worst_first(&mut verdicts);

        let Fixes { fixes, migrations } = if doubt_about_keys.is_some() {
            Fixes::default()
        } else {
            Fixes::try_all(&evidence, &hash, &verdicts)
        };
        let paragraphs = wording::paragraphs(&evidence, &hash, &verdicts);
        let notes = notes::all(&evidence, &hash, &verdicts);
        let warnings = warnings(&evidence, verdicts.iter().find_map(|verdict| verdict.doubt.clone()));
        let mut findings = [paragraphs.clone(), notes.clone(), warnings.clone()].concat();
        findings.extend(fixes.iter().chain(&migrations).map(Fix::to_string));

        let keys = evidence.keys;
        let busiest_name = |each: &MeasuredLoads| {
            evidence.cluster.nodes()[each.loads.most_overloaded(evidence.cluster)].name.clone()
        };
        let by_measure =
            with_implied_requests(verdicts.iter().map(|verdict| (verdict.measured.measure, verdict)), keys);
        let worst = verdicts.first();
        Ok(Self {
            loads: NodeLoads::new(evidence.deployment, keys, &evidence.measured),
            even: worst.map(|_| verdicts.iter().all(Verdict::is_even)),
            cause: worst.map(|verdict| verdict.cause),
            causes: by_measure.map(|verdict| verdict.cause),
            busiest: with_implied_requests(
                evidence.measured.iter().map(|each| (each.measure, busiest_name(each))),
                keys,
            ),
            excess: by_measure.map(|verdict| verdict.excess),
            terms: worst.map(|verdict| Terms::of_cv_squared(&evidence, verdict.measured)).unwrap_or_default(),
            hottest: hotspots::find(&evidence),
            fixes,
            migrations,
            findings,
            worst: worst.map(|verdict| verdict.measured.measure),
            verdicts: paragraphs,
            notes,
            warnings,
        })
    }

    /// Returns only the warnings that a diagnosis of `measure` would have.
    #[cfg(feature = "cli")]
    pub(crate) fn warnings_about(placed: &PlacedKeys, measure: Measure) -> Result<Vec<String>> {
        let evidence = Evidence::gather(placed)?;
        let id = MeasureId::of(measure, evidence.keys).unwrap_or(MeasureId::Keys);
        Ok(warnings(&evidence, missing_keys::doubt_about(&evidence, id)))
    }
}

/// Returns the loads of the measures `by`, or of all if that is empty.
fn judged<'a>(evidence: &'a Evidence, by: &[Measure]) -> Result<Vec<&'a MeasuredLoads>> {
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

/// Doubtful input comes first, then what is uneven. Within each, the keys' measures come before the
/// space, which is only what keys would get, and the highest max/mean comes first.
fn sort_worst_first(verdicts: &mut [Verdict]) {
    let rank = |verdict: &Verdict| {
        (verdict.doubt.is_none(), verdict.is_even(), verdict.measured.id == MeasureId::Space)
    };
    verdicts.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.max_mean.total_cmp(&a.max_mean)));
}

fn warnings(evidence: &Evidence, doubt: Option<String>) -> Vec<String> {
    Vec::from_iter(missing_keys::all_on_one_master(evidence).or(doubt))
}
