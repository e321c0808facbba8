//! The live nodes in turn, whatever the key. With weights this is nginx's smooth weighted round robin.

use super::{RouteKind, Router, View};
use crate::error::Result;
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::workload::Request;

pub(super) const KIND: RouteKind = RouteKind {
    name: "round-robin",
    summary: "the live nodes in turn, by their weights",
    options: &[],
    needs_windows: false,
    build: |_| Ok(Box::new(RoundRobin::default())),
};

#[derive(Clone, Default)]
struct RoundRobin {
    live: Vec<Member>,
    total_weight: f64,
    /// Where the weights are equal, this is who comes next, and no credit is kept.
    next: Option<usize>,
}

#[derive(Clone)]
struct Member {
    node: usize,
    weight: f64,
    credit: f64,
}

impl Router for RoundRobin {
    fn begin(&mut self, layout: &Layout, _arrival: Option<&Arrival>) -> Result<()> {
        let live = layout.deployment.cluster().live();
        self.live = live
            .map(|(index, node)| Member { node: index as usize, weight: node.weight, credit: 0.0 })
            .collect();
        self.total_weight = self.live.iter().map(|member| member.weight).sum();
        self.next = self.live.iter().all(|member| member.weight == self.live[0].weight).then_some(0);
        Ok(())
    }

    fn choose(&mut self, _request: Request, _view: &View) -> Option<usize> {
        if let Some(next) = self.next {
            self.next = Some(if next + 1 == self.live.len() { 0 } else { next + 1 });
            return Some(self.live[next].node);
        }
        let mut richest = 0;
        for index in 0..self.live.len() {
            self.live[index].credit += self.live[index].weight;
            if self.live[index].credit > self.live[richest].credit {
                richest = index;
            }
        }
        self.live[richest].credit -= self.total_weight;
        Some(self.live[richest].node)
    }
}
