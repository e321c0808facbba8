//! Routes registered from outside the crate.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use super::choices::check_has_candidates;
use super::{AnyRouter, IN_FLIGHT, RouteKind, Router, View, in_flight};
use crate::error::{Result, bail};
use crate::lock::locked;
use crate::scheme::Deployment;
use crate::spec::{Options, check_word, option, parse_registered};
use crate::workload::Request;

/// A route picks the node for each request of a replay. A closure with the arguments of `choose` is one.
pub trait Route {
    /// Returns the index of a node in [`View::nodes`]. With `None`, or a node that is down, the request is unserved.
    fn choose(&mut self, request: Request, view: &View) -> Option<usize>;
}

impl<F: FnMut(Request, &View) -> Option<usize>> Route for F {
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        self(request, view)
    }
}

/// These are the values of a [registered](register_route) route's options.
pub struct RouteOptions(HashMap<&'static str, String>);

impl RouteOptions {
    /// The value of one of them.
    pub fn get<T: FromStr>(&self, name: &str) -> Result<T> {
        parse_registered(&self.0, name)
    }
}

type Build = dyn Fn(&RouteOptions, usize) -> Result<Box<dyn AnyRouter>> + Send + Sync;

static REGISTERED: Mutex<Vec<(RouteKind, Arc<Build>)>> = Mutex::new(Vec::new());

pub(super) fn registered_kinds() -> Vec<RouteKind> {
    locked(&REGISTERED).iter().map(|(kind, _)| *kind).collect()
}

/// Adds a route, which `replay` and experiments in this process can then name.
///
/// `options` gives the name and the default of each of its options; it also gets `in_flight=100`. `build` returns the
/// route as it is before any request. Each run has a clone of that, and clones it again at a change, to count the
/// misses that there would have been without. If a later release builds in a route of this name, the registered one wins.
///
/// ```
/// # use shardlab_core::{self as shardlab, replay::{View, register_route}, workload::Request};
/// register_route("least-open", &[("d", "2")], |options| {
///     let count: usize = options.get("d")?;
///     Ok(move |request: Request, view: &View| {
///         view.candidates(request, count).into_iter().min_by_key(|&node| view.open(node))
///     })
/// })?;
/// # Ok::<(), shardlab::Error>(())
/// ```
pub fn register_route<R: Route + Clone + Send + 'static>(
    name: &'static str,
    options: &[(&'static str, &'static str)],
    build: impl Fn(&RouteOptions) -> Result<R> + Send + Sync + 'static,
) -> Result<()> {
    check_word(name)?;
    let is_taken = |kind: &RouteKind| kind.name.eq_ignore_ascii_case(name);
    if is_taken(&super::owner::KIND) || registered_kinds().iter().any(is_taken) {
        bail!("there is a route named `{name}` already; choose another name");
    }
    let mut known = Vec::new();
    for &(option_name, default) in options {
        check_word(option_name)?;
        if [IN_FLIGHT.name, "kind"].contains(&option_name) {
            bail!("the option `{option_name}` has a meaning already; choose another name");
        }
        known.push(option(option_name, default, ""));
    }
    known.push(IN_FLIGHT);
    let kind = RouteKind {
        name,
        summary: "registered by this program",
        options: known.leak(),
        needs_windows: false,
        build: build_registered,
    };
    let build_router = move |values: &RouteOptions, in_flight| -> Result<Box<dyn AnyRouter>> {
        Ok(Box::new(Registered { route: build(values)?, in_flight }))
    };
    locked(&REGISTERED).push((kind, Arc::new(build_router)));
    Ok(())
}

/// Frees a name, so that another route can be registered under it.
pub fn unregister_route(name: &str) {
    locked(&REGISTERED).retain(|(kind, _)| kind.name != name);
}

fn build_registered(options: &mut Options) -> Result<Box<dyn AnyRouter>> {
    let found = locked(&REGISTERED).iter().find(|(kind, _)| kind.name == options.kind()).cloned();
    let Some((kind, build)) = found else { bail!("`{}` is not registered", options.kind()) };
    let mut values = HashMap::new();
    for own in kind.options.iter().filter(|own| own.name != IN_FLIGHT.name) {
        values.insert(own.name, options.text(own.name, |text| Ok(text.to_owned()))?);
    }
    build(&RouteOptions(values), in_flight(options)?)
}

#[derive(Clone)]
struct Registered<R> {
    route: R,
    in_flight: usize,
}

impl<R: Route + Clone + Send + 'static> Router for Registered<R> {
    /// With only the owner as a candidate, any route would seem to do just what `owner` does.
    fn check(&self, deployment: &Deployment) -> Result<()> {
        check_has_candidates(deployment)
    }

    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        self.route.choose(request, view)
    }

    fn in_flight(&self) -> usize {
        self.in_flight
    }
}
