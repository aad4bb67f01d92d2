//! A model with its settings, in a form that a job's file can hold.

use caloscope_core::{Geometry, Result, StableHash, refuse};
use caloscope_task::{CustomNetwork, ModelChoice, Options, Recipe, Registry};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredRecipe {
    pub model: String,
    /// It is there for a network of the user's own.
    pub network: Option<CustomNetwork>,
    /// With the defaults written out.
    pub settings: Options,
    /// What [`Recipe::identity`] gave when the job was planned, so that a change to the model's code makes another job.
    pub identity: u64,
}

impl StoredRecipe {
    pub fn new(recipe: &dyn Recipe, model: &ModelChoice, detector: &Geometry) -> Result<Self> {
        Ok(Self {
            model: recipe.model_name().to_owned(),
            network: if let ModelChoice::Custom(network) = model { Some(network.clone()) } else { None },
            settings: recipe.settings(),
            identity: recipe.identity(detector)?,
        })
    }

    /// The settings are part of a job's name too, so that an edit to its file is noticed.
    pub fn add_to(&self, hash: StableHash) -> StableHash {
        hash.integer("recipe", self.identity).text("settings", &serde_json::json!(self.settings).to_string())
    }

    pub fn choice(&self) -> ModelChoice {
        self.network.clone().map_or_else(|| ModelChoice::Named(self.model.clone()), ModelChoice::Custom)
    }

    pub fn open(&self, registry: &Registry, detector: &Geometry) -> Result<Box<dyn Recipe>> {
        let recipe = registry.recipe(&self.choice(), self.settings.clone())?;
        if recipe.identity(detector)? != self.identity {
            refuse!("the job was planned by a caloscope whose {} differs. Run the study again", self.model);
        }
        Ok(recipe)
    }
}
