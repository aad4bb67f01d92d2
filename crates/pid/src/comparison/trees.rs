//! Boosted trees that tell two samples apart.

use caloscope_core::Result;
use caloscope_shower::boosting_error;
use hessboost::{objective::RegLoss, prelude::*};
use rayon::prelude::*;

use super::{ComparedEvent, Discriminator, EventQuantities};

/// So few and such shallow trees hardly overfit, and need no validation events for early stopping.
const ROUNDS: usize = 150;
const DEPTH: usize = 4;

pub struct TreeDiscriminator<'a> {
    pub quantities: &'a EventQuantities,
}

impl Discriminator for TreeDiscriminator<'_> {
    fn score(&self, training: &[(&ComparedEvent, f32)], held_out: &[&ComparedEvent]) -> Result<Vec<f32>> {
        let values = |events: &[&ComparedEvent]| -> Vec<f32> {
            events.par_iter().flat_map_iter(|event| self.quantities.measure(event)).collect()
        };
        let (events, weights): (Vec<_>, Vec<_>) = training.iter().copied().unzip();
        let sides: Vec<f32> = events.iter().map(|event| event.side as f32).collect();
        let table = DMatrix::from_dense(&values(&events), events.len(), self.quantities.names().len());
        let table =
            table.and_then(|table| table.with_labels(&sides)?.with_weights(&weights)).map_err(boosting_error)?;
        let settings = TrainingParams::builder().objective(Objective::BinaryLogistic(RegLoss::default()));
        let settings = settings.eta(0.05).max_depth(DEPTH).min_child_weight(2.0).subsample(0.8).seed(1);
        let model = Trainer::new(&settings.build().map_err(boosting_error)?, &table, ROUNDS)
            .train()
            .map_err(boosting_error)?
            .model;
        Ok(model.predict_margin_rows(&values(held_out), Iterations::Best).map_err(boosting_error)?.as_slice().to_vec())
    }
}
