//! The model file: safetensors, with a [`Description`] as its header.

use std::io::Write;

use caloscope_core::{Context, Error, Result, refuse};
use caloscope_io::Output;
use caloscope_nn::{Graph, Role, TensorFile, TensorWriter, Weights};
use serde::{Deserialize, Serialize};

use super::{Body, Description};

/// Format 2 has a checksum, and working points with a veto.
const FORMAT: u32 = 2;
/// Training leaves no weight at exactly zero, so this many in a row are a block that a disk or a copy has lost.
const LOST_WEIGHTS: usize = 16;
const SEEN: &str = "seen_events";

pub struct Stored {
    pub description: Description,
    pub weights: Weights,
    pub seen: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct Header<T> {
    format: u32,
    #[serde(flatten)]
    rest: T,
}

impl Stored {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let unreadable =
            |error| Error::Invalid(format!("{error}. Copy it again, or give a model that `caloscope train` wrote"));
        let file = TensorFile::parse(bytes).map_err(unreadable)?;
        let Header::<()> { format, .. } = file.header().map_err(unreadable)?;
        match format {
            1 => {}
            FORMAT => file.verify().map_err(unreadable)?,
            _ => refuse!("the model has format {format}, and this caloscope reads up to {FORMAT}. Update caloscope"),
        }
        let Header::<Description> { rest: description, .. } = file.header().map_err(unreadable)?;
        let weights = match &description.body {
            Body::Network { graph, .. } => file.weights(graph, "").map_err(unreadable)?,
            Body::Trees { .. } | Body::Classical(_) => Weights::default(),
        };
        if let (1, Body::Network { graph, .. }) = (format, &description.body) {
            refuse_lost_weights(graph, &weights)?;
        }
        Ok(Self { description, weights, seen: file.integers(SEEN).map_err(unreadable)? })
    }

    pub fn write(&self, mut output: Output) -> Result<()> {
        let mut file = TensorWriter::default();
        file.integers(SEEN, &self.seen);
        if let Body::Network { graph, .. } = &self.description.body {
            file.weights(graph, "", &self.weights);
        }
        let bytes = file.bytes(&Header { format: FORMAT, rest: &self.description }).map_err(from_network)?;
        output.write_all(&bytes).at(output.target().path.display())?;
        output.finish()
    }
}

/// The one kind of damage that shows in a file without a checksum.
fn refuse_lost_weights(graph: &Graph, weights: &Weights) -> Result<()> {
    for (tensor, values) in graph.tensors().iter().zip(&weights.0).filter(|(tensor, _)| tensor.role == Role::Weight) {
        if values.split(|&value| value != 0.0).any(|zeros| zeros.len() >= LOST_WEIGHTS) {
            refuse!("the file is damaged: a part of {} is all zeros. Copy or train it again", tensor.name);
        }
    }
    Ok(())
}

pub fn from_network(error: caloscope_nn::Error) -> Error {
    match error {
        caloscope_nn::Error::Stopped => Error::Interrupted,
        caloscope_nn::Error::Io(error) => error.into(),
        error => Error::Invalid(error.to_string()),
    }
}
