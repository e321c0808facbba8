//! Where keys go, and counting: hashes, theory, clusters, schemes, workloads, measures and replay.
//!
//! This crate is a part of `shardlab`, whose interface is the one to use.

// Each module uses only those above it.
pub mod text;

pub mod error;

pub mod alert;
pub mod group;
pub mod limits;
pub mod lock;
pub mod memory;
mod modulus;
pub mod notice;
pub mod sort;
pub mod template;
pub mod trial;
mod vector;

pub mod input;

pub mod files;

pub mod spec;

pub mod hash;
pub mod theory;

pub mod cluster;

pub mod placement;

pub mod scheme;
pub mod workload;

pub mod measure;

pub mod packing;

pub mod replay;

pub use cluster::{Change, Cluster, Node};
pub use error::{Error, Result};
pub use hash::HashFunction;
pub use placement::Placement;
pub use scheme::{
    Buckets, Deployment, Scheme, check_contract, compiled, register, register_buckets, register_stateful,
};
pub use trial::Trial;
pub use workload::{Measure, Workload};
