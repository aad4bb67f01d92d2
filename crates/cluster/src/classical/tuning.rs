//! Tunes a method for a detector: the highest efficiency that keeps fakes few, and clusters that add up to the truth.

use caloscope_core::{Detector, Progress, Result, refuse};
use rayon::prelude::*;

use super::{Classical, ClassicalMethod, Settings};
use crate::{
    TrueEvent,
    metrics::{FAKES_ALLOWED, Interrupter, Matching, Tally, holds_other_energy},
};

/// The seeds and hits that it tries suit photons of this mean energy, in MeV, and double when that does.
const PHOTON_ENERGY: f32 = 250.0;
pub const SEEDS: [f32; 12] = [4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0, 20.0, 25.0, 30.0, 50.0];
const HITS: [f32; 4] = [0.0, 0.5, 1.0, 2.0];
const LOG_WEIGHTS: [f32; 7] = [2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0];

struct Tuner<'a> {
    method: &'static ClassicalMethod,
    detector: &'a Detector,
    events: &'a [TrueEvent],
    progress: &'a dyn Progress,
}

impl ClassicalMethod {
    /// Tries every radius with every seed, since those trade off, and then the other settings one by one.
    pub fn tune(
        &'static self,
        detector: &Detector,
        events: &[TrueEvent],
        progress: &dyn Progress,
    ) -> Result<Classical> {
        let tuner = Tuner { method: self, detector, events, progress };
        let factor = energy_factor(events);
        let start = Settings { hit: factor * self.bgo_settings.hit, ..self.bgo_settings };
        let or_zero = |tried: &'static [f32]| if tried.is_empty() { &[0.0][..] } else { tried };
        let mut candidates = Vec::new();
        for &radius in or_zero(self.radii) {
            for &density_radius in or_zero(self.density_radii) {
                candidates.extend(SEEDS.map(|seed| Settings { seed: factor * seed, radius, density_radius, ..start }));
            }
        }
        let settings = tuner.best(&candidates)?;
        let settings = tuner.best(&HITS.map(|hit| Settings { hit: factor * hit, ..settings }))?;
        let settings = tuner.best(&LOG_WEIGHTS.map(|log_weight| Settings { log_weight, ..settings }))?;

        let Tally { closure, fakes, .. } = tuner.tally(settings)?;
        if fakes.value() > 1.1 * FAKES_ALLOWED {
            let [found, sought] = [fakes.value(), FAKES_ALLOWED].map(|share| 100.0 * share);
            progress.note(&format!("At its best, {} has {found:.1}% fakes, and not at most {sought:.0}%.", self.name));
        }
        let closure = if tuner.has_other_energy() { tuner.closure_of_pairs(settings)? } else { closure.value() };
        Ok(Classical { method: self, settings: Settings { scale: settings.scale / closure as f32, ..settings } })
    }
}

impl Tuner<'_> {
    fn best(&self, candidates: &[Settings]) -> Result<Settings> {
        let merits = candidates.par_iter().map(|&settings| Ok((settings, self.tally(settings)?.merit())));
        let merits = merits.collect::<Result<Vec<_>>>()?;
        let best = merits.into_iter().filter(|(_, merit)| merit.is_finite()).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((settings, _)) = best else {
            refuse!("{} finds none of the true photons. Check the events' «units», and their truth", self.method.name)
        };
        Ok(settings)
    }

    fn tally(&self, settings: Settings) -> Result<Tally> {
        let finder = Classical { method: self.method, settings };
        let mut tally = Tally::new(self.detector, self.events.iter().map(|(_, photons)| &photons[..]));
        let mut interrupter = Interrupter::new(self.progress, 0);
        for (cells, photons) in self.events {
            self.progress.reach(0)?;
            tally.add(photons, &finder.find(self.detector.grid(), cells), &mut interrupter)?;
        }
        Ok(tally)
    }

    fn has_other_energy(&self) -> bool {
        let deposited = self.events.iter().flat_map(|(cells, _)| cells).map(|cell| f64::from(cell.energy));
        let incident = self.events.iter().flat_map(|(_, photons)| photons).map(|photon| f64::from(photon.energy));
        holds_other_energy(deposited.sum(), incident.sum())
    }

    /// The energy of the clusters that have a photon, over what they should have.
    fn closure_of_pairs(&self, settings: Settings) -> Result<f64> {
        let grid = self.detector.grid();
        let finder = Classical { method: self.method, settings };
        let mut interrupter = Interrupter::new(self.progress, 0);
        let mut found = 0.0;
        let mut owed = 0.0;
        for (cells, photons) in self.events {
            let clusters = finder.find(grid, cells);
            for (photon, cluster) in Matching::new(photons, &clusters, grid.pitch.0, &mut interrupter)?.pairs() {
                found += f64::from(clusters[cluster].energy);
                owed += f64::from(photon.energy);
            }
        }
        Ok(found / owed)
    }
}

/// The power of two that is nearest to the photons' mean energy over [`PHOTON_ENERGY`].
fn energy_factor(events: &[TrueEvent]) -> f32 {
    let energies = || events.iter().flat_map(|(_, photons)| photons).map(|photon| photon.energy);
    (energies().sum::<f32>() / energies().count() as f32 / PHOTON_ENERGY).log2().round().exp2()
}
