//! The network that a training starts from, whatever its task.

use std::sync::Arc;

use caloscope_core::{Geometry, Result};
use caloscope_nn::{Graph, Training};
use caloscope_task::{
    CustomNetwork, ModelChoice, Options,
    model::ModelFile,
    train::{Cost, UntrainedNetwork},
};

use super::{Architecture, COMPACT, Design};

pub enum NetworkChoice {
    BuiltIn(Architecture, Design),
    Custom(CustomNetwork),
    /// A trained network to fine-tune.
    Trained(Arc<ModelFile>),
}

impl NetworkChoice {
    /// Takes out the options of a built-in architecture's design.
    pub fn take(model: &ModelChoice, options: &mut Options) -> Result<Self> {
        Ok(match model {
            ModelChoice::Named(name) => {
                let architecture = Architecture::named(name)?;
                Self::BuiltIn(*architecture, architecture.design.changed_by(options)?)
            }
            ModelChoice::Custom(network) => Self::Custom(network.clone()),
            ModelChoice::FineTune(file) => Self::Trained(file.clone()),
        })
    }

    /// `None` unless it is one of the identification paper's architectures, untrained.
    pub fn as_published(&self) -> Option<Self> {
        let Self::BuiltIn(architecture, design) = self else { return None };
        Some(Self::BuiltIn(architecture.as_published()?, *design))
    }

    /// Adds the options that [`Self::take`] would make this design of.
    pub fn add_to(&self, options: Options) -> Options {
        if let Self::BuiltIn(_, design) = self { design.add_to(options) } else { options }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(architecture, _) => architecture.name,
            Self::Custom(network) => &network.name,
            Self::Trained(file) => &file.header.name,
        }
    }

    /// The architecture whose defaults it takes. Networks of the user's own take those of `compact`.
    pub fn defaults(&self) -> &Architecture {
        match self {
            Self::BuiltIn(architecture, _) => architecture,
            _ => Architecture::named(self.name()).unwrap_or(&COMPACT),
        }
    }

    pub fn start(&self) -> Option<&ModelFile> {
        if let Self::Trained(file) = self { Some(file) } else { None }
    }

    /// Of one epoch.
    pub fn cost(&self) -> Cost {
        if let Self::BuiltIn(architecture, _) = self { architecture.cost } else { Cost::USUAL }
    }

    pub fn untrained(&self, detector: Geometry, graph: Graph, training: Training) -> UntrainedNetwork<'_> {
        UntrainedNetwork {
            name: self.name(),
            detector,
            graph,
            init: self.defaults().init,
            training,
            start: self.start(),
        }
    }
}
