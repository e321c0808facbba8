//! Generated keys, a block at a time. Sequential ones are not written afresh: from one thousand
//! to the next, only the digits that differ are.

use std::ops::Range;

use super::key_writer::{Field, KeyWriter};
use crate::template::Template;
use crate::trial::Trial;

/// A block has this many keys. It is a power of ten, so that full blocks differ only in their higher digits.
pub(super) const BLOCK: usize = 1000;
/// Longer keys are made one at a time, to spare memory.
const LONGEST_IN_BLOCKS: usize = 1024;

/// Visits the keys at `places` among the `count` of a trial.
pub(super) fn for_each(
    template: &Template<Field>,
    count: u64,
    trial: Trial,
    places: Range<usize>,
    mut visit: impl FnMut(&[&[u8]]),
) {
    let size = if template.text_len() <= LONGEST_IN_BLOCKS { BLOCK } else { 1 };
    let is_sequential = !template.has(Field::Uuid);
    let mut writer = KeyWriter::new(template, count, trial, places.start as u64);
    let (mut text, mut ends, mut first_key) = (Vec::new(), Vec::new(), Vec::new());
    // This is the length of a key, while `text` holds a full block of sequential keys of one length.
    let mut width = None;
    let mut left = places.len();
    while left > 0 {
        let number = writer.number;
        // A block ends at a round number, so the first and the last may be short.
        let length = left.min(size - (number % size as u64) as usize);
        // The first block has numbers of several lengths, and the last may wrap round to 0.
        let is_full =
            is_sequential && length == size && (size as u64..u64::MAX - size as u64).contains(&number);
        first_key.clear();
        writer.push(&mut first_key);
        if is_full && width == Some(first_key.len()) {
            rewrite(&mut text, &first_key);
            writer.number = number + size as u64;
        } else {
            text.clone_from(&first_key);
            ends = vec![0, text.len()];
            for _ in 1..length {
                writer.push(&mut text);
                ends.push(text.len());
            }
            width = is_full.then_some(first_key.len());
        }
        visit(&match width {
            Some(width) => text.chunks_exact(width).collect::<Vec<_>>(),
            None => ends.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect::<Vec<_>>(),
        });
        left -= length;
    }
}

/// Changes every key of `text` in the bytes where its first differs from `first_key`.
fn rewrite(text: &mut [u8], first_key: &[u8]) {
    for (column, &byte) in first_key.iter().enumerate() {
        if text[column] != byte {
            for key in text.chunks_exact_mut(first_key.len()) {
                key[column] = byte;
            }
        }
    }
}
