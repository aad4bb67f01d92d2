//! The model file: safetensors, with a [`ModelHeader`] as JSON.

use std::{fs, io::Write, path::Path};

use caloscope_core::{Context, Error, Geometry, Result, refuse};
use caloscope_io::Output;
use caloscope_nn::{Epoch, Graph, Precision, Role, TensorFile, TensorWriter, Training, Weights};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::Provenance;

/// Format 2 has a checksum, and working points with a veto.
const FORMAT: u32 = 2;
const SEEN_EVENTS: &str = "seen_events";
/// Training leaves no weight at exactly zero, so this many in a row are a block that a disk or a copy has lost.
const LOST_WEIGHTS: usize = 16;

#[derive(Clone)]
pub struct ModelFile {
    pub header: ModelHeader,
    /// Empty without a network.
    pub weights: Weights,
    /// The sorted fingerprints of the stored events that it was trained or tuned on.
    pub seen: Vec<u64>,
    /// Where it is from, for messages.
    pub place: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ModelHeader {
    /// Its architecture, such as `resnet`.
    pub name: String,
    pub detector: Geometry,
    pub body: Body,
    pub trained_on: Provenance,
    pub history: Vec<Epoch>,
    /// The keys that only its task knows, such as `output`.
    #[serde(flatten)]
    pub task_keys: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// Its weights are the file's tensors. Where they were fitted directly, there was no training.
    Network { graph: Graph, training: Option<Training> },
    /// Something that only its task knows, such as trees.
    #[serde(untagged)]
    Other(Value),
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    header: T,
}

impl ModelHeader {
    pub fn graph(&self) -> Option<&Graph> {
        match &self.body {
            Body::Network { graph, .. } => Some(graph),
            Body::Other(_) => None,
        }
    }

    /// The one that its network was trained in. Files that do not say are from before there was bf16.
    pub fn precision(&self) -> Option<Precision> {
        match &self.body {
            Body::Network { training, .. } => training.map(|training| training.precision.unwrap_or(Precision::F32)),
            Body::Other(_) => None,
        }
    }

    /// A body that is no network, if it is of this type.
    pub fn other_body<T: DeserializeOwned>(&self) -> Option<T> {
        match &self.body {
            Body::Network { .. } => None,
            Body::Other(value) => T::deserialize(value).ok(),
        }
    }

    /// One of the task's keys, if it is there and of this type.
    pub fn task_key<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.task_keys.get(key)?).ok()
    }

    pub fn set_task_key(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        self.task_keys.insert(key.to_owned(), to_json(value)?);
        Ok(())
    }
}

impl ModelFile {
    /// One without a network, such as trees or a classical method.
    pub fn without_network(name: &str, detector: Geometry, body: &impl Serialize) -> Result<Self> {
        Ok(Self::with_body(name, detector, Body::Other(to_json(body)?)))
    }

    /// One that has no weights yet, and has seen no events.
    pub fn with_body(name: &str, detector: Geometry, body: Body) -> Self {
        let header = ModelHeader {
            name: name.to_owned(),
            detector,
            body,
            trained_on: Provenance::default(),
            history: Vec::new(),
            task_keys: Map::new(),
        };
        Self { header, weights: Weights::default(), seen: Vec::new(), place: name.to_owned() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&fs::read(path).at(path.display())?, &path.display().to_string())
    }

    pub fn parse(bytes: &[u8], place: &str) -> Result<Self> {
        let unreadable = |error| {
            Error::Damaged(format!("{place}: {error}. Copy it again, or give a model that `caloscope train` wrote"))
        };
        let file = TensorFile::parse(bytes).map_err(unreadable)?;
        let Versioned::<()> { format, .. } = file.header().map_err(unreadable)?;
        match format {
            1 => {}
            FORMAT => file.verify().map_err(unreadable)?,
            _ => refuse!("{place} has format {format}, and this caloscope reads up to {FORMAT}. Update caloscope"),
        }
        let Versioned::<ModelHeader> { header, .. } = file.header().map_err(unreadable)?;
        let weights = header.graph().map_or(Ok(Weights::default()), |graph| file.weights(graph, ""));
        let model = Self {
            weights: weights.map_err(unreadable)?,
            seen: file.integers(SEEN_EVENTS).map_err(unreadable)?,
            header,
            place: place.to_owned(),
        };
        if format == 1 {
            model.refuse_lost_weights()?;
        }
        Ok(model)
    }

    pub fn write(&self, mut output: Output) -> Result<()> {
        let mut file = TensorWriter::default();
        file.integers(SEEN_EVENTS, &self.seen);
        if let Some(graph) = self.header.graph() {
            file.weights(graph, "", &self.weights);
        }
        let bytes = file.bytes(&Versioned { format: FORMAT, header: &self.header }).map_err(from_network_error)?;
        output.write_all(&bytes).at(output.target().path.display())?;
        output.finish()
    }

    /// The error for a file whose parts contradict each other.
    pub fn misfit(&self) -> Error {
        Error::Damaged(format!(
            "{} is damaged: it does not fit its own detector and output. Train it again",
            self.place
        ))
    }

    /// The one kind of damage that shows in a file without a checksum.
    fn refuse_lost_weights(&self) -> Result<()> {
        let tensors = self.header.graph().map_or(&[][..], Graph::tensors).iter().zip(&self.weights.0);
        for (tensor, values) in tensors.filter(|(tensor, _)| tensor.role == Role::Weight) {
            if values.split(|&value| value != 0.0).any(|zeros| zeros.len() >= LOST_WEIGHTS) {
                let message =
                    format!("{} is damaged: a part of {} is all zeros. Copy it again", self.place, tensor.name);
                return Err(Error::Damaged(message));
            }
        }
        Ok(())
    }
}

pub fn to_json(value: &impl Serialize) -> Result<Value> {
    Ok(serde_json::to_value(value).map_err(std::io::Error::from)?)
}

pub fn from_network_error(error: caloscope_nn::Error) -> Error {
    match error {
        caloscope_nn::Error::Stopped => Error::Interrupted,
        caloscope_nn::Error::Io(error) => error.into(),
        caloscope_nn::Error::Diverged { .. } => Error::Diverged(error.to_string()),
        caloscope_nn::Error::File(_) => Error::Damaged(error.to_string()),
        error => Error::Invalid(error.to_string()),
    }
}
