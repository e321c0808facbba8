//! Partial Key Grouping (Nasir et al., 2015): the least loaded of a key's few candidates.

use super::{RouteKind, Router, View};
use crate::cluster::NO_OWNER;
use crate::error::{Result, unsupported};
use crate::memory;
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::scheme::Deployment;
use crate::spec::option;
use crate::workload::Request;

pub(super) const KIND: RouteKind = RouteKind {
    name: "choices",
    summary: "the least served, for its weight, of the owners of KEY, KEY#1, KEY#2 and so on",
    options: &[option("d", "2", "how many candidates a key has")],
    needs_windows: false,
    build: |options| {
        let count = options.integer("d", 1..=100)? as usize;
        Ok(Box::new(Choices { count, candidates: Vec::new(), weights: Vec::new() }))
    },
};

pub(super) fn check_has_candidates(deployment: &Deployment) -> Result<()> {
    if deployment.placement().needs_all_keys() || deployment.scheme().properties().knows_only_listed_keys {
        unsupported!(
            "the scheme places only the keys that it was given, so `KEY#1` has no owner; use a scheme such as `ring`"
        );
    }
    Ok(())
}

const NOT_LOOKED_UP: u32 = NO_OWNER - 1;

#[derive(Clone)]
struct Choices {
    count: usize,
    /// This has `count` entries for each key. One that is down is `NO_OWNER`.
    candidates: Vec<u32>,
    weights: Vec<f64>,
}

impl Router for Choices {
    fn check(&self, deployment: &Deployment) -> Result<()> {
        check_has_candidates(deployment)
    }

    fn begin(&mut self, layout: &Layout, _arrival: Option<&Arrival>) -> Result<()> {
        let entries = layout.keys.len() * self.count;
        memory::check_if_large(4 * entries as u64, "use fewer keys or candidates")?;
        self.candidates = vec![NOT_LOOKED_UP; entries];
        self.weights = layout.deployment.cluster().nodes().iter().map(|node| node.weight).collect();
        Ok(())
    }

    #[inline]
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        let candidates = &mut self.candidates[request.key as usize * self.count..][..self.count];
        if candidates[0] == NOT_LOOKED_UP {
            for (number, node) in candidates.iter_mut().enumerate() {
                *node = view.candidate(request, number).map_or(NO_OWNER, |node| node as u32);
            }
        }
        // Multiplying across keeps equal loads equal, where dividing could round them apart.
        let has_less = |node: usize, other: usize| {
            view.served(node) as f64 * self.weights[other] < view.served(other) as f64 * self.weights[node]
        };
        let live = candidates.iter().filter(|&&node| node != NO_OWNER).map(|&node| node as usize);
        live.reduce(|best, node| if has_less(node, best) { node } else { best })
    }
}
