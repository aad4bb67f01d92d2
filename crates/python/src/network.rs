//! Drives the library's network builder with the calls that Python has recorded, so that only that builder knows shapes.

use std::num::NonZeroUsize;

use caloscope::{
    CustomNetwork, Error, Geometry, REGISTRY, Result,
    nn::{self, Feature, Reduce, Scope, Value, Window},
    task::NetworkInput,
};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::errors::{exception, parse};

/// A call of the builder. Its inputs are earlier calls, by their numbers.
type Call = (Word, Vec<usize>);

/// Each is the method of [`nn::Builder`] or [`Value`] with its name.
#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "word", rename_all = "snake_case")]
enum Word {
    Image,
    Coordinates,
    Points { feature: Feature },
    Concat,
    Conv { channels: usize, kernel: usize },
    ConvWith { channels: usize, window: Window },
    ConvNorm { channels: usize, window: Window },
    Dense { channels: usize },
    Linear { channels: usize },
    Norm,
    Relu,
    LeakyRelu { slope: f32 },
    Sqrt,
    Log1p,
    Affine { scale: f32, shift: f32 },
    Plus,
    Dropout { rate: f32, scope: Scope },
    Pool { reduce: Reduce, window: Window },
    AtMost { size: NonZeroUsize, reduce: Reduce },
    PoolAll { reduce: Reduce },
    PoolLayers { reduce: Reduce },
    Upsample { factor: usize },
    InSlots { slots: usize },
    Spread,
    EdgeConv { channels: usize, k: usize, slope: f32 },
    EdgeImage { channels: usize, k: usize, size: [usize; 2] },
    Gravity { k: usize },
}

#[pyclass(frozen, module = "caloscope._native")]
pub struct Builder(Geometry);

#[pymethods]
impl Builder {
    #[new]
    fn new(py: Python, detector: &str) -> PyResult<Self> {
        parse("detector", detector).map(Self).map_err(|error| exception(py, error))
    }

    #[getter]
    fn volume(&self) -> [usize; 3] {
        NetworkInput::volume(&self.0)
    }

    /// The rows and columns, and the channels, that the last of these calls gives. They are a list in JSON.
    fn shape(&self, py: Python, calls: &str) -> PyResult<([usize; 2], usize)> {
        let net = nn::Builder::new(NetworkInput::volume(&self.0));
        let shape = replay(&net, &self.0, calls).and_then(|value| {
            // A builder tells of a fault only when it finishes, and it finishes only with a map.
            NetworkInput::new(&self.0, &net.finish(value.pool_all(Reduce::Max)).map_err(invalid)?)?;
            Ok((value.size(), value.channels()))
        });
        shape.map_err(|error| exception(py, error))
    }

    /// The network as its file holds it. Without a task, it is for the detector's usual one.
    fn finish(
        &self,
        py: Python,
        calls: &str,
        name: String,
        task: Option<&str>,
        most_points: usize,
    ) -> PyResult<String> {
        let net = nn::Builder::new(NetworkInput::volume(&self.0));
        net.limit_points(most_points);
        let json = replay(&net, &self.0, calls).and_then(|output| {
            let task = task.map_or(Ok(REGISTRY.usual_task(Some(&self.0), false)), |name| REGISTRY.task(name))?;
            let body = net.finish(output).map_err(invalid)?;
            serde_json::to_string(&CustomNetwork { name, task: task.name().to_owned(), body }).map_err(invalid)
        });
        json.map_err(|error| exception(py, error))
    }
}

fn invalid(cause: impl ToString) -> Error {
    Error::Invalid(cause.to_string())
}

fn replay<'a>(net: &'a nn::Builder, geometry: &Geometry, calls: &str) -> Result<Value<'a>> {
    // Through a value, so that an error names no place in a text that the user never sees.
    let calls: Vec<Call> = serde_json::from_str(calls).and_then(serde_json::from_value).map_err(invalid)?;
    let mut values = Vec::new();
    for (word, inputs) in calls {
        if matches!(word, Word::Image | Word::Coordinates) {
            NetworkInput::image_for(geometry, "it")?;
        }
        let inputs: Vec<Value> = inputs.iter().filter_map(|&input| values.get(input).copied()).collect();
        values.push(apply(net, word, &inputs).ok_or_else(|| invalid("it has the wrong number of inputs"))?);
    }
    values.pop().ok_or_else(|| invalid("the network is empty"))
}

fn apply<'a>(net: &'a nn::Builder, word: Word, inputs: &[Value<'a>]) -> Option<Value<'a>> {
    Some(match (word, inputs) {
        (Word::Image, []) => net.image(),
        (Word::Coordinates, []) => net.coordinates(),
        (Word::Points { feature }, []) => net.points(feature),
        (Word::Concat, _) => net.concat(inputs),
        (Word::Conv { channels, kernel }, [x]) => x.conv(channels, kernel),
        (Word::ConvWith { channels, window }, [x]) => x.conv_with(channels, window),
        (Word::ConvNorm { channels, window }, [x]) => x.conv_norm(channels, window),
        (Word::Dense { channels }, [x]) => x.dense(channels),
        (Word::Linear { channels }, [x]) => x.linear(channels),
        (Word::Norm, [x]) => x.norm(),
        (Word::Relu, [x]) => x.relu(),
        (Word::LeakyRelu { slope }, [x]) => x.leaky_relu(slope),
        (Word::Sqrt, [x]) => x.sqrt(),
        (Word::Log1p, [x]) => x.log1p(),
        (Word::Affine { scale, shift }, [x]) => x.affine(scale, shift),
        (Word::Plus, &[x, other]) => x.plus(other),
        (Word::Dropout { rate, scope }, [x]) => x.dropout(rate, scope),
        (Word::Pool { reduce, window }, [x]) => x.pool(reduce, window),
        (Word::AtMost { size, reduce }, [x]) => x.at_most(size.get(), reduce),
        (Word::PoolAll { reduce }, [x]) => x.pool_all(reduce),
        (Word::PoolLayers { reduce }, [x]) => x.pool_layers(reduce),
        (Word::Upsample { factor }, [x]) => x.upsample(factor),
        (Word::InSlots { slots }, [x]) => x.in_slots(slots),
        (Word::Spread, [x]) => x.spread(),
        (Word::EdgeConv { channels, k, slope }, [x]) => x.edge_conv(channels, k, slope),
        (Word::EdgeImage { channels, k, size }, [x]) => x.edge_image(channels, k, size),
        (Word::Gravity { k }, &[x, features]) => x.gravity(features, k),
        _ => return None,
    })
}
