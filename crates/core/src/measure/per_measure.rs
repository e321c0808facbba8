//! One value for each measure that is counted in a pass over the keys.

use crate::workload::{Measure, TrialKeys};

/// An exact amount of a measure. The whole of a 64-bit hash space needs one bit more than `u64`.
pub type Amount = u128;

/// The amount of each measure in each of some cells, such as the arcs of a ring.
pub type Amounts = PerMeasure<Vec<Amount>>;

/// A measure id picks one measure of a pass. [`Measure`] is not enough for that, since workloads
/// that share their keys are counted in one pass, and each may have requests of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeasureId {
    Space,
    Keys,
    /// An index into [`TrialKeys::weightings`].
    Weighted(usize),
}

impl MeasureId {
    /// Finds `measure` among the keys of one workload. Where no key is asked for more often than
    /// another, the keys stand for the requests.
    pub fn of(measure: Measure, keys: &TrialKeys) -> Option<Self> {
        if let Some(index) = keys.weightings.iter().position(|weights| weights.measure == measure) {
            return Some(Self::Weighted(index));
        }
        match measure {
            Measure::Space => Some(Self::Space),
            Measure::Keys | Measure::Requests => Some(Self::Keys),
            Measure::Bytes => None,
        }
    }

    /// Returns `keys`, and then each measure that weighs them. With no keys there are none.
    pub fn all_of_keys(keys: &TrialKeys) -> Vec<Self> {
        if keys.is_empty() {
            return Vec::new();
        }
        [Self::Keys].into_iter().chain((0..keys.weightings.len()).map(Self::Weighted)).collect()
    }

    pub fn measure(self, keys: &TrialKeys) -> Measure {
        match self {
            Self::Space => Measure::Space,
            Self::Keys => Measure::Keys,
            Self::Weighted(index) => keys.weightings[index].measure,
        }
    }

    /// Whether the measure is reported as shares of 1, rather than as counts.
    pub fn is_shares(self, keys: &TrialKeys) -> bool {
        match self {
            Self::Space => true,
            Self::Keys => false,
            Self::Weighted(index) => keys.weightings[index].are_shares,
        }
    }

    /// Returns how much the key at `index` adds to the measure.
    #[inline]
    pub fn amount_of_key(self, keys: &TrialKeys, index: usize) -> u64 {
        match self {
            Self::Space => 0,
            Self::Keys => 1,
            Self::Weighted(weighting) => keys.weightings[weighting].amounts[index],
        }
    }
}

/// A value for each measure of a pass.
#[derive(Clone, Debug, PartialEq)]
pub struct PerMeasure<T> {
    /// It is missing where a placement's shares of the hash space are not known.
    pub space: Option<T>,
    pub keys: T,
    /// There is one for each of [`TrialKeys::weightings`].
    pub weighted: Vec<T>,
}

impl<T> PerMeasure<T> {
    pub fn get(&self, id: MeasureId) -> Option<&T> {
        match id {
            MeasureId::Space => self.space.as_ref(),
            MeasureId::Keys => Some(&self.keys),
            MeasureId::Weighted(index) => self.weighted.get(index),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (MeasureId, &T)> {
        let space = self.space.iter().map(|value| (MeasureId::Space, value));
        let weighted = (0..).map(MeasureId::Weighted).zip(&self.weighted);
        space.chain([(MeasureId::Keys, &self.keys)]).chain(weighted)
    }

    /// As [`PerMeasure::iter`], but with no keys only the space is left.
    pub fn measured_on(&self, keys: &TrialKeys) -> impl Iterator<Item = (MeasureId, &T)> {
        self.iter().filter(|(id, _)| *id == MeasureId::Space || !keys.is_empty())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.space.iter_mut().chain([&mut self.keys]).chain(&mut self.weighted)
    }

    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> PerMeasure<U> {
        self.zip(self, |value, _| convert(value))
    }

    /// Combines the values measure by measure. The space is kept only if both have it.
    pub fn zip<U, V>(&self, other: &PerMeasure<U>, mut combine: impl FnMut(&T, &U) -> V) -> PerMeasure<V> {
        PerMeasure {
            space: self.space.as_ref().zip(other.space.as_ref()).map(|(a, b)| combine(a, b)),
            keys: combine(&self.keys, &other.keys),
            weighted: self.weighted.iter().zip(&other.weighted).map(|(a, b)| combine(a, b)).collect(),
        }
    }
}
