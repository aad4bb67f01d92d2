//! Saves and loads all that a killed training needs to continue exactly as it would have.

use std::{io::ErrorKind, path::Path};

use serde::{Deserialize, Serialize};

use super::{Epoch, Loss};
use crate::{Error, Graph, LearnerState, Precision, Result, TensorFile, TensorWriter, Weights};

/// How far a training has come. It is the checkpoint's header.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TrainingPosition {
    /// A hash of the network, the events and all settings but the number of epochs.
    #[serde(rename = "training")]
    pub training_id: u64,
    /// The planned number of epochs. It is not in the hash, since a resumed training may change it.
    pub epochs: usize,
    /// The one that the training began in.
    #[serde(default)]
    pub precision: Precision,
    pub step: u64,
    /// The training loss of the current epoch so far.
    pub loss: Loss,
    /// The mean loss of the first step, before any weight had moved.
    #[serde(default)]
    pub first_loss: Option<f64>,
    pub history: Vec<Epoch>,
}

/// What a training starts or resumes from.
pub struct StartingPoint {
    pub position: TrainingPosition,
    pub state: LearnerState,
    /// The weights of the best epoch so far. They are empty until an epoch has ended.
    pub best: Weights,
}

pub struct Checkpoint<'a> {
    pub path: &'a Path,
    pub graph: &'a Graph,
}

impl Checkpoint<'_> {
    pub fn save(&self, position: &TrainingPosition, state: &LearnerState, best: &Weights) -> Result<()> {
        let mut file = TensorWriter::default();
        file.weights(self.graph, "", &state.weights).weights(self.graph, "best.", best);
        for (number, moment) in state.moments.iter().enumerate() {
            file.weights(self.graph, &format!("moment{number}."), moment);
        }
        file.save(position, self.path)
    }

    /// `None` if there is no checkpoint. It is an error if it belongs to another training.
    pub fn load(&self, training_id: u64, moments: usize) -> Result<Option<StartingPoint>> {
        let bytes = match std::fs::read(self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let file = TensorFile::parse(&bytes)?;
        file.verify()?;
        let position: TrainingPosition = file.header()?;
        if position.training_id != training_id {
            return Err(Error::OtherTraining);
        }
        let moments = (0..moments).map(|number| file.weights(self.graph, &format!("moment{number}.")));
        let state = LearnerState { weights: file.weights(self.graph, "")?, moments: moments.collect::<Result<_>>()? };
        let best = if position.history.is_empty() { Weights::default() } else { file.weights(self.graph, "best.")? };
        Ok(Some(StartingPoint { position, state, best }))
    }
}
