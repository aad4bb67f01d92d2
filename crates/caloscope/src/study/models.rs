//! A study file's models, each with a grid of settings and a number of seeds.

use std::{
    num::{NonZeroU64, NonZeroUsize},
    ops::RangeInclusive,
};

use caloscope_core::{Geometry, Result, Seed, refuse};
use caloscope_workflow::{Cost, MAX_JOBS};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};
use serde_json::Value;

use super::jobs::train::is_network;
use crate::train::{self, Optimiser, Schedule, Settings};

/// The CPU time for an event.
#[derive(Clone, Copy)]
struct SecondsPerEvent {
    /// This is for one epoch.
    training: f64,
    inference: f64,
}

/// `bench` measured these on one machine.
const COSTS: &[(&str, SecondsPerEvent)] = &[
    ("bdt", SecondsPerEvent { training: 4e-7, inference: 1e-5 }),
    ("lenet", SecondsPerEvent { training: 2e-3, inference: 5e-4 }),
    ("alexnet", SecondsPerEvent { training: 8e-3, inference: 7e-4 }),
    ("resnet", SecondsPerEvent { training: 1.2e-3, inference: 3e-4 }),
    ("dgcnn", SecondsPerEvent { training: 5e-3, inference: 1.2e-3 }),
    ("gravnet", SecondsPerEvent { training: 3e-3, inference: 7e-4 }),
    ("dgres", SecondsPerEvent { training: 4.5e-3, inference: 1.6e-3 }),
    ("compact", SecondsPerEvent { training: 3e-4, inference: 7e-5 }),
    ("autoencoder-1", SecondsPerEvent { training: 6.5e-3, inference: 1.3e-3 }),
    ("autoencoder-2", SecondsPerEvent { training: 7e-3, inference: 1.6e-3 }),
    ("heatmap", SecondsPerEvent { training: 9e-3, inference: 2e-3 }),
    ("local-maxima", SecondsPerEvent { training: 1e-4, inference: 5e-5 }),
    ("island", SecondsPerEvent { training: 1e-4, inference: 5e-5 }),
    ("radius", SecondsPerEvent { training: 1e-4, inference: 5e-5 }),
    ("clue", SecondsPerEvent { training: 1e-4, inference: 5e-5 }),
];
const USUAL_COST: SecondsPerEvent = SecondsPerEvent { training: 4e-3, inference: 1e-3 };

/// A `[[model]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelEntry {
    model: String,
    name: Option<String>,
    /// Models with a section are set side by side there, apart from the main comparison.
    pub section: Option<String>,
    seeds: Option<NonZeroU64>,
    /// A finder mixes so many events for each epoch, in place of the samples' training events.
    events: Option<OneOrMany<NonZeroUsize>>,
    upsample: Option<OneOrMany<usize>>,
    epochs: Option<OneOrMany<NonZeroUsize>>,
    rate: Option<OneOrMany<f32>>,
    batch: Option<OneOrMany<NonZeroUsize>>,
    optimiser: Option<OneOrMany<Optimiser>>,
    schedule: Option<OneOrMany<Schedule>>,
    hits: Option<OneOrMany<usize>>,
    neighbours: Option<OneOrMany<usize>>,
    shortcuts: Option<OneOrMany<bool>>,
    #[serde(default)]
    variables: Vec<String>,
    #[serde(default)]
    vary: bool,
}

/// One value, or a list of them.
struct OneOrMany<T>(Vec<T>);

/// It is written out, since an untagged enum would not say what is wrong with a value.
impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let list = if value.is_array() { value } else { Value::Array(vec![value]) };
        serde_json::from_value(list).map(Self).map_err(de::Error::custom)
    }
}

/// One point of a grid.
#[derive(Clone)]
pub struct GridPoint {
    /// The settings that tell it from the other points.
    pub label: Vec<String>,
    pub settings: Settings,
    /// What [`train::identity`] gives for the model.
    pub code: u64,
}

