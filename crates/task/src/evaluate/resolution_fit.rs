//! The fit of σ/E = a/√E ⊕ b ⊕ c/E, with E in GeV.

use caloscope_core::Seed;
use caloscope_report::Estimate;
use rand::Rng;
use rand_distr::StandardNormal;
use serde::Serialize;

use crate::least_squares::{LeastSquares, dot};

/// The share of a Gaussian within one σ.
pub const ONE_SIGMA: f64 = 0.682_689;
const TOYS: usize = 400;
const CURVE_STEPS: u32 = 40;
/// Energies that span a smaller factor cannot tell the terms apart.
const MIN_ENERGY_RATIO: f64 = 1.15;

#[derive(Clone, Debug, Serialize)]
pub struct ResolutionFit {
    /// a, as a share at 1 GeV.
    pub stochastic: Estimate,
    /// b
    pub constant: Estimate,
    /// c, in GeV. With only two energies it is not fitted.
    pub noise: Estimate,
    pub chi_squared: f64,
    pub degrees_of_freedom: usize,
}

#[derive(Clone, Copy)]
struct FitPoint {
    gev: f64,
    resolution: f64,
    error: f64,
}

impl ResolutionFit {
    /// From rising energies in MeV, each with its resolution. `None` without two different energies.
    ///
    /// No term is negative. Where the curve fits badly, its intervals widen by √(χ² / degrees of freedom).
    pub fn of(resolutions: impl Iterator<Item = (f64, Estimate)>) -> Option<Self> {
        let point = |(energy, resolution): (f64, Estimate)| {
            let error = Some((resolution.high? - resolution.low?) / 2.0).filter(|&error| error > 0.0)?;
            Some(FitPoint { gev: energy / 1e3, resolution: resolution.value.filter(|&value| value > 0.0)?, error })
        };
        let points: Vec<FitPoint> = resolutions.filter_map(point).collect();
        if points.last()?.gev < MIN_ENERGY_RATIO * points[0].gev {
            return None;
        }
        let (terms, chi_squared) = best_terms(&points);
        let degrees_of_freedom = points.len().saturating_sub(3);
        let widening =
            if degrees_of_freedom == 0 { 1.0 } else { (chi_squared / degrees_of_freedom as f64).max(1.0).sqrt() };
        let mut random = Seed::from(1).stream("fit", 0);
        let mut toy = || {
            let vary = |point: &FitPoint| {
                let resolution = point.resolution + widening * point.error * random.sample::<f64, _>(StandardNormal);
                FitPoint { resolution: resolution.max(point.error), ..*point }
            };
            best_terms(&points.iter().map(vary).collect::<Vec<_>>()).0
        };
        let toys: Vec<[f64; 3]> = (0..TOYS).map(|_| toy()).collect();
        let [stochastic, constant, noise] = [0, 1, 2].map(|term| {
            let [low, high] = central_interval(toys.iter().map(|toy| toy[term]));
            Estimate::between(terms[term], low.min(terms[term]), high.max(terms[term]))
        });
        let noise = if points.len() > 2 { noise } else { Estimate::default() };
        Some(Self { stochastic, constant, noise, chi_squared, degrees_of_freedom })
    }

    /// Energies from the first to the second in MeV, evenly on a logarithmic axis, each with its σ/E.
    pub fn curve(&self, [low, high]: [f64; 2]) -> impl Iterator<Item = (f64, f64)> {
        let energies =
            (0..=CURVE_STEPS).map(move |step| low * (high / low).powf(f64::from(step) / f64::from(CURVE_STEPS)));
        energies.map(|energy| (energy, self.at(energy)))
    }

    /// σ/E at an energy in MeV.
    pub fn at(&self, energy: f64) -> f64 {
        let squares = [self.stochastic, self.constant, self.noise].map(|term| term.value.unwrap_or(0.0).powi(2));
        dot(&squares, &powers(energy / 1e3)).sqrt()
    }
}

/// The ends of the middle 68% of the values that are finite.
pub fn central_interval(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let mut values: Vec<f64> = values.filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    let at = |share: f64| values.get((share * values.len() as f64) as usize).copied().unwrap_or(f64::NAN);
    [-0.5, 0.5].map(|side| at(0.5 + side * ONE_SIGMA))
}

/// What a², b² and c² are multiplied by.
fn powers(gev: f64) -> [f64; 3] {
    [1.0 / gev, 1.0, 1.0 / (gev * gev)]
}

/// `[a, b, c]` and χ². The squares are linear, so each choice of terms that are zero is solved, and the best is kept.
fn best_terms(points: &[FitPoint]) -> ([f64; 3], f64) {
    let choices = 1..if points.len() > 2 { 8 } else { 4 };
    let solve = |choice: usize| {
        let mut fit = LeastSquares::new(3);
        for &FitPoint { gev, resolution, error } in points {
            let terms: [f64; 3] =
                std::array::from_fn(|term| if choice >> term & 1 == 1 { powers(gev)[term] } else { 0.0 });
            fit.add(&terms, resolution * resolution, (2.0 * resolution * error).powi(-2));
        }
        let squares = fit.solve();
        let pull = |point: &FitPoint| (dot(&squares, &powers(point.gev)).sqrt() - point.resolution) / point.error;
        let chi_squared: f64 = points.iter().map(|point| pull(point).powi(2)).sum();
        squares.iter().all(|&square| square >= 0.0).then(|| ([0, 1, 2].map(|term| squares[term].sqrt()), chi_squared))
    };
    choices.filter_map(solve).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(([f64::NAN; 3], f64::NAN))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(energies: &[f64], [a, b, c]: [f64; 3]) -> Option<ResolutionFit> {
        let resolution = |gev: f64| (a * a / gev + b * b + (c / gev).powi(2)).sqrt();
        ResolutionFit::of(energies.iter().map(|&gev| (1e3 * gev, Estimate::with_error(resolution(gev), 1e-3))))
    }

    #[test]
    fn the_three_terms_are_found_again() {
        let found = fit(&[1.0, 3.0, 10.0, 30.0, 100.0], [0.5, 0.03, 0.2]).unwrap();
        let terms = [found.stochastic, found.constant, found.noise].map(|term| (1e3 * term.value.unwrap()).round());
        assert_eq!(terms, [500.0, 30.0, 200.0]);
    }

    #[test]
    fn two_energies_have_no_noise_term_and_one_has_no_fit() {
        let found = fit(&[5.0, 30.0], [0.5, 0.03, 0.0]).unwrap();
        assert!((found.stochastic.value.unwrap() - 0.5).abs() < 1e-6 && found.noise.value.is_none());
        assert!(fit(&[10.0], [0.5, 0.03, 0.0]).is_none());
    }
}
