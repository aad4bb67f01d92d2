//! Trains a network that measures energies: `compact`, any classifier's architecture, or one of the user's own.

use caloscope_core::{Context, Deposits, Geometry, Result, refuse};
use caloscope_dataset::Shower;
use caloscope_nn::{Builder, Graph, Training};
use caloscope_shower::{Blueprint, COMPACT, Design, NetworkChoice, NetworkInput};
use caloscope_task::{
    ModelChoice, Options,
    bench::{Bench, Timing},
    model::{Body, ModelFile},
    train::{Cost, TrainingRecord, TrainingRun, check_batch, fine_tuning_defaults, take_training, training_settings},
};

use super::TrainingEvents;
use crate::{
    calibration::Correction,
    examples::{EnergyExamples, KnownShower},
    graphs::{answer, compact, plain_sum},
};

/// A classifier's architecture gives so many features of an event, in place of its classes.
const FEATURES: usize = 16;
/// The rate of every network but `compact`. Their published rates are for another loss.
const RATE_OF_OTHERS: f32 = 1e-3;

pub struct NetworkSettings {
    pub network: NetworkChoice,
    pub training: Training,
}

impl NetworkSettings {
    pub(super) fn take(model: &ModelChoice, options: &mut Options) -> Result<Self> {
        let network = NetworkChoice::take(model, options)?;
        let is_compact = network.defaults().name == COMPACT.name;
        let usual = if is_compact { COMPACT.training } else { Training { rate: RATE_OF_OTHERS, ..COMPACT.training } };
        let defaults = match network.start() {
            Some(start) if matches!(start.header.body, Body::Network { training: None, .. }) => {
                refuse!("{} is fitted in a moment, so it is not fine-tuned. Train it anew, without «from»", start.place)
            }
            Some(start) => fine_tuning_defaults(start, usual)?,
            None => usual,
        };
        Ok(Self { training: take_training(options, defaults)?, network })
    }

    pub(super) fn settings(&self) -> Options {
        self.network.add_to(training_settings(&self.training))
    }

    pub(super) fn cost(&self) -> Cost {
        self.network.cost().for_epochs(self.training.epochs)
    }

    /// The graph before any event is known, which shows whether the network suits the detector.
    pub(super) fn checked_graph(&self, geometry: &Geometry) -> Result<Graph> {
        let graph = self.graph(geometry, &[], 0.0)?;
        check_batch(self.network.name(), &graph, self.training.batch).map(|()| graph)
    }

    /// `log_scale` is the typical ln(E / sum), for the sum that [`Self::sum`] gives.
    fn graph(&self, geometry: &Geometry, showers: &[&Deposits], log_scale: f32) -> Result<Graph> {
        let blueprint = |design| Blueprint { geometry, outputs: FEATURES, design, showers };
        let body = match &self.network {
            NetworkChoice::Trained(file) => return file.header.graph().cloned().ok_or_else(|| file.misfit()),
            &NetworkChoice::BuiltIn(_, design @ Design::Sized(size)) => {
                return compact(&blueprint(design), size, log_scale);
            }
            &NetworkChoice::BuiltIn(architecture, design) => architecture.graph(&blueprint(design))?,
            NetworkChoice::Custom(network) => network.graph(geometry, |features| features.dense(FEATURES))?,
        };
        let net = &Builder::continuing(body);
        answer(net, net.last(), plain_sum(net), log_scale)
    }

    /// The sum that the network answers with a factor on. Only `compact` knows the sections' weights.
    fn sum(&self, geometry: &Geometry, deposits: &Deposits) -> f64 {
        match self.network {
            NetworkChoice::BuiltIn(_, Design::Sized(_)) => geometry.energy_sum(deposits),
            _ => deposits.energies().map(f64::from).sum(),
        }
    }

    /// The model, and how far its answers are to be corrected.
    pub(super) fn fit(
        &self,
        run: &TrainingRun,
        events: &TrainingEvents,
        mut record: TrainingRecord,
    ) -> Result<(ModelFile, Correction)> {
        let geometry = &events.geometry;
        let graph = self.graph(
            geometry,
            &events.training_deposits(),
            events.log_scale(|deposits| self.sum(geometry, deposits)),
        )?;
        let input = NetworkInput::new(geometry, &graph)?;
        let mut showers = events.training.iter().chain(&events.validation);
        showers.try_for_each(|shower| input.check(&shower.deposits)).at("among the training events")?;
        if let Some(start) = self.network.start().filter(|_| events.spectrum.has_fixed_energies()) {
            run.progress.note("The events have only a few fixed energies, which a network would learn by heart. So it stays as it is, and only its calibration is set anew.");
            let mut file = start.clone();
            file.header.detector = geometry.clone();
            record.merge_provenance(start);
            record.write_into(&mut file);
            return Ok((file, Correction::Curve));
        }
        events.require_spectrum(self.network.name())?;
        let examples = [&events.training, &events.validation].map(|showers| EnergyExamples { input: &input, showers });
        let file = run.fit(self.network.untrained(geometry.clone(), graph, self.training), examples, record)?;
        Ok((file, Correction::CurveInside))
    }

    pub(super) fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        let network = self.network.untrained(geometry.clone(), self.checked_graph(geometry)?, self.training);
        let input = NetworkInput::new(geometry, &network.graph)?;
        // The time of a step does not depend on the truth.
        let known = |shower: &Shower| KnownShower {
            deposits: shower.deposits.clone(),
            energy: shower.deposits.energies().sum(),
            weight: 1.0,
        };
        bench.network(
            network,
            &EnergyExamples { input: &input, showers: &showers.iter().map(known).collect::<Vec<_>>() },
        )
    }
}
