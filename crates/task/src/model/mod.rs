//! A trained model: its file, what it learned from, and the task's own part that runs it.

mod file;
mod provenance;

use std::any::Any;

use caloscope_core::{Deposits, Error, Event, Geometry, Origin, Result};
use caloscope_dataset::{Shower, ShowerBatches, Source};
use caloscope_nn::{Epoch, Feature, Op};
use caloscope_report::{Reconstruction, Report};
pub use file::{Body, ModelFile, ModelHeader, from_network_error, to_json};
use indicatif::HumanCount;
pub use provenance::Provenance;

use crate::{
    Task, device::Device, export::Export, network_input::require_times, results::ResultTable, train::TrainingDetails,
};

/// The part of a trained model that only its task knows. Several threads may call it at once.
pub trait Runner: Any + Send + Sync {
    /// The names of the numbers that it gives, as its command writes them.
    fn columns(&self) -> Vec<String>;

    /// Those numbers for each event. An event without hits has no row.
    fn results(&self, events: &[&Deposits]) -> ResultTable;

    /// The same for a detector with the same cells, if its answers depend on the rest of that detector, such as its timing.
    fn for_detector(&self, _geometry: &Geometry) -> Option<Box<dyn Runner>> {
        None
    }

    /// Of a model that is no network.
    fn parameters(&self) -> usize {
        0
    }

    /// What to say of it after training, beyond its losses.
    fn details(&self) -> TrainingDetails {
        TrainingDetails::default()
    }

    /// Adds what is known of it alone to an evaluation, where it has this number.
    fn describe(&self, _name: &str, _number: usize, _report: &mut Report) -> Result<()> {
        Ok(())
    }

    /// What it makes of one event, for a display.
    fn depict(&self, deposits: &Deposits) -> Depiction;

    /// Whether it makes its network's input from the hits itself. It then exports with [`export_on_hits`](crate::export::export_on_hits).
    fn prepares_own_input(&self) -> bool {
        false
    }

    /// `file` is the one that it was opened from.
    fn export(&self, file: &ModelFile) -> Result<Export>;
}

#[derive(Default)]
pub struct Depiction {
    /// Follows the model's name, as in `finds 3 clusters`.
    pub words: Option<String>,
    pub reconstruction: Option<Reconstruction>,
}

pub struct TrainedModel {
    header: ModelHeader,
    seen: Vec<u64>,
    place: String,
    task: &'static dyn Task,
    runner: Box<dyn Runner>,
}

impl TrainedModel {
    pub fn new(task: &'static dyn Task, file: &ModelFile, device: &Device) -> Result<Self> {
        let runner = task.open(file, device)?;
        Ok(Self { header: file.header.clone(), seen: file.seen.clone(), place: file.place.clone(), task, runner })
    }

    /// Its architecture, such as `resnet`.
    pub fn name(&self) -> &str {
        &self.header.name
    }

    pub fn header(&self) -> &ModelHeader {
        &self.header
    }

    pub fn detector(&self) -> &Geometry {
        &self.header.detector
    }

    pub fn history(&self) -> &[Epoch] {
        &self.header.history
    }

