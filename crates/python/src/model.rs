//! A model that is opened once, and called from any thread.

use std::{num::NonZeroUsize, path::PathBuf};

use caloscope::{Collector, Event, Hit, REGISTRY, Selection};
use pyo3::prelude::*;

use crate::{
    errors::parse,
    running::run,
    source::{Source, Summary},
    tables::Buffers,
};

/// One event is too little work to share among threads.
const ONE_THREAD: Option<NonZeroUsize> = NonZeroUsize::new(1);

#[pyclass(frozen, module = "caloscope._native")]
pub struct Model(caloscope::Model);

#[pymethods]
impl Model {
    /// For the detector that the source names, if it does.
    #[new]
    #[pyo3(signature = (path, device, source = None))]
    fn new(py: Python, path: PathBuf, device: &str, source: Option<&Source>) -> PyResult<Self> {
        let detector = source.and_then(|source| source.events.detector.as_ref());
        run(py, None, |_| {
            let model = caloscope::Model::open_on(path, &parse("device", device)?)?;
            detector.into_iter().try_fold(model, caloscope::Model::for_detector).map(Self)
        })
    }

    #[staticmethod]
    fn built_in(py: Python, task: &str, source: &Source, device: &str) -> PyResult<Self> {
        let open = || caloscope::Model::built_in(REGISTRY.task(task)?, &source.events, &parse("device", device)?);
        source.run(py, |_| open().map(Self))
    }

    /// For the detector that the source or its events name.
    #[staticmethod]
    fn classical(py: Python, method: &str, source: &Source) -> PyResult<Self> {
        source.run(py, |_| match &source.events.detector {
            Some(detector) => caloscope::Model::classical(method, detector).map(Self),
            None => caloscope::Model::classical(method, source.events.showers(None)?.geometry()).map(Self),
        })
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn task(&self) -> &str {
        self.0.task().name()
    }

    #[getter]
    fn detector(&self) -> &str {
        self.0.detector().name()
    }

    #[getter]
    fn parameters(&self) -> usize {
        self.0.parameters()
    }

    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.runner().columns()
    }

    fn identify(&self, py: Python, source: &Source) -> PyResult<Buffers> {
        source.collect(py, |table, progress| caloscope::identify(&source.events, &self.0, table, progress))
    }

    /// What `identify` says of the whole run.
    fn composition(&self, py: Python, source: &Source) -> PyResult<Summary> {
        source.run(py, |progress| {
            source.summary(&caloscope::identify(&source.events, &self.0, &Collector::default(), progress)?, progress)
        })
    }

    /// The efficiency is in percent.
    fn keep(&self, py: Python, source: &Source, class: String, efficiency: f64) -> PyResult<Buffers> {
        let selection = Selection { model: &self.0, class, efficiency };
        source.collect(py, |table, progress| caloscope::keep(&source.events, &selection, table, progress))
    }

    /// The scores of all events, with a flag for those that `keep` gives.
    fn flag(&self, py: Python, source: &Source, class: String, efficiency: f64) -> PyResult<Buffers> {
        let selection = Selection { model: &self.0, class, efficiency };
        source.collect(py, |table, progress| caloscope::flag(&source.events, &selection, table, progress))
    }

    fn measure(&self, py: Python, source: &Source) -> PyResult<Buffers> {
        source.collect(py, |table, progress| caloscope::measure(&source.events, &self.0, table, progress))
    }

    fn cluster_crystals(&self, py: Python, source: &Source) -> PyResult<Buffers> {
        source.collect(py, |table, progress| caloscope::cluster_crystals(&source.events, &self.0, table, progress))
    }

    fn cluster(&self, py: Python, source: &Source) -> PyResult<Buffers> {
        source.collect(py, |table, progress| caloscope::cluster(&source.events, &self.0, table, progress))
    }

    /// The class, the probabilities, and whether the event is out of range.
    fn identify_event(&self, py: Python, hits: &[u8]) -> PyResult<(&str, Vec<f32>, Option<bool>)> {
        let scores = run(py, ONE_THREAD, |_| self.0.identify(&[event(hits)]))?.remove(0);
        Ok((scores.class, scores.probabilities, scores.out_of_range))
    }

    /// The energy, its error, and whether the event is out of range.
    fn measure_event(&self, py: Python, hits: &[u8]) -> PyResult<(f32, f32, bool)> {
        let found = run(py, ONE_THREAD, |_| self.0.measure(&[event(hits)]))?[0];
        Ok((found.energy, found.energy_error, found.out_of_range))
    }

    /// The clusters' numbers end to end, and whether the event is out of range.
    fn cluster_event(&self, py: Python, hits: &[u8]) -> PyResult<(Vec<f32>, Option<bool>)> {
        let found = run(py, ONE_THREAD, |_| self.0.cluster(&[event(hits)]))?.remove(0);
        Ok((found.clusters.into_iter().flat_map(|cluster| cluster.numbers()).collect(), found.out_of_range))
    }
}

/// The bytes are each hit's x, y, z, energy and time in single precision. An unknown time is NaN.
fn event(hits: &[u8]) -> Event {
    let hit = |words: &[[u8; 4]; 5]| {
        let [x, y, z, energy, time] = words.map(f32::from_ne_bytes);
        Hit { x, y, z, energy, time: time.is_finite().then_some(time) }
    };
    Event { hits: hits.as_chunks().0.as_chunks().0.iter().map(hit).collect(), ..Event::default() }
}
