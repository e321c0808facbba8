//! The native module of the Python package. It holds no rule: it hands flags to the program's own commands, and
//! lets the library call Python's schemes and routes.

mod commands;
mod routes;
mod schemes;
mod tables;
mod worker;

use pyo3::prelude::*;

pyo3::create_exception!(
    shardlab,
    Error,
    pyo3::exceptions::PyException,
    "Bad input, with its cause and a way to mend it."
);

fn to_python(error: shardlab::Error) -> PyErr {
    Error::new_err(error.to_string())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::Error;
    #[pymodule_export]
    use super::commands::{answer, locate, main, merge, open, plot, run};
    #[pymodule_export]
    use super::routes::{Request, View, register_route};
    #[pymodule_export]
    use super::schemes::{KeyColumns, Node, register};
    #[pymodule_export]
    use super::tables::write_table;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
