//! Trains one model with one seed.

use caloscope_core::{Error, Geometry, Result, StableHash};
use caloscope_dataset::Source;
use caloscope_task::train::{TrainingRun, TrainingSettings};
use caloscope_workflow::{Job, JobId, Outcome, read_json};
use serde::{Deserialize, Serialize};

use super::{
    files::{Environment, FIGURES, JobContext, MODEL, events_of},
    hashing::geometry_identity,
    recipe::StoredRecipe,
    select::EventCounts,
};
use crate::geant4::Geant4Setup;

#[derive(Serialize, Deserialize)]
pub struct Train {
    pub detector: Geometry,
    pub events: TrainingEvents,
    pub recipe: StoredRecipe,
    pub seed: u64,
    /// Whether all its events have reserved seeds. Nobody else has those, so the model need not carry their hashes.
    pub is_reserved: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrainingEvents {
    /// They are those that this job selected.
    Selected(JobId),
    /// The model mixes its own, from the showers of this Geant4.
    Mixed(Option<Geant4Setup>),
}

impl Job for Train {
    type Environment = Environment;
    const KIND: &str = "train";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[MODEL];

    fn inputs(&self) -> Vec<JobId> {
        match &self.events {
            TrainingEvents::Selected(job) => vec![job.clone()],
            TrainingEvents::Mixed(_) => Vec::new(),
        }
    }

    fn hash_settings(&self, mut hash: StableHash) -> StableHash {
        let Self { detector, events, recipe, seed, is_reserved } = self;
        if let TrainingEvents::Mixed(Some(geant4)) = events {
            hash = hash.integer("Geant4", geant4.identity());
        }
        recipe
            .add_to(hash)
            .integer("detector", geometry_identity(detector))
            .integer("seed", *seed)
            .integer("reserved", (*is_reserved).into())
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let Environment { registry, device } = context.environment;
        let recipe = self.recipe.open(registry, &self.detector)?;
        let settings =
            TrainingSettings { seed: self.seed.into(), device: device.clone(), ..TrainingSettings::default() };
        let source = match &self.events {
            TrainingEvents::Selected(job) => events_of(job, &self.detector, context),
            TrainingEvents::Mixed(geant4) => {
                Geant4Setup::check_is_here(geant4.as_ref())?;
                Source { detector: Some(self.detector.clone()), ..Source::default() }
            }
        };
        let run = TrainingRun {
            source: &source,
            settings: &settings,
            target: &context.output(MODEL),
            progress: context.progress,
        };
        let mut model = match recipe.train(&run) {
            Err(Error::Diverged(_)) => return Ok(Outcome::Failed("the training diverged".to_owned())),
            model => model?,
        };
        if let TrainingEvents::Selected(job) = &self.events {
            // Training takes events with a split for mixed ones, but the selection has given one to all.
            let EventCounts { had_splits, .. } = read_json(&context.input(job, FIGURES))?;
            model.header.trained_on.has_unnamed_library = had_splits;
        }
        if self.is_reserved {
            model.seen.clear();
        }
        run.store(&model)?;
        Ok(Outcome::Done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(identity: u64, seed: u64) -> Train {
        let recipe =
            StoredRecipe { model: "heatmap".to_owned(), network: None, settings: Default::default(), identity };
        Train {
            detector: "bgo".parse().unwrap(),
            events: TrainingEvents::Mixed(None),
            recipe,
            seed,
            is_reserved: false,
        }
    }

    #[test]
    fn the_name_is_pinned_and_follows_the_recipe_and_the_seed() {
        let id = job(1, 1).id();
        assert_eq!(id.as_str(), "train-eaaee509e4b1121b");
        assert!(job(2, 1).id() != id && job(1, 2).id() != id);
    }
}
