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
//! Measure one trial with a [`Probe`], or [`run`] a whole [`Experiment`]:
//!
//! ```
//! use shardlab::{Experiment, RunOptions};
//!
//! let experiment = Experiment::from_toml(
//!     r#"
//!     trials = 2
//!     nodes = [10]
//!     scheme = [{ kind = "ring", vnodes = [1, 160] }]
//!     workload = [{ kind = "uniform", keys = 1000 }]
//!     "#,
//! )?;
//! let mut options = RunOptions::default();
//! # let scratch = tempfile::tempdir().unwrap();
//! # options.out = scratch.path().into();
//! options.charts = false;
//! let folder = shardlab::run(&experiment, &options)?;
//! assert!(folder.join("summary.csv").exists());
//! # Ok::<(), shardlab::Error>(())
//! ```

mod cli;
mod cluster;
mod diagnose;
mod error;
mod experiment;
mod files;
mod group;
mod hash;
mod import;
mod limits;
mod measure;
mod memory;
mod report;
mod results;
mod run;
mod scheme;
mod spec;
mod template;
mod text;
mod theory;
mod trial;
mod workload;

/// The `shardlab` program; no part of the library's interface.
#[doc(hidden)]
pub use cli::main as __main;
pub use cluster::{Change, Cluster, Node};
pub use error::{Error, Result};
pub use experiment::Experiment;
pub use hash::HashFunction;
pub use import::Config;
pub use measure::{Balance, Movement, Probe};
pub use run::{RunOptions, plot, run};
pub use scheme::{Placement, Scheme, Setup, register};
pub use trial::Trial;
pub use workload::{Measure, Workload};
