//! Bounded loads (Mirrokni et al., 2018) on the requests that are open at once.

use std::ops::ControlFlow;

use super::{IN_FLIGHT, RouteKind, Router, View, envoy, haproxy, in_flight};
use crate::error::{Result, unsupported};
use crate::replay::layout::Layout;
use crate::replay::stages::Arrival;
use crate::scheme::{Deployment, LoadBound};
use crate::spec::option;
use crate::workload::Request;

pub(super) const KIND: RouteKind = RouteKind {
    name: "bounded",
    summary: "the first of the key's copies whose open requests are below a cap; HAProxy and Envoy have their own rules",
    options: &[option("factor", "1.25", "the cap, over a node's fair share of the open requests"), IN_FLIGHT],
    needs_windows: false,
    build: |options| {
        let factor = options.number("factor", 1.0..=1000.0)?;
        Ok(Box::new(Bounded { factor, in_flight: in_flight(options)?, rule: Rule::Textbook }))
    },
};

#[derive(Clone)]
struct Bounded {
    factor: f64,
    in_flight: usize,
    rule: Rule,
}

#[derive(Clone)]
enum Rule {
    Textbook,
    Haproxy(haproxy::Bound),
    Envoy(envoy::Bound),
}

impl Bounded {
    /// The proxies take the factor in whole percent.
    fn percent(&self) -> u64 {
        (100.0 * self.factor).round() as u64
    }

    /// Returns the sum of the caps that the proxies start from.
    fn total_cap(&self, view: &View) -> u64 {
        ((view.all_open() + 1) * self.percent()).div_ceil(100)
    }

    /// If no copy has room, which can be only where a key has few, the first takes the request.
    fn first_with_room(&self, request: Request, view: &View) -> Option<usize> {
        let allowed = self.factor * (view.all_open() + 1) as f64;
        // A count is below the ceiling of a cap if it is below the cap. The margin is for the cap's last bit.
        let has_room = |node| (view.open(node) as f64) < allowed * view.fair_share(node) * (1.0 - 1e-12);
        let (mut first, mut found) = (None, None);
        view.layout.visit_copies(request.key, |node| {
            first.get_or_insert(node);
            found = has_room(node).then_some(node);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found.or(first)
    }
}

impl Router for Bounded {
    fn check(&self, deployment: &Deployment) -> Result<()> {
        match deployment.scheme().properties().load_bound {
            Some(LoadBound::Haproxy) => haproxy::check(deployment, self.percent()),
            Some(LoadBound::Envoy) => Ok(()),
            None if deployment.has_order_of_copies() || deployment.rule_for_copies().0 > 1 => Ok(()),
            None => unsupported!(
                "the scheme does not say which node comes after the owner; use one that does, such as `ring` or \
                 `rendezvous`, or the route `choices`"
            ),
        }
    }

    fn in_flight(&self) -> usize {
        self.in_flight
    }

    fn begin(&mut self, layout: &Layout, arrival: Option<&Arrival>) -> Result<()> {
        let cluster = layout.deployment.cluster();
        self.rule = match (layout.deployment.scheme().properties().load_bound, &self.rule) {
            (Some(LoadBound::Haproxy), Rule::Haproxy(running))
                if arrival.is_some_and(|arrival| arrival.transition.step.only_changes_health()) =>
            {
                Rule::Haproxy(running.with_health_of(cluster))
            }
            (Some(LoadBound::Haproxy), _) => Rule::Haproxy(haproxy::Bound::at_start(cluster)),
            (Some(LoadBound::Envoy), _) => Rule::Envoy(envoy::Bound::new(cluster)),
            (None, _) => Rule::Textbook,
        };
        Ok(())
    }

    #[inline]
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        match &self.rule {
            Rule::Textbook => self.first_with_room(request, view),
            Rule::Haproxy(bound) => bound.choose(request, view, self.total_cap(view)),
            Rule::Envoy(bound) => bound.choose(request, view, self.total_cap(view)),
        }
    }
}
