//! Makes a method a fair opponent: the highest efficiency that keeps fakes few, and clusters that add up to the truth.

use caloscope_core::{Detector, Progress, Result, refuse};
use rayon::prelude::*;

use super::{Classical, Settings};
use crate::{
    TrueEvent,
    metrics::{FAKES_ALLOWED, Tally},
};

/// The seeds and hits that it tries suit photons of this mean energy, in MeV, and double when that does.
const PHOTON_ENERGY: f32 = 250.0;
pub const SEEDS: [f32; 12] = [4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0, 20.0, 25.0, 30.0, 50.0];
const HITS: [f32; 4] = [0.0, 0.5, 1.0, 2.0];
const LOG_WEIGHTS: [f32; 7] = [2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0];

impl Classical {
    /// Tries every radius with every seed, since those trade off, and then the other settings one by one.
    pub fn tuned(self, detector: &Detector, events: &[TrueEvent], progress: &dyn Progress) -> Result<Self> {
        let best = |candidates: Vec<Settings>| {
            let judge = |settings| {
                progress.reach(0)?;
                Ok((settings, Self { settings, ..self }.tally(detector, events)?.merit()))
            };
            let merits = candidates.into_par_iter().map(judge).collect::<Result<Vec<_>>>()?;
            let best = merits.into_iter().filter(|(_, merit)| merit.is_finite()).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((settings, _)) = best else {
                refuse!("{} finds none of the true photons. Check the events' --units, and their truth", self.name())
            };
            Ok(settings)
        };
        let [radii, density_radii] = self.method.radii.map(|tried| if tried.is_empty() { &[0.0][..] } else { tried });
        let (mut candidates, factor) = (Vec::new(), energy_factor(events));
        for (&radius, &density_radius) in radii.iter().flat_map(|radius| density_radii.iter().map(move |d| (radius, d)))
        {
            candidates.extend(SEEDS.map(|seed| Settings {
                seed: factor * seed,
                radius,
                density_radius,
                ..self.settings
            }));
        }
        let settings = best(candidates)?;
        let settings = best(HITS.map(|hit| Settings { hit: factor * hit, ..settings }).into())?;
        let settings = best(LOG_WEIGHTS.map(|log_weight| Settings { log_weight, ..settings }).into())?;
        let Tally { closure, fakes, .. } = Self { settings, ..self }.tally(detector, events)?;
        if fakes.value() > 1.1 * FAKES_ALLOWED {
            let [found, sought] = [fakes.value(), FAKES_ALLOWED].map(|share| 100.0 * share);
            progress
                .note(&format!("At its best, {} has {found:.1}% fakes, and not at most {sought:.0}%.", self.name()));
        }
        Ok(Self { settings: Settings { scale: settings.scale / closure.value() as f32, ..settings }, ..self })
    }

    fn tally(&self, detector: &Detector, events: &[TrueEvent]) -> Result<Tally> {
        let mut tally = Tally::new(detector);
        events.iter().try_for_each(|(cells, photons)| tally.add(photons, &self.find(detector.grid(), cells)))?;
        Ok(tally)
    }
}

fn energy_factor(events: &[TrueEvent]) -> f32 {
    let energies = || events.iter().flat_map(|(_, photons)| photons).map(|photon| photon.energy);
    (energies().sum::<f32>() / energies().count() as f32 / PHOTON_ENERGY).log2().round().exp2()
}
