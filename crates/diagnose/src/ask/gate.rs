//! The limits that make a command fail.

use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};
use shardlab_core::measure::exceeds;
use shardlab_core::text::{percent, ratio};
use shardlab_core::workload::Measure;

use crate::Diagnosis;
use crate::by_measure::ByMeasure;

/// A gate's outcome is what the limits of one request found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GateOutcome {
    /// The limits that do not hold.
    pub breaches: Vec<Breach>,
    /// Why the limits could not see what they were asked about, if they could not.
    pub blind_spot: Option<String>,
}

/// A breach is a figure that is above its limit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Breach {
    /// The figure's name in the JSON, such as `max_mean` or `unserved`.
    pub figure: &'static str,
    /// The measure or quantity that it is of.
    pub measure: String,
    /// What was found.
    pub value: f64,
    /// What was allowed.
    pub limit: f64,
    /// The same, as a clause.
    pub text: String,
}

/// An outage is a way in which load goes without service.
#[derive(Clone, Copy)]
pub(super) enum Outage {
    Unserved,
    WithoutQuorum,
}

impl GateOutcome {
    /// Whether every limit was judged, and holds.
    pub fn passed(&self) -> bool {
        self.breaches.is_empty() && self.blind_spot.is_none()
    }

    /// Says what the limits found, as a clause.
    pub fn summary(&self) -> String {
        let texts: Vec<&str> = self.breaches.iter().map(|breach| breach.text.as_str()).collect();
        match &self.blind_spot {
            Some(why) => why.clone(),
            None if texts.is_empty() => "every limit holds".to_owned(),
            None => texts.join("; "),
        }
    }

    /// Records a breach if `value` is above `limit`.
    pub(super) fn judge(
        &mut self,
        figure: &'static str,
        measure: &str,
        value: f64,
        limit: f64,
        text: String,
    ) {
        if exceeds(value, limit) {
            self.breaches.push(Breach { figure, measure: measure.to_owned(), value, limit, text });
        }
    }

    pub(super) fn judge_max_mean(&mut self, by: &str, found: f64, limit: Option<f64>) {
        let Some(limit) = limit else { return };
        let text = format!("max/mean by {by} is {}, above --max-mean {limit}", ratio(found));
        self.judge("max_mean", by, found, limit, text);
    }

    /// Judges the worst of `all_shares`. Such load neither moves nor burdens a node, so other limits can hold
    /// in spite of it. None is allowed therefore, unless there is a `limit`.
    pub(super) fn judge_outage<'a>(
        &mut self,
        outage: Outage,
        all_shares: impl IntoIterator<Item = &'a ByMeasure<f64>>,
        measures: &[Measure],
        limit: Option<f64>,
    ) {
        let judged = |shares: &ByMeasure<f64>| match (shares.get(Measure::Space), limit) {
            // Where all the space is served, a key without an owner is one that its system sends to any node.
            (Some(0.0), None) => None,
            // The keys that were given may all miss the part that is out of service.
            (Some(_), None) => highest(shares, &[&[Measure::Space], measures].concat()),
            _ => highest(shares, measures),
        };
        let worst = all_shares.into_iter().filter_map(judged).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((measure, share)) = worst else { return };
        let (figure, lacks) = match outage {
            Outage::Unserved => ("unserved", "live owner"),
            Outage::WithoutQuorum => ("without_quorum", "quorum"),
        };
        let allowed = Self::allowance(limit);
        let text = format!("{} of the {measure} has no {lacks}, {allowed}", percent(share));
        self.judge(figure, measure.name(), share, limit.unwrap_or(0.0), text);
    }

    /// Returns the clause that follows a share which is out of service.
    pub(super) fn allowance(limit: Option<f64>) -> String {
        match limit {
            Some(limit) => format!("above --max-unserved {}", percent(limit)),
            None => "which only --max-unserved allows".to_owned(),
        }
    }

    pub(super) fn judge_quorum(&mut self, diagnosis: &Diagnosis, measures: &[Measure], limit: Option<f64>) {
        let copies = diagnosis.copies.iter().filter(|copies| copies.needs_quorum);
        self.judge_outage(
            Outage::WithoutQuorum,
            copies.map(|copies| &copies.without_quorum),
            measures,
            limit,
        );
    }
}

impl Serialize for GateOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("GateOutcome", 3)?;
        fields.serialize_field("passed", &self.passed())?;
        fields.serialize_field("breaches", &self.breaches)?;
        fields.serialize_field("blind_spot", &self.blind_spot)?;
        fields.end()
    }
}

/// Returns what a gate judges unless it is told: the measures of the keys, or without keys the space.
pub(super) fn usual_measures(counted: &[Measure], has_keys: bool) -> Vec<Measure> {
    let goes_by_space = !has_keys && counted.contains(&Measure::Space);
    counted.iter().copied().filter(|&measure| (measure == Measure::Space) == goes_by_space).collect()
}

/// Returns the highest figure among `measures`. Where no key has more requests than another, the keys stand for them.
pub(super) fn highest(figures: &ByMeasure<f64>, measures: &[Measure]) -> Option<(Measure, f64)> {
    let figure = |&measure: &Measure| Some((measure, *figures.get(measure).or(figures.get(Measure::Keys))?));
    measures.iter().filter_map(figure).max_by(|(_, a), (_, b)| a.total_cmp(b))
}
