//! What a study's report covers: its events, its models and the jobs of each.

use caloscope_core::{Geometry, StableHash};
use caloscope_task::Options;
use caloscope_workflow::JobId;
use serde::{Deserialize, Serialize};

use crate::{
    jobs::{
        hashing::{geometry_identity, with_options, with_texts},
        recipe::StoredRecipe,
    },
    sets::TestSet,
};

#[derive(Serialize, Deserialize)]
pub struct StudyOutline {
    /// The report states caloscope's version, so another one writes it anew.
    pub version: String,
    pub title: String,
    /// The experiment's label for every figure.
    pub label: Option<String>,
    /// Whether the paper's figures stand beside ours.
    pub published: bool,
    pub detector: Geometry,
    pub task: String,
    /// The task's own, for judging.
    pub options: Options,
    /// The job that selects the training and validation events.
    pub training: JobId,
    /// The first is the test split, and the others are checks.
    pub tests: Vec<TestSet>,
    pub models: Vec<PlannedModel>,
}

/// A model of the study's file.
#[derive(Serialize, Deserialize)]
pub struct PlannedModel {
    pub name: String,
    pub section: Option<String>,
    pub grid: Vec<PlannedPoint>,
    /// The first job times it at its own batch size, and a second at the others.
    pub timing: Vec<JobId>,
}

/// One point of a model's grid of settings.
#[derive(Serialize, Deserialize)]
pub struct PlannedPoint {
    pub label: String,
    pub recipe: StoredRecipe,
    /// There is one for each seed.
    pub runs: Vec<PlannedRun>,
}

#[derive(Serialize, Deserialize)]
pub struct PlannedRun {
    pub training: JobId,
    /// There is one for each test.
    pub scores: Vec<JobId>,
    pub stress: Option<JobId>,
}

impl StudyOutline {
    pub fn runs(&self) -> impl Iterator<Item = &PlannedRun> {
        self.models.iter().flat_map(|model| &model.grid).flat_map(|point| &point.runs)
    }

    pub fn jobs(&self) -> Vec<JobId> {
        let events = [&self.training].into_iter().chain(self.tests.iter().map(|test| &test.events));
        let runs = self.runs().flat_map(|run| [&run.training].into_iter().chain(&run.scores).chain(&run.stress));
        events.chain(runs).chain(self.models.iter().flat_map(|model| &model.timing)).cloned().collect()
    }

    pub fn hash_settings(&self, hash: StableHash) -> StableHash {
        let Self { version, title, label, published, detector, task, options, tests, models, training: _ } = self;
        let mut hash = hash
            .text("version", version)
            .text("title", title)
            .integer("published", (*published).into())
            .integer("detector", geometry_identity(detector))
            .text("detector's name", detector.name())
            .text("task", task);
        if let Some(label) = label {
            hash = hash.text("label", label);
        }
        hash = with_options(hash, options);
        for test in tests {
            hash = test.hash_settings(hash);
        }
        for PlannedModel { name, section, grid, timing: _ } in models {
            hash = with_texts(hash.text("model", name), "section", section);
            for PlannedPoint { label, recipe, runs } in grid {
                hash = hash.text("point", label).integer("recipe", recipe.identity);
                hash = hash.integer("seeds", runs.len() as u64);
            }
        }
        hash
    }
}
