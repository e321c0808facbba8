//! One front cache and one route, with every cache that is tried at the nodes behind them.

use std::sync::Arc;

use rayon::prelude::*;

use super::cache::{CacheSpec, Store, Visit};
use super::items::Items;
use super::layout::Layout;
use super::route::{AnyRouter, RouteSpec, Routed, Traffic};
use super::stages::{Stage, Stages};
use crate::error::Result;
use crate::memory::FETCHED;
use crate::workload::{Request, Stream};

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
    /// The misses since the warm-up, at each node by its id, and at all.
    pub misses_at: Vec<u64>,
    pub misses: u64,
    pub missed_bytes: u128,
}

impl Tier {
    fn new(spec: CacheSpec, nodes: usize) -> Self {
        let store = Store::new(spec.capacity, nodes);
        Self { spec, store, misses_at: vec![0; nodes], misses: 0, missed_bytes: 0 }
    }

    /// `on_misses` is shown the visits that miss, a few at a time.
    fn serve(&mut self, visits: &[Visit], items: usize, mut on_misses: impl FnMut(&[Visit])) {
        self.store.make_room(items);
        let mut missed = Vec::with_capacity(FETCHED);
        for visits in visits.chunks(FETCHED) {
            self.spec.serve(&mut self.store, visits, &mut missed);
            self.misses += missed.len() as u64;
            self.missed_bytes += missed.iter().map(|visit| u128::from(visit.bytes)).sum::<u128>();
            missed.iter().for_each(|visit| self.misses_at[visit.node as usize] += 1);
            on_misses(&missed);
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
    /// It is `None` if no key can reach a second node, so that keys are the items.
    pub items: Option<Items>,
    pub tiers: Vec<Tier>,
    pub counts: Counts,

    // These are only room to work in.
    past_the_front: Vec<Request>,
    routed: Routed,
    visits: Vec<Visit>,
}

impl Pipeline {
    pub fn new(
        stages: &Stages,
        stream: &Stream,
        route: &RouteSpec,
        front: Option<CacheSpec>,
        caches: impl Iterator<Item = CacheSpec>,
    ) -> Result<Self> {
        let (start, nodes) = (&stages.all[0], stages.names.len());
        let keys = &stream.keys;
        let router = route.start();
        let mut front = front.map(|spec| Tier::new(spec, 1));
        if let Some(Tier { spec, store, .. }) = &mut front {
            store.set_weight(0, 1.0);
            store.make_room(keys.len());
            store.fill(0, &spec.perfect_items().map_or(Vec::new(), |count| stream.hottest_keys(count)));
        }
        let mut pipeline = Self {
            layout: Arc::new(Layout::new(&start.deployment, stream)?),
            ids: start.ids.clone(),
            front,
            traffic: Traffic::new(start.ids.len(), router.in_flight()),
            router,
            items: (stages.all.len() > 1 || *route != RouteSpec::owner()).then(|| Items::new(keys.len())),
            tiers: caches.map(|spec| Tier::new(spec, nodes)).collect(),
            counts: Counts { reached: vec![0; nodes], ..Counts::default() },
            past_the_front: Vec::new(),
            routed: Routed::default(),
            visits: Vec::new(),
        };
        pipeline.begin(start)?;
        Ok(pipeline)
    }

    pub fn change_to(&mut self, stage: &Stage, stream: &Stream) -> Result<()> {
        self.layout = Arc::new(Layout::new(&stage.deployment, stream)?);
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
        self.items.iter_mut().for_each(Items::forget_what_was_asked_for);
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
        let (counts, keys) = (&mut self.counts, self.layout.keys.len());
        counts.requests += requests.len() as u64;
        counts.bytes += requests.iter().map(|request| u128::from(request.bytes)).sum::<u128>();

        if let Some(front) = &mut self.front {
            self.visits.clear();
            self.visits.extend(requests.iter().map(|&Request { key, bytes }| Visit {
                item: key,
                node: 0,
                bytes,
            }));
            self.past_the_front.clear();
            front.serve(&self.visits, keys, |missed| {
                self.past_the_front
                    .extend(missed.iter().map(|visit| Request { key: visit.item, bytes: visit.bytes }))
            });
            counts.front_hits += (requests.len() - self.past_the_front.len()) as u64;
        }

        let requests = if self.front.is_some() { &self.past_the_front } else { requests };
        self.visits.clear();
        for requests in requests.chunks(FETCHED) {
            self.router.route(requests, &self.layout, &mut self.traffic, &mut self.routed)?;
            counts.unserved += (requests.len() - self.routed.reached.len()) as u64;
            counts.off_owner += self.routed.off_owner;
            let visits = &mut self.routed.reached;
            for visit in visits.iter_mut() {
                visit.node = self.ids[visit.node as usize];
                counts.reached[visit.node as usize] += 1;
            }
            if let Some(items) = &mut self.items {
                items.number(visits, self.tiers.len())?;
            }
            self.visits.extend_from_slice(visits);
        }
        let (visits, items) = (&self.visits, self.items.as_ref().map_or(keys, Items::len));
        let tiers_in_a_task = if visits.len() < WORTH_A_THREAD { usize::MAX } else { 1 };
        self.tiers
            .par_iter_mut()
            .with_min_len(tiers_in_a_task)
            .for_each(|tier| tier.serve(visits, items, |_| {}));
        Ok(())
    }
}