impl ModelEntry {
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.model.to_lowercase())
    }

    /// The seeds that each point of its grid trains with. The study's own number applies where the model gives none.
    pub fn seeds(&self, of_study: Option<NonZeroU64>) -> RangeInclusive<u64> {
        1..=self.seeds.or(of_study).map_or(1, u64::from)
    }

    /// Every combination of its settings, checked and with the defaults filled in.
    pub fn grid(&self, detector: &Geometry) -> Result<Vec<GridPoint>> {
        let settings = Settings { variables: self.variables.clone(), vary: self.vary, ..Settings::new(&self.model) };
        let mut grid = SettingsGrid(vec![GridPoint { label: Vec::new(), settings, code: 0 }]);
        grid.cross("events", &self.events, |settings| &mut settings.events)?;
        grid.cross("upsample", &self.upsample, |settings| &mut settings.upsample)?;
        grid.cross("epochs", &self.epochs, |settings| &mut settings.epochs)?;
        grid.cross("rate", &self.rate, |settings| &mut settings.rate)?;
        grid.cross("batch", &self.batch, |settings| &mut settings.batch)?;
        grid.cross("optimiser", &self.optimiser, |settings| &mut settings.optimiser)?;
        grid.cross("schedule", &self.schedule, |settings| &mut settings.schedule)?;
        grid.cross("hits", &self.hits, |settings| &mut settings.design.hits)?;
        grid.cross("neighbours", &self.neighbours, |settings| &mut settings.design.neighbours)?;
        grid.cross("shortcuts", &self.shortcuts, |settings| &mut settings.design.shortcuts)?;
        for point in &mut grid.0 {
            point.settings = point.settings.completed(detector)?;
            point.code = train::identity(&point.settings.model, detector)?;
        }
        Ok(grid.0)
    }
}

/// The file of the model with this name, in letters that any file system takes.
pub fn file_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    format!("{}.safetensors", words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(60).collect::<String>())
}

struct SettingsGrid(Vec<GridPoint>);

impl SettingsGrid {
    /// Replaces each point by one for each of the values.
    fn cross<T: Copy + std::fmt::Debug>(
        &mut self,
        key: &str,
        values: &Option<OneOrMany<T>>,
        field: fn(&mut Settings) -> &mut Option<T>,
    ) -> Result<()> {
        let Some(OneOrMany(values)) = values else { return Ok(()) };
        if !(1..=MAX_JOBS).contains(&(self.0.len() * values.len())) {
            refuse!("`{key}` needs at least one value, and a grid can have at most {MAX_JOBS} points");
        }
        let with = |point: &GridPoint, value: T| {
            let mut point = point.clone();
            *field(&mut point.settings) = Some(value);
            if values.len() > 1 {
                point.label.push(format!("{key} {value:?}").to_lowercase());
            }
            point
        };
        self.0 = self.0.iter().flat_map(|point| values.iter().map(move |&value| with(point, value))).collect();
        Ok(())
    }
}

impl GridPoint {
    pub fn with_seed(&self, seed: u64) -> Settings {
        Settings { seed: Seed::from(seed), ..self.settings.clone() }
    }

    /// What tells this point and seed from the model's other runs, such as `rate 0.01, seed 2`.
    pub fn run_label(&self, seed: u64) -> String {
        [&self.label[..], &[format!("seed {seed}")]].concat().join(", ")
    }

    pub fn training_cost(&self, events: f64) -> Cost {
        let epochs = self.settings.epochs.map_or(1, usize::from) as f64;
        self.cost(epochs * events * self.seconds_per_event().training)
    }

    pub fn inference_cost(&self, events: f64) -> Cost {
        self.cost(events * self.seconds_per_event().inference)
    }

    /// The cost of any job that runs this model.
    pub fn cost(&self, cpu_seconds: f64) -> Cost {
        Cost { cpu_seconds, wants_gpu: is_network(&self.settings.model) }
    }

    fn seconds_per_event(&self) -> SecondsPerEvent {
        COSTS.iter().find(|(name, _)| *name == self.settings.model).map_or(USUAL_COST, |&(_, seconds)| seconds)
    }
}
