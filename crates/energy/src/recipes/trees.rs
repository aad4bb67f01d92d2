//! Grows boosted trees that correct an event's sum, from its shower variables.

use std::num::NonZeroUsize;

use caloscope_core::Result;
use caloscope_shower::{ALL_VARIABLES, BoostingSettings, TreeExamples, TreeTrainer, VariableSet, boosting_error};
use caloscope_task::{
    Options,
    model::ModelFile,
    train::{TrainingRecord, TrainingRun},
};
use hessboost::objective::{Objective, PseudoHuber};

use super::{BDT, TrainingEvents};
use crate::{examples::KnownShower, meter::TreeBody};

/// Residuals of ln E count as their squares up to about this, and beyond it as their sizes.
const HUBER_SLOPE: f64 = 0.2;

pub struct TreeSettings {
    /// The rounds of boosting, which the option `epochs` sets.
    pub rounds: usize,
    pub rate: f32,
}

impl TreeSettings {
    pub(super) fn take(options: &mut Options) -> Result<Self> {
        Ok(Self {
            rounds: options.take::<NonZeroUsize>("epochs")?.map_or(300, usize::from),
            rate: options.take_rate(0.05)?,
        })
    }

    pub(super) fn settings(&self) -> Options {
        Options::default().with("epochs", self.rounds).with("rate", self.rate)
    }

    pub(super) fn grow(&self, run: &TrainingRun, events: &TrainingEvents, record: TrainingRecord) -> Result<ModelFile> {
        events.require_spectrum(BDT)?;
        let geometry = &events.geometry;
        let variables = VariableSet::new(geometry, ALL_VARIABLES);
        let log_scale = events.log_scale(|deposits| geometry.energy_sum(deposits));
        let examples = |showers: &[KnownShower]| {
            let target =
                |shower: &KnownShower| (shower.energy / geometry.energy_sum(&shower.deposits) as f32).ln() - log_scale;
            TreeExamples {
                values: variables.matrix(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>()),
                targets: showers.iter().map(target).collect(),
                weights: showers.iter().map(|shower| shower.weight).collect(),
            }
        };
        let trainer = TreeTrainer {
            variables: ALL_VARIABLES.to_vec(),
            objective: Objective::PseudoHuber(PseudoHuber::new(HUBER_SLOPE).map_err(boosting_error)?),
            settings: BoostingSettings { rounds: self.rounds, rate: self.rate, seed: run.settings.seed.number },
        };
        let (energy_trees, history) =
            trainer.grow(&examples(&events.training), &examples(&events.validation), run.progress)?;
        let mut file = ModelFile::without_network(BDT, geometry.clone(), &TreeBody { energy_trees, log_scale })?;
        file.header.history = history;
        record.write_into(&mut file);
        Ok(file)
    }
}
