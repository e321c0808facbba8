//! Schemes from the literature, one to a file.

pub(super) mod anchor;
pub(super) mod binomial;
pub(super) mod bounded;
pub(super) mod copyset;
pub(super) mod dx;
pub(super) mod dynamo;
pub(super) mod flip;
pub(super) mod jump;
pub(super) mod jumpback;
pub(super) mod local_rendezvous;
pub(super) mod maglev;
pub(super) mod memento;
pub(super) mod modulo;
pub(super) mod multiprobe;
pub(super) mod power;
pub(super) mod random_jump;
pub(super) mod rendezvous;
pub(super) mod ring;
pub(super) mod slots;
