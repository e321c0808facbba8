//! Routes that are written in Python.

use std::sync::Arc;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use shardlab::Route;

use crate::schemes::{kept_for_good, nodes_of};
use crate::worker::abandon;
use crate::{Error, to_python};

/// Every such route has this option, since a key's candidates must be found before Python is called.
const CANDIDATES: (&str, &str) = ("d", "2");

/// One read of one key.
#[pyclass(frozen, get_all, module = "shardlab")]
pub struct Request {
    /// The key's text.
    key: String,
    /// The key's number. Keys are numbered from 0 with no gaps.
    number: u32,
    /// Its size, or 0 where that is not known.
    bytes: u64,
    /// The index of its owner, unless that is down.
    owner: Option<usize>,
    /// Those of the owners of KEY, KEY#1 and so on that are up; `d` are tried.
    candidates: Vec<usize>,
    /// Up to `d` distinct nodes that are up, in the order of the key's copies.
    copies: Vec<usize>,
}

/// The cluster just before a request. Nodes are named by their index in `nodes`.
#[pyclass(frozen, module = "shardlab")]
pub struct View {
    /// All the nodes, with those that are down.
    #[pyo3(get)]
    nodes: Py<PyTuple>,
    /// The served and the open requests of each.
    counts: Vec<(u64, u64)>,
}

#[pymethods]
impl View {
    /// How many requests the node has been given so far.
    fn served(&self, node: usize) -> PyResult<u64> {
        Ok(self.counts_of(node)?.0)
    }

    /// How many of the `in_flight` - 1 requests before this one the node was given.
    fn open(&self, node: usize) -> PyResult<u64> {
        Ok(self.counts_of(node)?.1)
    }
}

impl View {
    fn counts_of(&self, node: usize) -> PyResult<(u64, u64)> {
        self.counts
            .get(node)
            .copied()
            .ok_or_else(|| PyIndexError::new_err(format!("there is no node {node}")))
    }
}

struct PythonRoute {
    choose: Py<PyAny>,
    candidates: usize,
    /// The nodes as Python has them, and as they were when that was made.
    nodes: Option<(Py<PyTuple>, shardlab::Cluster)>,
}

/// Each run, and the same run without a change, must have state of its own.
impl Clone for PythonRoute {
    fn clone(&self) -> Self {
        let copied =
            Python::attach(|py| Ok(py.import("copy")?.call_method1("deepcopy", (&self.choose,))?.unbind()));
        Self {
            choose: copied.unwrap_or_else(|error| abandon(error)),
            candidates: self.candidates,
            nodes: None,
        }
    }
}

impl PythonRoute {
    fn ask(
        &mut self,
        py: Python,
        request: shardlab::Request,
        view: &shardlab::View,
    ) -> PyResult<Option<usize>> {
        // The cluster that is kept holds on to its list, so no other can have that address.
        let nodes = match &self.nodes {
            Some((nodes, cluster)) if std::ptr::eq(cluster.nodes(), view.nodes()) => nodes,
            _ => {
                &self
                    .nodes
                    .insert((PyTuple::new(py, nodes_of(view.nodes()))?.unbind(), view.cluster().clone()))
                    .0
            }
        };
        let counts = (0..view.nodes().len()).map(|node| (view.served(node), view.open(node))).collect();
        let request = Request {
            key: String::from_utf8_lossy(view.key(request)).into_owned(),
            number: request.key,
            bytes: request.bytes,
            owner: view.owner(request),
            candidates: view.candidates(request, self.candidates),
            copies: view.copies(request, self.candidates),
        };
        let chosen = self.choose.bind(py).call1((request, View { nodes: nodes.clone_ref(py), counts }))?;
        chosen.extract().or_else(|_| {
            Err(Error::new_err(format!(
                "the route returned {}; return the index of a node, from 0, or None",
                chosen.repr()?
            )))
        })
    }
}

impl Route for PythonRoute {
    fn choose(&mut self, request: shardlab::Request, view: &shardlab::View) -> Option<usize> {
        Python::attach(|py| self.ask(py, request, view)).unwrap_or_else(|error| abandon(error))
    }
}

/// `build` takes the text of each option, and returns the function that chooses.
#[pyfunction]
pub fn register_route(name: String, options: Vec<(String, String)>, build: Py<PyAny>) -> PyResult<()> {
    let (name, mut options): (&'static str, _) = (name.leak(), kept_for_good(options));
    let own_names: Arc<[&str]> = options.iter().map(|&(option, _)| option).collect();
    if !own_names.contains(&CANDIDATES.0) {
        options.push(CANDIDATES);
    }
    shardlab_core::replay::unregister_route(name);
    shardlab::register_route(name, &options, move |values| {
        let texts: Vec<String> =
            own_names.iter().map(|option| values.get(option)).collect::<Result<_, _>>()?;
        let choose = Python::attach(|py| build.call1(py, (texts,))).unwrap_or_else(|error| abandon(error));
        Ok(PythonRoute { choose, candidates: values.get::<u8>(CANDIDATES.0)?.into(), nodes: None })
    })
    .map_err(to_python)
}
