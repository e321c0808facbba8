//! nginx's `include`, followed wherever it could bring in an upstream or its servers.

use super::syntax::{self, Directive};
use crate::error::{Context, Result, bail};
use crate::import::config::{Folder, with_line_feeds};
use crate::limits;

/// Files that include each other would go on for ever.
const MOST_DEPTH: usize = 32;
/// Files that each include the next several times would take too long.
const MOST_FILES: usize = 100_000;

/// An `Includer` puts the directives of included files in place of each `include`.
pub(super) struct Includer<'a> {
    folder: Folder<'a>,
    files_read: usize,
    bytes_read: u64,
}

impl<'a> Includer<'a> {
    pub fn new(folder: Folder<'a>) -> Self {
        Self { folder, files_read: 0, bytes_read: 0 }
    }

    /// An `include` that matches no file stays, since it matters only inside the upstream that is wanted.
    pub fn expand(&mut self, directives: Vec<Directive>, depth: usize) -> Result<Vec<Directive>> {
        let mut expanded = Vec::new();
        for mut directive in directives {
            if let ("include", [pattern]) = (directive.name.as_str(), &directive.arguments[..]) {
                let names = self.folder.files.matching(self.folder.path, pattern).at(directive.place())?;
                for name in &names {
                    let included = self.read(name, depth).at(directive.place())?;
                    expanded.extend(self.expand(included, depth + 1)?);
                }
                if !names.is_empty() {
                    continue;
                }
            }
            if ["http", "stream", "upstream"].contains(&directive.name.as_str())
                && let Some(block) = directive.block.take()
            {
                directive.block = Some(self.expand(block, depth + 1)?);
            }
            expanded.push(directive);
        }
        Ok(expanded)
    }

    fn read(&mut self, name: &str, depth: usize) -> Result<Vec<Directive>> {
        if depth >= MOST_DEPTH {
            bail!("{name} is included more than {MOST_DEPTH} deep; does it include itself?");
        }
        let text = self.folder.files.config(name)?;
        self.files_read += 1;
        self.bytes_read += text.len() as u64;
        if self.files_read > MOST_FILES || self.bytes_read > limits::CONFIG_BYTES {
            bail!("the included files are too many or too large; give the file that holds the upstream");
        }
        syntax::parse(&with_line_feeds(&text), Some(name)).at(name)
    }
}
