//! Tunes a method for a detector: the highest efficiency that keeps fakes few, and clusters that add up to the truth.

use caloscope_core::{Detector, Geometry, Progress, Result, refuse};
use rayon::prelude::*;

use super::{ClassicalFinder, ClassicalMethod, ClassicalSettings, Distance};
use crate::{
    EventWithPhotons,
    metrics::{ALLOWED_FAKE_FRACTION, FinderMetrics, InterruptCheck, Matching, has_unexplained_energy},
};

/// The seeds and hits that it tries suit photons of this mean energy, in MeV, and double when that does.
const PHOTON_ENERGY: f32 = 250.0;
pub const SEED_THRESHOLDS: [f32; 12] = [4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0, 20.0, 25.0, 30.0, 50.0];
const HIT_THRESHOLDS: [f32; 4] = [0.0, 0.5, 1.0, 2.0];
const LOG_WEIGHTS: [f32; 7] = [2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0];

struct Tuner<'a> {
    method: &'static ClassicalMethod,
    detector: &'a Detector,
    geometry: Geometry,
    /// Of no event yet.
    empty: FinderMetrics,
    events: &'a [EventWithPhotons],
    progress: &'a dyn Progress,
}

impl ClassicalMethod {
    /// Tries every radius with every seed, since those trade off, and then the other settings one by one.
    pub fn tune(
        &'static self,
        detector: &Detector,
        events: &[EventWithPhotons],
        progress: &dyn Progress,
    ) -> Result<ClassicalFinder> {
        let empty = FinderMetrics::new(detector, events.iter().map(|(_, photons)| &photons[..]));
        let tuner = Tuner { method: self, detector, geometry: detector.clone().into(), empty, events, progress };
        let factor = energy_factor(events);
        let start = ClassicalSettings { hit: factor * self.bgo_settings.hit, ..self.bgo_settings };
        let or_zero = |tried: &'static [f32]| if tried.is_empty() { &[0.0][..] } else { tried };
        let mut candidates = Vec::new();
        for &radius in or_zero(self.radii) {
            for &density_radius in or_zero(self.density_radii) {
                candidates.extend(SEED_THRESHOLDS.map(|seed| ClassicalSettings {
                    seed: Some(factor * seed),
                    radius: Distance::Cells(radius),
                    density_radius: Distance::Cells(density_radius),
                    ..start
                }));
            }
        }
        let settings = tuner.best(&candidates)?;
        let settings = tuner.best(&HIT_THRESHOLDS.map(|hit| ClassicalSettings { hit: factor * hit, ..settings }))?;
        let settings = tuner.best(&LOG_WEIGHTS.map(|log_weight| ClassicalSettings { log_weight, ..settings }))?;

        let FinderMetrics { closure, fakes, .. } = tuner.metrics(settings)?;
        if fakes.value() > 1.1 * ALLOWED_FAKE_FRACTION {
            let [found, sought] = [fakes.value(), ALLOWED_FAKE_FRACTION].map(|share| 100.0 * share);
            progress.note(&format!("At its best, {} has {found:.1}% fakes, and not at most {sought:.0}%.", self.name));
        }
        let closure = if tuner.has_unexplained_energy() { tuner.closure_of_pairs(settings)? } else { closure.value() };
        Ok(ClassicalFinder {
            method: self,
            settings: ClassicalSettings { scale: settings.scale / closure as f32, ..settings },
        })
    }
}

impl Tuner<'_> {
    fn best(&self, candidates: &[ClassicalSettings]) -> Result<ClassicalSettings> {
        let merits = candidates.par_iter().map(|&settings| Ok((settings, self.metrics(settings)?.merit())));
        let merits = merits.collect::<Result<Vec<_>>>()?;
        let best = merits.into_iter().filter(|(_, merit)| merit.is_finite()).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((settings, _)) = best else {
            refuse!("{} finds none of the true photons. Check the events' «units», and their truth", self.method.name)
        };
        Ok(settings)
    }

    fn metrics(&self, settings: ClassicalSettings) -> Result<FinderMetrics> {
        let finder = ClassicalFinder { method: self.method, settings };
        let mut metrics = self.empty.clone();
        let mut interrupt = InterruptCheck::new(self.progress, 0);
        for (deposits, photons) in self.events {
            self.progress.reach(0)?;
            metrics.add(photons, &finder.find(&self.geometry, deposits), &mut interrupt)?;
        }
        Ok(metrics)
    }

    fn has_unexplained_energy(&self) -> bool {
        let deposited = self.events.iter().map(|(deposits, _)| self.detector.energy_sum(deposits.cells()));
        let incident = self.events.iter().flat_map(|(_, photons)| photons).map(|photon| f64::from(photon.energy));
        has_unexplained_energy(deposited.sum(), incident.sum())
    }

    /// The energy of the clusters that have a photon, over what they should have.
    fn closure_of_pairs(&self, settings: ClassicalSettings) -> Result<f64> {
        let finder = ClassicalFinder { method: self.method, settings };
        let mut interrupt = InterruptCheck::new(self.progress, 0);
        let mut found = 0.0;
        let mut expected_energy = 0.0;
        for (deposits, photons) in self.events {
            let clusters = finder.find(&self.geometry, deposits);
            for (photon, cluster) in Matching::new(photons, &clusters, self.detector.pitch(), &mut interrupt)?.pairs() {
                found += f64::from(clusters[cluster].energy);
                expected_energy += f64::from(photon.energy);
            }
        }
        Ok(found / expected_energy)
    }
}

/// The power of two that is nearest to the photons' mean energy over [`PHOTON_ENERGY`].
fn energy_factor(events: &[EventWithPhotons]) -> f32 {
    let energies = || events.iter().flat_map(|(_, photons)| photons).map(|photon| photon.energy);
    (energies().sum::<f32>() / energies().count() as f32 / PHOTON_ENERGY).log2().round().exp2()
}
