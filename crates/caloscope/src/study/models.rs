//! A study file's models, each with a grid of settings and a number of seeds.

use std::num::{NonZeroU64, NonZeroUsize};

use caloscope_core::{Geometry, Result, Seed, refuse};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};
use serde_json::Value;

use super::plan::MAX_JOBS;
use crate::train::{Optimiser, Schedule, Settings};

/// The CPU seconds for an event in training and in inference, as `bench` measures them on one machine.
const COSTS: &[(&str, [f64; 2])] = &[
    ("bdt", [4e-7, 1e-5]),
    ("lenet", [2e-3, 5e-4]),
    ("alexnet", [8e-3, 7e-4]),
    ("resnet", [1.2e-3, 3e-4]),
    ("dgcnn", [5e-3, 1.2e-3]),
    ("gravnet", [3e-3, 7e-4]),
    ("dgres", [4.5e-3, 1.6e-3]),
    ("compact", [3e-4, 7e-5]),
    ("autoencoder-1", [6.5e-3, 1.3e-3]),
    ("autoencoder-2", [7e-3, 1.6e-3]),
    ("heatmap", [9e-3, 2e-3]),
    ("local-maxima", [1e-4, 5e-5]),
    ("island", [1e-4, 5e-5]),
    ("radius", [1e-4, 5e-5]),
    ("clue", [1e-4, 5e-5]),
];
const USUAL_COST: [f64; 2] = [4e-3, 1e-3];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    model: String,
    name: Option<String>,
    /// Models with a section are set side by side there, apart from the main comparison.
    pub section: Option<String>,
    pub seeds: Option<NonZeroU64>,
    /// For a finder: how many events to mix for each epoch, in place of the samples' training events.
    events: Option<Values<NonZeroUsize>>,
    upsample: Option<Values<usize>>,
    epochs: Option<Values<NonZeroUsize>>,
    rate: Option<Values<f32>>,
    batch: Option<Values<NonZeroUsize>>,
    optimiser: Option<Values<Optimiser>>,
    schedule: Option<Values<Schedule>>,
    hits: Option<Values<usize>>,
    neighbours: Option<Values<usize>>,
    shortcuts: Option<Values<bool>>,
    #[serde(default)]
    variables: Vec<String>,
    #[serde(default)]
    vary: bool,
}

/// One value, or a list of them.
struct Values<T>(Vec<T>);

/// By hand, since an untagged enum would not say what is wrong with a value.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Values<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let list = if value.is_array() { value } else { Value::Array(vec![value]) };
        serde_json::from_value(list).map(Self).map_err(de::Error::custom)
    }
}

/// One point of a grid.
#[derive(Clone)]
pub struct Point {
    /// The settings that tell it from the other points.
    pub label: Vec<String>,
    pub settings: Settings,
}

impl Model {
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.model.to_lowercase())
    }

    /// Every combination of its settings, checked and with the defaults filled in.
    pub fn grid(&self, detector: &Geometry) -> Result<Vec<Point>> {
        let settings = Settings { variables: self.variables.clone(), vary: self.vary, ..Settings::new(&self.model) };
        let mut grid = Grid(vec![Point { label: Vec::new(), settings }]);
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
        grid.0.into_iter().map(|point| Ok(Point { settings: point.settings.completed(detector)?, ..point })).collect()
    }
}

/// The file of the model with this name, in letters that any file system takes.
pub fn file_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    format!("{}.safetensors", words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(60).collect::<String>())
}

struct Grid(Vec<Point>);

impl Grid {
    fn cross<T: Copy + std::fmt::Debug>(
        &mut self,
        key: &str,
        values: &Option<Values<T>>,
        field: fn(&mut Settings) -> &mut Option<T>,
    ) -> Result<()> {
        let Some(Values(values)) = values else { return Ok(()) };
        if !(1..=MAX_JOBS).contains(&(self.0.len() * values.len())) {
            refuse!("`{key}` needs at least one value, and a grid can have at most {MAX_JOBS} points");
        }
        let with = |point: &Point, value: T| {
            let mut point = point.clone();
            *field(&mut point.settings) = Some(value);
            point.label.extend((values.len() > 1).then(|| format!("{key} {value:?}").to_lowercase()));
            point
        };
        self.0 = self.0.iter().flat_map(|point| values.iter().map(move |&value| with(point, value))).collect();
        Ok(())
    }
}

impl Point {
    pub fn with_seed(&self, seed: u64) -> Settings {
        Settings { seed: Seed::from(seed), ..self.settings.clone() }
    }

    /// The CPU seconds for an event: over all epochs of training, and in inference.
    pub fn costs(&self) -> [f64; 2] {
        let known = COSTS.iter().find(|(name, _)| *name == self.settings.model);
        let [training, inference] = known.map_or(USUAL_COST, |&(_, costs)| costs);
        [training * self.settings.epochs.map_or(1, usize::from) as f64, inference]
    }
}
