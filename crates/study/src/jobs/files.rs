//! The files that a study's jobs hand to each other.

use caloscope_core::{Event, Geometry, Result};
use caloscope_dataset::Source;
use caloscope_io::{EventWriter, Field, Header, Target};
use caloscope_task::{Registry, TrainedModel, device::Device};
use caloscope_workflow::{JobId, Outcome};

/// What a job has from the program that runs it.
pub struct Environment {
    pub registry: &'static Registry,
    pub device: Device,
}

pub type JobContext<'a> = caloscope_workflow::JobContext<'a, Environment>;

pub const EVENTS: &str = "events.parquet";
/// A fair draw of the training events, to time models on.
pub const EXCERPT: &str = "excerpt.parquet";
pub const MODEL: &str = "model.safetensors";
pub const RESULTS: &str = "results.safetensors";
/// Every job that counts or measures something writes its figures here.
pub const FIGURES: &str = "figures.json";

/// The events that an earlier job wrote.
pub fn events_of(job: &JobId, detector: &Geometry, context: &JobContext) -> Source {
    Source { detector: Some(detector.clone()), ..Source::of([context.input(job, EVENTS)]) }
}

/// Writes events that all have a class, or will be given one.
pub fn write_events(events: &[Event], header: &Header, target: &Target) -> Result<()> {
    let mut writer = EventWriter::create(target.file(&[])?, header)?;
    writer.expect([Field::Class]);
    writer.write(events)?;
    writer.finish()
}

/// The model that an earlier job trained.
pub fn model_of(training: &JobId, context: &JobContext) -> Result<TrainedModel> {
    let Environment { registry, device } = context.environment;
    registry.open(&context.input(training, MODEL), device)
}

/// Works with the model of an earlier job. If its training failed, this job fails the same way.
pub fn with_model(
    training: &JobId,
    context: &JobContext,
    work: impl FnOnce(TrainedModel) -> Result<()>,
) -> Result<Outcome> {
    let outcome = context.outcome(training)?;
    if outcome == Outcome::Done {
        work(model_of(training, context)?)?;
    }
    Ok(outcome)
}
