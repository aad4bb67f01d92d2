//! Trains one model with one seed.

use caloscope_cluster::METHODS;
use caloscope_core::{Geometry, Result};
use serde::{Deserialize, Serialize};

use super::{FIGURES, Id, Outcome, Selected, Site, Work};
use crate::{
    model::Stored,
    reading::Source,
    study::job::read_json,
    train::{BDT, Settings, attempt},
};

pub const MODEL: &str = "model.safetensors";

#[derive(Serialize, Deserialize)]
pub struct Train {
    pub detector: Geometry,
    /// `None` for a finder that mixes its own.
    pub events: Option<Id>,
    pub settings: Settings,
    /// Whether all its events have reserved seeds. Nobody else has those, so the model need not carry their hashes.
    pub is_reserved: bool,
}

impl Work for Train {
    fn inputs(&self) -> Vec<Id> {
        self.events.iter().cloned().collect()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[MODEL]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let source = match &self.events {
            Some(events) => site.events(events, &self.detector),
            None => Source { detector: Some(self.detector.clone()), ..Source::default() },
        };
        let mut settings = self.settings.clone();
        if settings.model != BDT && METHODS.iter().all(|method| method.name != settings.model) {
            settings.device = site.device.clone();
        }
        let target = site.output(MODEL);
        if attempt(&source, &settings, &target, site.progress)?.is_err() {
            return Ok(Outcome::Failed("the training diverged".to_owned()));
        }
        let mut stored = Stored::open(&target.path)?.0;
        if let Some(events) = &self.events {
            let Selected { had_splits, .. } = read_json(&site.input(events, FIGURES))?;
            stored.description.trained_on.has_unnamed_library = had_splits;
        }
        if self.is_reserved {
            stored.seen.clear();
        }
        stored.write(target.file(&[])?).map(|()| Outcome::Done)
    }
}
