//! Trains a finder's network.

use std::sync::Arc;

use caloscope_core::{Error, Geometry, Result, invalid, refuse};
use caloscope_dataset::Shower;
use caloscope_nn::{Graph, Training};
use caloscope_task::{
    CustomNetwork, ModelChoice, Options, Recipe, Task,
    bench::{Bench, Timing},
    model::ModelFile,
    train::{
        Cost, TrainingRun, UntrainedNetwork, fine_tuning_defaults, take_training, training_identity, training_settings,
    },
};

use super::{Mixing, events::TrainingEvents};
use crate::{
    Architecture, EventWithPhotons, FindClusters, Finder, FinderExamples, OutputDecoder,
    decoding::SLOT_CHANNELS,
    networks::HEATMAP,
    runner::{OUTPUT, OutputKind},
    wall::square_wall,
};

/// On so many training events a finder must find something.
const CHECKED_EVENTS: usize = 64;

pub struct FinderRecipe {
    pub network: FinderNetwork,
    pub training: Training,
    pub mixing: Mixing,
}

pub enum FinderNetwork {
    BuiltIn(Architecture),
    /// It gets the last layer of `heatmap`.
    Custom(CustomNetwork),
    /// A trained network to fine-tune. Its weights suit any detector with as many rows and columns.
    Trained(Arc<ModelFile>),
}

impl FinderNetwork {
    fn name(&self) -> &str {
        match self {
            Self::BuiltIn(architecture) => architecture.name,
            Self::Custom(network) => &network.name,
            Self::Trained(file) => &file.header.name,
        }
    }

    /// The architecture whose defaults it takes. Networks of the user's own take those of `heatmap`.
    fn defaults(&self) -> &Architecture {
        match self {
            Self::BuiltIn(architecture) => architecture,
            _ => Architecture::named(self.name()).unwrap_or(&HEATMAP),
        }
    }

    fn start(&self) -> Option<&ModelFile> {
        if let Self::Trained(file) = self { Some(file) } else { None }
    }

    fn decoder(&self) -> OutputDecoder {
        match self.start().and_then(|start| OutputKind::of(&start.header)) {
            Some(OutputKind::Clusters { decoder, .. }) => decoder,
            _ => self.defaults().design.decoder(),
        }
    }

    fn graph(&self, geometry: &Geometry) -> Result<Graph> {
        let grid = square_wall(geometry, self.name())?;
        match self {
            Self::BuiltIn(architecture) => architecture.graph(grid),
            Self::Custom(network) => {
                let graph = network.graph(geometry, |features| features.conv(SLOT_CHANNELS, 1))?;
                if graph.output() != self.decoder().shape(grid) {
                    refuse!(
                        "{} must end in a map with a pixel for each crystal. Leave out what pools it",
                        network.name
                    );
                }
                Ok(graph)
            }
            Self::Trained(file) => {
                let graph = file.header.graph().filter(|graph| graph.volume() == grid.volume()).cloned();
                graph.ok_or_else(|| {
                    Error::WrongDetector(format!("{} was made for another detector than this training's", file.place))
                })
            }
        }
    }
}

impl FinderRecipe {
    pub fn new(model: &ModelChoice, mut options: Options) -> Result<Self> {
        let network = match model {
            ModelChoice::Named(name) => {
                let mut architecture = *Architecture::named(name).ok_or_else(|| invalid!("unknown finder {name:?}"))?;
                architecture.design = architecture.design.changed_by(&mut options)?;
                FinderNetwork::BuiltIn(architecture)
            }
            ModelChoice::Custom(network) => FinderNetwork::Custom(network.clone()),
            ModelChoice::FineTune(file) => FinderNetwork::Trained(file.clone()),
        };
        let usual = network.defaults().training;
        let defaults = network.start().map_or(Ok(usual), |start| fine_tuning_defaults(start, usual))?;
        let training = take_training(&mut options, defaults)?;
        let mixing =
            Mixing { events: Mixing::take_events(&mut options)?, vary: options.take("vary")?.unwrap_or(false) };
        options.finish(&model.subject())?;
        Ok(Self { network, training, mixing })
    }

