//! What a route can see.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crate::cluster::{Cluster, NO_OWNER, Node};
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::workload::Request;

/// Traffic is the requests that each node has been given, by its index in the cluster.
#[derive(Clone)]
pub(in crate::replay) struct Traffic {
    served: Vec<u64>,
    open: Vec<u64>,
    /// The nodes of the open requests, oldest first.
    in_order: VecDeque<u32>,
    most_open: usize,
}

impl Traffic {
    pub fn new(nodes: usize, in_flight: usize) -> Self {
        Self {
            served: vec![0; nodes],
            open: vec![0; nodes],
            in_order: VecDeque::new(),
            most_open: in_flight - 1,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, node: u32) {
        self.served[node as usize] += 1;
        if self.most_open == 0 {
            return;
        }
        if self.in_order.len() == self.most_open
            && let Some(finished) = self.in_order.pop_front()
            && finished != NO_OWNER
        {
            self.open[finished as usize] -= 1;
        }
        self.in_order.push_back(node);
        self.open[node as usize] += 1;
    }

    /// A request that is open on a node that leaves still takes its turn to finish.
    pub fn follow(&mut self, arrival: &Arrival) {
        self.served = arrival.carry_over(&self.served, 0);
        self.open = arrival.carry_over(&self.open, 0);
        for node in self.in_order.iter_mut().filter(|node| **node != NO_OWNER) {
            *node = arrival.transition.successors[*node as usize].unwrap_or(NO_OWNER);
        }
    }
}

/// A view is the cluster as a [`Route`](crate::replay::Route) sees it, just before a request.
/// Nodes are named by their index in [`View::nodes`], which a change can alter.
pub struct View<'a> {
    pub(super) layout: &'a Layout,
    traffic: &'a Traffic,
}

impl<'a> View<'a> {
    #[inline]
    pub(super) fn new(layout: &'a Layout, traffic: &'a Traffic) -> Self {
        Self { layout, traffic }
    }

    /// All the nodes, with those that are down.
    pub fn nodes(&self) -> &'a [Node] {
        self.layout.deployment.cluster().nodes()
    }

    /// The cluster as it is now.
    pub fn cluster(&self) -> &'a Cluster {
        self.layout.deployment.cluster()
    }

    /// The key that is asked for.
    pub fn key(&self, request: Request) -> &'a [u8] {
        self.layout.keys.key(request.key as usize)
    }

    /// The key's owner, unless that is down.
    #[inline]
    pub fn owner(&self, request: Request) -> Option<usize> {
        self.layout.if_up(self.layout.owner(request.key))
    }

    /// Those of the key's first `count` candidates that are up. Candidate 0 is the owner, and candidate j the
    /// owner of the text `KEY#j`, so two may be the same node.
    pub fn candidates(&self, request: Request, count: usize) -> Vec<usize> {
        (0..count).filter_map(|number| self.candidate(request, number)).collect()
    }

    pub(super) fn candidate(&self, request: Request, number: usize) -> Option<usize> {
        if number == 0 {
            return self.owner(request);
        }
        let text = [self.key(request), b"#", itoa::Buffer::new().format(number).as_bytes()].concat();
        self.layout.if_up(self.layout.deployment.placement().locate(text)? as u32)
    }

    /// Up to `count` distinct nodes that are up, in the order of the key's copies. A scheme that has no such
    /// order gives only the owner.
    pub fn copies(&self, request: Request, count: usize) -> Vec<usize> {
        first_copies(self.layout, request.key, count)
    }

    /// How many requests the node has been given so far.
    #[inline]
    pub fn served(&self, node: usize) -> u64 {
        self.traffic.served[node]
    }

    /// How many of the `in_flight` − 1 requests before this one the node was given.
    #[inline]
    pub fn open(&self, node: usize) -> u64 {
        self.traffic.open[node]
    }

    /// How many requests are open on all nodes together.
    #[inline]
    pub fn all_open(&self) -> u64 {
        self.traffic.in_order.len() as u64
    }

    /// The node's share of the weight of the live nodes.
    #[inline]
    pub fn fair_share(&self, node: usize) -> f64 {
        self.layout.fair[node]
    }
}

pub(super) fn first_copies(layout: &Layout, key: u32, count: usize) -> Vec<usize> {
    let count = count.min(layout.deployment.cluster().live_count());
    let mut nodes = Vec::with_capacity(count);
    layout.visit_copies(key, |node| {
        if nodes.len() < count && !nodes.contains(&node) {
            nodes.push(node);
        }
        if nodes.len() == count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    nodes
}
