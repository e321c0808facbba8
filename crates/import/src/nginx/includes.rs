//! nginx's `include`, followed wherever it could bring in an upstream, its servers, or the rules that lead to it.

use std::path::Path;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::input::pasted;
use shardlab_core::limits;

use super::syntax::{self, Directive};
use crate::config::{Folder, Input};

/// Files that include each other would go on for ever.
const MOST_DEPTH: usize = 32;
/// Files that each include the next several times would take too long.
const MOST_FILES: usize = 100_000;

/// `nginx -T` prints each file of a config under a comment that starts like this.
const DUMP_HEADING: &str = "# configuration file ";

/// Returns the directives of a config, with those of the files that it includes.
pub(super) fn directives(input: &Input) -> Result<Vec<Directive>> {
    let dumped = files_of_dump(input.text);
    let main = match dumped.first() {
        Some((name, text)) => syntax::parse(text, Some(name)).at(name)?,
        None => syntax::parse(input.text, None)?,
    };
    // A lone heading may have been copied along with its file.
    let source = match input.folder {
        _ if dumped.len() > 1 => Source::Dump(&dumped),
        Some(folder) => Source::Disk(folder),
        None => return Ok(main),
    };
    Includer { source, files_read: 0, bytes_read: 0 }.expand(main, 0)
}

/// Returns the name and text of each file in the output of `nginx -T`, or none if `text` is not that.
fn files_of_dump(text: &str) -> Vec<(String, String)> {
    let mut files: Vec<(String, String)> = Vec::new();
    // These lines are the verdict of nginx's test.
    for line in text.lines().filter(|line| !line.starts_with("nginx: ")) {
        if let Some(name) = line.strip_prefix(DUMP_HEADING).and_then(|rest| rest.strip_suffix(':')) {
            files.push((name.to_owned(), String::new()));
        } else if let Some((_, text)) = files.last_mut() {
            text.extend([line, "\n"]);
        } else if line.contains([';', '{']) {
            // Only nginx's warnings, or the command that was typed, come before a dump's first file.
            break;
        }
    }
    files
}

/// A `Source` is where included files are found.
#[derive(Clone, Copy)]
enum Source<'a> {
    Disk(Folder<'a>),
    /// The first of these names and texts is the main file.
    Dump(&'a [(String, String)]),
}

impl Source<'_> {
    /// Returns the names that an `include` stands for, in order, or `None` if they cannot be known.
    fn matching(self, pattern: &str) -> Result<Option<Vec<String>>> {
        match self {
            Self::Disk(Folder { files, path }) => {
                let names = files.matching(path, pattern)?;
                // A wildcard may match nothing, but if its folder is missing too, the files were left behind.
                let folder = path.join(pattern).with_file_name("");
                let may_be_none = pattern.contains(['*', '?', '[']) && files.has_folder(&folder);
                Ok((may_be_none || !names.is_empty()).then_some(names))
            }
            Self::Dump(files) => {
                let path = Path::new(&files[0].0).with_file_name("").join(pattern);
                let Ok(pattern) = glob::Pattern::new(&path.to_string_lossy()) else { return Ok(None) };
                let options =
                    glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
                let mut names: Vec<String> = files.iter().map(|(name, _)| name.clone()).collect();
                names.retain(|name| pattern.matches_with(name, options));
                names.sort();
                names.dedup();
                let may_be_none = pattern.as_str().contains(['*', '?', '[']);
                Ok((may_be_none || !names.is_empty()).then_some(names))
            }
        }
    }

    /// Returns `None` for a file that cannot be read, as one that holds secrets often cannot.
    fn text(self, name: &str) -> Option<String> {
        match self {
            Self::Disk(folder) => folder.files.config(name).ok().map(|text| pasted::cleaned(&text)),
            Self::Dump(files) => {
                files.iter().find(|(dumped, _)| dumped == name).map(|(_, text)| text.clone())
            }
        }
    }
}

/// An `Includer` puts the directives of included files in place of each `include`.
struct Includer<'a> {
    source: Source<'a>,
    files_read: usize,
    bytes_read: u64,
}

impl Includer<'_> {
    /// An `include` that cannot be read stays, since it matters only inside the upstream that is wanted.
    fn expand(&mut self, directives: Vec<Directive>, depth: usize) -> Result<Vec<Directive>> {
        let mut expanded = Vec::new();
        for mut directive in directives {
            if let ("include", [pattern]) = (directive.name.as_str(), &directive.arguments[..])
                && let Some(names) = self.source.matching(pattern).at(directive.place())?
            {
                let mut has_read_all = true;
                for name in &names {
                    match self.read(name, depth).at(directive.place())? {
                        Some(included) => expanded.extend(self.expand(included, depth + 1)?),
                        None => has_read_all = false,
                    }
                }
                if has_read_all {
                    continue;
                }
            }
            if ["http", "stream", "upstream", "server", "location"].contains(&directive.name.as_str())
                && let Some(block) = directive.block.take()
            {
                directive.block = Some(self.expand(block, depth + 1)?);
            }
            expanded.push(directive);
        }
        Ok(expanded)
    }

    fn read(&mut self, name: &str, depth: usize) -> Result<Option<Vec<Directive>>> {
        if depth >= MOST_DEPTH {
            bail!("{name} is included more than {MOST_DEPTH} deep; does it include itself?");
        }
        let Some(text) = self.source.text(name) else { return Ok(None) };
        self.files_read += 1;
        self.bytes_read += text.len() as u64;
        if self.files_read > MOST_FILES || self.bytes_read > limits::CONFIG_BYTES {
            bail!("the included files are too many or too large; give the file that holds the upstream");
        }
        syntax::parse(&text, Some(name)).at(name).map(Some)
    }
}
