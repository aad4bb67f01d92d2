//! The library, for the Python package around it. That package has the signatures, and turns arrays into columns and back.
//!
//! | Module | Job |
//! |---|---|
//! | `errors` | exceptions, and options as Python spells them |
//! | `running` | a call's threads, notes and Ctrl-C |
//! | `tables`, `source` | columns in and out, and how events are read |
//! | `model` | a model that is opened once |
//! | `commands`, `farm` | the calls that take a whole sample |
//! | `network` | the network builder |

mod commands;
mod errors;
mod farm;
mod model;
mod network;
mod running;
mod source;
mod tables;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        commands::{calibrate, compare, display, evaluate, export, inspect, read, simulate, study, train, variables},
        errors::with_keywords,
        model::Model,
        network::Builder,
        source::Source,
    };

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>, program: Vec<OsString>) -> u8 {
        py.detach(|| caloscope::cli::main(arguments, program))
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
