//! Events in files or arrays, with the options that all calls share.

use std::{fmt::Display, num::NonZeroUsize, path::PathBuf};

use caloscope::{
    Collector, Progress, Result, Target,
    reading::{self, Input},
};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    errors::{exception, with_keywords, wrong_value},
    running::run,
    tables::{Buffers, FileOrTable, buffers},
};

#[pyclass(frozen, module = "caloscope._native")]
pub struct Source {
    pub events: caloscope::Source,
    threads: Option<NonZeroUsize>,
    force: bool,
}

/// A result as JSON, and in words.
pub type Summary = (String, String);

#[pymethods]
impl Source {
    /// Each input may have a class. `layout` holds the keys of a reading file as JSON, and `reading` is such a file.
    /// The `own` reading file takes precedence over both.
    #[new]
    fn new(
        py: Python,
        inputs: Vec<(FileOrTable, Option<String>)>,
        layout: &str,
        files: [Option<PathBuf>; 4],
        threads: Option<NonZeroUsize>,
        force: bool,
    ) -> PyResult<Self> {
        let [reading, truth, labels, own] = files;
        let source = || {
            let files = inputs.into_iter().map(|(input, class)| Ok(Input { class, ..input.into_input()? }));
            let shared = reading.as_deref().map(reading::Options::read).transpose()?;
            let own = own.as_deref().map(reading::Options::read).transpose()?;
            let options = own.unwrap_or_default().or(reading_options(layout)?).or(shared.unwrap_or_default());
            Ok(caloscope::Source { files: files.collect::<Result<_>>()?, truth, labels, ..options.source()? })
        };
        Ok(Self { events: source().map_err(|error| exception(py, error))?, threads, force })
    }
}

impl Source {
    pub fn target(&self, path: PathBuf) -> Target {
        Target { path, force: self.force }
    }

    /// Runs work on the events with the threads that were asked for.
    pub fn run<T: Send>(&self, py: Python, work: impl FnOnce(&dyn Progress) -> Result<T> + Send) -> PyResult<T> {
        run(py, self.threads, work)
    }

    /// Runs work that writes a table.
    pub fn collect<T>(
        &self,
        py: Python,
        work: impl FnOnce(&Collector, &dyn Progress) -> Result<T> + Send,
    ) -> PyResult<Buffers> {
        let collector = Collector::default();
        self.run(py, |progress| work(&collector, progress).map(|_| self.note_skipped(progress)))?;
        Ok(buffers(py, &collector))
    }

    /// Adds what reading has passed over to a result, and tells of it.
    pub fn summary(&self, result: &(impl Serialize + Display), progress: &dyn Progress) -> Result<Summary> {
        #[derive(Serialize)]
        struct WithSkipped<'a, T> {
            #[serde(flatten)]
            result: &'a T,
            #[serde(skip_serializing_if = "reading::Skipped::is_empty")]
            skipped: reading::Skipped,
        }
        self.note_skipped(progress);
        let json = serde_json::to_string(&WithSkipped { result, skipped: self.events.skip_log.skipped() });
        Ok((json.map_err(std::io::Error::from)?, with_keywords(&result.to_string())))
    }

    fn note_skipped(&self, progress: &dyn Progress) {
        self.events.skip_log.notes().iter().for_each(|note| progress.note(note));
    }
}

/// Each is parsed by itself, so that an error can name it.
fn reading_options(layout: &str) -> Result<reading::Options> {
    let layout: Map<String, Value> = serde_json::from_str(layout).map_err(std::io::Error::from)?;
    layout.into_iter().try_fold(reading::Options::default(), |options, (name, value)| {
        let option = serde_json::from_value(json!({ &name: value })).map_err(|cause| wrong_value(&name, cause))?;
        Ok(options.or(option))
    })
}
