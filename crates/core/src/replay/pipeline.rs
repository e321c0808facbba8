//! One front cache and one route, with every cache that is tried at the nodes behind them.

use std::sync::Arc;

use rayon::prelude::*;

use super::cache::{CacheSpec, Store, Visit};
use super::items::Items;
use super::layout::Layout;
use super::route::{AnyRouter, RouteSpec, Routed, Traffic};
use super::stages::Stage;
use crate::error::Result;
use crate::workload::Request;
use crate::workload::file::KeySet;

/// For fewer visits than this, other threads would cost more than they give.
const WORTH_A_THREAD: usize = 2048;

/// Counts are what has happened to the requests since the warm-up.
#[derive(Clone, Default)]
pub(super) struct Counts {
    pub requests: u64,
    pub bytes: u128,
    pub front_hits: u64,
    pub unserved: u64,
    pub off_owner: u64,
    /// The requests that reached each node, by its id.
    pub reached: Vec<u64>,
}

/// A tier is one kind and size of cache, on every node.
#[derive(Clone)]
pub(super) struct Tier {
    spec: CacheSpec,
    store: Store,
    /// The visits that missed, of those that came last.
    missed: Vec<Visit>,
    /// The misses since the warm-up, at each node by its id, and at all.
    pub misses_at: Vec<u64>,
    pub misses: u64,
    pub missed_bytes: u128,
}

impl Tier {
    fn new(spec: CacheSpec, nodes: usize) -> Self {
        let store = Store::new(spec.capacity, nodes);
        Self { spec, store, missed: Vec::new(), misses_at: vec![0; nodes], misses: 0, missed_bytes: 0 }
    }

    fn serve(&mut self, visits: &[Visit], items: usize) {
        self.store.make_room(items);
        self.spec.serve(&mut self.store, visits, &mut self.missed);
        self.misses += self.missed.len() as u64;
        for visit in &self.missed {
            self.misses_at[visit.node as usize] += 1;
            self.missed_bytes += u128::from(visit.bytes);
        }
    }
}

#[derive(Clone)]
pub(super) struct Pipeline {
    layout: Arc<Layout>,
    /// The id of each node of the layout.
    ids: Vec<u32>,
    front: Option<Tier>,
    router: Box<dyn AnyRouter>,
    traffic: Traffic,
    pub items: Items,
    pub tiers: Vec<Tier>,
    pub counts: Counts,

    // These are only room to work in.
    past_the_front: Vec<Request>,
    routed: Routed,
    visits: Vec<Visit>,
}

impl Pipeline {
    /// `nodes` counts all that are ever there.
    pub fn new(
        start: &Stage,
        nodes: usize,
        keys: &Arc<KeySet>,
        route: &RouteSpec,
        front: Option<CacheSpec>,
        caches: impl Iterator<Item = CacheSpec>,
    ) -> Result<Self> {
        let router = route.start();
        let mut front = front.map(|spec| Tier::new(spec, 1));
        front.iter_mut().for_each(|front| front.store.set_weight(0, 1.0));
        let mut pipeline = Self {
            layout: Arc::new(Layout::new(&start.deployment, keys)?),
            ids: start.ids.clone(),
            front,
            traffic: Traffic::new(start.ids.len(), router.in_flight()),
            router,
            items: Items::new(keys.len()),
            tiers: caches.map(|spec| Tier::new(spec, nodes)).collect(),
            counts: Counts { reached: vec![0; nodes], ..Counts::default() },
            past_the_front: Vec::new(),
            routed: Routed::default(),
            visits: Vec::new(),
        };
        pipeline.begin(start)?;
        Ok(pipeline)
    }

    pub fn change_to(&mut self, stage: &Stage) -> Result<()> {
        self.layout = Arc::new(Layout::new(&stage.deployment, &self.layout.keys)?);
        self.ids.clone_from(&stage.ids);
        if let Some(arrival) = &stage.arrival {
            self.traffic.follow(arrival);
            for node in arrival.recovered_nodes() {
                self.tiers.iter_mut().for_each(|tier| tier.store.empty(stage.ids[node]));
            }
        }
        self.begin(stage)
    }

    fn begin(&mut self, stage: &Stage) -> Result<()> {
        for tier in &mut self.tiers {
            for (&id, node) in stage.ids.iter().zip(stage.deployment.cluster().nodes()) {
                tier.store.set_weight(id, node.weight);
            }
        }
        self.router.begin(&self.layout, stage.arrival.as_ref())
    }

    pub fn end_window(&mut self) {
        self.router.end_window(&self.layout);
    }

    pub fn end_warmup(&mut self) {
        self.counts = Counts { reached: vec![0; self.counts.reached.len()], ..Counts::default() };
        self.items.forget_what_was_asked_for();
        for tier in &mut self.tiers {
            tier.misses_at.fill(0);
            (tier.misses, tier.missed_bytes) = (0, 0);
        }
    }

    /// Returns the id and the fair share of each node that is there now.
    pub fn fair_shares(&self) -> impl Iterator<Item = (usize, f64)> {
        self.ids.iter().zip(&self.layout.fair).map(|(&id, &share)| (id as usize, share))
    }

    pub fn serve(&mut self, requests: &[Request]) -> Result<()> {
        let counts = &mut self.counts;
        counts.requests += requests.len() as u64;
        counts.bytes += requests.iter().map(|request| u128::from(request.bytes)).sum::<u128>();

        if let Some(front) = &mut self.front {
            self.visits.clear();
            self.visits.extend(requests.iter().map(|&Request { key, bytes }| Visit {
                item: key,
                node: 0,
                bytes,
            }));
            front.serve(&self.visits, self.layout.keys.len());
            self.past_the_front.clear();
            self.past_the_front
                .extend(front.missed.iter().map(|visit| Request { key: visit.item, bytes: visit.bytes }));
            counts.front_hits += (requests.len() - self.past_the_front.len()) as u64;
        }

        let requests = if self.front.is_some() { &self.past_the_front } else { requests };
        self.router.route(requests, &self.layout, &mut self.traffic, &mut self.routed)?;
        counts.unserved += (requests.len() - self.routed.reached.len()) as u64;
        counts.off_owner += self.routed.off_owner;

        self.items.make_room(requests.len(), self.tiers.len())?;
        self.visits.clear();
        self.visits.extend(self.routed.reached.iter().map(|&(Request { key, bytes }, index)| {
            let node = self.ids[index as usize];
            counts.reached[node as usize] += 1;
            Visit { item: self.items.ask_for(key, node), node, bytes }
        }));
        let (visits, items) = (&self.visits, self.items.len());
        let tiers_in_a_task = if visits.len() < WORTH_A_THREAD { usize::MAX } else { 1 };
        self.tiers.par_iter_mut().with_min_len(tiers_in_a_task).for_each(|tier| tier.serve(visits, items));
        Ok(())
    }
}
