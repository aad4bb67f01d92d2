//! Safetensors files with one JSON header of our own: models and checkpoints.
//!
//! A tensor of one integer holds a checksum of the header and of all other tensors. The format is specified at
//! <https://github.com/huggingface/safetensors#format>.

use std::{collections::HashMap, io, path::Path};

use safetensors::{Dtype, SafeTensorError, SafeTensors, tensor::TensorView};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Graph, Result, Weights};

const HEADER_KEY: &str = "caloscope";
const CHECKSUM: &str = "checksum";

/// The tensors are hashed in the order of their names, so their order in the file does not matter.
fn checksum(header: &str, tensors: &[(String, TensorView)]) -> [u8; 8] {
    let mut tensors: Vec<_> = tensors.iter().filter(|(name, _)| name != CHECKSUM).collect();
    tensors.sort_by_key(|(name, _)| name);
    let mut hash = Xxh3::new();
    hash.update(header.as_bytes());
    for (name, view) in tensors {
        hash.update(name.as_bytes());
        hash.update(view.data());
    }
    hash.digest().to_le_bytes()
}

fn damaged(cause: impl ToString) -> Error {
    Error::File(cause.to_string())
}

/// A file that is being read.
pub struct TensorFile<'a> {
    tensors: SafeTensors<'a>,
    header: String,
}

impl<'a> TensorFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = header.ok_or_else(|| damaged("caloscope did not write it"))?.clone();
        Ok(Self { tensors: SafeTensors::deserialize(bytes).map_err(damaged)?, header })
    }

    /// It is an error if the file has changed since it was written, or has no checksum.
    pub fn verify(&self) -> Result<()> {
        let stored = self.tensors.tensor(CHECKSUM).map_err(|_| damaged("it has no checksum"))?;
        if stored.data() == checksum(&self.header, &self.tensors.tensors()) {
            Ok(())
        } else {
            Err(damaged("its checksum does not match"))
        }
    }

    pub fn header<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.header).map_err(damaged)
    }

    /// The graph's tensors, whose names start with `prefix`.
    pub fn weights(&self, graph: &Graph, prefix: &str) -> Result<Weights> {
        let read = |tensor: &crate::Tensor| {
            let view = self.tensors.tensor(&format!("{prefix}{}", tensor.name)).map_err(damaged)?;
            let values: Vec<f32> = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            let has_right_form = view.dtype() == Dtype::F32 && view.shape() == tensor.axes;
            if !has_right_form || !values.iter().all(|value| value.is_finite()) {
                return Err(damaged(format!("{} is not {:?} finite numbers", tensor.name, tensor.axes)));
            }
            Ok(values)
        };
        graph.tensors().iter().map(read).collect::<Result<_>>().map(Weights)
    }

    pub fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let view = self.tensors.tensor(name).map_err(damaged)?;
        Ok(view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    pub fn integers(&self, name: &str) -> Result<Vec<u64>> {
        let view = self.tensors.tensor(name).map_err(damaged)?;
        Ok(view.data().as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect())
    }
}

/// Collects the tensors of a file that is to be written.
#[derive(Default)]
pub struct TensorWriter<'a> {
    tensors: Vec<NamedTensor<'a>>,
}

struct NamedTensor<'a> {
    name: String,
    dtype: Dtype,
    axes: Vec<usize>,
    bytes: &'a [u8],
}

impl<'a> TensorWriter<'a> {
    pub fn weights(&mut self, graph: &Graph, prefix: &str, weights: &'a Weights) -> &mut Self {
        for (tensor, values) in graph.tensors().iter().zip(&weights.0) {
            self.add(&format!("{prefix}{}", tensor.name), Dtype::F32, &tensor.axes, bytemuck::cast_slice(values));
        }
        self
    }

    pub fn floats(&mut self, name: &str, values: &'a [f32]) -> &mut Self {
        self.add(name, Dtype::F32, &[values.len()], bytemuck::cast_slice(values))
    }

    pub fn integers(&mut self, name: &str, values: &'a [u64]) -> &mut Self {
        self.add(name, Dtype::U64, &[values.len()], bytemuck::cast_slice(values))
    }

    fn add(&mut self, name: &str, dtype: Dtype, axes: &[usize], bytes: &'a [u8]) -> &mut Self {
        self.tensors.push(NamedTensor { name: name.to_owned(), dtype, axes: axes.to_vec(), bytes });
        self
    }

    pub fn bytes(&self, header: &impl Serialize) -> Result<Vec<u8>> {
        self.serialise(header, |views, header| safetensors::serialize(views, header))
    }

    /// Writes a temporary file beside `path` and renames it, so that the file is whole or absent.
    pub fn save(&self, header: &impl Serialize, path: &Path) -> Result<()> {
        self.serialise(header, |views, header| safetensors::serialize_to_file(views, header, path))
    }

    fn serialise<T>(
        &self,
        header: &impl Serialize,
        write: impl FnOnce(Vec<(String, TensorView)>, Option<HashMap<String, String>>) -> Result<T, SafeTensorError>,
    ) -> Result<T> {
        let header = serde_json::to_string(header).map_err(io::Error::from)?;
        let views = self.tensors.iter().map(|NamedTensor { name, dtype, axes, bytes }| {
            Ok((name.clone(), TensorView::new(*dtype, axes.clone(), bytes)?))
        });
        let mut views = views.collect::<Result<Vec<_>, SafeTensorError>>().map_err(io::Error::other)?;
        let checksum = checksum(&header, &views);
        views.push((CHECKSUM.to_owned(), TensorView::new(Dtype::U64, vec![1], &checksum).map_err(io::Error::other)?));
        let written = write(views, Some([(HEADER_KEY.to_owned(), header)].into()));
        Ok(written.map_err(io::Error::other)?)
    }
}
