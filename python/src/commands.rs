//! The commands. Each takes the arguments that a person would type.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use rustc_hash::FxHashMap;
use shardlab::Error;
use shardlab::ask::{Location, Notice};
use shardlab::embedded::{self, Reply};

use crate::tables::key_bytes;
use crate::worker::in_background;

/// Each is a sentence, and whether it is a warning.
type Notices = Vec<(String, bool)>;
/// The JSON, the text, the page and the notices.
type Forms = (String, String, String, Notices);

fn plain(notices: Vec<Notice>) -> Notices {
    notices.into_iter().map(|notice| (notice.text, notice.is_warning)).collect()
}

fn forms_of(Reply { json, text, page, notices }: Reply) -> Forms {
    (json, text, page, plain(notices))
}

#[pyfunction]
pub fn answer(py: Python, arguments: Vec<OsString>, progress: Bound<PyAny>) -> PyResult<Forms> {
    in_background(py, &progress, |watch| embedded::answer(arguments, watch)).map(forms_of)
}

/// These are the nodes that some keys are on, by number, so that each name becomes a Python string only once.
#[derive(Default)]
struct Found {
    names: Vec<String>,
    /// The number of each name, by its address.
    numbers: FxHashMap<usize, u32>,
    owners: Vec<Option<u32>>,
    /// It is empty unless copies are asked for.
    replicas: Vec<Vec<u32>>,
}

impl Found {
    fn number_of(&mut self, name: &str) -> u32 {
        *self.numbers.entry(name.as_ptr().addr()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() as u32 - 1
        })
    }

    fn add(&mut self, location: &Location) {
        let owner = location.node.map(|name| self.number_of(name));
        self.owners.push(owner);
        if let Some(replicas) = &location.replicas {
            let numbers = replicas.nodes.iter().map(|name| self.number_of(name)).collect();
            self.replicas.push(numbers);
        }
    }
}

#[pyfunction]
pub fn locate<'py>(
    py: Python<'py>,
    arguments: Vec<OsString>,
    keys: Option<Bound<'py, PyAny>>,
    progress: Bound<PyAny>,
) -> PyResult<(Bound<'py, PyList>, Notices)> {
    let keys = keys
        .map(|keys| {
            keys.try_iter()?.map(|key| Ok(key_bytes(&key?)?.into_owned())).collect::<PyResult<Vec<_>>>()
        })
        .transpose()?;
    let (found, notices) = in_background(py, &progress, |watch| {
        let (mut found, count) =
            (Found::default(), keys.as_ref().map_or(f64::INFINITY, |keys| keys.len() as f64));
        let notices = embedded::locate(arguments, keys, watch.clone(), |location| {
            if found.owners.len() % 4096 == 0 {
                watch("locating", found.owners.len() as f64 / count);
            }
            found.add(&location);
            Ok(())
        })?;
        Ok((found, notices))
    })?;
    let names: Vec<_> = found.names.iter().map(|name| PyString::new(py, name)).collect();
    let name_of = |&number: &u32| &names[number as usize];
    let list = if found.replicas.is_empty() {
        PyList::new(py, found.owners.iter().map(|owner| owner.as_ref().map(name_of)))
    } else {
        PyList::new(py, found.replicas.iter().map(|nodes| nodes.iter().map(name_of).collect::<Vec<_>>()))
    };
    Ok((list?, plain(notices)))
}

/// `json` is an experiment, with the fields of its file.
#[pyfunction]
pub fn run(
    py: Python,
    arguments: Vec<OsString>,
    json: Option<String>,
    progress: Bound<PyAny>,
) -> PyResult<(PathBuf, Vec<String>)> {
    in_background(py, &progress, move |watch| {
        let as_toml = |json: &str| {
            let fields: serde_json::Value =
                serde_json::from_str(json).map_err(|cause| Error::new(cause.to_string()))?;
            toml::to_string(&fields)
                .map_err(|cause| Error::new(format!("the experiment cannot be written as TOML: {cause}")))
        };
        embedded::run(arguments, json.as_deref().map(as_toml).transpose()?.as_deref(), watch)
    })
}

#[pyfunction]
pub fn merge(
    py: Python,
    shards: Vec<PathBuf>,
    out: PathBuf,
    charts: bool,
    progress: Bound<PyAny>,
) -> PyResult<PathBuf> {
    in_background(py, &progress, move |_| Ok(shardlab_lab::run::merge(&shards, &out, charts)?.0))
}

#[pyfunction]
pub fn open(py: Python, folder: PathBuf, progress: Bound<PyAny>) -> PyResult<Forms> {
    in_background(py, &progress, move |_| embedded::open(&folder)).map(forms_of)
}

#[pyfunction]
pub fn plot(py: Python, arguments: Vec<OsString>, progress: Bound<PyAny>) -> PyResult<String> {
    in_background(py, &progress, |_| embedded::plot(arguments))
}

/// Runs the whole command line, and returns its exit status.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>, progress: Bound<PyAny>) -> PyResult<u8> {
    let status = in_background(py, &progress, |_| Ok(embedded::command_line(arguments)))?;
    Ok((0..=u8::MAX).find(|&code| ExitCode::from(code) == status).unwrap_or(2))
}
