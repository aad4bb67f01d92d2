//! Clustering as a [`Task`].

use caloscope_core::{Geometry, Result};
use caloscope_task::{
    Judgement, ModelChoice, Options, Recipe, Runner, Task,
    device::Device,
    evaluate::HeldOutEvents,
    model::{ModelFile, ModelHeader},
    study::StudyRules,
};

use crate::{
    ARCHITECTURES, ClassicalFinder, ClassicalMethod, Finder, METHODS,
    classical::usual_method,
    evaluation,
    network_finder::QUANTITIES,
    recipes::{FinderRecipe, TuningRecipe},
    runner::OutputKind,
};

pub struct FindClusters;

impl Task for FindClusters {
    fn name(&self) -> &'static str {
        "cluster"
    }

    fn subject(&self) -> &'static str {
        "Photon clustering"
    }

    fn purpose(&self) -> &'static str {
        "finds clusters"
    }

    fn suits(&self, geometry: Option<&Geometry>, has_true_photons: bool) -> bool {
        geometry.and_then(Geometry::detector).map_or(has_true_photons, |detector| detector.layers() == 1)
    }

    fn model_names(&self) -> Vec<&'static str> {
        ARCHITECTURES.iter().map(|architecture| architecture.name).chain(METHODS.map(|method| method.name)).collect()
    }

    fn recipe(&self, model: &ModelChoice, options: Options) -> Result<Box<dyn Recipe>> {
        if let ModelChoice::Named(name) = model
            && let Ok(method) = ClassicalMethod::named(name)
        {
            return Ok(Box::new(TuningRecipe::new(method, options)?));
        }
        Ok(Box::new(FinderRecipe::new(model, options)?))
    }

    fn method(&self, text: &str, geometry: &Geometry) -> Option<Result<ModelFile>> {
        Some(ClassicalFinder::parse(text, geometry).and_then(|method| method.model_file(geometry.clone())))
    }

    fn suggested_method(&self, geometry: &Geometry) -> Option<&'static str> {
        Some(usual_method(geometry))
    }

    fn owns(&self, header: &ModelHeader) -> bool {
        OutputKind::of(header).is_some()
    }

    fn open(&self, file: &ModelFile, device: &Device) -> Result<Box<dyn Runner>> {
        Ok(Box::new(Finder::open(file, device)?))
    }

    fn is_result_column(&self, name: &str) -> bool {
        QUANTITIES.iter().any(|quantity| quantity.eq_ignore_ascii_case(name))
    }

    fn judge(&self, events: &mut HeldOutEvents, options: Options) -> Result<Box<dyn Judgement>> {
        options.finish("a cluster finder, which has no classes")?;
        Ok(Box::new(evaluation::judge(events)?))
    }

    fn study_rules(&self) -> &dyn StudyRules {
        self
    }
}
