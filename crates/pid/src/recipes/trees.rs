//! Grows boosted trees on shower variables.

use std::num::NonZeroUsize;

use caloscope_core::{Geometry, Result, Silent};
use caloscope_dataset::Shower;
use caloscope_shower::{
    BoostingSettings, NetworkInput, TreeExamples, TreeTrainer, Variable, VariableSet, boosting_error, trained_geometry,
    variables_named,
};
use caloscope_task::{
    Options, Recipe, Task,
    bench::{Bench, INFERENCE_BATCH, Timing},
    model::ModelFile,
    train::{Cost, Splits, TrainingRun, training_identity},
};
use hessboost::{
    objective::{Multiclass, RegLoss},
    prelude::Objective,
};

use super::{
    cuts::{scored, store_cuts},
    labels,
};
use crate::{
    Classifier, Identify, LabelledExamples, LabelledShower,
    classifier::{OUTPUT, OutputKind, TRAINING_RANGE, TreeBody},
    training_range::TrainingRange,
};

pub const BDT: &str = "bdt";

pub struct TreeRecipe {
    pub variables: Vec<Variable>,
    /// The rounds of boosting, which the option `epochs` sets.
    pub rounds: usize,
    pub rate: f32,
}

impl TreeRecipe {
    pub fn new(mut options: Options) -> Result<Self> {
        let recipe = Self {
            variables: variables_named(&options.take::<Vec<String>>("variables")?.unwrap_or_default())?,
            rounds: options.take::<NonZeroUsize>("epochs")?.map_or(200, usize::from),
            rate: options.take_rate(0.05)?,
        };
        options.finish(BDT).map(|()| recipe)
    }

    fn tree_trainer(&self, classes: usize, seed: u64) -> Result<TreeTrainer> {
        let objective = match classes {
            2 => Objective::BinaryLogistic(RegLoss::default()),
            classes => Objective::Softprob(Multiclass::new(classes).map_err(boosting_error)?),
        };
        let settings = BoostingSettings { rounds: self.rounds, rate: self.rate, seed };
        Ok(TreeTrainer { variables: self.variables.clone(), objective, settings })
    }
}

fn examples(variables: &VariableSet, showers: &[LabelledShower]) -> TreeExamples {
    TreeExamples {
        values: variables.matrix(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>()),
        targets: showers.iter().map(|shower| shower.class as f32).collect(),
        weights: showers.iter().map(|shower| shower.weight).collect(),
    }
}

impl Recipe for TreeRecipe {
    fn task(&self) -> &'static dyn Task {
        &Identify
    }

    fn model_name(&self) -> &str {
        BDT
    }

    fn settings(&self) -> Options {
        let names: Vec<_> = self.variables.iter().map(|variable| variable.name).collect();
        Options::default().with("variables", names).with("epochs", self.rounds).with("rate", self.rate)
    }

    fn identity(&self, _: &Geometry) -> Result<u64> {
        training_identity(&self.settings(), &BDT)
    }

    fn cost(&self) -> Cost {
        Cost { training: 4e-7, inference: 1e-5 }.for_epochs(self.rounds)
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        let showers = run.source.showers(None)?;
        let geometry = showers.geometry().clone();
        let (labels, Splits { training, validation, record }) = labels::read(run, showers, None)?;
        let tagging = labels.tagging(None)?;
        let tree_trainer = self.tree_trainer(labels.classes.len(), run.settings.seed.number)?;
        let variables = VariableSet::new(&geometry, &self.variables);
        let examples = [&training, &validation].map(|showers| examples(&variables, showers));
        let (trees, history) = tree_trainer.grow(&examples[0], &examples[1], run.progress)?;
        let body = TreeBody::Trees { trees: Box::new(trees), boosting: tree_trainer.settings };
        let deposits: Vec<_> = training.iter().map(|shower| &shower.deposits).collect();
        let mut file = ModelFile::without_network(BDT, trained_geometry(&geometry, &deposits), &body)?;
        file.header.history = history;
        file.header.set_task_key(OUTPUT, &OutputKind::Classes(labels.classes))?;
        let input = NetworkInput::of_hits(&geometry);
        let range = TrainingRange::of(&LabelledExamples { input: &input, showers: &training, tagging: &tagging });
        file.header.set_task_key(TRAINING_RANGE, &range)?;
        record.write_into(&mut file);
        let validation = scored(&file, &validation, &run.settings.device)?;
        store_cuts(&mut file, validation, &tagging)?;
        Ok(file)
    }

    /// An epoch is a round, and both rates include the variables.
    fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        let showers = labels::in_two_classes(showers);
        let tree_trainer = self.tree_trainer(2, 1)?;
        let variables = VariableSet::new(geometry, &self.variables);
        let grow = || {
            let validation = examples(&variables, &showers[..showers.len().div_ceil(8)]);
            tree_trainer.grow(&examples(&variables, &showers), &validation, &Silent).map(|(trees, _)| trees)
        };
        let mut training = bench.clock.rate(showers.len(), showers.len(), |_, _| grow().map(drop))?;
        training.events_per_second *= self.rounds as f64;
        let trees = grow()?;
        let parameters = trees.parameters();
        let classifier = Classifier::of_trees(vec![String::new(); 2], geometry, Box::new(trees));
        let inference = bench.clock.rate(INFERENCE_BATCH, showers.len(), |_, numbers| {
            classifier.probabilities(&numbers.iter().map(|&number| &showers[number].deposits).collect::<Vec<_>>());
            Ok(())
        })?;
        Ok(vec![Timing::new(BDT, parameters, [training, inference])])
    }
}
