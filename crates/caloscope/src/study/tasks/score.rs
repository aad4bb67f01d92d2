//! Gives test events a classifier's probabilities.

use caloscope_core::Result;
use serde::{Deserialize, Serialize};

use super::{Id, MODEL, Outcome, Site, Work};
use crate::{identify::identify, model::Model};

pub const SCORES: &str = "scores.csv";

#[derive(Serialize, Deserialize)]
pub struct Score {
    pub model: Id,
    pub events: Id,
}

impl Work for Score {
    fn inputs(&self) -> Vec<Id> {
        vec![self.model.clone(), self.events.clone()]
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[SCORES]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        site.with_model(&self.model, |model| {
            identify(&site.events(&self.events, model.detector()), model, &site.output(SCORES), site.progress).map(drop)
        })
    }
}

impl Site<'_> {
    /// Work on a model fails as its training did.
    pub fn with_model(&self, trained: &Id, work: impl FnOnce(&Model) -> Result<()>) -> Result<Outcome> {
        let outcome = self.outcome(trained)?;
        if outcome == Outcome::Done {
            work(&Model::open(&self.input(trained, MODEL), self.device)?)?;
        }
        Ok(outcome)
    }
}
