//! Runs caloscope's commands within a Python process. The package around it turns arrays into files and back.

use std::{
    ffi::OsString,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use caloscope::{Error, Progress, cli};
use pyo3::{
    exceptions::{PyOSError, PyRuntimeError, PyValueError},
    prelude::*,
};

/// How long Ctrl-C may go unheard.
const PATIENCE: Duration = Duration::from_millis(50);

struct Watcher {
    notes: Sender<String>,
    is_interrupted: AtomicBool,
}

impl Progress for Watcher {
    fn start(&self, _: &str, _: Option<u64>) {}

    fn reach(&self, _: u64) -> caloscope::Result<()> {
        if self.is_interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn note(&self, line: &str) {
        // Nobody listens only once the call has ended.
        let _ = self.notes.send(line.to_owned());
    }
}

/// The work has a thread of its own, since only Python's main thread hears signals.
#[pyfunction]
fn call(py: Python, arguments: Vec<OsString>, program: Vec<OsString>, note: Py<PyAny>) -> PyResult<String> {
    py.detach(|| {
        let (notes, inbox) = mpsc::channel();
        let watcher = Watcher { notes, is_interrupted: AtomicBool::new(false) };
        let (mut raised, (ended, end)) = (Ok(()), mpsc::channel::<()>());
        let outcome = thread::scope(|scope| {
            let work = scope.spawn(|| {
                let _ended = ended;
                cli::call(arguments, program, &watcher)
            });
            let mut is_running = true;
            while is_running && raised.is_ok() {
                is_running = end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout);
                raised = Python::attach(|py| {
                    inbox.try_iter().try_for_each(|line| note.call1(py, (line,)).map(drop))?;
                    py.check_signals()
                });
            }
            watcher.is_interrupted.store(true, Ordering::Relaxed);
            work.join()
        });
        raised?;
        outcome.map_err(|_| PyRuntimeError::new_err("caloscope has a fault. Please report it"))?.map_err(|error| {
            match error {
                Error::System(message) => PyOSError::new_err(message),
                error => PyValueError::new_err(error.to_string()),
            }
        })
    })
}

#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, program: Vec<OsString>) -> u8 {
    py.detach(|| cli::main(arguments, program))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(call, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
