//! Sets a trained classifier's working points anew, and leaves the rest of it as it is.

use std::sync::Arc;

use caloscope_core::{Context, Geometry, Result, Split, refuse};
use caloscope_task::{
    Options, Recipe, Task,
    device::Device,
    model::ModelFile,
    train::{Cost, Splits, TrainingRun, training_identity},
};

use super::labels;
use crate::{
    Classifier, Cut, Identify, LabelledExamples, LabelledShower,
    classifier::{TEMPLATES, TRAINING_RANGE, WORKING_POINTS, stored_classes},
    composition::Templates,
    tagging::{MistagRates, Tagging},
    training_range::TrainingRange,
    validation::ScoredEvent,
};

pub struct CutRecipe {
    pub model: Arc<ModelFile>,
    pub mistag: Option<MistagRates>,
}

pub fn scored(file: &ModelFile, showers: &[LabelledShower], device: &Device) -> Result<Vec<ScoredEvent>> {
    let classifier = Classifier::open(file, device)?;
    showers.iter().try_for_each(|shower| classifier.input().check(&shower.deposits)).at("a labelled event")?;
    Ok(ScoredEvent::all(&classifier, showers))
}

/// Sets the working points and the templates that these events can give. The file keeps those that they cannot.
pub fn store_cuts(file: &mut ModelFile, mut validation: Vec<ScoredEvent>, tagging: &Tagging) -> Result<()> {
    let classes = stored_classes(&file.header).ok_or_else(|| file.misfit())?;
    validation.iter_mut().for_each(|event| tagging.relabel(event));
    let mut cuts = Cut::all(&classes, &validation);
    // Events that the model has helped to label would flatter it.
    if !tagging.is_exact() {
        cuts.iter_mut().for_each(|cut| cut.passing.clear());
    } else if let Some(templates) = Templates::of(classes.len(), &validation) {
        file.header.set_task_key(TEMPLATES, &templates)?;
    }
    let earlier: Vec<Cut> = file.header.task_key(WORKING_POINTS).unwrap_or_default();
    cuts.extend(earlier.into_iter().filter(|cut| !tagging.is_label(cut.class)));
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
        Options::default().with("working_points_only", true).with("mistag", &self.mistag)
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
        let (labels, Splits { training, mut validation, mut record }) = labels::read(run, showers, Some(&self.model))?;
        self.drop_trained_on(&mut validation, run)?;
        record.provenance.validation_events = validation.len();
        let mut file = ModelFile::clone(&self.model);
        let events = scored(&file, &validation, &run.settings.device)?;
        let tagging = labels.estimated_tagging(self.mistag.as_ref(), events.iter(), run.progress)?;
        store_cuts(&mut file, events, &tagging)?;
        let classifier = Classifier::open(&file, &run.settings.device)?;
        if !classifier.has_range() {
            let examples = LabelledExamples { input: classifier.input(), showers: &training, tagging: &tagging };
            file.header.set_task_key(TRAINING_RANGE, &TrainingRange::of(&examples))?;
        }
        record.merge_provenance(&self.model);
        record.provenance.training_events = self.model.header.trained_on.training_events;
        record.write_into(&mut file);
        Ok(file)
    }
}
