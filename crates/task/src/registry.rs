//! The tasks that a program knows, with their built-in models. It turns names and files into models.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use caloscope_core::{Context, Detector, Error, Geometry, Result, choices, invalid, refuse};
use caloscope_dataset::{ShowerBatches, Source};

use crate::{CustomNetwork, ModelChoice, Options, Recipe, Task, TrainedModel, device::Device, model::ModelFile};

/// The option that chooses among tasks.
pub const TASK_OPTION: &str = "task";

pub struct Registry {
    /// The first is the default.
    pub tasks: &'static [&'static dyn Task],
    /// A task's first is its default.
    pub models: &'static [BuiltInModel],
    /// At most one file for each task.
    pub events: &'static [BundledEvents],
    pub studies: &'static [BuiltInStudy],
}

pub struct BuiltInStudy {
    pub name: &'static str,
    /// Its TOML.
    pub text: &'static str,
}

pub struct BuiltInModel {
    pub name: &'static str,
    pub task: &'static str,
    pub detector: &'static str,
    pub bytes: &'static [u8],
}

/// A few Geant4 showers that come with the program.
pub struct BundledEvents {
    pub file_name: &'static str,
    pub task: &'static str,
    /// The command that remakes them.
    pub simulation: &'static str,
    pub bytes: &'static [u8],
}

impl BundledEvents {
    pub fn write_into(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(self.file_name);
        fs::write(&path, self.bytes).at(path.display())?;
        Ok(path)
    }
}

