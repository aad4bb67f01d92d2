//! Reads the events of a training, with their true energies and the weights that make those flat.

use std::collections::HashMap;

use caloscope_core::{Deposits, Geometry, Result, StableHash, refuse};
use caloscope_dataset::ShowerBatches;
use caloscope_shower::trained_geometry;
use caloscope_task::train::{Splits, TrainingRecord, TrainingRun};

use crate::{BeamEnergies, examples::KnownShower, metrics::quantile, spectrum::TrainingSpectrum};

/// Errors are measured on the validation events, and fewer would leave them to chance.
const MIN_VALIDATION_EVENTS: usize = 20;

pub struct TrainingEvents {
    /// On `points`, with the scale of the training's hits.
    pub geometry: Geometry,
    pub training: Vec<KnownShower>,
    pub validation: Vec<KnownShower>,
    /// Of the training events.
    pub spectrum: TrainingSpectrum,
}

impl TrainingEvents {
    pub fn read(run: &TrainingRun, showers: ShowerBatches, beam: &BeamEnergies) -> Result<(Self, TrainingRecord)> {
        beam.check_count(run.source.files.len())?;
        let geometry = showers.geometry().clone();
        let mut classes = HashMap::new();
        let mut energies = StableHash::new("true energies", 1);
        let Splits { training, validation, mut record } = run.read(showers, |shower| {
            let energy = beam.of(&shower)?;
            energies = energies.clone().number("energy", energy.into());
            let next_class = classes.len();
            let class = *classes.entry(shower.event.label()).or_insert(next_class);
            Ok((class, KnownShower { deposits: shower.deposits, energy, weight: 1.0 }))
        })?;
        if validation.len() < MIN_VALIDATION_EVENTS {
            refuse!(
                "there are {} validation events, and the energies' errors need at least {MIN_VALIDATION_EVENTS}. \
                 Give more events, or another «split»",
                validation.len()
            );
        }
        record.distinguish(&energies.finish().to_string());
        let (training, spectrum) = flattened(training);
        let geometry = trained_geometry(&geometry, &training.iter().map(|shower| &shower.deposits).collect::<Vec<_>>());
        Ok((Self { geometry, training, validation: flattened(validation).0, spectrum }, record))
    }

    pub fn training_deposits(&self) -> Vec<&Deposits> {
        self.training.iter().map(|shower| &shower.deposits).collect()
    }

    /// The median of ln(true energy / `sum` of the event).
    pub fn log_scale(&self, sum: impl Fn(&Deposits) -> f64) -> f32 {
        quantile(
            self.training.iter().map(|shower| (f64::from(shower.energy) / sum(&shower.deposits)).ln()).collect(),
            0.5,
        ) as f32
    }

    /// Refuses a few fixed energies, for a model that could learn them by heart.
    pub fn require_spectrum(&self, model: &str) -> Result<()> {
        if self.spectrum.has_fixed_energies() {
            refuse!(
                "the events have only a few fixed energies. {model} would learn those as its only answers, look perfect on them \
                 and be wrong in between. Train it on a spectrum, as `simulate` makes with «energy=1GeV..200GeV», and then \
                 calibrate that model on these events with «from». Or fit «model=compensation» or «model=sum», which cannot \
                 learn them"
            );
        }
        Ok(())
    }
}

fn flattened(showers: Vec<(usize, KnownShower)>) -> (Vec<KnownShower>, TrainingSpectrum) {
    let spectrum = TrainingSpectrum::of(showers.iter().map(|(class, shower)| (*class, shower.energy)));
    let weighted = showers.into_iter().zip(spectrum.flattening_weights());
    (weighted.map(|((_, shower), weight)| KnownShower { weight, ..shower }).collect(), spectrum)
}