    pub fn task(&self) -> &'static dyn Task {
        self.task
    }

    pub fn parameters(&self) -> usize {
        self.header.graph().map_or_else(|| self.runner.parameters(), caloscope_nn::Graph::parameters)
    }

    pub fn runner(&self) -> &dyn Runner {
        &*self.runner
    }

    /// The runner as the type that `task` gives it. It is an error if the model is for another task.
    pub fn runner_of<T: Runner>(&self, task: &dyn Task) -> Result<&T> {
        (&*self.runner as &dyn Any).downcast_ref().ok_or_else(|| self.wrong_task(task))
    }

    pub fn check_task(&self, task: &dyn Task) -> Result<()> {
        if self.task.name() == task.name() { Ok(()) } else { Err(self.wrong_task(task)) }
    }

    fn wrong_task(&self, wanted: &dyn Task) -> Error {
        Error::WrongTask(format!(
            "{} {}, but this needs a model that {}. Use it with `{}`",
            self.place,
            self.task.purpose(),
            wanted.purpose(),
            self.task.name()
        ))
    }

    pub fn check_detector(&self, events: &Geometry) -> Result<()> {
        if self.detector().matches(events) {
            return Ok(());
        }
        let ours = self.detector().name();
        let theirs = if ours == events.name() { "another geometry of that name" } else { events.name() };
        Err(Error::WrongDetector(format!(
            "{} was made for the detector {ours}, but the events are from {theirs}. \
             Give a «model» for theirs, which `caloscope train` makes{}",
            self.place,
            self.method_hint(events)
        )))
    }

    /// What `compute` gives for each shower, or the error of one that lacks the times which the model takes.
    pub fn checked_results<T>(&self, showers: &[Shower], compute: impl Fn(&[&Deposits]) -> Vec<T>) -> Vec<Result<T>> {
        let events: Vec<_> = showers.iter().map(|shower| &shower.deposits).collect();
        compute(&events)
            .into_iter()
            .zip(events)
            .map(|(result, deposits)| self.check_times(deposits).map(|()| result))
            .collect()
    }

    /// The same model for events of a detector with the same cells. A finder then uses that detector's response and timing.
    pub fn for_detector(mut self, geometry: &Geometry) -> Result<Self> {
        self.check_detector(geometry)?;
        if let Some(runner) = self.runner.for_detector(geometry) {
            self.runner = runner;
            self.header.detector = geometry.clone();
        }
        Ok(self)
    }

    /// Refuses an event without times, if the model's network takes them.
    pub fn check_times(&self, deposits: &Deposits) -> Result<()> {
        let lacks_times =
            deposits.pulses().is_none() && self.detector().detector().is_some_and(|own| own.timing().is_some());
        let takes_times = || self.header.graph().is_some_and(|graph| graph.has(Op::Points(Feature::Time)));
        if lacks_times && takes_times() { require_times(deposits) } else { Ok(()) }
    }

    /// Opens events for this model, and refuses those of another detector.
    pub fn showers_of(&self, source: &Source) -> Result<ShowerBatches> {
        source.showers(Some(self.detector())).map_err(|error| match error {
            Error::WrongDetector(message) => {
                let hint = source.showers(None).map(|showers| self.method_hint(showers.geometry()));
                Error::WrongDetector(message + &hint.unwrap_or_default())
            }
            other => other,
        })
    }

    fn method_hint(&self, events: &Geometry) -> String {
        let method = self.task.suggested_method(events);
        method.map(|method| format!(". A method such as «method={method}» needs no model")).unwrap_or_default()
    }

    /// Whether it was trained or tuned on this event, or on mixed events that share its library showers.
    pub fn has_seen(&self, event: &Event, origin: Option<&Origin>) -> bool {
        // Frozen showers are only small parts of an event, so events that share those are as good as independent.
        let mixes_events = self.detector().detector().is_some_and(|detector| detector.pileup().is_some());
        self.remembers(event) || (mixes_events && self.header.trained_on.may_share_showers(event, origin))
    }

    fn remembers(&self, event: &Event) -> bool {
        if self.seen.is_empty() {
            return false;
        }
        // With the model's own threshold, whatever the events are read with now.
        let deposits = self.detector().deposits(&event.hits).ok().filter(|deposits| !deposits.is_empty());
        deposits.is_some_and(|deposits| self.seen.binary_search(&self.detector().fingerprint(&deposits)).is_ok())
    }

    pub fn training_in_words(&self) -> String {
        let trained_on = &self.header.trained_on;
        if let Some(settings) = self.runner.details().settings {
            return match trained_on.validation_events {
                0 => format!("{settings}."),
                events => format!("{settings}, tuned on {} validation events.", HumanCount(events as u64)),
            };
        }
        let parameters = HumanCount(self.parameters() as u64);
        let events = HumanCount(trained_on.training_events as u64);
        if self.history().is_empty() {
            return format!("{parameters} parameters, fitted on {events} events.");
        }
        let kind = if trained_on.files.is_empty() { "freshly mixed events" } else { "events" };
        format!("{parameters} parameters, trained for {} epochs of {events} {kind}.", self.history().len())
    }
}
