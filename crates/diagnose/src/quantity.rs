//! An amount of a measure, in the unit in which it is reported.

use std::fmt::{self, Display};

use serde::Serialize;
use shardlab_core::measure::{Amount, MeasuredLoads};
use shardlab_core::text::{grouped, percent, size};
use shardlab_core::workload::Measure;

/// A quantity is an amount of a measure. It prints for the eye, and serialises as a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Quantity {
    /// A number of keys or requests.
    Count(u64),
    /// A size.
    Bytes(u64),
    /// A share of 1, for the hash space and for requests that follow exact odds.
    Share(f64),
}

impl Quantity {
    /// The count, the size or the share, as a plain number.
    pub fn value(self) -> f64 {
        match self {
            Self::Count(count) | Self::Bytes(count) => count as f64,
            Self::Share(share) => share,
        }
    }

    /// Returns every digit, for CSV.
    #[doc(hidden)]
    pub fn exact(self) -> String {
        match self {
            Self::Count(count) | Self::Bytes(count) => count.to_string(),
            Self::Share(share) => share.to_string(),
        }
    }
}

/// A scale turns the exact amounts of one measure into the quantities that are reported.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub measure: Measure,
    pub are_shares: bool,
    pub total: Amount,
}

impl Scale {
    pub fn of(measured: &MeasuredLoads) -> Self {
        Self { measure: measured.measure, are_shares: measured.are_shares, total: measured.loads.total() }
    }

    pub fn of_weights(weights: &shardlab_core::workload::Weights) -> Self {
        let total = weights.amounts.iter().sum::<u64>().into();
        Self { measure: weights.measure, are_shares: weights.are_shares, total }
    }

    pub fn quantity(self, amount: Amount) -> Quantity {
        if self.are_shares {
            Quantity::Share(amount as f64 / self.total as f64)
        } else if self.measure == Measure::Bytes {
            Quantity::Bytes(amount as u64)
        } else {
            Quantity::Count(amount as u64)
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
