//! Some thousands of rows of a request log, and their bytes in its spool.

use std::io::{self, Read, Write};

/// A block holds its rows as columns. A column that would be all zeros is empty.
#[derive(Default)]
pub(super) struct Block {
    pub keys: Vec<u64>,
    pub sizes: Vec<u64>,
    /// How many requests a row stands for, beyond its first.
    pub repeats: Vec<u64>,
    /// The bits of each time.
    pub times: Vec<u64>,
    buffer: Vec<u8>,
}

impl Block {
    /// Each column is written as the width of its numbers, their count, and the numbers.
    pub fn write_to(&mut self, spool: &mut impl Write) -> io::Result<()> {
        self.buffer.clear();
        for column in [&self.keys, &self.sizes, &self.repeats, &self.times] {
            let is_narrow = column.iter().fold(0, |all, number| all | number) <= u64::from(u32::MAX);
            self.buffer.push(if is_narrow { 4 } else { 8 });
            self.buffer.extend((column.len() as u32).to_le_bytes());
            if is_narrow {
                self.buffer.extend(column.iter().flat_map(|&number| (number as u32).to_le_bytes()));
            } else {
                self.buffer.extend(column.iter().flat_map(|number| number.to_le_bytes()));
            }
        }
        spool.write_all(&self.buffer)
    }

    pub fn read_from(&mut self, spool: &mut impl Read) -> io::Result<()> {
        for column in [&mut self.keys, &mut self.sizes, &mut self.repeats, &mut self.times] {
            let mut head = [0; 5];
            spool.read_exact(&mut head)?;
            let [width, count @ ..] = head;
            self.buffer.resize(usize::from(width) * u32::from_le_bytes(count) as usize, 0);
            spool.read_exact(&mut self.buffer)?;
            column.clear();
            if width == 4 {
                column.extend(
                    self.buffer.as_chunks().0.iter().map(|&bytes| u64::from(u32::from_le_bytes(bytes))),
                );
            } else {
                column.extend(self.buffer.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
            }
        }
        Ok(())
    }
}
