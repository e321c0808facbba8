//! A scheme's own work, without the bookkeeping of a deployment, in a form that can be repeated and timed.

use std::hint::black_box;

use super::Deployment;
use crate::cluster::{Step, Transition};
use crate::placement::{Repeated, Shape};
use crate::trial::Trial;

impl Deployment {
    /// Each round lays the scheme out afresh on the nodes as they are now.
    #[doc(hidden)]
    pub fn repeated_build(&self) -> Option<Repeated<'_>> {
        let build = || self.scheme().algorithm.place(self.cluster());
        build().ok()?;
        Some(Box::new(move |rounds| {
            for _ in 0..rounds {
                drop(black_box(build()));
            }
        }))
    }

    /// In each round one node goes and one comes. A scheme that changes in place does so. Any other
    /// makes its next placement, as it would for `add:1` and `remove:last`.
    #[doc(hidden)]
    pub fn repeated_update(&self, trial: Trial) -> Option<Repeated<'_>> {
        if let Shape::Opaque(lookup) = self.placement().shape()
            && let Some(in_place) = lookup.repeated_update()
        {
            return Some(in_place);
        }
        let weight = self.cluster().live().next()?.1.weight;
        let joining = self.take_step(Step::Add { count: 1, weight }, trial).ok()?.transition;
        let leaving =
            Transition::of_step(&joining.after, Step::Remove([self.cluster().len()].into()), trial).ok()?;
        let algorithm = &self.scheme().algorithm;
        let update =
            move || algorithm.place_after(&algorithm.place_after(self.placement(), &joining)?, &leaving);
        update().ok()?;
        Some(Box::new(move |rounds| {
            for _ in 0..rounds {
                drop(black_box(update()));
            }
        }))
    }
}
