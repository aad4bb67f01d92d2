//! A trained model: its network, what its output means, and what it learned from.

mod file;

use std::path::Path;

use caloscope_cluster::{Coding, Finder};
use caloscope_core::{Context, Detector, Origin, Result, Split, fingerprint, refuse};
use caloscope_nn::{Cpu, Device, Epoch, Graph, Training, Weights};
use caloscope_pid::Classifier;
pub(crate) use file::{Stored, from_network};
use serde::{Deserialize, Serialize};

use crate::reading::Shower;

const COMPACT: &[u8] = include_bytes!("../../assets/compact.safetensors");
const HEATMAP: &[u8] = include_bytes!("../../assets/heatmap.safetensors");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Identify,
    Cluster,
}

impl Job {
    /// A detector with layers identifies particles, and a wall of crystals finds photons.
    pub fn of(detector: &Detector) -> Self {
        if detector.grid().layers > 1 { Self::Identify } else { Self::Cluster }
    }
}

pub enum Method {
    Classifier(Classifier),
    Finder(Finder),
}

pub struct Model {
    description: Description,
    /// The sorted fingerprints of the stored events that it was trained or tuned on.
    seen: Vec<u64>,
    method: Method,
    /// Its file, for messages.
    place: String,
}

/// A model file's header.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Description {
    pub name: String,
    pub detector: Detector,
    pub graph: Graph,
    pub output: Meaning,
    pub training: Training,
    pub trained_on: Provenance,
    pub history: Vec<Epoch>,
    /// Counted from 0.
    pub best_epoch: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Meaning {
    Classes(Vec<String>),
    Clusters(Coding),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// Without their folders.
    pub files: Vec<String>,
    /// Of the files that were simulated, or of the events that were mixed.
    pub origins: Vec<Origin>,
    pub training_events: usize,
    pub validation_events: usize,
}

impl Model {
    pub fn open(path: &Path) -> Result<Self> {
        let place = path.display().to_string();
        let bytes = std::fs::read(path).at(&place)?;
        Stored::parse(&bytes).at(&place).map(|stored| Self::new(stored, place))
    }

    pub fn built_in(job: Job) -> Result<Self> {
        let stored = Stored::parse(if job == Job::Identify { COMPACT } else { HEATMAP })?;
        let place = format!("the built-in {}", stored.description.name);
        Ok(Self::new(stored, place))
    }

    fn new(Stored { description, weights, seen }: Stored, place: String) -> Self {
        Self { method: description.method(&weights), description, seen, place }
    }

    /// Its architecture, such as `resnet`.
    pub fn name(&self) -> &str {
        &self.description.name
    }

    pub fn detector(&self) -> &Detector {
        &self.description.detector
    }

    pub fn parameters(&self) -> usize {
        self.description.graph.parameters()
    }

    pub fn history(&self) -> &[Epoch] {
        &self.description.history
    }

    pub fn method(&self) -> &Method {
        &self.method
    }

    pub fn classifier(&self) -> Result<&Classifier> {
        match &self.method {
            Method::Classifier(classifier) => Ok(classifier),
            Method::Finder(_) => {
                refuse!("{} finds clusters, and identifies nothing. Use it with `cluster`", self.place)
            }
        }
    }

    pub fn finder(&self) -> Result<&Finder> {
        match &self.method {
            Method::Finder(finder) => Ok(finder),
            Method::Classifier(_) => {
                refuse!("{} identifies particles, and finds no clusters. Use it with `identify`", self.place)
            }
        }
    }

    pub fn check_detector(&self, events: &Detector) -> Result<()> {
        let (ours, theirs) = (self.detector().name(), events.name());
        if self.detector().geometry_id() != events.geometry_id() {
            let theirs = if ours == theirs { "another geometry of that name" } else { theirs };
            refuse!(
                "{} was made for the detector {ours}, but the events are from {theirs}. \
                 Give a --model for theirs, which `caloscope train` makes",
                self.place
            );
        }
        Ok(())
    }

    /// Whether it was trained or tuned on this event, or on mixed events that share its library showers.
    pub fn has_seen(&self, shower: &Shower, origin: Option<&Origin>) -> bool {
        let shares_library = origin.is_some_and(|Origin { library, .. }| {
            library.is_some() && self.description.trained_on.origins.iter().any(|known| known.library == *library)
        });
        let stored = !shower.cells.is_empty() && self.seen.binary_search(&fingerprint(&shower.cells)).is_ok();
        stored || (shares_library && shower.event.split != Some(Split::Test))
    }
}

impl Description {
    fn method(&self, weights: &Weights) -> Method {
        let (grid, predictor) = (self.detector.grid(), Cpu::default().predictor(&self.graph, weights));
        match &self.output {
            Meaning::Classes(classes) => Method::Classifier(Classifier::new(grid, classes.clone(), predictor)),
            Meaning::Clusters(coding) => Method::Finder(Finder::new(grid, *coding, predictor)),
        }
    }
}
