//! Validation events with a classifier's answers. Its working points and its templates are set on these.

use caloscope_core::Moments;

use crate::{Classifier, LabelledShower};

const BATCH: usize = 1024;
/// Of the logarithms of a class's beam energies and energy sums.
const LEAST_CORRELATION: f64 = 0.85;
/// The least RMS of the logarithms of a spectrum's energies.
const LEAST_SPREAD: f64 = 0.2;

#[derive(Clone)]
pub struct ScoredEvent {
    pub class: usize,
    pub weight: f64,
    pub probabilities: Vec<f32>,
    /// In MeV.
    pub energy_sum: f32,
    pub beam_energy: Option<f32>,
}

impl ScoredEvent {
    /// Leaves out the events without weight.
    pub fn all(classifier: &Classifier, showers: &[LabelledShower]) -> Vec<Self> {
        let mut events = Vec::new();
        for showers in showers.chunks(BATCH) {
            let scores = classifier.scores(&showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>());
            let weighted = showers.iter().zip(scores).filter(|(shower, _)| shower.weight > 0.0);
            events.extend(weighted.map(|(shower, scores)| Self {
                class: shower.class,
                weight: shower.weight.into(),
                probabilities: scores.probabilities,
                energy_sum: scores.energy_sum,
                beam_energy: shower.beam_energy.filter(|&energy| energy > 0.0),
            }));
        }
        events
    }
}

/// Whether these events have a range of beam energies, which their sums follow. Those of showers do, and those of muons
/// do not.
pub fn sums_follow_beam<'a>(events: impl IntoIterator<Item = &'a ScoredEvent>) -> bool {
    let [mut beams, mut sums, mut differences] = [Moments::default(); 3];
    for event in events {
        let Some(beam_energy) = event.beam_energy else { return false };
        let [beam, sum] = [beam_energy, event.energy_sum].map(|energy| f64::from(energy).ln());
        beams.add(beam);
        sums.add(sum);
        differences.add(sum - beam);
    }
    let [beams, sums, differences] = [beams, sums, differences].map(|moments| moments.sigma());
    let covariance = (beams.powi(2) + sums.powi(2) - differences.powi(2)) / 2.0;
    beams > LEAST_SPREAD && covariance > LEAST_CORRELATION * beams * sums
}
