//! Boosted trees that tell two samples apart.

use caloscope_core::Result;
use hessboost::{objective::RegLoss, prelude::*};
use rayon::prelude::*;

use super::{ComparedEvent, Discriminator, Quantities};
use crate::trees::failed;

/// So few shallow trees need no events to tell them when to stop.
const ROUNDS: usize = 150;
const DEPTH: usize = 4;

pub struct TreeDiscriminator<'a>(pub &'a Quantities);

impl Discriminator for TreeDiscriminator<'_> {
    fn score(&self, training: &[(&ComparedEvent, f32)], held_out: &[&ComparedEvent]) -> Result<Vec<f32>> {
        let values = |events: &[&ComparedEvent]| -> Vec<f32> {
            events.par_iter().flat_map_iter(|event| self.0.measure(event)).collect()
        };
        let (events, weights): (Vec<_>, Vec<_>) = training.iter().copied().unzip();
        let sides: Vec<f32> = events.iter().map(|event| event.side as f32).collect();
        let table = DMatrix::from_dense(&values(&events), events.len(), self.0.names().len());
        let table = table.and_then(|table| table.with_labels(&sides)?.with_weights(&weights)).map_err(failed)?;
        let settings = TrainingParams::builder().objective(Objective::BinaryLogistic(RegLoss::default()));
        let settings = settings.eta(0.05).max_depth(DEPTH).min_child_weight(2.0).subsample(0.8).seed(1);
        let model = Trainer::new(&settings.build().map_err(failed)?, &table, ROUNDS).train().map_err(failed)?.model;
        Ok(model.predict_margin_rows(&values(held_out), Iterations::Best).map_err(failed)?.as_slice().to_vec())
    }
}
