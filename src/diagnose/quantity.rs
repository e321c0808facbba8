//! An amount of a measure, in the unit in which it is reported.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::measure::Amount;
use crate::text::{grouped, percent, size};
use crate::workload::Measure;

/// It prints for the eye, and serialises as a plain number.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Quantity {
    Count(u64),
    Bytes(u64),
    Share(f64),
}

impl Quantity {
    /// `whole` is set if the measure is reported as shares of it.
    pub(super) fn new(measure: Measure, amount: Amount, whole: Option<Amount>) -> Self {
        match (whole, measure) {
            (Some(whole), _) => Self::Share(amount as f64 / whole as f64),
            (None, Measure::Bytes) => Self::Bytes(amount as u64),
            (None, _) => Self::Count(amount as u64),
        }
    }

    /// For CSV.
    pub fn exact(self) -> String {
        match self {
            Self::Count(count) | Self::Bytes(count) => count.to_string(),
            Self::Share(share) => share.to_string(),
        }
    }
}

impl Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match *self {
            Self::Count(count) => grouped(count),
            Self::Bytes(bytes) => size(bytes),
            Self::Share(share) => percent(share),
        })
    }
}
