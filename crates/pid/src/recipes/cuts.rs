//! Sets a trained classifier's working points anew, and leaves the rest of it as it is.

use std::sync::Arc;

use caloscope_core::{Context, Geometry, Result, Split, refuse};
use caloscope_task::{
    NetworkInput, Options, Recipe, Task,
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
    if let Some(graph) = file.header.graph() {
        let input = NetworkInput::new(&file.header.detector, graph)?;
        validation.iter().try_for_each(|shower| input.check(&shower.deposits)).at("a validation event")?;
    }
    let cuts = Cut::all(&Classifier::open(file, device)?, validation);
    file.header.set_task_key(WORKING_POINTS, &cuts)
}

impl CutRecipe {
    /// A model is too sure of its training events, so cuts from them would keep less of other events than they promise.
    fn drop_trained_on(&self, validation: &mut Vec<LabelledShower>, run: &TrainingRun) -> Result<()> {
        let ModelFile { header, seen, place, .. } = &*self.model;
        // The file does not say which of its events were for validation. Only its training's split finds as many.
        let count = |split| seen.iter().filter(|&&event| run.settings.split.assign(event) == split).count();
        if count(Split::Validation) == header.trained_on.validation_events && count(Split::Test) == 0 {
            return Ok(());
        }
        let before = validation.len();
        validation.retain(|shower| seen.binary_search(&header.detector.fingerprint(&shower.deposits)).is_err());
        if validation.is_empty() {
            refuse!("{place} has learned from these events. Give others, or the «split» of its training");
        }
        if validation.len() < before {
            run.progress.note(&format!("Left out {} events that {place} has learned from.", before - validation.len()));
        }
        Ok(())
    }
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
        let (_, Splits { mut validation, mut record, .. }) = labels::read(run, showers, Some(&self.model))?;
        self.drop_trained_on(&mut validation, run)?;
        record.provenance.validation_events = validation.len();
        let mut file = ModelFile::clone(&self.model);
        store_cuts(&mut file, &validation, &run.settings.device)?;
        record.merge_provenance(&self.model);
        record.provenance.training_events = self.model.header.trained_on.training_events;
        record.write_into(&mut file);
        Ok(file)
    }
}
