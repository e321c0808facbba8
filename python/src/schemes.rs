//! Schemes that are written in Python.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use shardlab::{AllKeys, Setup};

use crate::worker::abandon;
use crate::{Error, to_python};

/// One server, shard or partition.
#[pyclass(frozen, get_all, module = "shardlab")]
pub struct Node {
    /// What identifies it, usually host:port.
    name: String,
    /// Its capacity, relative to the others.
    weight: f64,
    /// False if it is configured but down.
    up: bool,
    /// The rack or zone that it fails with.
    zone: Option<String>,
}

#[pymethods]
impl Node {
    fn __repr__(&self) -> String {
        format!(
            "Node({:?}, weight={}, up={})",
            self.name,
            self.weight,
            if self.up { "True" } else { "False" }
        )
    }
}

pub fn nodes_of(nodes: &[shardlab::Node]) -> Vec<Node> {
    nodes
        .iter()
        .map(|node| Node {
            name: node.name.clone(),
            weight: node.weight,
            up: node.up,
            zone: node.zone.clone(),
        })
        .collect()
}

/// The bytes of the arrays that a scheme is given. Most schemes use only the hashes, so the others are made on demand.
#[pyclass(frozen)]
pub struct KeyColumns {
    #[pyo3(get)]
    hashes: Py<PyBytes>,
    count: usize,
    requests: Option<Arc<Vec<u64>>>,
    are_shares: bool,
    bytes: Option<Arc<Vec<u64>>>,
}

#[pymethods]
impl KeyColumns {
    fn requests<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        array_of(py, &self.with_keys(|keys| keys.requests()), f64::to_ne_bytes)
    }

    fn sizes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        array_of(py, &self.with_keys(|keys| keys.bytes()), f64::to_ne_bytes)
    }
}

impl KeyColumns {
    /// Only the count of the hashes matters to `read`.
    fn with_keys(&self, read: impl Fn(&AllKeys) -> Vec<f64>) -> Vec<f64> {
        let hashes = vec![0; self.count];
        read(&AllKeys {
            hashes: &hashes,
            requests: self.requests.as_ref(),
            are_shares: self.are_shares,
            bytes: self.bytes.as_ref(),
        })
    }
}

fn array_of<'py, T: Copy>(
    py: Python<'py>,
    values: &[T],
    bytes_of: impl Fn(T) -> [u8; 8],
) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, 8 * values.len(), |bytes| {
        for (place, &value) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
            *place = bytes_of(value);
        }
        Ok(())
    })
}

/// The library keeps the names of what is registered for as long as the process lasts.
pub fn kept_for_good(options: Vec<(String, String)>) -> Vec<(&'static str, &'static str)> {
    options.into_iter().map(|(name, default)| (&*name.leak(), &*default.leak())).collect()
}

/// `place` takes the nodes, the keys and the text of each option, and returns the bytes of 64-bit indices.
/// It takes the place of any scheme that was registered under `name`, so that a notebook's cell can be run again.
#[pyfunction]
pub fn register(name: String, options: Vec<(String, String)>, place: Py<PyAny>) -> PyResult<()> {
    let (name, options): (&'static str, _) = (name.leak(), kept_for_good(options));
    let names: Vec<&str> = options.iter().map(|&(option, _)| option).collect();
    let call = move |py: Python, setup: &Setup, keys: &AllKeys| -> PyResult<Vec<usize>> {
        let values: Vec<String> =
            names.iter().map(|option| setup.option(option)).collect::<Result<_, _>>().map_err(to_python)?;
        let columns = KeyColumns {
            hashes: array_of(py, keys.hashes, u64::to_ne_bytes)?.unbind(),
            count: keys.hashes.len(),
            requests: keys.requests.cloned(),
            are_shares: keys.are_shares,
            bytes: keys.bytes.cloned(),
        };
        let returned = place.call1(py, (nodes_of(setup.cluster().nodes()), columns, values))?;
        let indices: &[[u8; 8]] = returned.cast_bound::<PyBytes>(py)?.as_bytes().as_chunks().0;
        let nodes = setup.cluster().nodes().len();
        if indices.len() != keys.hashes.len() {
            let (given, needed) = (indices.len(), keys.hashes.len());
            return Err(Error::new_err(format!(
                "the scheme `{name}` returned an array of length {given} for {needed} keys; return one index for each key"
            )));
        }
        let owners: Vec<usize> = indices.iter().map(|&bytes| i64::from_ne_bytes(bytes) as usize).collect();
        match owners.iter().find(|&&owner| owner >= nodes) {
            Some(&wrong) => Err(Error::new_err(format!(
                "the scheme `{name}` returned the index {}; the {nodes} nodes are numbered from 0",
                wrong as i64
            ))),
            None => Ok(owners),
        }
    };
    shardlab_core::scheme::unregister(name);
    shardlab::register_load_aware(name, &options, move |setup, keys| {
        Python::attach(|py| call(py, setup, keys)).unwrap_or_else(|error| abandon(error))
    })
    .map_err(to_python)
}
