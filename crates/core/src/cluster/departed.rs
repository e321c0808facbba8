//! The names that have left a cluster. Every step copies them, and every newcomer searches them.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

/// Departed names stand in batches that clones share. Each batch has at least twice the changes of the next,
/// so there are few.
#[derive(Clone, Debug, Default)]
pub(super) struct Departed {
    batches: Vec<Arc<Batch>>,
    /// The highest of the names that are numbers.
    pub highest_id: Option<u32>,
}

#[derive(Debug)]
struct Batch {
    changes: usize,
    names: Vec<Arc<str>>,
    /// It is made only once some node joins.
    set: OnceLock<FxHashSet<Arc<str>>>,
}

impl Departed {
    /// Adds the names that one change took away.
    pub fn add(&mut self, mut names: Vec<Arc<str>>) {
        if names.is_empty() {
            return;
        }
        self.highest_id = names.iter().filter_map(|name| name.parse().ok()).max().max(self.highest_id);
        let mut changes = 1;
        while let Some(last) = self.batches.pop_if(|last| last.changes == changes) {
            changes += last.changes;
            names.extend_from_slice(&last.names);
        }
        self.batches.push(Arc::new(Batch { changes, names, set: OnceLock::new() }));
    }

    pub fn contains(&self, name: &str) -> bool {
        let has_it =
            |batch: &Batch| batch.set.get_or_init(|| batch.names.iter().cloned().collect()).contains(name);
        self.batches.iter().any(|batch| has_it(batch))
    }
}

#[test]
fn a_clone_keeps_the_names_that_it_had() {
    let mut history = vec![Departed::default()];
    for number in 0..40 {
        let mut next = history[number].clone();
        next.add(vec![number.to_string().into(), format!("n{number}").into()]);
        history.push(next);
    }
    for (changes, departed) in history.iter().enumerate() {
        assert_eq!(departed.highest_id, (changes as u32).checked_sub(1));
        assert!((0..40).all(|number| departed.contains(&format!("n{number}")) == (number < changes)));
    }
}
