//! Runs a call on threads of its own, while other Python threads go on.

use std::{
    num::NonZeroUsize,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Sender},
    },
    time::Duration,
};

use caloscope::{Error, Progress, Result};
use pyo3::{
    exceptions::{PyOSError, PyRuntimeError},
    prelude::*,
};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{exception, with_keywords};

/// How long Ctrl-C may go unheard.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// A call takes a pool from here, so it starts no thread and never waits for another call's work.
/// Only a thread that holds the interpreter locks this, so a fork never finds it locked.
static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

struct Pool {
    threads: Option<NonZeroUsize>,
    /// A forked process has its parent's pools, but not their threads.
    process: u32,
    workers: ThreadPool,
}

enum Message<T> {
    Note(String),
    /// Without a result, the work has panicked.
    Ended(Option<Result<T>>),
}

struct Reporter<T> {
    messages: Sender<Message<T>>,
    is_interrupted: AtomicBool,
}

impl<T: Send> Progress for Reporter<T> {
    fn start(&self, _: &str, _: Option<u64>) {}

    fn reach(&self, _: u64) -> Result<()> {
        if self.is_interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn note(&self, line: &str) {
        // The receiver outlives the work, so this cannot fail.
        let _ = self.messages.send(Message::Note(with_keywords(line)));
    }
}

/// The calling thread only waits, logs the notes and listens for signals, since Python hears those on no other.
pub fn run<T: Send>(
    py: Python,
    threads: Option<NonZeroUsize>,
    work: impl FnOnce(&dyn Progress) -> Result<T> + Send,
) -> PyResult<T> {
    let pool = take_pool(threads)?;
    let outcome: PyResult<_> = py.detach(|| {
        let (messages, inbox) = mpsc::channel();
        let reporter = Reporter { messages, is_interrupted: AtomicBool::new(false) };
        pool.workers.in_place_scope(|scope| {
            scope.spawn(|_| {
                let result = panic::catch_unwind(AssertUnwindSafe(|| work(&reporter)));
                let _ = reporter.messages.send(Message::Ended(result.ok()));
            });
            loop {
                let note = match inbox.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(Message::Ended(result)) => return Ok(result),
                    Ok(Message::Note(note)) => Some(note),
                    Err(_) => None,
                };
                Python::attach(|py| note.map_or(Ok(()), |note| log(py, &note)).and_then(|()| py.check_signals()))
                    .inspect_err(|_| reporter.is_interrupted.store(true, Ordering::Relaxed))?;
            }
        })
    });
    IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner).push(pool);
    let result = outcome?.ok_or_else(|| PyRuntimeError::new_err("caloscope has a fault. Please report it"))?;
    result.map_err(|error| exception(py, error))
}

fn take_pool(threads: Option<NonZeroUsize>) -> PyResult<Pool> {
    let process = process::id();
    let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(place) = idle.iter().rposition(|pool| pool.threads == threads && pool.process == process) {
        return Ok(idle.remove(place));
    }
    let workers = ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build();
    Ok(Pool { threads, process, workers: workers.map_err(|error| PyOSError::new_err(error.to_string()))? })
}

fn log(py: Python, note: &str) -> PyResult<()> {
    py.import("logging")?.call_method1("getLogger", ("caloscope",))?.call_method1("info", (note,)).map(drop)
}
