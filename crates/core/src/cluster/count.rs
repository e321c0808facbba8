//! A number of nodes, written out or as a percentage.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::Cluster;
use crate::error::{Error, Result, bail};
use crate::limits;
use crate::spec::whole_number;
use crate::text::excerpt;

/// A count is the K of `add:K` or `remove:K@last`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Count {
    Nodes(usize),
    /// This percentage of the nodes that there were before any change.
    Percent(f64),
}

impl Count {
    /// A percentage is rounded to the nearest count, and is at least one node.
    pub fn on(self, cluster: &Cluster) -> usize {
        match self {
            Self::Nodes(count) => count,
            Self::Percent(percent) => {
                ((percent * cluster.nodes_at_start() as f64 / 100.0).round() as usize).max(1)
            }
        }
    }
}

impl FromStr for Count {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some(number) = text.trim().strip_suffix('%') else {
            return Ok(Self::Nodes(whole_number(text, 1..=limits::NODES as u64)? as usize));
        };
        match number.trim().parse::<f64>() {
            Ok(percent) if percent > 0.0 && percent <= 100.0 * limits::NODES as f64 => {
                Ok(Self::Percent(percent))
            }
            _ => bail!("`{}` is not a share of the nodes; write one above 0, such as 10%", excerpt(text)),
        }
    }
}

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
