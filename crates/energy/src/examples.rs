//! Showers with their true energies, and the likelihood that a network learns by.

use caloscope_core::Deposits;
use caloscope_nn::{Batch, Examples, Loss};
use caloscope_shower::NetworkInput;

use crate::graphs::{LOG_WIDTHS, OUTPUTS};

/// The residuals of ln E follow Student's t with so many degrees of freedom, so that a shower that leaks cannot pull the rest.
const DEGREES_OF_FREEDOM: f64 = 4.0;
/// With a spectrum that is flat in ln E and a stochastic resolution σ, the likeliest ln E leaves the mean at each true energy
/// low by σ² / 2. So the answer is this many squared widths above it, which makes up for that for each kind of particle.
const LIFT: f64 = 0.5;

const USUAL_WIDTH: f32 = 0.1;
/// Showers that are wider than so many usual widths can hardly be measured at all.
const MAX_PACE: f32 = 2.0;

pub struct KnownShower {
    pub deposits: Deposits,
    /// In MeV.
    pub energy: f32,
    /// Makes the spectrum flat.
    pub weight: f32,
}

pub struct EnergyExamples<'a> {
    pub input: &'a NetworkInput,
    pub showers: &'a [KnownShower],
}

impl Examples for EnergyExamples<'_> {
    /// Each event's energy and weight.
    type Truth = Vec<[f32; 2]>;

    fn count(&self) -> usize {
        self.showers.len()
    }

    fn batch(&self, numbers: &[usize], _: usize) -> (Batch, Self::Truth) {
        let showers = || numbers.iter().map(|&number| &self.showers[number]);
        (
            self.input.batch(showers().map(|shower| &shower.deposits)),
            showers().map(|shower| [shower.energy, shower.weight]).collect(),
        )
    }

    fn loss(&self, outputs: &[f32], truth: &Self::Truth, gradient: &mut [f32]) -> Loss {
        let mut sum = 0.0;
        let events = outputs.as_chunks::<OUTPUTS>().0.iter().zip(gradient.as_chunks_mut::<OUTPUTS>().0);
        for ((&[log_energy, log_width, _], gradient), &[energy, weight]) in events.zip(truth) {
            let limited = log_width.clamp(LOG_WIDTHS[0], LOG_WIDTHS[1]);
            let (loss, [by_energy, by_width]) =
                student_loss(f64::from(log_energy) - f64::from(energy).ln(), limited.into());
            // A width beyond its limits is led back, but never further out, where nothing would stop it.
            let by_width = if f64::from(log_width - limited) * by_width < 0.0 { 0.0 } else { by_width };
            // Counted from the smallest width, so that it is above zero as other losses are.
            sum += f64::from(weight) * (loss - f64::from(LOG_WIDTHS[0]));
            // The likelihood's gradient grows as the width shrinks, so electrons would drown the showers that are hard to
            // measure. Times the width, all count alike, and each answer has the same optimum (Seitzer et al., β-NLL).
            let pace = weight * (limited.exp() / USUAL_WIDTH).min(MAX_PACE);
            *gradient = [pace * by_energy as f32, pace * by_width as f32, 0.0];
        }
        Loss { sum, mistakes: None }
    }
}

/// The negative log-likelihood up to a constant, and its derivatives by the answer's residual and by its log width.
fn student_loss(residual: f64, log_width: f64) -> (f64, [f64; 2]) {
    let variance = (2.0 * log_width).exp();
    let miss = residual - LIFT * variance;
    let by_miss = (DEGREES_OF_FREEDOM + 1.0) * miss / (DEGREES_OF_FREEDOM * variance + miss * miss);
    let loss = log_width + (DEGREES_OF_FREEDOM + 1.0) / 2.0 * (miss * miss / (DEGREES_OF_FREEDOM * variance)).ln_1p();
    (loss, [by_miss, 1.0 - by_miss * (miss + 2.0 * LIFT * variance)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_width_beyond_its_limit_is_only_led_back() {
        let geometry = "ahcal".parse().unwrap();
        let net = caloscope_nn::Builder::new(NetworkInput::volume(&geometry));
        let input = &NetworkInput::new(&geometry, &net.finish(net.image()).unwrap()).unwrap();
        let mut gradient = [0.0; 6];
        EnergyExamples { input, showers: &[] }.loss(
            &[9.0, 3.0, 0.0, 0.5, 3.0, 0.0],
            &vec![[1.0, 1.0]; 2],
            &mut gradient,
        );
        assert!(gradient[1] == 0.0 && gradient[4] > 0.0, "{gradient:?}");
    }

    #[test]
    fn gradient_matches_finite_differences() {
        for [residual, log_width] in [[0.05, -2.0], [-0.9, -3.0], [0.3, -0.5]] {
            let loss = |step: [f64; 2]| student_loss(residual + step[0], log_width + step[1]).0;
            let differences = [loss([1e-6, 0.0]) - loss([-1e-6, 0.0]), loss([0.0, 1e-6]) - loss([0.0, -1e-6])];
            for (difference, gradient) in differences.into_iter().zip(student_loss(residual, log_width).1) {
                assert!((difference / 2e-6 - gradient).abs() < 1e-5);
            }
        }
    }
}
