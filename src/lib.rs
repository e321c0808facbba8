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
//! A [`Probe`] measures one trial, and [`register`] adds a scheme of your own.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | none | lookups, measures, and the readers of configs and key files |
//! | `experiments` | `run` and `plot`: whole experiments, their results folders and charts |
//! | `cli`, the default | the `shardlab` program |

// The core has parts that only the program uses. The default build is what finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod cluster;
mod error;
mod files;
mod group;
mod hash;
mod import;
mod input;
mod limits;
mod measure;
mod memory;
mod placement;
mod scheme;
mod spec;
mod template;
mod text;
mod theory;
mod trial;
mod vector;
mod workload;

#[cfg(feature = "experiments")]
mod experiment;
#[cfg(feature = "experiments")]
mod report;
#[cfg(feature = "experiments")]
mod results;
#[cfg(feature = "experiments")]
mod run;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod diagnose;

/// The `shardlab` program; no part of the library's interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
pub use cluster::{Change, Cluster, Node};
pub use error::{Error, Result};
#[cfg(feature = "experiments")]
pub use experiment::Experiment;
pub use hash::HashFunction;
pub use import::Config;
pub use measure::{Balance, Movement, Probe};
pub use placement::Placement;
#[cfg(feature = "experiments")]
pub use run::{RunOptions, plot, run};
pub use scheme::{Scheme, Setup, register};
pub use trial::Trial;
pub use workload::{Measure, Workload};
