//! A trained model, opened once and called on events in memory.

use std::{ops::Deref, path::Path};

use caloscope_cluster::{EventClusters, FindClusters, Finder};
use caloscope_core::{Context, Deposits, Event, Geometry, Result, refuse};
use caloscope_dataset::{Source, deposits_in_memory};
use caloscope_energy::{MeasureEnergy, Measurement, Meter};
use caloscope_pid::{Classifier, Identify, Scores};
use caloscope_task::{Task, TrainedModel, device::Device};

use crate::{REGISTRY, Samples};

/// Several threads may call it at once. Hits are in MeV and mm, and get the checks that a file's get.
///
/// ```
/// use caloscope::{Event, Hit, Model};
///
/// let model = Model::open("compact")?;
/// let track = (0..40).map(|layer| Hit::new(20.15, 20.15, 30.0 * layer as f32, 0.5));
/// let scores = model.identify(&[Event { hits: track.collect(), ..Event::default() }])?;
/// assert_eq!(scores[0].class, "muon");
/// # Ok::<(), caloscope::Error>(())
/// ```
pub struct Model(TrainedModel);

impl Model {
    /// A model file, or a built-in model by its name, such as `compact`, `energy` or `heatmap`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(path, &Device::default())
    }

    pub fn open_on(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        REGISTRY.open(path.as_ref(), device).map(Self)
    }

    /// The task's built-in model for the detector of these events. Where no finder is built in, a classical one that suits it.
    pub fn built_in(task: &dyn Task, source: &Source, device: &Device) -> Result<Self> {
        // Events that do not open without a detector may yet open with the model's.
        let geometry = source.detector.clone().or_else(|| source.peek().ok()?.0);
        REGISTRY.usual_model(task, geometry.as_ref(), device).map(Self)
    }

    /// The classifier that selects the events of a comparison: this file's, or else the built-in one for their detector.
    pub fn selecting(path: Option<&Path>, samples: &Samples, device: &Device) -> Result<Self> {
        match path {
            Some(path) => Self::open_on(path, device),
            None => REGISTRY.usual_model(&Identify, samples.detector()?.as_ref(), device).map(Self),
        }
    }

    /// The same model for events in memory from a detector with the same cells. A finder then uses that detector's timing.
    ///
    /// ```
    /// use caloscope::{Event, Hit, Model};
    ///
    /// let model = Model::open("heatmap")?.for_detector(&"bgo-timed".parse()?)?;
    /// let hits = [20.0, 90.0].map(|time| Hit { time: Some(time), ..Hit::new(0.0, 0.0, 0.0, 200.0 - time) });
    /// let found = model.cluster(&[Event { hits: hits.into(), ..Event::default() }])?;
    /// assert_eq!(Vec::from_iter(found[0].clusters.iter().map(|cluster| cluster.time)), [Some(20.0), Some(90.0)]);
    /// # Ok::<(), caloscope::Error>(())
    /// ```
    pub fn for_detector(self, detector: &Geometry) -> Result<Self> {
        self.0.for_detector(detector).map(Self)
    }

    /// A finder that needs no training, such as `radius,seed=10MeV,radius=50mm`.
    pub fn classical(method: &str, detector: &Geometry) -> Result<Self> {
        REGISTRY.method(method, detector).map(Self)
    }

    pub fn classifier(&self) -> Result<&Classifier> {
        self.runner_of(&Identify)
    }

    pub fn meter(&self) -> Result<&Meter> {
        self.runner_of(&MeasureEnergy)
    }

    pub fn finder(&self) -> Result<&Finder> {
        self.runner_of(&FindClusters)
    }

    fn deposits(&self, events: &[Event]) -> Result<Vec<Deposits>> {
        let deposits = deposits_in_memory(events, self.detector())?;
        for (event, deposits) in events.iter().zip(&deposits) {
            self.check_times(deposits).at(format_args!("event {}", event.number))?;
        }
        Ok(deposits)
    }

    /// Each event's class and probabilities.
    pub fn identify(&self, events: &[Event]) -> Result<Vec<Scores<'_>>> {
        let classifier = self.classifier()?;
        let deposits = self.deposits(events)?;
        let scores = classifier.scores(&deposits.iter().collect::<Vec<_>>());
        check_finite(events, scores.iter().map(|scores| scores.probabilities.iter().copied()))?;
        Ok(scores)
    }

    /// Each event's energy, with its error.
    pub fn measure(&self, events: &[Event]) -> Result<Vec<Measurement>> {
        let meter = self.meter()?;
        let found = meter.measurements(&self.deposits(events)?.iter().collect::<Vec<_>>());
        check_finite(events, found.iter().map(|found| [found.energy, found.energy_error].into_iter()))?;
        Ok(found)
    }

    /// Each event's clusters.
    ///
    /// ```
    /// use caloscope::{Event, Hit, Model};
    ///
    /// let model = Model::classical("island,scale=1", &"bgo".parse()?)?;
    /// let hits = [(0.0, 180.0), (20.0, 20.0)].map(|(x, energy)| Hit::new(x, 0.0, 0.0, energy));
    /// let found = model.cluster(&[Event { hits: hits.into(), ..Event::default() }])?;
    /// assert_eq!(found[0].clusters[0].energy, 200.0);
    /// # Ok::<(), caloscope::Error>(())
    /// ```
    pub fn cluster(&self, events: &[Event]) -> Result<Vec<EventClusters>> {
        let finder = self.finder()?;
        let deposits = deposits_in_memory(events, self.detector())?;
        let found = finder.clusters(&deposits.iter().collect::<Vec<_>>());
        check_finite(events, found.iter().map(|found| found.clusters.iter().flat_map(|cluster| cluster.numbers())))?;
        Ok(found)
    }
}

fn check_finite(events: &[Event], results: impl Iterator<Item = impl Iterator<Item = f32>>) -> Result<()> {
    for (event, mut numbers) in events.iter().zip(results) {
        if !numbers.all(f32::is_finite) {
            refuse!("event {}: its energies are so large that the network overflows. Check their unit", event.number);
        }
    }
    Ok(())
}

impl Deref for Model {
    type Target = TrainedModel;
    fn deref(&self) -> &TrainedModel {
        &self.0
    }
}
