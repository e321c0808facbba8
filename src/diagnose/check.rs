//! Everything that `check` finds.

use super::cause::{KeySpread, Verdict};
use super::fixes::{self, Fix};
use super::{Hotspot, Layout, Sample, Spot, Tally, hotspots, wording};
use crate::error::Result;
use crate::workload::Measure;

pub(crate) struct Diagnosis<'a> {
    pub layout: &'a Layout,
    /// `space` first, where it is known.
    pub tallies: Vec<Tally>,
    /// The measure with the highest cv; `space` only if there are no keys.
    pub measure: Measure,
    pub verdict: Verdict,
    pub hotspots: Vec<Hotspot>,
    /// The cause in plain words.
    pub explanation: String,
    /// What else is worth knowing.
    pub notes: Vec<String>,
    /// Doubts about the keys that were given.
    pub warnings: Vec<String>,
    pub fixes: Vec<Fix>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(layout: &'a Layout, sample: Option<&Sample>) -> Result<Self> {
        let (mut diagnosis, owners) = Self::judge(layout, sample)?;
        diagnosis.explanation = wording::explanation(&diagnosis);
        diagnosis.notes = wording::notes(&diagnosis);
        diagnosis.warnings.extend(wording::missing_keys(&diagnosis));
        // A fix for keys that are missing would mend nothing.
        if diagnosis.warnings.is_empty() || !layout.scheme.algorithm().has_movable_slots() {
            diagnosis.fixes = fixes::try_all(&diagnosis, sample, &owners);
        }
        Ok(diagnosis)
    }

    /// A warning, if the keys seem to have been collected from only some of the nodes.
    pub fn doubt(layout: &'a Layout, sample: Option<&Sample>) -> Result<Option<String>> {
        Ok(wording::missing_keys(&Self::judge(layout, sample)?.0))
    }

    /// The figures alone, and the owner of each key.
    pub(super) fn judge(layout: &'a Layout, sample: Option<&Sample>) -> Result<(Self, Vec<u32>)> {
        let (space, algorithm) = (layout.space(), layout.scheme.algorithm());
        let (mut owners, mut tallies, mut hotspots) = (Vec::new(), Vec::new(), Vec::new());
        let (mut measure, mut fall) = (Measure::Space, None);
        if let Some(sample) = sample {
            owners = sample.owners(&layout.placement);
            tallies = sample.tallies_of(&owners, layout.cluster.len());
            layout.check_owners(&owners)?;
            let cv = |column: &usize| tallies[*column].balance(&layout.cluster).cv;
            let column = (0..tallies.len()).min_by(|a, b| cv(b).total_cmp(&cv(a))).unwrap_or(0);
            let units = sample.units(layout.placement.key_hash().tag());
            let by_slot = if algorithm.has_movable_slots() {
                sample.tallies_by_slot(&layout.placement)
            } else {
                Vec::new()
            };
            (measure, fall) =
                (tallies[column].measure, Some(KeySpread::new(&units, &owners, &tallies[column], column)));
            hotspots = hotspots::find(layout, &units, &owners, &tallies, &by_slot);
        }
        let verdict = Verdict::new(layout, space.as_ref(), fall.as_ref());
        tallies.splice(..0, space);
        let (explanation, notes, warnings, fixes) = Default::default();
        Ok((
            Self { layout, tallies, measure, verdict, hotspots, explanation, notes, warnings, fixes },
            owners,
        ))
    }

    pub fn tally(&self, measure: Measure) -> Option<&Tally> {
        self.tallies.iter().find(|tally| tally.measure == measure)
    }

    /// The highest max/mean that a gate judges: of what the keys weigh, or without them of the space.
    pub fn highest_max_mean(&self) -> Option<(Measure, f64)> {
        let judged = self
            .tallies
            .iter()
            .filter(|tally| tally.measure != Measure::Space || self.measure == Measure::Space);
        judged
            .map(|tally| (tally.measure, tally.balance(&self.layout.cluster).max_mean))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The keys and tags that weigh most in the most uneven measure, heaviest first.
    pub(super) fn culprits(&self) -> Vec<&Hotspot> {
        let is_unit =
            |hotspot: &&Hotspot| hotspot.measure == self.measure && !matches!(hotspot.spot, Spot::Slot(_));
        let mut culprits: Vec<&Hotspot> = self.hotspots.iter().filter(is_unit).collect();
        culprits.sort_by_key(|hotspot| std::cmp::Reverse(hotspot.amount));
        culprits
    }
}
