//! A trained model: its network, what its output means, and what it learned from.

mod built_in;
mod file;
mod words;

use std::path::Path;

use caloscope_cluster::{Classical, Finder, OutputDecoder, TrainingRange};
use caloscope_core::{Context, Geometry, Origin, Result, Split, refuse};
use caloscope_nn::{Epoch, Graph, Training};
use caloscope_pid::{Boosting, Classifier, Cut, Scorer, Trees};
pub(crate) use file::{Stored, from_network};
use serde::{Deserialize, Serialize};

use crate::{
    device::Device,
    reading::{Shower, Source},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Identify,
    Cluster,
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
    pub detector: Geometry,
    pub body: Body,
    pub output: Meaning,
    pub trained_on: Provenance,
    pub history: Vec<Epoch>,
    /// A classifier's, from its validation events.
    #[serde(default)]
    pub working_points: Vec<Cut>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Body {
    /// Its weights are the file's tensors.
    Network {
        graph: Graph,
        training: Training,
    },
    Trees {
        trees: Box<Trees>,
        boosting: Boosting,
    },
    Classical(Classical),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Meaning {
    Classes(Vec<String>),
    Clusters {
        coding: OutputDecoder,
        range: TrainingRange,
    },
    /// A classical method gives clusters by itself.
    Direct,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// Without their folders.
    pub files: Vec<String>,
    /// Of the files that were simulated, or of the events that were mixed.
    pub origins: Vec<Origin>,
    /// Whether events without an origin had a `split`, as copies of mixed events do.
    #[serde(default)]
    pub has_unnamed_library: bool,
    pub training_events: usize,
    pub validation_events: usize,
}

impl Model {
    /// A model file; or a built-in model by its name.
    pub fn open(path: &Path, device: &Device) -> Result<Self> {
        let (stored, place) = Stored::open(path)?;
        Self::new(stored, place, device)
    }

    /// A classical finder, as [`Classical::parse`] reads it, for the detector of these events.
    pub fn classical(method: &str, source: &Source) -> Result<Self> {
        let detector = source.showers(None)?.geometry().clone();
        let method = Classical::parse(method, detector.grid_for("clustering")?).at("--method")?;
        let description = Description::classical(method, detector, Provenance::default());
        Self::new(
            Stored { description, weights: Default::default(), seen: Vec::new() },
            method.name().to_owned(),
            &Device::default(),
        )
    }

    fn new(Stored { description, weights, seen }: Stored, place: String, device: &Device) -> Result<Self> {
        let Description { detector, body, output, working_points, .. } = &description;
        let (volume, grid) = (caloscope_pid::volume(detector), detector.detector().map(|detector| detector.grid()));
        let fits = |graph: &Graph, output| (graph.volume(), graph.output()) == (volume, output);
        let classifier = |classes: &[String], scorer| {
            Method::Classifier(Classifier::new(classes.to_vec(), scorer).with_cuts(working_points))
        };
        let method = match (body, output, grid) {
            (Body::Network { graph, .. }, Meaning::Classes(classes), _) if fits(graph, [1, 1, classes.len()]) => {
                classifier(classes, Scorer::Network(grid, device.predictor(graph, &weights)))
            }
            (Body::Network { graph, .. }, &Meaning::Clusters { coding, range }, Some(grid))
                if fits(graph, coding.shape(grid)) =>
            {
                Method::Finder(Finder::new(grid, coding, device.predictor(graph, &weights)).with_training_range(range))
            }
            (&Body::Classical(method), Meaning::Direct, Some(grid)) if grid.layers == 1 => {
                Method::Finder(Finder::classical(grid, method))
            }
            (Body::Trees { trees, .. }, Meaning::Classes(classes), Some(grid)) if trees.classes() == classes.len() => {
                classifier(classes, Scorer::Trees(grid, trees.clone()))
            }
            _ => refuse!("{place} is damaged: it does not fit its own detector and output. Train it again"),
        };
        Ok(Self { method, description, seen, place })
    }

    /// Its architecture, such as `resnet`.
    pub fn name(&self) -> &str {
        &self.description.name
    }

    pub fn detector(&self) -> &Geometry {
        &self.description.detector
    }

    pub fn parameters(&self) -> usize {
        self.description.body.parameters()
    }

    /// For boosted trees, each variable's share of their gain.
    pub fn importance(&self) -> Option<Vec<(&'static str, f64)>> {
        self.description.body.importance()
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

    pub fn check_detector(&self, events: &Geometry) -> Result<()> {
        let (ours, theirs) = (self.detector().name(), events.name());
        if !self.detector().matches(events) {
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
        let Description { detector, trained_on, .. } = &self.description;
        // Frozen showers are only small parts of an event, so events that share them are as good as independent.
        let is_mixed = detector.detector().is_some_and(|detector| detector.pileup().is_some());
        // A copy in another format has lost its library's name, but not its split.
        let may_be_mixed = origin.map_or(shower.event.split.is_some(), |origin| origin.library.is_some());
        let is_same = |known: &Origin| {
            known.library.is_some() && origin.map_or(!known.seed.reserved, |origin| origin.library == known.library)
        };
        let shares_library =
            is_mixed && may_be_mixed && (trained_on.has_unnamed_library || trained_on.origins.iter().any(is_same));
        // With the model's own threshold, whatever the events are read with now.
        let deposits = detector.deposits(&shower.event.hits).ok().filter(|deposits| !deposits.is_empty());
        let stored = deposits.is_some_and(|deposits| self.seen.binary_search(&detector.fingerprint(&deposits)).is_ok());
        stored || (shares_library && shower.event.split != Some(Split::Test))
    }
}

impl Description {
    pub fn classical(method: Classical, detector: Geometry, trained_on: Provenance) -> Self {
        let (name, body) = (method.name().to_owned(), Body::Classical(method));
        Self {
            name,
            detector,
            body,
            output: Meaning::Direct,
            trained_on,
            history: Vec::new(),
            working_points: Vec::new(),
        }
    }
}

impl Body {
    pub fn parameters(&self) -> usize {
        match self {
            Self::Network { graph, .. } => graph.parameters(),
            Self::Trees { trees, .. } => trees.parameters(),
            Self::Classical(_) => 0,
        }
    }

    pub fn importance(&self) -> Option<Vec<(&'static str, f64)>> {
        if let Self::Trees { trees, .. } = self { Some(trees.importance()) } else { None }
    }
}
