//! A study file's models, each with a grid of settings and a number of seeds.

use std::{collections::BTreeMap, num::NonZeroU64, ops::RangeInclusive};

use caloscope_core::{Error, Geometry, Result, refuse};
use caloscope_task::{ModelChoice, Options, Recipe, Registry, TASK_OPTION, Task};
use caloscope_workflow::{Cost, MAX_JOBS};
use serde::Deserialize;
use serde_json::Value;

use crate::{jobs::recipe::StoredRecipe, planner::Planner};

/// A `[[model]]`.
#[derive(Deserialize)]
pub struct ModelEntry {
    /// An architecture, or the JSON file of a network of the user's own.
    pub model: String,
    name: Option<String>,
    /// For a model of another task than the study's kind has, such as `identify`.
    pub task: Option<String>,
    /// Models with a section are set side by side there, apart from the main comparison.
    pub section: Option<String>,
    seeds: Option<NonZeroU64>,
    /// The model's own, which only its task knows. A list is an axis of the grid.
    #[serde(flatten)]
    settings: BTreeMap<String, Value>,
}

/// A model's every combination of settings, checked and with the defaults filled in.
pub struct SettingsGrid {
    pub name: String,
    pub model: ModelChoice,
    pub points: Vec<GridPoint>,
}

pub struct GridPoint {
    /// The settings that tell it from the other points.
    pub label: Vec<String>,
    pub recipe: Box<dyn Recipe>,
    pub stored: StoredRecipe,
}

impl ModelEntry {
    /// The seeds that each point of its grid trains with. The study's own number applies where the model gives none.
    pub fn seeds(&self, of_study: Option<NonZeroU64>) -> RangeInclusive<u64> {
        1..=self.seeds.or(of_study).map_or(1, u64::from)
    }

    pub fn grid(
        &self,
        task: &dyn Task,
        detector: &Geometry,
        registry: &Registry,
        planner: &mut Planner,
    ) -> Result<SettingsGrid> {
        let mut model = self.model.clone();
        if Registry::names_a_file(&model) {
            let path = planner.path(model.as_ref());
            model = path.display().to_string();
            planner.user_files.push(path);
        }
        let model = registry.choose(Some(&model), None)?;
        let is_own = matches!(&model, ModelChoice::Named(name) if task.has_model(name));
        let owner = if is_own { task } else { registry.recipe(&model, Options::default())?.task() };
        if owner.name() != task.name() {
            let kind = owner.study_rules().kind();
            refuse!(
                "{} {}. Give the study `kind = \"{kind}\"`, or the model `task = \"{}\"`",
                model.subject(),
                owner.purpose(),
                owner.name()
            );
        }
        let point = |(label, options): (_, Options)| {
            let recipe = registry.recipe(&model, options.with(TASK_OPTION, task.name()))?;
            if recipe.mixed_events().is_none() {
                recipe.check_for_stored_events()?;
            }
            Ok(GridPoint { label, stored: StoredRecipe::new(&*recipe, &model, detector)?, recipe })
        };
        let points = self.combinations(task)?.into_iter().map(point).collect::<Result<_>>()?;
        Ok(SettingsGrid { name: self.name.clone().unwrap_or_else(|| model.subject()), model, points })
    }

    /// Each with its label.
    fn combinations(&self, task: &dyn Task) -> Result<Vec<(Vec<String>, Options)>> {
        let mut points = vec![(Vec::new(), Options::suggesting(&["name", "section", "seeds", "task"]))];
        for (key, value) in &self.settings {
            let values = match value {
                Value::Array(values) if !task.study_rules().list_settings().contains(&key.as_str()) => &values[..],
                single => std::slice::from_ref(single),
            };
            if !(1..=MAX_JOBS).contains(&(points.len() * values.len())) {
                let message =
                    format!("`{key}` needs at least one value, and a grid can have at most {MAX_JOBS} points");
                return Err(Error::setting(key, message));
            }
            let with = |(label, options): &(Vec<String>, Options), value: &Value| {
                let own = (values.len() > 1).then(|| setting_in_words(key, value));
                (label.iter().cloned().chain(own).collect(), options.clone().with(key, value))
            };
            points = points.iter().flat_map(|point| values.iter().map(move |value| with(point, value))).collect();
        }
        Ok(points)
    }
}

/// Such as `rate 0.01`.
pub fn setting_in_words(key: &str, value: &Value) -> String {
    match value {
        Value::String(text) => format!("{key} {text}"),
        Value::Number(number) if number.is_f64() => format!("{key} {:?}", number.as_f64().unwrap_or_default()),
        other => format!("{key} {other}"),
    }
}

/// The file of the model with this name, in letters that any file system takes.
pub fn file_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    format!("{}.safetensors", words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(60).collect::<String>())
}

impl GridPoint {
    /// What tells this point and seed from the model's other runs, such as `rate 0.01, seed 2`.
    pub fn run_label(&self, seed: u64) -> String {
        [&self.label[..], &[format!("seed {seed}")]].concat().join(", ")
    }

    pub fn training_cost(&self, events: f64) -> Cost {
        self.cost(events * self.recipe.cost().training)
    }

    pub fn inference_cost(&self, events: f64) -> Cost {
        self.cost(events * self.recipe.cost().inference)
    }

    /// The cost of any job that runs this model.
    pub fn cost(&self, cpu_seconds: f64) -> Cost {
        Cost { cpu_seconds, wants_gpu: self.recipe.uses_device() }
    }
}
