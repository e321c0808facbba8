//! A live Redis or Valkey Cluster: collecting its keys, and moving its slots. No other code opens a connection.
//!
//! This crate is a part of `shardlab`, whose interface is the one to use.

mod apply;
mod collect;
mod info;
mod link;
mod login;
mod survey;
mod tls;

pub use apply::{Apply, ApplyProgress, Job, Outcome, Preview, SlotPlan};
pub use collect::{Collect, CollectProgress};
pub use login::{Address, Login};
pub use tls::{Tls, TlsOptions};
