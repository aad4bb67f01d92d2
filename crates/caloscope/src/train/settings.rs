//! How a model is to be trained, and what of that can be checked without its events.

use std::{num::NonZeroUsize, path::PathBuf};

use caloscope_core::{Geometry, Result, Seed, SplitRatio, choices, refuse};
use caloscope_nn::{Optimiser, Schedule, Training};
use caloscope_pid::{Blueprint, Boosting, Design, variables_named};
use serde::{Deserialize, Serialize};

use super::{BDT, MAX_BATCH, fit, model_names};
use crate::device::Device;

/// What is left out takes the model's own default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// One of [`model_names`]. With `from`, it may be empty.
    pub model: String,
    /// A network to fine-tune.
    pub from: Option<PathBuf>,
    pub epochs: Option<NonZeroUsize>,
    pub batch: Option<NonZeroUsize>,
    pub rate: Option<f32>,
    pub optimiser: Option<Optimiser>,
    pub schedule: Option<Schedule>,
    pub seed: Seed,
    /// For events without a `split` of their own.
    pub split: SplitRatio,
    /// Without files: how many events to mix for each epoch.
    pub events: Option<NonZeroUsize>,
    /// For classifiers' networks.
    pub design: Design,
    /// For autoencoders: bins along a crystal's side.
    pub upsample: Option<usize>,
    /// For `bdt`; empty for all.
    pub variables: Vec<String>,
    /// Whether a classifier's events get another energy scale and other dead channels in each epoch, or a finder's mixed
    /// events reach beyond the detector's own.
    pub vary: bool,
    #[serde(skip)]
    pub device: Device,
}

impl Settings {
    pub fn new(model: &str) -> Self {
        Self {
            model: model.to_owned(),
            from: None,
            epochs: None,
            batch: None,
            rate: None,
            optimiser: None,
            schedule: None,
            seed: Seed::from(1),
            split: SplitRatio::default(),
            events: None,
            design: Design::default(),
            upsample: None,
            variables: Vec::new(),
            vary: false,
            device: Device::default(),
        }
    }

    /// Refuses the first of these options that was given.
    pub(super) fn refuse_any(&self, options: &[(&str, bool)]) -> Result<()> {
        match options.iter().find(|(_, given)| *given) {
            Some((option, _)) => refuse!("{option} does not apply to {}. Leave it out", self.model),
            None => Ok(()),
        }
    }

    pub(super) fn refuse_design(&self) -> Result<()> {
        let Design { hits, neighbours, shortcuts } = self.design;
        self.refuse_any(&[
            ("--hits", hits.is_some()),
            ("--neighbours", neighbours.is_some()),
            ("--no-shortcuts", shortcuts.is_some()),
        ])
    }

    /// Refuses what is wrong whatever the events, and finds the model.
    pub(super) fn check(&self) -> Result<Kind> {
        let is_asked = |name: &str| name.eq_ignore_ascii_case(&self.model);
        let trees = is_asked(BDT).then_some(Kind::Trees);
        let classifier = caloscope_pid::ARCHITECTURES.iter().find(|known| is_asked(known.name)).map(Kind::Classifier);
        let finder = caloscope_cluster::ARCHITECTURES.iter().find(|known| is_asked(known.name)).map(Kind::Finder);
        let method = caloscope_cluster::METHODS.into_iter().find(|known| is_asked(known.name)).map(Kind::Classical);
        let Some(kind) = trees.or(classifier).or(finder).or(method) else {
            refuse!("unknown model {:?}. {}", self.model, choices(&self.model, model_names()));
        };
        if self.rate.is_some_and(|rate| !(rate > 0.0 && rate.is_finite())) {
            refuse!("--rate must be a number above zero, such as 1e-3");
        }
        if let Some(batch) = self.batch.filter(|batch| batch.get() > MAX_BATCH) {
            refuse!("--batch is {batch}, and the limit is {MAX_BATCH}");
        }
        self.refuse_any(&[
            ("--variables", !self.variables.is_empty() && !is_asked(BDT)),
            ("--vary", self.vary && matches!(kind, Kind::Trees | Kind::Classical(_))),
            ("--upsample", self.upsample.is_some() && !matches!(kind, Kind::Finder(_))),
        ])?;
        if matches!(kind, Kind::Classical(_)) {
            self.refuse_any(&[("--epochs", self.epochs.is_some()), ("--rate", self.rate.is_some())])?;
        }
        if matches!(kind, Kind::Trees | Kind::Classical(_)) {
            self.refuse_design()?;
            self.refuse_any(&[
                ("--batch", self.batch.is_some()),
                ("--optimiser", self.optimiser.is_some()),
                ("--schedule", self.schedule.is_some()),
                ("--device", !self.device.is_default()),
            ])?;
        }
        Ok(kind)
    }

    /// With the model's defaults written out, so that settings which train the same are equal. It is an error if they
    /// cannot train on this detector.
    pub(crate) fn completed(&self, geometry: &Geometry) -> Result<Self> {
        let (name, defaults, design, graph) = match self.check()? {
            Kind::Trees => {
                geometry.grid_for(BDT)?;
                variables_named(&self.variables)?;
                let Boosting { rounds, rate, .. } = self.boosting();
                return Ok(Self {
                    model: BDT.to_owned(),
                    epochs: NonZeroUsize::new(rounds),
                    rate: Some(rate),
                    ..self.clone()
                });
            }
            Kind::Classical(method) => {
                method.check_grid(geometry.grid_for(method.name)?.grid())?;
                return Ok(Self { model: method.name.to_owned(), ..self.clone() });
            }
            Kind::Classifier(model) => {
                let graph = model.graph(&Blueprint { geometry, classes: 2, design: self.design, showers: &[] })?;
                (model.name, model.training, model.complete(self.design)?, graph)
            }
            Kind::Finder(model) => {
                self.refuse_design()?;
                (model.name, model.training, self.design, model.graph(geometry.grid_for(model.name)?.grid())?)
            }
        };
        if self.vary {
            geometry.grid_for("--vary")?;
        }
        let Training { optimiser, rate, schedule, batch, epochs, .. } = self.training(defaults);
        fit::check_batch(name, &graph, batch)?;
        let [batch, epochs] = [batch, epochs].map(NonZeroUsize::new);
        let (model, optimiser, rate, schedule) = (name.to_owned(), Some(optimiser), Some(rate), Some(schedule));
        Ok(Self { model, epochs, batch, rate, optimiser, schedule, design, ..self.clone() })
    }

    pub(super) fn boosting(&self) -> Boosting {
        let Boosting { rounds, rate, .. } = Boosting::default();
        Boosting {
            rounds: self.epochs.map_or(rounds, usize::from),
            rate: self.rate.unwrap_or(rate),
            seed: self.seed.number,
        }
    }

    pub(super) fn training(&self, defaults: Training) -> Training {
        Training {
            optimiser: self.optimiser.unwrap_or(defaults.optimiser),
            rate: self.rate.unwrap_or(defaults.rate),
            schedule: self.schedule.unwrap_or(defaults.schedule),
            batch: self.batch.map_or(defaults.batch, usize::from),
            epochs: self.epochs.map_or(defaults.epochs, usize::from),
            seed: self.seed.number,
        }
    }
}

pub(super) enum Kind {
    Trees,
    Classifier(&'static caloscope_pid::Architecture),
    Finder(&'static caloscope_cluster::Architecture),
    Classical(&'static caloscope_cluster::ClassicalMethod),
}
