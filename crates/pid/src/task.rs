//! Identification as a [`Task`].

use caloscope_core::{Geometry, Result};
use caloscope_shower::ARCHITECTURES;
use caloscope_task::{
    Judgement, ModelChoice, Options, Recipe, Runner, Task,
    device::Device,
    evaluate::HeldOutEvents,
    model::{ModelFile, ModelHeader},
    study::StudyRules,
};

use crate::{
    Classifier,
    classifier::stored_classes,
    evaluation,
    recipes::{BDT, CutRecipe, NetworkRecipe, TreeRecipe},
};

pub struct Identify;

impl Task for Identify {
    fn name(&self) -> &'static str {
        "identify"
    }

    fn subject(&self) -> &'static str {
        "Particle identification"
    }

    fn purpose(&self) -> &'static str {
        "identifies particles"
    }

    fn suits(&self, geometry: Option<&Geometry>, has_true_photons: bool) -> bool {
        geometry.and_then(Geometry::detector).map_or(!has_true_photons, |detector| detector.layers() > 1)
    }

    fn model_names(&self) -> Vec<&'static str> {
        [BDT].into_iter().chain(ARCHITECTURES.iter().map(|architecture| architecture.name)).collect()
    }

    fn recipe(&self, model: &ModelChoice, mut options: Options) -> Result<Box<dyn Recipe>> {
        Ok(match model {
            ModelChoice::Named(name) if name == BDT => Box::new(TreeRecipe::new(options)?),
            ModelChoice::FineTune(file) if options.take("working_points_only")? == Some(true) => {
                let mistag = options.take("mistag")?;
                options.finish("new working points alone")?;
                Box::new(CutRecipe { model: file.clone(), mistag })
            }
            _ => Box::new(NetworkRecipe::new(model, options)?),
        })
    }

    fn owns(&self, header: &ModelHeader) -> bool {
        stored_classes(header).is_some()
    }

    fn open(&self, file: &ModelFile, device: &Device) -> Result<Box<dyn Runner>> {
        Ok(Box::new(Classifier::open(file, device)?))
    }

    fn is_result_column(&self, name: &str) -> bool {
        name.to_lowercase().starts_with("p_")
    }

    fn judge(&self, events: &mut HeldOutEvents, options: Options) -> Result<Box<dyn Judgement>> {
        Ok(Box::new(evaluation::judge(events, options)?))
    }

    fn study_rules(&self) -> &dyn StudyRules {
        self
    }
}
