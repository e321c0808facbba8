//! Everything that `check` finds.

use serde::Serialize;

use super::cause::{Cause, Terms, Verdict};
use super::evidence::Evidence;
use super::fixes::{self, Fix};
use super::hotspots::{self, Hotspot};
use super::node_loads::NodeLoads;
use super::wording;
use crate::error::Result;
use crate::measure::PlacedKeys;

/// A diagnosis says how uneven a deployment is, why, and what would help.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The load on each node. Its fields serialise as those of the diagnosis.
    #[serde(flatten)]
    pub loads: NodeLoads,
    /// Why the most uneven measure is uneven.
    pub cause: Cause,
    /// How much of that measure's imbalance comes from each source.
    pub terms: Terms,
    /// The heaviest keys, hash tags and slots.
    pub hottest: Vec<Hotspot>,
    /// What would help. Each was tried on the same keys.
    pub fixes: Vec<Fix>,
    /// The explanation, the notes, the warnings and the fixes, as sentences.
    pub findings: Vec<String>,
    /// The cause in plain words.
    #[serde(skip)]
    pub explanation: String,
    /// What else is worth knowing.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// Doubts about the keys that were given.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Diagnosis {
    pub(crate) fn new(placed: &PlacedKeys) -> Result<Self> {
        let evidence = Evidence::gather(placed)?;
        let measured = evidence.most_uneven();
        let verdict = Verdict::new(&evidence, measured);
        let hottest = hotspots::find(&evidence);
        let explanation = wording::explanation(&evidence, &verdict, &hottest);
        let notes = wording::notes(&evidence, &verdict, &explanation);
        let warnings = Vec::from_iter(wording::missing_keys(&evidence));
        // A plan of slot moves for keys that are missing would mend nothing.
        let is_worth_fixing = warnings.is_empty() || !evidence.deployment.scheme().has_movable_slots();
        let fixes = match measured {
            Some(measured) if is_worth_fixing => fixes::try_all(&evidence, measured, &verdict, &hottest),
            _ => Vec::new(),
        };

        let mut findings = vec![explanation.clone()];
        findings.extend(notes.iter().chain(&warnings).cloned());
        findings.extend(fixes.iter().map(Fix::to_string));
        Ok(Self {
            loads: NodeLoads::new(evidence.deployment, evidence.keys, &evidence.measured),
            cause: verdict.cause,
            terms: verdict.terms,
            hottest,
            fixes,
            findings,
            explanation,
            notes,
            warnings,
        })
    }

    /// Returns a warning, if the keys seem to have been collected from only some of the nodes.
    #[cfg(feature = "cli")]
    pub(crate) fn missing_keys(placed: &PlacedKeys) -> Result<Option<String>> {
        Ok(wording::missing_keys(&Evidence::gather(placed)?))
    }
}
