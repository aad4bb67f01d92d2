//! All that a killed training needs to go on as if it had not been.

use std::{io::ErrorKind, path::Path};

use serde::{Deserialize, Serialize};

use super::{Epoch, Loss};
use crate::{Error, Graph, Result, State, TensorFile, TensorWriter, Weights};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// Stands for the network, the other settings and the events.
    pub training: u64,
    /// How many are planned. It is apart from the rest, since it may change.
    pub epochs: usize,
    pub step: u64,
    /// Of the epoch so far.
    pub loss: Loss,
    pub history: Vec<Epoch>,
}

pub struct Checkpoint<'a> {
    pub path: &'a Path,
    pub graph: &'a Graph,
}

impl Checkpoint<'_> {
    pub fn save(&self, position: &Position, state: &State, best: &Weights) -> Result<()> {
        let mut file = TensorWriter::default();
        file.weights(self.graph, "", &state.weights).weights(self.graph, "best.", best);
        for (number, moment) in state.moments.iter().enumerate() {
            file.weights(self.graph, &format!("moment{number}."), moment);
        }
        file.save(position, self.path)
    }

    /// The position, the state and the best weights so far, if there is a checkpoint.
    pub fn load(&self, training: u64, moments: usize) -> Result<Option<(Position, State, Weights)>> {
        let bytes = match std::fs::read(self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes?,
        };
        let file = TensorFile::parse(&bytes)?;
        file.verify()?;
        let position: Position = file.header()?;
        if position.training != training {
            return Err(Error::OtherTraining);
        }
        let moments = (0..moments).map(|number| file.weights(self.graph, &format!("moment{number}.")));
        let state = State { weights: file.weights(self.graph, "")?, moments: moments.collect::<Result<_>>()? };
        let best = if position.history.is_empty() { Weights::default() } else { file.weights(self.graph, "best.")? };
        Ok(Some((position, state, best)))
    }
}
