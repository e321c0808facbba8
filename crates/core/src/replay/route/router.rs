//! What a route must do, and the loop that sends requests through it.

use super::view::{Traffic, View};
use crate::error::{Result, bail};
use crate::memory::fetch;
use crate::replay::cache::Visit;
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::scheme::Deployment;
use crate::workload::Request;

/// A router is a route with all that it remembers. It is cloned at a change, to go on without that too.
pub(super) trait Router: Clone + Send + 'static {
    /// Whether the node that it picks is the owner, since it moves keys for good.
    const MOVES_OWNERS: bool = false;

    fn choose(&mut self, request: Request, view: &View) -> Option<usize>;

    /// Refuses a deployment that lacks what the route needs.
    fn check(&self, _deployment: &Deployment) -> Result<()> {
        Ok(())
    }

    /// How many requests are open at once, the new one included.
    fn in_flight(&self) -> usize {
        1
    }

    /// Is called before the first request, and after each change with the `arrival` of that.
    fn begin(&mut self, _layout: &Layout, _arrival: Option<&Arrival>) -> Result<()> {
        Ok(())
    }

    fn end_window(&mut self, _layout: &Layout) {}
}

/// This is where some requests went.
#[derive(Clone, Default)]
pub(in crate::replay) struct Routed {
    /// Each request that reached a node. So far its item is its key, and its node an index in the cluster.
    pub reached: Vec<Visit>,
    pub off_owner: u64,
}

/// This is a router of any type. It takes many requests at a time, in a loop that is compiled for that type.
pub(in crate::replay) trait AnyRouter: Send {
    fn route(
        &mut self,
        requests: &[Request],
        layout: &Layout,
        traffic: &mut Traffic,
        routed: &mut Routed,
    ) -> Result<()>;
    fn check(&self, deployment: &Deployment) -> Result<()>;
    fn in_flight(&self) -> usize;
    fn begin(&mut self, layout: &Layout, arrival: Option<&Arrival>) -> Result<()>;
    fn end_window(&mut self, layout: &Layout);
    fn boxed_clone(&self) -> Box<dyn AnyRouter>;
}

impl<R: Router> AnyRouter for R {
    fn route(
        &mut self,
        requests: &[Request],
        layout: &Layout,
        traffic: &mut Traffic,
        routed: &mut Routed,
    ) -> Result<()> {
        let nodes = layout.fair.len();
        routed.reached.clear();
        routed.off_owner = 0;
        fetch(requests.iter().map(|request| layout.owner(request.key)));
        for &request in requests {
            let Some(node) = self.choose(request, &View::new(layout, traffic)) else { continue };
            if node >= nodes {
                bail!("it chose node {node}, but the {nodes} nodes are numbered from 0");
            }
            let node = node as u32;
            if layout.if_up(node).is_some() {
                traffic.add(node);
                routed.reached.push(Visit { item: request.key, node, bytes: request.bytes });
                routed.off_owner += u64::from(!R::MOVES_OWNERS && node != layout.owner(request.key));
            }
        }
        Ok(())
    }

    fn check(&self, deployment: &Deployment) -> Result<()> {
        Router::check(self, deployment)
    }

    fn in_flight(&self) -> usize {
        Router::in_flight(self)
    }

    fn begin(&mut self, layout: &Layout, arrival: Option<&Arrival>) -> Result<()> {
        Router::begin(self, layout, arrival)
    }

    fn end_window(&mut self, layout: &Layout) {
        Router::end_window(self, layout);
    }

    fn boxed_clone(&self) -> Box<dyn AnyRouter> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn AnyRouter> {
    fn clone(&self) -> Self {
        self.as_ref().boxed_clone()
    }
}
