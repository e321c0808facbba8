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
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | none | lookups, measures, diagnosis, and the readers of configs and key files |
//! | `experiments` | `run` and `plot`: whole experiments, their results folders and charts |
//! | `cli`, the default | the `shardlab` program, and `command_line` to offer it from your own |

mod cluster;
mod diagnose;
mod error;
mod files;
mod hash;
mod import;
mod input;
mod limits;
mod lock;
mod measure;
mod memory;
mod placement;
mod probe;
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
mod group;
#[cfg(feature = "experiments")]
mod report;
#[cfg(feature = "experiments")]
mod results;
#[cfg(feature = "experiments")]
mod run;
#[cfg(feature = "experiments")]
mod study;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod live;

#[cfg(feature = "cli")]
pub use cli::command_line;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::command_line as __main;
pub use cluster::{Change, Cluster, Node};
pub use diagnose::{
    ByMeasure, Cause, Diagnosis, Difference, Fix, Flow, FlowList, Hotspot, MissRate, MovedKey, NodeLoad,
    NodeLoads, Quantity, Spot, Terms,
};
pub use error::{Error, Result};
#[cfg(feature = "experiments")]
pub use experiment::Experiment;
pub use hash::HashFunction;
pub use import::Config;
pub use measure::{Balance, Movement};
pub use placement::Placement;
pub use probe::Probe;
#[cfg(feature = "experiments")]
pub use run::{RunOptions, plot, run};
pub use scheme::{
    Buckets, Claims, Deployment, Scheme, Setup, check_contract, register, register_buckets, register_stateful,
};
pub use trial::Trial;
pub use workload::{Measure, Workload};

/// Reads and judges observed loads, which only the program does. No ordinary build has this function.
#[cfg(all(fuzzing, feature = "cli"))]
pub fn judge_loads_for_fuzzing(text: &str) {
    use diagnose::observed::{ObservedDiagnosis, Setup};

    let Ok(observed) = import::loads::Observed::from_text(text, Default::default()) else { return };
    let Ok(diagnosis) = ObservedDiagnosis::new(observed, Setup::Nothing, &[]) else { return };
    for view in report::observed::views(&diagnosis) {
        view.table();
    }
}

/// Reads a log as a proxy's config would have it. No ordinary build has this function.
#[cfg(all(fuzzing, feature = "cli"))]
pub fn route_log_for_fuzzing(config: &Config, log: &[u8]) -> Result<()> {
    let dialect = workload::file::Dialect::from_flags("auto", true)?.under_proxy(config.proxy.as_ref());
    let summary = workload::file::scan(log, &dialect, |_| Ok(()))?;
    assert!(summary.routing.not_hashed + summary.routing.in_doubt <= summary.rows);
    Ok(())
}

/// Reads keys with their nodes, and seeks their rule among a few schemes. No ordinary build has this function.
#[cfg(all(fuzzing, feature = "cli"))]
pub fn identify_for_fuzzing(table: &[u8]) -> Result<()> {
    let cluster = Cluster::new(["a", "b", "c"].map(Node::new).to_vec())?;
    let table = input::key_owners::KeyOwners::read(table, |name| name.len() == 1)?;
    let specs = ["gomemcache".parse()?, "thanos".parse()?, "groupcache".parse()?];
    diagnose::Identification::new(&specs, &cluster, &table).map(drop)
}
