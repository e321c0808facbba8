//! Adds a route, and compares it with two that are built in.
//!
//! A router in front of language-model servers sends a prompt to a server that has its prefix cached, unless
//! that one is far busier than the others. This route does the same with a key's owner.

use shardlab::ask::{Keys, Replay, Subject};
use shardlab::{Request, Result, Route, View};

#[derive(Clone)]
struct OwnerUnlessBusy {
    /// The owner may have this many more open requests than the idlest candidate.
    slack: u64,
}

impl Route for OwnerUnlessBusy {
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        let candidates = view.candidates(request, 4);
        let idlest = candidates.into_iter().min_by_key(|&node| (view.open(node), view.served(node)))?;
        let owner = view.owner(request).filter(|&owner| view.open(owner) <= view.open(idlest) + self.slack);
        owner.or(Some(idlest))
    }
}

fn main() -> Result<()> {
    // After this, experiments and `shardlab::command_line` know the route too.
    shardlab::register_route("owner-unless-busy", &[("slack", "4")], |options| {
        Ok(OwnerUnlessBusy { slack: options.get("slack")? })
    })?;

    let request = Replay {
        subject: Subject::generated("ring", 32),
        keys: Keys::Workload("zipf:keys=100000".parse()?),
        routes: ["choices:d=2", "bounded", "owner-unless-busy:slack=6"].map(String::from).into(),
        caches: vec!["lru:items=1000".into()],
        warmup: 200_000,
        ..Default::default()
    };
    for finding in request.answer()?.body.findings {
        println!("{finding}");
    }
    Ok(())
}
