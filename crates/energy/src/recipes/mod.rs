//! Each family of models that measure energies, with its settings and its training. All end with the same calibration.

mod events;
mod network;
mod trees;
mod weighted_sums;

use caloscope_core::{Deposits, Geometry, Result};
use caloscope_dataset::Shower;
use caloscope_task::{
    ModelChoice, Options, Recipe, TASK_OPTION, Task,
    bench::{Bench, Timing},
    model::ModelFile,
    train::{Cost, TrainingRun, training_identity},
};
use events::TrainingEvents;
pub use network::NetworkSettings;
pub use trees::TreeSettings;

use crate::{
    BeamEnergies, MeasureEnergy,
    calibration::{Calibration, CalibrationEvent, Correction},
    examples::KnownShower,
    meter::{CALIBRATION, Estimator},
};

pub const SUM: &str = "sum";
pub const COMPENSATION: &str = "compensation";
pub const BDT: &str = "bdt";
/// The trained model answers for so many events at once.
const EVENTS_AT_ONCE: usize = 1024;

pub struct EnergyRecipe {
    pub family: Family,
    /// For runs that store no true energy.
    pub beam: BeamEnergies,
}

pub enum Family {
    Sum,
    Compensation,
    Trees(TreeSettings),
    Network(NetworkSettings),
}

impl EnergyRecipe {
    pub fn new(model: &ModelChoice, mut options: Options) -> Result<Self> {
        // Its own settings name the task, since other tasks have models of the same names.
        options.take::<String>(TASK_OPTION)?;
        let beam = BeamEnergies::take(&mut options)?;
        let family = match model {
            ModelChoice::Named(name) if name == SUM => Family::Sum,
            ModelChoice::Named(name) if name == COMPENSATION => Family::Compensation,
            ModelChoice::Named(name) if name == BDT => Family::Trees(TreeSettings::take(&mut options)?),
            _ => Family::Network(NetworkSettings::take(model, &mut options)?),
        };
        options.finish(&format!("{} when it measures energies", model.subject()))?;
        Ok(Self { family, beam })
    }

    fn start(&self) -> Option<&ModelFile> {
        if let Family::Network(settings) = &self.family { settings.network.start() } else { None }
    }
}

impl Recipe for EnergyRecipe {
    fn task(&self) -> &'static dyn Task {
        &MeasureEnergy
    }

    fn model_name(&self) -> &str {
        match &self.family {
            Family::Sum => SUM,
            Family::Compensation => COMPENSATION,
            Family::Trees(_) => BDT,
            Family::Network(settings) => settings.network.name(),
        }
    }

    fn settings(&self) -> Options {
        let own = match &self.family {
            Family::Sum | Family::Compensation => Options::default(),
            Family::Trees(trees) => trees.settings(),
            Family::Network(network) => network.settings(),
        };
        self.beam.add_to(own).with(TASK_OPTION, MeasureEnergy.name())
    }

    fn identity(&self, geometry: &Geometry) -> Result<u64> {
        let graph = match &self.family {
            Family::Network(network) => Some(network.checked_graph(geometry)?),
            Family::Compensation => weighted_sums::check_sections(geometry).map(|()| None)?,
            _ => None,
        };
        training_identity(&self.settings(), &(self.model_name(), graph))
    }

    fn cost(&self) -> Cost {
        match &self.family {
            Family::Sum | Family::Compensation => Cost { training: 1e-4, inference: 2e-5 },
            Family::Trees(trees) => Cost { training: 4e-7, inference: 2e-5 }.for_epochs(trees.rounds),
            Family::Network(network) => network.cost(),
        }
    }

    fn uses_device(&self) -> bool {
        matches!(self.family, Family::Network(_))
    }

    fn train(&self, run: &TrainingRun) -> Result<ModelFile> {
        let start = self.start();
        start.map_or(Ok(()), |start| run.protect(start))?;
        let showers = run.source.showers(start.map(|start| &start.header.detector))?;
        // So that a misfit is refused before the files are read.
        self.identity(showers.geometry())?;
        let (events, record) = TrainingEvents::read(run, showers, &self.beam)?;
        let (mut file, correction) = match &self.family {
            Family::Sum => (weighted_sums::fit_sum(&events, record)?, Correction::Scale),
            Family::Compensation => weighted_sums::fit_compensation(&events, record)?,
            Family::Trees(trees) => (trees.grow(run, &events, record)?, Correction::CurveInside),
            Family::Network(network) => network.fit(run, &events, record)?,
        };
        let estimator = Estimator::open(&file, &run.settings.device)?;
        let [training, validation] =
            [&events.training, &events.validation].map(|showers| answered(&estimator, showers, run));
        let mut calibration = Calibration::fit(&training?, &validation?, correction);
        // A network that was only calibrated anew has learned nothing beyond its earlier range.
        if let Some(Calibration { energy_range: [low, high], .. }) = file.header.task_key(CALIBRATION) {
            calibration.energy_range = calibration.energy_range.map(|energy| energy.max(low).min(high));
        }
        file.header.set_task_key(CALIBRATION, &calibration)?;
        Ok(file)
    }

    fn bench(&self, bench: &Bench, geometry: &Geometry, showers: &[Shower]) -> Result<Vec<Timing>> {
        if let Family::Network(network) = &self.family {
            network.bench(bench, geometry, showers)
        } else {
            Ok(Vec::new())
        }
    }
}

fn answered(estimator: &Estimator, showers: &[KnownShower], run: &TrainingRun) -> Result<Vec<CalibrationEvent>> {
    run.progress.start("Calibrating", Some(showers.len() as u64));
    let mut events = Vec::with_capacity(showers.len());
    for showers in showers.chunks(EVENTS_AT_ONCE) {
        let deposits: Vec<&Deposits> = showers.iter().map(|shower| &shower.deposits).collect();
        events.extend(showers.iter().map(|shower| shower.energy).zip(estimator.answers(&deposits)));
        run.progress.reach(events.len() as u64)?;
    }
    Ok(events)
}
