//! A network of the user's own, which trains like a built-in architecture without a rebuild.

use std::{fs, path::Path};

use caloscope_core::{Context, Geometry, Result, invalid};
use caloscope_nn::{Builder, Graph, Value};
use serde::{Deserialize, Serialize};

use crate::NetworkInput;

/// Its file is this struct as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomNetwork {
    pub name: String,
    /// As [`Task::name`](crate::Task::name) gives it.
    pub task: String,
    /// All but the last layer. The task adds that, since only the events tell how many classes there are.
    pub body: Graph,
}

impl CustomNetwork {
    pub fn read(path: &Path) -> Result<Self> {
        let network = serde_json::from_slice(&fs::read(path).at(path.display())?);
        network.map_err(|error| invalid!("{}: {error}. Give a file that a network's `save` wrote", path.display()))
    }

    /// The whole network, with the task's last layer.
    pub fn graph(&self, geometry: &Geometry, last_layer: impl for<'a> Fn(Value<'a>) -> Value<'a>) -> Result<Graph> {
        NetworkInput::new(geometry, &self.body).at(format_args!("the network {}", self.name))?;
        let net = Builder::continuing(self.body.clone());
        net.finish(last_layer(net.last())).map_err(|error| invalid!("{}: {error}", self.name))
    }
}
