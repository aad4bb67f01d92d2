//! The model file: safetensors, with a [`Description`] as its header.

use std::io::Write;

use caloscope_core::{Context, Error, Result, refuse};
use caloscope_io::Output;
use caloscope_nn::{TensorFile, TensorWriter, Weights};
use serde::{Deserialize, Serialize};

use super::{Body, Description};

const FORMAT: u32 = 1;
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
        let unreadable = |error| Error::Invalid(format!("{error}. Give a model that `caloscope train` wrote"));
        let file = TensorFile::parse(bytes).map_err(unreadable)?;
        let Header::<()> { format, .. } = file.header().map_err(unreadable)?;
        if format != FORMAT {
            refuse!("the model has format {format}, and this caloscope reads format {FORMAT}. Update caloscope");
        }
        let Header::<Description> { rest: description, .. } = file.header().map_err(unreadable)?;
        let weights = match &description.body {
            Body::Network { graph, .. } => file.weights(graph, "").map_err(unreadable)?,
            Body::Trees { .. } | Body::Classical(_) => Weights::default(),
        };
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

pub fn from_network(error: caloscope_nn::Error) -> Error {
    match error {
        caloscope_nn::Error::Stopped => Error::Interrupted,
        caloscope_nn::Error::Io(error) => error.into(),
        error => Error::Invalid(error.to_string()),
    }
}
