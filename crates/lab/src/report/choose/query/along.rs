//! The x axis of a scenario.

use shardlab_render::chart::{Axis, Panel, Scaling, Unit};

use crate::report::data::Data;
use crate::report::scenarios::Scenarios;

/// What a chart of a scenario has on its x axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Along {
    /// Every step adds nodes.
    LiveNodes,
    /// Every step takes nodes away.
    ShareRemoved,
    Steps,
}

impl Along {
    /// Returns the axis that suits a scenario on all the clusters that are shown.
    pub fn of<'a>(data: &Data, scenarios: &Scenarios<'a>, scenario: &'a str) -> Self {
        let (mut always_grows, mut always_shrinks) = (true, true);
        for cluster in data.clusters_by_size() {
            for pair in scenarios.longest(data, scenario, cluster).windows(2) {
                always_grows &= pair[1].live_nodes > pair[0].live_nodes;
                always_shrinks &= pair[1].live_nodes < pair[0].live_nodes;
            }
        }
        match (always_grows, always_shrinks) {
            (true, false) => Self::LiveNodes,
            (false, true) => Self::ShareRemoved,
            _ => Self::Steps,
        }
    }

    pub fn x(self, step: u64, live_nodes: f64, live_at_start: f64) -> f64 {
        match self {
            Self::LiveNodes => live_nodes,
            Self::ShareRemoved => 1.0 - live_nodes / live_at_start,
            Self::Steps => step as f64,
        }
    }

    pub fn axis(self, panels: &[Panel]) -> Axis {
        let values: Vec<_> = panels.iter().flat_map(Panel::points_of_curves).map(|point| point.x).collect();
        match self {
            Self::LiveNodes => Axis::fit("live nodes", Unit::Plain, Scaling::Sweep, &values, &[]),
            Self::ShareRemoved => {
                Axis::fit("share of the nodes that are gone", Unit::Percent, Scaling::Linear, &values, &[])
            }
            Self::Steps => Axis::fit("step", Unit::Plain, Scaling::Linear, &values, &[]),
        }
    }
}
