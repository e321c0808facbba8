//! Measures how evenly a sharding scheme spreads keys, and how much a change moves.
//!
//! Place keys on a cluster:
//!
//! ```
//! use shardlab::{Cluster, Node, Scheme};
//!
//! let cluster = Cluster::new(vec![Node::new("a"), Node::new("b"), Node::new("c")])?;
//! let placement = "slots".parse::<Scheme>()?.place(&cluster)?;
//! // Redis puts `foo` in slot 12182, which is in the last third.
//! assert_eq!(placement.locate("foo"), Some(2));
//! # Ok::<(), shardlab::Error>(())
//! ```
//!
//! Find the load on each node, and why it is uneven:
//!
//! ```
//! use shardlab::{Cluster, Deployment, Measure, Probe, Trial};
//!
//! let trial = Trial::default();
//! let deployment = Deployment::new("ring:vnodes=2".parse()?, Cluster::generated(5, trial)?)?;
//! let workload = "uniform:keys=10000".parse()?;
//! let diagnosis = Probe::new(&workload, trial).check(&deployment)?;
//! for node in &diagnosis.loads.nodes {
//!     println!("{} holds {} keys", node.name, node.load[Measure::Keys]);
//! }
//! println!("{}", diagnosis.findings.join("\n"));
//! # Ok::<(), shardlab::Error>(())
//! ```
//!
//! A [`Deployment`] is a scheme laid out on a cluster, and a [`Probe`] measures it. A [`Config`] reads
//! both from a real system's file, and [`register_buckets`] or [`register`] adds a scheme of your own.
//! [`register_route`] adds a route for a replay. [`compiled`] has the quickest lookups of one key at a time.
//!
//! [`ask`] has a request and an answer for each of the program's commands, with its gates and warnings as data.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | none | lookups, measures, and every request in [`ask`] |
//! | `experiments` | `run` and `plot`: whole experiments, their results folders and charts |
//! | `cli`, the default | the `shardlab` program, and `command_line` to offer it from your own |

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "experiments")]
mod experiment;

#[cfg(feature = "cli")]
pub use cli::command_line;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::embedded;
pub use shardlab_core::alert::{Alert, AlertKind};
pub use shardlab_core::cluster::{Change, Cluster, Node};
pub use shardlab_core::error::{Error, Result};
pub use shardlab_core::hash::HashFunction;
pub use shardlab_core::measure::Balance;
pub use shardlab_core::placement::{AllKeys, Placement};
pub use shardlab_core::replay::{Route, RouteOptions, View, register_route};
#[doc(inline)]
pub use shardlab_core::scheme::compiled;
pub use shardlab_core::scheme::{
    Buckets, Claims, Deployment, Scheme, Setup, check_contract, register, register_buckets,
    register_load_aware, register_stateful,
};
pub use shardlab_core::trial::Trial;
pub use shardlab_core::workload::{Measure, Request, Workload};
#[doc(inline)]
pub use shardlab_diagnose::ask;
pub use shardlab_diagnose::{
    ByMeasure, Cause, Diagnosis, Difference, Family, Fix, Flow, FlowList, Hotspot, MissRate, MovedKey,
    NodeLoad, NodeLoads, Probe, Quantity, Spot, Status, Terms,
};
pub use shardlab_import::Config;
#[cfg(feature = "experiments")]
pub use {
    experiment::{Experiment, plot, run},
    shardlab_lab::run::RunOptions,
};
