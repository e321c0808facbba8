//! One value for each measure that is counted in a pass.

/// Which measure of a pass is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    Space,
    Keys,
    /// An index into the trial_keys's weightings.
    Weighted(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PerMeasure<T> {
    /// Missing where a placement's shares of the hash space are not known.
    pub space: Option<T>,
    pub keys: T,
    pub weighted: Vec<T>,
}

impl<T> PerMeasure<T> {
    pub fn get(&self, column: Column) -> Option<&T> {
        match column {
            Column::Space => self.space.as_ref(),
            Column::Keys => Some(&self.keys),
            Column::Weighted(index) => self.weighted.get(index),
        }
    }

    /// Each column that is present, in its own place.
    pub fn names(&self) -> PerMeasure<Column> {
        let weighted = (0..self.weighted.len()).map(Column::Weighted).collect();
        PerMeasure { space: self.space.as_ref().map(|_| Column::Space), keys: Column::Keys, weighted }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.space.iter_mut().chain([&mut self.keys]).chain(&mut self.weighted)
    }

    pub fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> PerMeasure<U> {
        self.zip(self, |value, _| f(value))
    }

    pub fn zip<U, V>(&self, other: &PerMeasure<U>, mut f: impl FnMut(&T, &U) -> V) -> PerMeasure<V> {
        PerMeasure {
            space: self.space.as_ref().zip(other.space.as_ref()).map(|(a, b)| f(a, b)),
            keys: f(&self.keys, &other.keys),
            weighted: self.weighted.iter().zip(&other.weighted).map(|(a, b)| f(a, b)).collect(),
        }
    }
}

impl<T, E> PerMeasure<Result<T, E>> {
    /// All the values, or the first error.
    pub fn transpose(self) -> Result<PerMeasure<T>, E> {
        let weighted = self.weighted.into_iter().collect::<Result<_, _>>();
        Ok(PerMeasure { space: self.space.transpose()?, keys: self.keys?, weighted: weighted? })
    }
}
