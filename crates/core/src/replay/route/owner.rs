//! The route that every scheme has by itself.

use super::{RouteKind, Router, View};
use crate::workload::Request;

pub(super) const KIND: RouteKind = RouteKind {
    name: "owner",
    summary: "the key's owner",
    options: &[],
    needs_windows: false,
    build: |_| Ok(Box::new(Owner)),
};

#[derive(Clone)]
pub(super) struct Owner;

impl Router for Owner {
    #[inline]
    fn choose(&mut self, request: Request, view: &View) -> Option<usize> {
        view.owner(request)
    }
}
