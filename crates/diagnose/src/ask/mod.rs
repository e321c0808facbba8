//! A request and an answer for each command. The program only turns its flags into a request, and prints the answer.
//!
//! A request's fields are the command's flags, and an answer's body serialises as the command's JSON. Fields
//! may be added, so end each request with `..Default::default()`.

mod advise;
mod check;
mod check_loads;
mod diff;
mod diff_sides;
mod gate;
mod identify;
mod keys;
mod locate;
mod observed_json;
mod planned;
mod rebalance;
mod replay;
mod replay_command;
mod subject;
mod windows;

pub use shardlab_core::cluster::Match;
pub use shardlab_core::measure::WindowSize;
pub use shardlab_core::notice::Notice;
use shardlab_core::notice::Notices;
pub use shardlab_core::replay::{ChangeFigures, Figures, NodeFigures, Theory, WindowFigures};
pub use shardlab_import::key_files::KeyFiles;

pub use self::advise::{Advise, Advised};
pub use self::check::{Check, Checked};
pub use self::check_loads::{CheckLoads, CheckedLoads};
pub use self::diff::{Compared, Diff};
pub use self::gate::{Breach, GateOutcome};
pub use self::identify::{Identified, Identify};
pub use self::keys::Keys;
pub use self::locate::{Locate, Location, Locations, Replicas};
pub use self::rebalance::{Planned, Rebalance};
pub use self::replay::{Replay, Replayed, ReplayedRun};
pub use self::subject::{Domain, Subject};
pub use crate::plan::{Move, MoveKind, Moved};

/// An answer is all that a command says. Nothing has been printed.
#[non_exhaustive]
pub struct Answer<Body> {
    /// What was found.
    pub body: Body,
    /// What the program would say on standard error, in order.
    pub notices: Vec<Notice>,
    /// What the limits found. It is `None` if the request set none.
    pub gate: Option<GateOutcome>,
}

impl<Body> Answer<Body> {
    fn new(body: Body, notices: Notices, gate: Option<GateOutcome>) -> Self {
        Self { body, notices: notices.0, gate }
    }
}
