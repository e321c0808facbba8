//! Routes: each picks the node that a request goes to.

mod bounded;
mod choices;
mod custom;
mod envoy;
mod haproxy;
mod owner;
mod rebalance;
mod round_robin;
mod router;
mod spread;
mod view;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

pub use custom::{Route, RouteOptions, register_route, unregister_route};
pub(super) use router::{AnyRouter, Routed};
pub(super) use view::Traffic;
pub use view::View;

use crate::error::{Context, Error, Result, unknown};
use crate::files::Files;
use crate::scheme::Deployment;
use crate::spec::{OptionInfo, Options, Spec, option};
use router::Router;

const BUILT_IN: [RouteKind; 6] =
    [owner::KIND, round_robin::KIND, choices::KIND, bounded::KIND, spread::KIND, rebalance::KIND];

const IN_FLIGHT: OptionInfo =
    option("in_flight", "100", "how many requests are open at once, the new one included");

/// A route kind is a name that a route's spec can start with.
#[derive(Clone, Copy)]
pub struct RouteKind {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionInfo],
    /// Whether it acts on what it saw in the last window.
    needs_windows: bool,
    /// Returns the route before its first request.
    build: fn(&mut Options) -> Result<Box<dyn AnyRouter>>,
}

/// Returns the registered routes, and then those that are built in.
pub fn route_kinds() -> Vec<RouteKind> {
    let mut kinds = custom::registered_kinds();
    kinds.extend(BUILT_IN);
    crate::group::distinct_by(kinds, |kind| kind.name)
}

fn in_flight(options: &mut Options) -> Result<usize> {
    Ok(options.integer(IN_FLIGHT.name, 1..=10_000_000)? as usize)
}

/// A route spec is parsed from text such as `choices:d=2`. It prints with all its options, defaults too.
#[derive(Clone)]
pub struct RouteSpec {
    text: Arc<str>,
    needs_windows: bool,
    at_start: Arc<std::sync::Mutex<Box<dyn AnyRouter>>>,
}

impl RouteSpec {
    pub fn owner() -> Self {
        Self::new(owner::KIND.name.to_owned(), &owner::KIND, Box::new(owner::Owner))
    }

    pub fn from_spec(spec: &Spec) -> Result<Self> {
        let kinds = route_kinds();
        let Some(kind) = kinds.iter().find(|kind| kind.name.eq_ignore_ascii_case(&spec.kind)) else {
            return Err(unknown("route", &spec.kind, kinds.iter().map(|kind| kind.name)));
        };
        let files = Files::default();
        let spec = Spec { kind: kind.name.to_owned(), ..spec.clone() };
        let mut options = Options::new(&spec, kind.options, &files)?;
        let router = (kind.build)(&mut options)?;
        Ok(Self::new(options.in_full(), kind, router))
    }

    fn new(text: String, kind: &RouteKind, router: Box<dyn AnyRouter>) -> Self {
        Self { text: text.into(), needs_windows: kind.needs_windows, at_start: Arc::new(router.into()) }
    }

    pub fn is_registered(&self) -> bool {
        custom::registered_kinds().iter().any(|kind| self.text.split(':').next() == Some(kind.name))
    }

    pub fn needs_windows(&self) -> bool {
        self.needs_windows
    }

    /// Returns an error that `is_unsupported` if the route cannot be followed under `deployment`.
    pub fn check(&self, deployment: &Deployment) -> Result<()> {
        self.start().check(deployment).at(format_args!("the route `{self}` under `{}`", deployment.scheme()))
    }

    pub(super) fn start(&self) -> Box<dyn AnyRouter> {
        crate::lock::locked(&self.at_start).clone()
    }
}

impl FromStr for RouteSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_spec(&text.parse()?)
    }
}

impl PartialEq for RouteSpec {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Display for RouteSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
