//! The spectrum of a minimum-ionising particle: Landau's distribution of its deposit, convolved with a Gaussian for the
//! photoelectrons and the noise. As that of a count, the Gaussian's variance grows with the deposit: a constant one
//! would put the MIP of 17 photoelectrons 2% lower.

use std::{f64::consts::PI, sync::LazyLock};

/// Landau's density is tabulated in these steps between these values of λ. It is nothing below, and falls as 1/λ² above.
const LAMBDAS: [f64; 2] = [-3.2, 30.0];
const LAMBDA_STEP: f64 = 0.05;
/// 3/2 less Euler's constant, from the next order of that tail.
const TAIL_SHIFT: f64 = 0.9228;
const LAMBDA_AT_PEAK: f64 = -0.222_782_98;

/// The spectrum is tabulated in these steps up to so many times its most probable deposit.
const STEP: f64 = 0.01;
const END: f64 = 5.0;
/// A flat density stands for noise and for tracks that only clip a cell, so that a few of those cannot pull a fit.
const FLOOR: f64 = 2e-3;

/// φ(λ) = 1/π ∫ exp(−t ln t − λt) sin(πt) dt, over t = s² from 0 to infinity.
static LANDAU: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let density = |lambda: f64| {
        let step = (60.0 / (1.0 + lambda.max(0.0))).sqrt() / 400.0;
        let integrand = |s: f64| 2.0 * s * (-s * s * (2.0 * s.ln() + lambda)).exp() * (PI * s * s).sin();
        (1..400).map(|at| integrand(f64::from(at) * step)).sum::<f64>() * step / PI
    };
    (0..)
        .map(|at| LAMBDAS[0] + f64::from(at) * LAMBDA_STEP)
        .take_while(|&lambda| lambda < LAMBDAS[1] + LAMBDA_STEP)
        .map(density)
        .collect()
});

fn landau(lambda: f64) -> f64 {
    let tail = |lambda: f64| (lambda - lambda.ln() + TAIL_SHIFT).powi(-2);
    match lambda {
        _ if lambda < LAMBDAS[0] => 0.0,
        _ if lambda > LAMBDAS[1] => landau(LAMBDAS[1]) * tail(lambda) / tail(LAMBDAS[1]),
        _ => interpolate(&LANDAU, (lambda - LAMBDAS[0]) / LAMBDA_STEP),
    }
}

/// Beyond its ends, a table keeps their values.
fn interpolate(table: &[f64], position: f64) -> f64 {
    let position = position.clamp(0.0, (table.len() - 1) as f64);
    let below = (position as usize).min(table.len() - 2);
    table[below] + (table[below + 1] - table[below]) * (position - below as f64)
}

/// Both widths are shares of the most probable deposit. The Gaussian's is the one at that deposit.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    pub landau: f64,
    pub gauss: f64,
}

/// The spectrum of signals that are measured in the most probable deposit.
pub struct LandauGauss {
    pub widths: Widths,
    density: Vec<f64>,
    integral: Vec<f64>,
}

impl LandauGauss {
    pub fn new(widths: Widths) -> Self {
        let mut density = vec![FLOOR; (END / STEP) as usize];
        for deposit in (1..density.len()).map(|at| at as f64 * STEP) {
            let probability = STEP * landau((deposit - 1.0) / widths.landau + LAMBDA_AT_PEAK) / widths.landau;
            let sigma = (widths.gauss * deposit.sqrt()).max(STEP);
            let [first, last] = [-4.0, 4.0].map(|sigmas| ((deposit + sigmas * sigma) / STEP) as usize);
            for (at, density) in density.iter_mut().enumerate().take(last + 1).skip(first).filter(|_| probability > 0.0)
            {
                let offset = (at as f64 * STEP - deposit) / sigma;
                *density += probability * (-0.5 * offset * offset).exp() / (sigma * (2.0 * PI).sqrt());
            }
        }
        let mut integral = vec![0.0];
        density
            .windows(2)
            .for_each(|pair| integral.push(integral[integral.len() - 1] + STEP * pair[0].midpoint(pair[1])));
        Self { widths, density, integral }
    }

    pub fn density(&self, signal: f64) -> f64 {
        interpolate(&self.density, signal / STEP)
    }

    /// The probability of a signal between these two.
    pub fn share(&self, [low, high]: [f64; 2]) -> f64 {
        interpolate(&self.integral, high / STEP) - interpolate(&self.integral, low / STEP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn landaus_density_has_its_known_values() {
        for (lambda, due) in
            [(-2.0, 0.043_985), (LAMBDA_AT_PEAK, 0.180_656), (1.0, 0.145_207), (10.0, 0.011_976), (100.0, 1.076e-4)]
        {
            assert!(
                (landau(lambda) / due - 1.0).abs() < if lambda > 30.0 { 0.05 } else { 2e-3 },
                "{lambda}: {}",
                landau(lambda)
            );
        }
    }
}
