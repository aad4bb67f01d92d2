//! The measurement of energies as a [`Task`].

use caloscope_core::{Geometry, Result, refuse};
use caloscope_shower::ARCHITECTURES;
use caloscope_task::{
    Judgement, ModelChoice, Options, Recipe, Runner, Task,
    device::Device,
    evaluate::HeldOutEvents,
    model::{ModelFile, ModelHeader},
    study::{SampleTruth, StudyRules},
};

use crate::{
    BeamEnergies, COLUMNS, Meter, evaluation,
    meter::CALIBRATION,
    recipes::{BDT, COMPENSATION, EnergyRecipe, SUM},
};

pub struct MeasureEnergy;

impl Task for MeasureEnergy {
    fn name(&self) -> &'static str {
        "measure"
    }

    fn subject(&self) -> &'static str {
        "Energy measurement"
    }

    fn purpose(&self) -> &'static str {
        "measures energies"
    }

    /// The same events suit identification, so this task must be asked for.
    fn suits(&self, _: Option<&Geometry>, _: bool) -> bool {
        false
    }

    fn model_names(&self) -> Vec<&'static str> {
        [SUM, COMPENSATION, BDT].into_iter().chain(ARCHITECTURES.iter().map(|architecture| architecture.name)).collect()
    }

    fn recipe(&self, model: &ModelChoice, options: Options) -> Result<Box<dyn Recipe>> {
        Ok(Box::new(EnergyRecipe::new(model, options)?))
    }

    fn owns(&self, header: &ModelHeader) -> bool {
        header.task_keys.contains_key(CALIBRATION)
    }

    fn open(&self, file: &ModelFile, device: &Device) -> Result<Box<dyn Runner>> {
        Ok(Box::new(Meter::open(file, device)?))
    }

    fn is_result_column(&self, name: &str) -> bool {
        COLUMNS.iter().any(|column| column.eq_ignore_ascii_case(name))
    }

    fn judge(&self, events: &mut HeldOutEvents, mut options: Options) -> Result<Box<dyn Judgement>> {
        let beam = BeamEnergies::take(&mut options)?;
        options.finish("the measurement of energies")?;
        Ok(Box::new(evaluation::judge(events, &beam)?))
    }

    fn study_rules(&self) -> &dyn StudyRules {
        self
    }
}

impl StudyRules for MeasureEnergy {
    fn kind(&self) -> &'static str {
        "energy"
    }

    fn list_settings(&self) -> &'static [&'static str] {
        &["beam_energy"]
    }

    fn check_truth(&self, truth: &SampleTruth) -> Result<()> {
        if truth.lacks_beam_energy {
            refuse!(
                "it has events without a true energy. Give it `labels` with a `beam_energy`, or that column in `reading`"
            );
        }
        Ok(())
    }
}