impl Registry {
    pub fn study_names(&self) -> impl Iterator<Item = &'static str> {
        self.studies.iter().map(|study| study.name)
    }

    pub fn task(&self, name: &str) -> Result<&'static dyn Task> {
        let task = self.tasks.iter().copied().find(|task| task.name().eq_ignore_ascii_case(name));
        task.ok_or_else(|| {
            invalid!("unknown task {name:?}. {}", choices(name, self.tasks.iter().map(|task| task.name())))
        })
    }

    pub fn usual_task(&self, geometry: Option<&Geometry>, has_true_photons: bool) -> &'static dyn Task {
        self.tasks.iter().copied().find(|task| task.suits(geometry, has_true_photons)).unwrap_or(self.tasks[0])
    }

    /// All that can be trained, each name once.
    pub fn model_names(&self) -> Vec<&'static str> {
        let mut seen = HashSet::new();
        self.tasks.iter().flat_map(|task| task.model_names()).filter(|&name| seen.insert(name)).collect()
    }

    /// `model` is an architecture's name or a custom network's JSON file, and `from` a model to fine-tune.
    pub fn choose(&self, model: Option<&str>, from: Option<&Path>) -> Result<ModelChoice> {
        match (model, from) {
            (_, Some(from)) => {
                let file = self.read(from)?;
                if let Some(model) = model.filter(|model| !model.eq_ignore_ascii_case(&file.header.name)) {
                    refuse!("{} is a {}, and «model» says {model}. Leave «model» out", file.place, file.header.name);
                }
                Ok(ModelChoice::FineTune(Arc::new(file)))
            }
            (Some(file), None) if Self::names_a_file(file) => {
                CustomNetwork::read(Path::new(file)).map(ModelChoice::Custom)
            }
            (Some(name), None) => Ok(ModelChoice::Named(name.to_lowercase())),
            (None, None) => refuse!("give a «model» to train, or one to start «from»"),
        }
    }

    /// Whether a model's name is that of a custom network's file.
    pub fn names_a_file(model: &str) -> bool {
        model.to_lowercase().ends_with(".json")
    }

    /// Takes the option «task» out, and gives the task that it names.
    pub fn take_task(&self, options: &mut Options) -> Result<Option<&'static dyn Task>> {
        let task = options.take::<String>(TASK_OPTION)?.map(|name| self.task(&name)).transpose();
        task.map_err(|error| Error::setting(TASK_OPTION, error.to_string()))
    }

    /// Where several tasks have a model of this name, the option «task» says which is meant. It is else the first.
    pub fn recipe(&self, model: &ModelChoice, mut options: Options) -> Result<Box<dyn Recipe>> {
        let asked = self.take_task(&mut options)?;
        let task = match model {
            ModelChoice::Named(name) => asked
                .filter(|task| task.has_model(name))
                .or_else(|| self.task_with_model(name))
                .ok_or_else(|| invalid!("unknown model {name:?}. {}", choices(name, self.model_names())))?,
            ModelChoice::Custom(network) if self.task_with_model(&network.name).is_some() => {
                refuse!("{} is a built-in architecture. Give your network another name", network.name)
            }
            ModelChoice::Custom(network) => self.task(&network.task)?,
            ModelChoice::FineTune(file) => self.owner(file)?,
        };
        if let Some(asked) = asked.filter(|asked| asked.name() != task.name()) {
            let (name, known) = (asked.name(), asked.model_names().join(", "));
            let message =
                format!("{} {}, but the task is {name}, whose models are {known}", model.subject(), task.purpose());
            return Err(Error::setting(TASK_OPTION, message));
        }
        task.recipe(model, options)
    }

    /// A model file, or a built-in model by its name.
    pub fn read(&self, path: &Path) -> Result<ModelFile> {
        let name = path.display().to_string();
        if let Some(model) = self.models.iter().find(|model| model.name.eq_ignore_ascii_case(&name)) {
            return ModelFile::parse(model.bytes, &format!("the built-in {}", model.name));
        }
        if let Some(task) = self.task_with_model(&name) {
            if task.recipe(&ModelChoice::Named(name.to_lowercase()), Options::default())?.learns() {
                refuse!("{name} is not built in. Give the file that `caloscope train` writes for «model={name}»");
            }
            refuse!("{name} needs no model. Give it as «method={name}»");
        }
        ModelFile::read(path)
    }

    /// As [`Self::read`], and ready to run.
    pub fn open(&self, path: &Path, device: &Device) -> Result<TrainedModel> {
        self.load(&self.read(path)?, device)
    }

    pub fn load(&self, file: &ModelFile, device: &Device) -> Result<TrainedModel> {
        TrainedModel::new(self.owner(file)?, file, device)
    }

    /// A method that needs no training, such as `radius,seed=10MeV`.
    pub fn method(&self, text: &str, geometry: &Geometry) -> Result<TrainedModel> {
        let file = self.tasks.iter().find_map(|task| task.method(text, geometry));
        self.load(&file.unwrap_or_else(|| refuse!("no task has methods")).at("«method»")?, &Device::default())
    }

    /// The name of the task's built-in model for this detector, or else of its first.
    ///
    /// Of several for one geometry, it is the one whose response is the most alike: saturation changes energies the most.
    pub fn built_in(&self, task: &dyn Task, geometry: Option<&Geometry>) -> Result<&'static Path> {
        let saturates =
            |detector: &Detector| detector.sections().iter().any(|section| section.response.sipm_pixels.is_some());
        let likeness = |model: &&BuiltInModel| {
            let theirs = geometry?.detector()?;
            let own = Detector::open(model.detector).ok().filter(|own| own.geometry_id() == theirs.geometry_id())?;
            Some((own.response_identity() == theirs.response_identity(), saturates(&own) == saturates(theirs)))
        };
        // Of equal ones, the last is the maximum.
        let model = self.models.iter().filter(|model| model.task == task.name()).rev().max_by_key(likeness);
        model
            .map(|model| Path::new(model.name))
            .ok_or_else(|| invalid!("{} has no built-in model. Give a «model»", task.name()))
    }

    /// The task's built-in model for this detector, or else the method that it suggests there, or else its first model.
    pub fn usual_model(&self, task: &dyn Task, geometry: Option<&Geometry>, device: &Device) -> Result<TrainedModel> {
        let built_in = self.open(self.built_in(task, geometry)?, device)?;
        let other = geometry.filter(|geometry| !built_in.detector().matches(geometry));
        match other.and_then(|geometry| Some((task.suggested_method(geometry)?, geometry))) {
            Some((method, geometry)) => self.method(method, geometry),
            None => Ok(built_in),
        }
    }

    /// The model in a file, or else the usual one of the usual task for these events; and the events.
    ///
    /// A built-in model may turn out to be for another detector than the events are from.
    pub fn model_for(
        &self,
        path: Option<&Path>,
        source: &Source,
        device: &Device,
    ) -> Result<(TrainedModel, ShowerBatches)> {
        if let Some(path) = path {
            let model = self.open(path, device)?;
            let showers = model.showers_of(source)?;
            return Ok((model, showers));
        }
        let (geometry, has_true_photons) = source.peek()?;
        self.built_in_for(self.usual_task(geometry.as_ref(), has_true_photons), source, device)
    }

    /// The task's usual model, and the events.
    pub fn built_in_for(
        &self,
        task: &dyn Task,
        source: &Source,
        device: &Device,
    ) -> Result<(TrainedModel, ShowerBatches)> {
        let (geometry, _) = source.peek()?;
        let model = self.usual_model(task, geometry.as_ref(), device)?;
        let showers = source.showers(geometry.is_none().then(|| model.detector()))?;
        Ok((model, showers))
    }

    fn task_with_model(&self, name: &str) -> Option<&'static dyn Task> {
        self.tasks.iter().copied().find(|task| task.has_model(name))
    }

    fn owner(&self, file: &ModelFile) -> Result<&'static dyn Task> {
        self.tasks.iter().copied().find(|task| task.owns(&file.header)).ok_or_else(|| {
            Error::WrongTask(format!(
                "{} is for a task that this caloscope does not know. Update caloscope",
                file.place
            ))
        })
    }
}
