//! Trains one model with one seed.

use caloscope_cluster::METHODS;
use caloscope_core::{Geometry, Result, StableHash, refuse};
use caloscope_workflow::{Job, JobId, Outcome, read_json};
use serde::{Deserialize, Serialize};

use super::{
    files::{FIGURES, JobContext, MODEL, events_of},
    hashing::{geometry_identity, training_identity},
    select::EventCounts,
};
use crate::{
    device::Device,
    model::Stored,
    reading::Source,
    study::geant4::Geant4Setup,
    train::{self, BDT, Settings, attempt},
};

#[derive(Serialize, Deserialize)]
pub struct Train {
    pub detector: Geometry,
    pub events: TrainingEvents,
    pub settings: Settings,
    /// What [`train::identity`] gives for the model, so that a change to its code trains it again.
    pub code: u64,
    /// Whether all its events have reserved seeds. Nobody else has those, so the model need not carry their hashes.
    pub is_reserved: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrainingEvents {
    /// They are those that this job selected.
    Selected(JobId),
    /// A finder mixes its own, from the showers of this Geant4.
    Mixed(Option<Geant4Setup>),
}

/// Only networks run on a device.
pub fn is_network(model: &str) -> bool {
    model != BDT && METHODS.iter().all(|method| method.name != model)
}

impl Job for Train {
    type Device = Device;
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
        let Self { detector, events, settings, code, is_reserved } = self;
        if let TrainingEvents::Mixed(Some(geant4)) = events {
            hash = hash.integer("Geant4", geant4.identity());
        }
        hash.integer("detector", geometry_identity(detector))
            .integer("settings", training_identity(settings))
            .integer("code", *code)
            .integer("reserved", (*is_reserved).into())
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let mut settings = self.settings.clone();
        if train::identity(&settings.model, &self.detector)? != self.code {
            refuse!("the job was planned by a caloscope whose {} differs. Run the study again", settings.model);
        }
        if is_network(&settings.model) {
            settings.device = context.device.clone();
        }
        let source = match &self.events {
            TrainingEvents::Selected(job) => events_of(job, &self.detector, context),
            TrainingEvents::Mixed(geant4) => {
                Geant4Setup::check_is_here(geant4.as_ref())?;
                Source { detector: Some(self.detector.clone()), ..Source::default() }
            }
        };
        let target = context.output(MODEL);
        if attempt(&source, &settings, &target, context.progress)?.is_err() {
            return Ok(Outcome::Failed("the training diverged".to_owned()));
        }
        let mut stored = Stored::open(&target.path)?.0;
        if let TrainingEvents::Selected(job) = &self.events {
            // Training takes events with a split for mixed ones, but the selection has given one to all.
            let EventCounts { had_splits, .. } = read_json(&context.input(job, FIGURES))?;
            stored.description.trained_on.has_unnamed_library = had_splits;
        }
        if self.is_reserved {
            stored.seen.clear();
        }
        stored.write(target.file(&[])?)?;
        Ok(Outcome::Done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(code: u64, settings: Settings) -> Train {
        let events = TrainingEvents::Mixed(None);
        Train { detector: "points".parse().unwrap(), events, settings, code, is_reserved: false }
    }

    #[test]
    fn the_name_is_pinned_and_follows_the_code_and_the_settings() {
        let settings = Settings {
            epochs: 3.try_into().ok(),
            rate: Some(0.01),
            optimiser: Some(train::Optimiser::AdamW),
            schedule: Some(train::Schedule::OneCycle),
            ..Settings::new("dgcnn")
        };
        let id = job(1, settings.clone()).id();
        assert_eq!(id.as_str(), "train-b19ea7cd4424fad3");
        assert_ne!(job(2, settings.clone()).id(), id);
        assert_ne!(job(1, Settings { seed: 2.into(), ..settings }).id(), id);
    }
}
