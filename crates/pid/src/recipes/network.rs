//! Trains a classifier's network.

use std::sync::Arc;

use caloscope_core::{Context, Deposits, Error, Geometry, Result, Seed};
use caloscope_dataset::Shower;
use caloscope_nn::{Graph, Training};
use caloscope_shower::{Blueprint, NetworkChoice, NetworkInput, epochs_for, trained_geometry};
use caloscope_task::{
    ModelChoice, Options, Recipe, Task,
    bench::{Bench, Timing},
    model::ModelFile,
    train::{
        Cost, Splits, TrainingRun, check_batch, fine_tuning_defaults, take_training, training_identity,
        training_settings,
    },
};
use serde::{Deserialize, Serialize};

use super::{
    cuts::{scored, store_cuts},
    fine_tuning::{FineTuning, networks_of},
    labels::{self, Labels},
};
use crate::{
    Identify, LabelledExamples, LabelledShower,
    classifier::{OUTPUT, OutputKind, TRAINING_RANGE},
    mirrored::{FaceSymmetries, MirroredExamples},
    tagging::{MAX_ESTIMATED_RATE, MistagRates, Tagging},
    training_range::TrainingRange,
    validation::ScoredEvent,
    varied::VariedExamples,
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RecipeName {
    Default,
    Published,
}

pub struct NetworkRecipe {
    pub network: NetworkChoice,
    pub training: Training,
    /// Whether a large sample gets fewer epochs than `training` says.
    epochs_follow_sample: bool,
    /// Whether each event gets another energy scale and other dead channels in each epoch.
    pub vary: bool,
    /// Whether each training event is mirrored and turned anew in each epoch.
    mirror: bool,
    pub mistag: Option<MistagRates>,
    /// The whole of a model to fine-tune, which may hold a second network.
    start: Option<Arc<ModelFile>>,
}

impl NetworkRecipe {
    pub fn new(model: &ModelChoice, mut options: Options) -> Result<Self> {
        let start = if let ModelChoice::FineTune(file) = model { Some(file.clone()) } else { None };
        let mut network = match start.as_deref().map(networks_of) {
            Some([_, latest]) => NetworkChoice::Trained(Arc::new(latest)),
            None => NetworkChoice::take(model, &mut options)?,
        };
        let recipe = options.take("recipe")?.unwrap_or(RecipeName::Default);
        if recipe == RecipeName::Published {
            let message =
                format!("«recipe=published» is for the paper's networks, not for {}. Leave it out", model.subject());
            network = network.as_published().ok_or_else(|| Error::setting("recipe", message))?;
        }
        let epochs_follow_sample = recipe == RecipeName::Default && options.get::<usize>("epochs").is_none();
        let usual = network.defaults().training;
        let defaults = network.start().map_or(Ok(usual), |start| fine_tuning_defaults(start, usual))?;
        let training = take_training(&mut options, defaults)?;
        let vary = options.take("vary")?.unwrap_or(false);
        let mirror = options.take("mirror")?.unwrap_or(false);
        let mistag = options.take("mistag")?;
        options.finish(&model.subject())?;
        Ok(Self { network, training, epochs_follow_sample, vary, mirror, mistag, start })
    }

    fn symmetries(&self, geometry: &Geometry) -> Result<Option<FaceSymmetries>> {
        self.mirror.then(|| FaceSymmetries::of(geometry)).transpose()
    }

    /// Only a model that is already trained can tell how often the labels are wrong.
    fn tagging(&self, labels: &Labels, splits: &Splits<LabelledShower>, run: &TrainingRun) -> Result<Tagging> {
        let Some(start) = self.start.as_deref().filter(|_| self.mistag.is_none() && !labels.are_true) else {
            return labels.tagging(self.mistag.as_ref());
        };
        let training = scored(start, &splits.training, &run.settings.device)?;
        let validation = scored(start, &splits.validation, &run.settings.device)?;
        labels.estimated_tagging(None, training.iter().chain(&validation), run.progress)
    }

    /// A new network has learned the labels as they are, but its surest events still show whether they are tags.
    fn suggest_rates(&self, labels: &Labels, validation: &[ScoredEvent], run: &TrainingRun) {
        let estimated = Tagging::estimated(validation.iter(), &labels.is_label);
        if self.mistag.is_none() && !labels.are_true && (0.01..MAX_ESTIMATED_RATE).contains(&estimated.highest_rate()) {
            run.progress.note(&format!(
                "Some labels contradict the events that the model is surest of. If they are imperfect tags, its working \
                 points are too loose: train again with their rates, which seem to be «mistag={}».",
                estimated.rates(&labels.classes)
            ));
        }
    }
}

/// Validation events stay as they are, like those that the model will meet.
fn mirrored<E>(
    [training, validation]: [E; 2],
    symmetries: Option<FaceSymmetries>,
    seed: Seed,
) -> [MirroredExamples<E>; 2] {
    [(training, symmetries), (validation, None)].map(|(sample, symmetries)| MirroredExamples {
        sample,
        symmetries,
        seed,
    })
}

fn graph_of(network: &NetworkChoice, geometry: &Geometry, classes: usize, showers: &[&Deposits]) -> Result<Graph> {
    match network {
        &NetworkChoice::BuiltIn(architecture, design) => {
            architecture.graph(&Blueprint { geometry, outputs: classes, design, showers })
        }
        NetworkChoice::Custom(network) => network.graph(geometry, |features| features.dense(classes)),
        NetworkChoice::Trained(file) => file.header.graph().cloned().ok_or_else(|| file.misfit()),
    }
}

impl Recipe for NetworkRecipe {
    fn task(&self) -> &'static dyn Task {
        &Identify
    }

    fn model_name(&self) -> &str {
        self.network.name()
    }

    fn settings(&self) -> Options {
        let recipe = self.network.defaults().is_as_published().then_some(RecipeName::Published);
        let settings = training_settings(&self.training).with("recipe", recipe);
        let settings = if self.epochs_follow_sample { settings.without("epochs") } else { settings };
        let settings = settings.with("mirror", self.mirror.then_some(true));
        self.network.add_to(settings.with("vary", self.vary).with("mistag", &self.mistag))
    }

    fn identity(&self, geometry: &Geometry) -> Result<u64> {
        let graph = graph_of(&self.network, geometry, 2, &[])?;
        check_batch(self.model_name(), &graph, self.training.batch)?;
        self.symmetries(geometry)?;
        training_identity(&self.settings(), &(self.model_name(), graph, self.network.defaults().init))
    }

    fn cost(&self) -> Cost {
        self.network.cost().for_epochs(self.training.epochs)
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        let start = self.start.as_deref();
        start.map_or(Ok(()), |start| run.protect(start))?;
        let showers = run.source.showers(start.map(|start| &start.header.detector))?;
        let geometry = showers.geometry().clone();
        // So that a misfit is refused before the files are read.
        self.identity(&geometry)?;
        let (labels, splits) = labels::read(run, showers, start)?;
        let tagging = &self.tagging(&labels, &splits, run)?;
        let Splits { training, validation, mut record } = splits;
        let deposits: Vec<_> = training.iter().map(|shower| &shower.deposits).collect();
        let graph = graph_of(&self.network, &geometry, labels.classes.len(), &deposits)?;
        let detector = trained_geometry(&geometry, &deposits);
        let input = NetworkInput::new(&detector, &graph)?;
        let mut showers = training.iter().chain(&validation);
        showers.try_for_each(|shower| input.check(&shower.deposits)).at("a training event")?;
        let mut network = self.network.untrained(detector, graph, self.training);
        if self.epochs_follow_sample {
            network.training.epochs = epochs_for(training.len(), self.training.epochs);
        }
        let examples = [&training, &validation].map(|showers| LabelledExamples { input: &input, showers, tagging });
        if !tagging.is_exact() {
            record.distinguish(&tagging.rates(&labels.classes).to_string());
        }
        if self.mirror {
            record.distinguish("mirrored");
        }
        let (symmetries, seed) = (self.symmetries(&geometry)?, run.settings.seed);
        let (range, mut file) = if self.vary {
            record.distinguish("varied response");
            let varied = examples.map(|sample| VariedExamples { sample, geometry: &geometry, seed });
            (TrainingRange::of(&varied[0]), run.fit(network, mirrored(varied, symmetries, seed), record)?)
        } else {
            (TrainingRange::of(&examples[0]), run.fit(network, mirrored(examples, symmetries, seed), record)?)
        };
        file.header.set_task_key(OUTPUT, &OutputKind::Classes(labels.classes.clone()))?;
        match start {
            Some(start) => file = FineTuning { run, start, tagging, validation: &validation }.finish(file, range)?,
            None => file.header.set_task_key(TRAINING_RANGE, &range)?,
        }
        let validation = scored(&file, &validation, &run.settings.device)?;
        // In a simulation, the labels that a model contradicts are pions that did not shower.
        if start.is_none() && file.header.trained_on.origins.is_empty() {
            self.suggest_rates(&labels, &validation, run);
        }
        store_cuts(&mut file, validation, tagging)?;
        Ok(file)
    }

    /// The paper's networks are timed as it trains them, so that the rates can stand beside its own.
    fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        let published = self.network.as_published();
        let choice = published.as_ref().unwrap_or(&self.network);
        let training = match &published {
            Some(published) => Training { precision: self.training.precision, ..published.defaults().training },
            None => self.training,
        };
        let network = choice.untrained(geometry.clone(), graph_of(choice, geometry, 2, &[])?, training);
        let input = NetworkInput::new(geometry, &network.graph)?;
        let showers = &labels::in_two_classes(showers);
        bench.network(network, &LabelledExamples { input: &input, showers, tagging: &Tagging::exact(&[true; 2]) })
    }
}