    fn untrained(&self, detector: Geometry) -> Result<UntrainedNetwork<'_>> {
        let network = &self.network;
        Ok(UntrainedNetwork {
            name: network.name(),
            graph: network.graph(&detector)?,
            detector,
            init: network.defaults().init,
            training: self.training,
            start: network.start(),
        })
    }

    /// An autoencoder's labels are so sparse that too large a step can leave it answering zero for good.
    fn check_finds_clusters(&self, file: &ModelFile, events: &[EventWithPhotons], run: &TrainingRun) -> Result<()> {
        let deposits: Vec<_> = events.iter().map(|(deposits, _)| deposits).collect();
        if Finder::open(file, &run.settings.device)?.clusters(&deposits).iter().any(|found| !found.clusters.is_empty())
        {
            return Ok(());
        }
        let name = self.model_name();
        if matches!(self.network.decoder(), OutputDecoder::Energies(_)) {
            run.discard_checkpoint();
            refuse!(
                "{name} has learned to answer zero, and finds no cluster. Train it with a lower «rate», or on more events"
            );
        }
        run.progress.note(&format!("{name} finds no cluster yet. Train it on more events, or for more «epochs»."));
        Ok(())
    }
}

impl Recipe for FinderRecipe {
    fn task(&self) -> &'static dyn Task {
        &FindClusters
    }

    fn model_name(&self) -> &str {
        self.network.name()
    }

    fn settings(&self) -> Options {
        let settings =
            training_settings(&self.training).with("events", self.mixing.events).with("vary", self.mixing.vary);
        if let FinderNetwork::BuiltIn(architecture) = self.network {
            architecture.design.add_to(settings)
        } else {
            settings
        }
    }

    fn identity(&self, geometry: &Geometry) -> Result<u64> {
        let network = &self.network;
        training_identity(
            &self.settings(),
            &(network.name(), network.graph(geometry)?, network.defaults().init, network.decoder()),
        )
    }

    fn cost(&self) -> Cost {
        self.network.defaults().cost.for_epochs(self.training.epochs)
    }

    fn mixed_events(&self) -> Option<usize> {
        self.mixing.events
    }

    fn check_for_stored_events(&self) -> Result<()> {
        self.mixing.refuse_for_files()
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        self.network.start().map_or(Ok(()), |start| run.protect(start))?;
        let TrainingEvents { detector, training, validation, record } =
            self.mixing.open(run, |geometry| self.identity(geometry))?;
        let geometry = Geometry::from(detector);
        let grid = square_wall(&geometry, self.model_name())?;
        let decoder = self.network.decoder();
        let examples = [
            FinderExamples { grid, decoder, count: record.provenance.training_events, event: &*training },
            FinderExamples { grid, decoder, count: record.provenance.validation_events, event: &*validation },
        ];
        let range = examples[0].range();
        let checked_events: Vec<_> =
            (0..examples[0].count.min(CHECKED_EVENTS)).map(|number| training(number, 0)).collect();
        let mut file = run.fit(self.untrained(geometry)?, examples, record)?;
        file.header.set_task_key(OUTPUT, &OutputKind::Clusters { decoder, range })?;
        self.check_finds_clusters(&file, &checked_events, run)?;
        Ok(file)
    }

    fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        let event = &|number: usize, _| {
            let shower = &showers[number];
            (shower.deposits.clone(), shower.event.photons.clone().unwrap_or_default())
        };
        let grid = square_wall(geometry, self.model_name())?;
        let examples = FinderExamples { grid, decoder: self.network.decoder(), count: showers.len(), event };
        bench.network(self.untrained(geometry.clone())?, &examples)
    }
}
