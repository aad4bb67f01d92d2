//! A classifier's network that tells two samples apart.

use std::{cell::Cell, ops::ControlFlow};

use caloscope_core::{Geometry, Progress, Result, refuse};
use caloscope_nn::{Trainer, Training};
use caloscope_shower::{Architecture, Blueprint, NetworkInput};
use caloscope_task::model::from_network_error;

use super::CompareSettings;
use crate::{
    LabelledExamples, LabelledShower,
    comparison::{ComparedEvent, Discriminator},
    recipes::BDT,
    tagging::Tagging,
};

const EPOCHS: usize = 10;
/// One in so many of a fold's training events is set aside to choose the best epoch.
const VALIDATION_SHARE: usize = 8;

pub struct NetworkDiscriminator<'a> {
    architecture: &'static Architecture,
    geometry: &'a Geometry,
    settings: &'a CompareSettings,
    progress: &'a dyn Progress,
    /// The events that it has scored.
    scored_events: Cell<u64>,
}

impl<'a> NetworkDiscriminator<'a> {
    pub fn all(settings: &'a CompareSettings, geometry: &'a Geometry, progress: &'a dyn Progress) -> Result<Vec<Self>> {
        let network = |name: &String| {
            let architecture = Architecture::named(name)?;
            // So that a misfit is refused before the files are read.
            architecture.graph(&Blueprint { geometry, outputs: 2, design: architecture.design, showers: &[] })?;
            Ok(Self { architecture, geometry, settings, progress, scored_events: Cell::new(0) })
        };
        let names: Vec<_> = settings.models.iter().filter(|name| !name.eq_ignore_ascii_case(BDT)).collect();
        if names.is_empty() && settings.epochs.is_some() {
            refuse!("«epochs» is for a network. Add one, such as «model=compact»");
        }
        names.into_iter().map(network).collect()
    }

    pub fn name(&self) -> &'static str {
        self.architecture.name
    }

    fn training(&self) -> Training {
        Training { batch: 32, epochs: self.settings.epochs.map_or(EPOCHS, usize::from), ..self.architecture.training }
    }
}

impl Discriminator for NetworkDiscriminator<'_> {
    fn score(&self, training: &[(&ComparedEvent, f32)], held_out: &[&ComparedEvent]) -> Result<Vec<f32>> {
        let labelled = |event: &ComparedEvent, weight| LabelledShower {
            deposits: event.deposits.clone(),
            class: event.side,
            weight,
            beam_energy: None,
        };
        let showers: Vec<_> = training.iter().map(|&(event, weight)| labelled(event, weight)).collect();
        let deposits: Vec<_> = showers.iter().map(|shower| &shower.deposits).collect();
        let design = self.architecture.design;
        let graph =
            &self.architecture.graph(&Blueprint { geometry: self.geometry, outputs: 2, design, showers: &deposits })?;
        let input = &NetworkInput::new(self.geometry, graph)?;
        // They come in the order of their families, which is as good as shuffled.
        let (validation, training) = showers.split_at(showers.len().div_ceil(VALIDATION_SHARE));
        let tagging = &Tagging::exact(&[true; 2]);
        let [training, validation] = [training, validation].map(|showers| LabelledExamples { input, showers, tagging });
        let device = &*self.settings.device;
        let trainer = Trainer {
            device,
            graph,
            init: self.architecture.init,
            start: None,
            settings: self.training(),
            checkpoint: None,
            events_id: 0,
        };
        let mut watch = |_: caloscope_nn::TrainingProgress| {
            self.progress.reach(self.scored_events.get()).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        let trained = trainer.train(&training, &validation, &mut watch).map_err(from_network_error)?;
        self.scored_events.update(|scored_events| scored_events + held_out.len() as u64);

        let batch = input.batch(held_out.iter().map(|event| &event.deposits));
        Ok(device
            .predictor(graph, &trained.weights)
            .predict(&batch)
            .chunks(2)
            .map(|logits| logits[1] - logits[0])
            .collect())
    }
}
