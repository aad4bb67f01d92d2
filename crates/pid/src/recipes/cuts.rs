//! Sets a trained classifier's working points anew, and leaves the rest of it as it is.

use std::sync::Arc;

use caloscope_core::{Geometry, Result};
use caloscope_task::{
    Options, Recipe, Task,
    device::Device,
    model::ModelFile,
    train::{Cost, Splits, TrainingRun, training_identity},
};

use super::labels;
use crate::{Classifier, Cut, Identify, LabelledShower, classifier::WORKING_POINTS};

pub struct CutRecipe {
    pub model: Arc<ModelFile>,
}

pub fn store_cuts(file: &mut ModelFile, validation: &[LabelledShower], device: &Device) -> Result<()> {
    let cuts = Cut::all(&Classifier::open(file, device)?, validation);
    file.header.set_task_key(WORKING_POINTS, &cuts)
}

impl Recipe for CutRecipe {
    fn task(&self) -> &'static dyn Task {
        &Identify
    }

    fn model_name(&self) -> &str {
        &self.model.header.name
    }

    fn settings(&self) -> Options {
        Options::default().with("working_points_only", true)
    }

    fn identity(&self, _: &Geometry) -> Result<u64> {
        training_identity(&self.settings(), &self.model.header)
    }

    fn cost(&self) -> Cost {
        Cost { training: Cost::USUAL.inference, ..Cost::USUAL }
    }

    fn learns(&self) -> bool {
        false
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        run.protect(&self.model)?;
        let showers = run.source.showers(Some(&self.model.header.detector))?;
        let (_, Splits { validation, mut record, .. }) = labels::read(run, showers, Some(&self.model))?;
        let mut file = ModelFile::clone(&self.model);
        store_cuts(&mut file, &validation, &run.settings.device)?;
        record.merge_provenance(&self.model);
        record.provenance.training_events = self.model.header.trained_on.training_events;
        record.write_into(&mut file);
        Ok(file)
    }
}
