//! Copies of the hottest keys, which take their requests in turn.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::view::first_copies;
use super::{RouteKind, Router, View};
use crate::error::{Result, unsupported};
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::scheme::Deployment;
use crate::spec::option;
use crate::workload::Request;

pub(super) const KIND: RouteKind = RouteKind {
    name: "spread",
    summary: "for the hottest keys of the last window, their first few copies in turn; for the rest, the owner",
    options: &[
        option("top", "10", "how many keys are spread"),
        option("copies", "3", "over how many nodes each"),
    ],
    needs_windows: true,
    build: |options| {
        let top = options.integer("top", 1..=1_000_000)? as usize;
        let copies = options.integer("copies", 1..=1000)? as usize;
        Ok(Box::new(Spread { top, copies, ..Spread::default() }))
    },
};

#[derive(Clone, Default)]
struct Spread {
    top: usize,
    copies: usize,
    /// Each key's requests in this window.
    counts: Vec<u64>,
    /// The keys of this window, in the order in which they first came.
    seen: Vec<u32>,
    hot: FxHashMap<u32, HotKey>,
}

#[derive(Clone)]
struct HotKey {
    nodes: Vec<usize>,
    /// How many requests it has had since it became hot.
    turn: usize,
}

impl Router for Spread {
    fn check(&self, deployment: &Deployment) -> Result<()> {
        let (kept, _) = deployment.rule_for_copies();
        if deployment.has_copies() && kept < self.copies {
            unsupported!("a key has only {kept} of the {} copies; lower `copies`, or keep more", self.copies);
        }
        if !deployment.has_copies() && !deployment.has_order_of_copies() {
            unsupported!(
                "the scheme does not say where further copies go; use one that does, such as `ring` or `rendezvous`, \
                 or the route `choices`"
            );
        }
        Ok(())
    }

    fn begin(&mut self, layout: &Layout, _arrival: Option<&Arrival>) -> Result<()> {
        self.counts.resize(layout.keys.len(), 0);
        for (&key, hot) in &mut self.hot {
            hot.nodes = first_copies(layout, key, self.copies);
        }
        Ok(())
    }

    #[inline]
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        let count = &mut self.counts[request.key as usize];
        if *count == 0 {
            self.seen.push(request.key);
        }
        *count += 1;
        let Some(hot) = self.hot.get_mut(&request.key) else { return view.owner(request) };
        let node = hot.nodes[hot.turn.checked_rem(hot.nodes.len())?];
        hot.turn += 1;
        Some(node)
    }

    /// Of keys with equal counts, the one that came first in the window is the hotter.
    fn end_window(&mut self, layout: &Layout) {
        let counts = self.seen.drain(..).map(|key| (std::mem::take(&mut self.counts[key as usize]), key));
        let mut ranked: Vec<_> =
            counts.enumerate().map(|(came, (count, key))| (Reverse(count), came, key)).collect();
        if ranked.len() > self.top {
            ranked.select_nth_unstable(self.top);
            ranked.truncate(self.top);
        }
        let mut before = std::mem::take(&mut self.hot);
        for (_, _, key) in ranked {
            let newly_hot = || HotKey { nodes: first_copies(layout, key, self.copies), turn: 0 };
            self.hot.insert(key, before.remove(&key).unwrap_or_else(newly_hot));
        }
    }
}
