//! Chooses a classical method's settings on the validation events.

use caloscope_core::{Geometry, Result};
use caloscope_task::{
    Options, Recipe, Task,
    model::ModelFile,
    train::{Cost, TrainingRun, training_identity},
};

use super::{Mixing, events::TrainingEvents};
use crate::{ClassicalMethod, EventWithPhotons, FindClusters, wall::flat_wall};

/// Tuning takes no more, since it runs a hundred times over them.
const TUNING_EVENTS: usize = 2_000;

pub struct TuningRecipe {
    pub method: &'static ClassicalMethod,
    /// Without files, how many events to mix. A tenth of them tune.
    pub events: Option<usize>,
}

impl TuningRecipe {
    pub fn new(method: &'static ClassicalMethod, mut options: Options) -> Result<Self> {
        let events = Mixing::take_events(&mut options)?;
        options.finish(method.name).map(|()| Self { method, events })
    }
}

impl Recipe for TuningRecipe {
    fn task(&self) -> &'static dyn Task {
        &FindClusters
    }

    fn model_name(&self) -> &str {
        self.method.name
    }

    fn settings(&self) -> Options {
        Options::default().with("events", self.events)
    }

    fn identity(&self, geometry: &Geometry) -> Result<u64> {
        flat_wall(geometry, "tuning")?;
        training_identity(&self.settings(), &self.method.tuning_inputs())
    }

    fn cost(&self) -> Cost {
        Cost { training: 1e-4, inference: 5e-5 }
    }

    fn mixed_events(&self) -> Option<usize> {
        self.events
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn learns(&self) -> bool {
        false
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        let mixing = Mixing { events: self.events, vary: false };
        let TrainingEvents { detector, validation, mut record, .. } =
            mixing.open(run, 1, |geometry| self.identity(geometry))?;
        let count = record.provenance.validation_events.min(TUNING_EVENTS);
        record.provenance.validation_events = count;
        let events: Vec<EventWithPhotons> =
            (0..count).map(|number| validation(number, 0)).map(|event| (event.deposits, event.photons)).collect();
        run.progress.start(&format!("Tuning {}", self.method.name), None);
        let mut file = self.method.tune(&detector, &events, run.progress)?.model_file(detector.into())?;
        record.write_into(&mut file);
        Ok(file)
    }
}
