//! The files of keys that a user names.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use shardlab_core::error::{Context, Result, bail};
use shardlab_core::input::{self, is_standard_input, name_of};
use shardlab_core::notice::Notices;
use shardlab_core::workload::file::{
    Batch, Dialect, FileSummary, Keeping, KeyCounter, KeySet, Proxy, in_reading_order, scan,
};

use crate::sniff::{self, Flag};

/// This is told the bytes read so far, and the size of all the files, in which a pipe counts as 0.
pub type OnProgress = Arc<dyn Fn(u64, u64) + Send + Sync>;

type Watch<'a> = &'a mut dyn FnMut(&Batch) -> Result<()>;

/// Key files are lists, tables, logs or traces: plain, gzip or zstd.
#[derive(Clone, Default)]
pub struct KeyFiles {
    /// The files. `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// A key format with its options, where the files do not tell.
    pub format: Option<String>,
    /// Whether to count broken rows and go on.
    pub skip_bad_rows: bool,
    /// This is called as the files are read.
    pub on_progress: Option<OnProgress>,
}

impl KeyFiles {
    /// Returns the distinct keys with their weights. `watch` is shown the rows, with their times if it `needs_times`.
    #[doc(hidden)]
    pub fn count(
        &self,
        proxy: Option<&Arc<Proxy>>,
        needs_times: bool,
        keeping: Keeping,
        mut watch: Option<Watch>,
        notices: &mut Notices,
    ) -> Result<KeySet> {
        let mut counter = KeyCounter::new(keeping);
        let names: Vec<String> = self.paths.iter().map(|path| name_of(path)).collect();
        let dialect = self.dialect(proxy)?.reading_times(needs_times);
        for (name, input) in in_reading_order(self.open()?, &dialect) {
            counter.set_place_of_file(names.iter().position(|other| *other == name).unwrap_or(0));
            match &mut watch {
                Some(watch) => counter.read_and_watch(&name, input, &dialect, watch).at(&name)?,
                None => counter.read(&name, input, &dialect).at(&name)?,
            }
        }
        let mut keys = counter.finish().at(names.join(", "))?;
        keys.files.sort_by_key(|file| names.iter().position(|name| *name == file.name));
        for file in &keys.files {
            warn_of(&file.name, file, notices);
            if keys.doubts.is_empty() && file.could_be_loads() {
                let advice = "if these rows are the measured loads of nodes, not keys, give the file to `shardlab check --loads`";
                notices.warn(format_args!("{}: {advice}", file.name));
            }
        }
        if !keys.doubts.is_empty() {
            notices.warn(keys.doubts.join(" "));
        }
        Ok(keys)
    }

    /// Streams the keys in order, with their repeats.
    #[doc(hidden)]
    pub fn for_each(
        &self,
        proxy: Option<&Arc<Proxy>>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
        notices: &mut Notices,
    ) -> Result<()> {
        let dialect = self.dialect(proxy)?;
        for (name, input) in self.open()? {
            let summary =
                scan(input, &dialect, |batch| batch.iter().try_for_each(|row| visit(row.0))).at(&name)?;
            warn_of(&name, &summary, notices);
        }
        Ok(())
    }

    fn dialect(&self, proxy: Option<&Arc<Proxy>>) -> Result<Dialect> {
        let format = self.format.as_deref().unwrap_or("auto");
        let mut dialect =
            Dialect::from_flags(format, self.skip_bad_rows).at("--keys-format")?.under_proxy(proxy);
        dialect.refuse_other_kinds = |text| sniff::refuse_other_kinds(text, Flag::Keys);
        Ok(dialect)
    }

    /// Returns each file with its name, in the order given.
    fn open(&self) -> Result<Vec<(String, Box<dyn Read>)>> {
        let sizes =
            self.paths.iter().filter(|path| !is_standard_input(path)).filter_map(|path| path.metadata().ok());
        let size = sizes.map(|file| file.len()).sum();
        let done = Rc::new(Cell::new(0));
        let mut seen = HashSet::new();
        let mut files: Vec<(String, Box<dyn Read>)> = Vec::new();
        for path in &self.paths {
            if !seen.insert(path.canonicalize().unwrap_or(path.clone())) {
                bail!("--keys names {} twice, which would double its requests; keep one", path.display());
            }
            let name = name_of(path);
            if name.parse::<f64>().is_ok() && !path.exists() {
                bail!("--keys names a file; for generated keys use --workload uniform:keys={name}");
            }
            let input = input::open(path).at(&name)?;
            files.push((
                name,
                Box::new(Watched { input, done: done.clone(), size, on_progress: self.on_progress.clone() }),
            ));
        }
        Ok(files)
    }
}

fn warn_of(name: &str, file: &FileSummary, notices: &mut Notices) {
    for warning in file.routing.reservations.iter().chain(&file.warnings) {
        notices.warn(format_args!("{name}: {warning}"));
    }
}

/// A watched input is one of several, which together have `size` bytes.
struct Watched {
    input: Box<dyn Read>,
    done: Rc<Cell<u64>>,
    size: u64,
    on_progress: Option<OnProgress>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.done.update(|done| done + length as u64);
        if let Some(on_progress) = &self.on_progress {
            on_progress(self.done.get(), self.size);
        }
        Ok(length)
    }
}
