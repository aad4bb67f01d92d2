//! Trains a finder's network.

use std::sync::Arc;

use caloscope_core::{Error, Geometry, Result, invalid, refuse};
use caloscope_dataset::Shower;
use caloscope_nn::{Graph, Training};
use caloscope_sim::{StatedReadout, TrainingEvent};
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
    Architecture, FindClusters, Finder, FinderExamples, OutputDecoder,
    decoding::SLOT_CHANNELS,
    networks::{HEATMAP, HEATMAP_IMAGE},
    runner::{OUTPUT, OutputKind},
    seeded::{self, SeedExamples, Wall},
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
    /// It gets the last layer of `heatmap-image`.
    Custom(CustomNetwork),
    /// A trained network to fine-tune. Those of `heatmap` suit any wall, and all others one with as many rows and columns.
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

    /// The architecture whose defaults it takes. Networks of the user's own take those of `heatmap-image`.
    fn defaults(&self) -> &Architecture {
        match self {
            Self::BuiltIn(architecture) => architecture,
            _ if matches!(self.earlier_output(), Some(OutputKind::Seeds(_))) => &HEATMAP,
            _ => Architecture::named(self.name())
                .filter(|known| known.design.decoder().is_some())
                .unwrap_or(&HEATMAP_IMAGE),
        }
    }

    fn start(&self) -> Option<&ModelFile> {
        if let Self::Trained(file) = self { Some(file) } else { None }
    }

    fn earlier_output(&self) -> Option<OutputKind> {
        OutputKind::of(&self.start()?.header)
    }

    /// `None` for a network that runs on seeds.
    fn decoder(&self) -> Option<OutputDecoder> {
        match self.earlier_output() {
            Some(OutputKind::Clusters { decoder, .. }) => Some(decoder),
            _ => self.defaults().design.decoder(),
        }
    }

    fn graph(&self, geometry: &Geometry) -> Result<Graph> {
        let grid = square_wall(geometry, self.name())?;
        match self {
            Self::BuiltIn(architecture) => architecture.graph(grid),
            Self::Custom(network) => {
                let graph = network.graph(geometry, |features| features.conv(SLOT_CHANNELS, 1))?;
                if self.decoder().is_none_or(|decoder| graph.output() != decoder.shape(grid)) {
                    refuse!(
                        "{} must end in a map with a pixel for each crystal. Leave out what pools it",
                        network.name
                    );
                }
                Ok(graph)
            }
            Self::Trained(file) => {
                let volume = if self.decoder().is_some() { grid.volume() } else { seeded::VOLUME };
                let graph = file.header.graph().filter(|graph| graph.volume() == volume).cloned();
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
    fn check_finds_clusters(&self, file: &ModelFile, events: &[TrainingEvent], run: &TrainingRun) -> Result<()> {
        let deposits: Vec<_> = events.iter().map(|event| &event.deposits).collect();
        if Finder::open(file, &run.settings.device)?.clusters(&deposits).iter().any(|found| !found.clusters.is_empty())
        {
            return Ok(());
        }
        let name = self.model_name();
        if matches!(self.network.decoder(), Some(OutputDecoder::Energies(_))) {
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
            self.mixing.open(run, self.training.epochs, |geometry| self.identity(geometry))?;
        let geometry = Geometry::from(detector);
        let sets =
            [(record.provenance.training_events, &*training), (record.provenance.validation_events, &*validation)];
        let checked_events: Vec<_> = (0..sets[0].0.min(CHECKED_EVENTS)).map(|number| training(number, 0)).collect();
        let (output, mut file) = if let Some(decoder) = self.network.decoder() {
            let grid = square_wall(&geometry, self.model_name())?;
            let examples = sets.map(|(count, event)| FinderExamples { grid, decoder, count, event });
            let output = OutputKind::Clusters { decoder, range: examples[0].range() };
            (output, run.fit(self.untrained(geometry)?, examples, record)?)
        } else {
            let wall = &Wall::of(&geometry, self.model_name())?;
            let examples = sets.map(|(count, event)| SeedExamples { wall, count, event });
            (OutputKind::Seeds(examples[0].coding()), run.fit(self.untrained(geometry)?, examples, record)?)
        };
        file.header.set_task_key(OUTPUT, &output)?;
        self.check_finds_clusters(&file, &checked_events, run)?;
        Ok(file)
    }

    fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        let readout = geometry.detector().map(StatedReadout::of).unwrap_or_default();
        let event = &|number: usize, _| {
            let Shower { deposits, event, .. } = &showers[number];
            let photons = event.photons.clone().unwrap_or_default();
            TrainingEvent { deposits: deposits.clone(), photons, readout: readout.clone() }
        };
        let (count, network) = (showers.len(), self.untrained(geometry.clone())?);
        match self.network.decoder() {
            Some(decoder) => {
                let grid = square_wall(geometry, self.model_name())?;
                bench.network(network, &FinderExamples { grid, decoder, count, event })
            }
            None => {
                bench.network(network, &SeedExamples { wall: &Wall::of(geometry, self.model_name())?, count, event })
            }
        }
    }
}
