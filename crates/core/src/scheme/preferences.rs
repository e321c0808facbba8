//! What every Maglev table is filled from: each node's own order of preference for the entries.

use crate::error::{Result, bail};
use crate::placement::NO_OWNER;
use crate::spec::{Options, whole_number};

/// Reads a table size, which must be prime for every step to reach every entry.
pub(super) fn prime_size(options: &mut Options, name: &str, most: u64) -> Result<u64> {
    let is_prime = |number: &u64| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
    options.read(name, |text| match whole_number(text, 2..=most)? {
        size if is_prime(&size) => Ok((size, size.to_string())),
        size => bail!("{size} is not prime; the next prime is {}", (size..).find(is_prime).unwrap_or(size)),
    })
}

/// A node's preferences start at one entry and go round the table in fixed steps.
pub(super) struct Preferences {
    next: usize,
    step: usize,
}

impl Preferences {
    pub fn new(offset_hash: u64, step_hash: u64, size: u64) -> Self {
        Self { next: (offset_hash % size) as usize, step: (step_hash % (size - 1) + 1) as usize }
    }

    /// Gives `node` its first choice that is still free; one must be.
    pub fn claim(&mut self, table: &mut [u32], node: u32) {
        while table[self.next] != NO_OWNER {
            self.next += self.step;
            self.next -= if self.next >= table.len() { table.len() } else { 0 };
        }
        table[self.next] = node;
    }
}
