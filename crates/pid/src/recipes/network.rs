//! Trains a classifier's network.

use caloscope_core::{Context, Deposits, Geometry, Result};
use caloscope_dataset::Shower;
use caloscope_nn::{Graph, Training};
use caloscope_shower::{Blueprint, NetworkChoice, NetworkInput, trained_geometry};
use caloscope_task::{
    ModelChoice, Options, Recipe, Task,
    bench::{Bench, Timing},
    model::ModelFile,
    train::{
        Cost, Splits, TrainingRun, check_batch, fine_tuning_defaults, take_training, training_identity,
        training_settings,
    },
};

use super::{cuts::store_cuts, labels};
use crate::{
    Identify, LabelledExamples,
    classifier::{OUTPUT, OutputKind},
    varied::VariedExamples,
};

pub struct NetworkRecipe {
    pub network: NetworkChoice,
    pub training: Training,
    /// Whether each event gets another energy scale and other dead channels in each epoch.
    pub vary: bool,
}

impl NetworkRecipe {
    pub fn new(model: &ModelChoice, mut options: Options) -> Result<Self> {
        let network = NetworkChoice::take(model, &mut options)?;
        let usual = network.defaults().training;
        let defaults = network.start().map_or(Ok(usual), |start| fine_tuning_defaults(start, usual))?;
        let training = take_training(&mut options, defaults)?;
        let vary = options.take("vary")?.unwrap_or(false);
        options.finish(&model.subject())?;
        Ok(Self { network, training, vary })
    }

    fn graph(&self, geometry: &Geometry, classes: usize, showers: &[&Deposits]) -> Result<Graph> {
        match &self.network {
            &NetworkChoice::BuiltIn(architecture, design) => {
                architecture.graph(&Blueprint { geometry, outputs: classes, design, showers })
            }
            NetworkChoice::Custom(network) => network.graph(geometry, |features| features.dense(classes)),
            NetworkChoice::Trained(file) => file.header.graph().cloned().ok_or_else(|| file.misfit()),
        }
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
        self.network.add_to(training_settings(&self.training).with("vary", self.vary))
    }

    fn identity(&self, geometry: &Geometry) -> Result<u64> {
        let graph = self.graph(geometry, 2, &[])?;
        check_batch(self.model_name(), &graph, self.training.batch)?;
        training_identity(&self.settings(), &(self.model_name(), graph, self.network.defaults().init))
    }

    fn cost(&self) -> Cost {
        self.network.cost().for_epochs(self.training.epochs)
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        let start = self.network.start();
        start.map_or(Ok(()), |start| run.protect(start))?;
        let showers = run.source.showers(start.map(|start| &start.header.detector))?;
        let geometry = showers.geometry().clone();
        // So that a misfit is refused before the files are read.
        self.identity(&geometry)?;
        let (classes, Splits { training, validation, mut record }) = labels::read(run, showers, start)?;
        let deposits: Vec<_> = training.iter().map(|shower| &shower.deposits).collect();
        let graph = self.graph(&geometry, classes.len(), &deposits)?;
        let detector = trained_geometry(&geometry, &deposits);
        let input = NetworkInput::new(&detector, &graph)?;
        let mut showers = training.iter().chain(&validation);
        showers.try_for_each(|shower| input.check(&shower.deposits)).at("a training event")?;
        let network = self.network.untrained(detector, graph, self.training);
        let examples = [&training, &validation].map(|showers| LabelledExamples { input: &input, showers });
        let mut file = if self.vary {
            record.distinguish("varied response");
            let vary = |sample| VariedExamples { sample, geometry: &geometry, seed: run.settings.seed };
            run.fit(network, examples.map(vary), record)?
        } else {
            run.fit(network, examples, record)?
        };
        file.header.set_task_key(OUTPUT, &OutputKind::Classes(classes))?;
        store_cuts(&mut file, &validation, &run.settings.device)?;
        Ok(file)
    }

    fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        let network = self.network.untrained(geometry.clone(), self.graph(geometry, 2, &[])?, self.training);
        let input = NetworkInput::new(geometry, &network.graph)?;
        bench.network(network, &LabelledExamples { input: &input, showers: &labels::in_two_classes(showers) })
    }
}
