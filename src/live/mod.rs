//! A live Redis or Valkey Cluster: collecting its keys, and moving its slots. No other code opens a connection.

mod apply;
mod collect;
mod info;
mod link;
mod login;
mod survey;
mod tls;

pub(crate) use apply::{Apply, ApplyProgress, Job, Outcome, Preview, SlotPlan};
pub(crate) use collect::{Collect, CollectProgress};
pub(crate) use login::{Address, Login};
pub(crate) use tls::{Tls, TlsOptions};
