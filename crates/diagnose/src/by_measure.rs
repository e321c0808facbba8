//! A value for each measure that an answer has.

use std::ops::Index;

use serde::{Serialize, Serializer};
use shardlab_core::measure::PerMeasure;
use shardlab_core::workload::{Measure, TrialKeys};

/// It holds a value for each measure that was counted, and serialises as a map from the measure's name.
///
/// Indexing panics for a measure that is not there; [`ByMeasure::get`] does not.
#[derive(Clone, Debug, PartialEq)]
pub struct ByMeasure<T>([Option<T>; Measure::ALL.len()]);

impl<T> ByMeasure<T> {
    /// The value for `measure`, if that was counted.
    pub fn get(&self, measure: Measure) -> Option<&T> {
        self.0[measure as usize].as_ref()
    }

    /// Each measure that was counted, with its value. The space comes first.
    pub fn iter(&self) -> impl Iterator<Item = (Measure, &T)> {
        Measure::ALL.into_iter().filter_map(|measure| Some((measure, self.get(measure)?)))
    }

    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    #[doc(hidden)]
    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> ByMeasure<U> {
        ByMeasure(self.0.each_ref().map(|value| value.as_ref().map(&mut convert)))
    }
}

impl<T> Index<Measure> for ByMeasure<T> {
    type Output = T;

    fn index(&self, measure: Measure) -> &T {
        self.get(measure).unwrap_or_else(|| panic!("`{measure}` was not counted"))
    }
}

impl<T> FromIterator<(Measure, T)> for ByMeasure<T> {
    fn from_iter<Values: IntoIterator<Item = (Measure, T)>>(values: Values) -> Self {
        let mut all = Self(Default::default());
        for (measure, value) in values {
            all.0[measure as usize] = Some(value);
        }
        all
    }
}

impl<T: Serialize> Serialize for ByMeasure<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Returns the measures that an answer lists. Where a file gives one request for each key, the
/// requests are not counted apart, and the keys are repeated in their place.
pub(super) fn with_implied_requests<T: Clone>(
    counted: impl IntoIterator<Item = (Measure, T)>,
    keys: &TrialKeys,
) -> ByMeasure<T> {
    let mut values: ByMeasure<T> = counted.into_iter().collect();
    if keys.has_one_request_each() {
        values.0[Measure::Requests as usize] = values.get(Measure::Keys).cloned();
    }
    values
}

/// Returns the values of a pass over `keys` as an answer lists them.
pub(super) fn by_measure<T: Clone>(values: &PerMeasure<T>, keys: &TrialKeys) -> ByMeasure<T> {
    with_implied_requests(values.measured_on(keys).map(|(id, value)| (id.measure(keys), value.clone())), keys)
}
