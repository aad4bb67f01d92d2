//! Photoelectron statistics, and the saturation of a SiPM.
//!
//! A deposit E makes n = yield · E photoelectrons on average, with Poisson's spread. A SiPM's pixel fires once however
//! many meet it, so each of its N pixels fires with the probability 1 − exp(−n / N). The signal is not corrected for that.

use caloscope_core::{Response, Stream};
use rand::Rng;
use rand_distr::{Binomial, Poisson};

#[derive(Clone, Copy)]
pub struct Light {
    /// Photoelectrons for each MeV.
    light_yield: f64,
    pixels: Option<u32>,
}

impl Light {
    pub fn of(response: &Response) -> Option<Self> {
        Some(Self { light_yield: response.light_yield()?, pixels: response.sipm_pixels })
    }

    /// The energy that the count of photoelectrons stands for.
    pub fn measure(self, energy: f32, random: &mut Stream) -> f32 {
        let mean = self.light_yield * f64::from(energy);
        let count = match self.pixels {
            Some(pixels) => Binomial::new(pixels.into(), -(-mean / f64::from(pixels)).exp_m1())
                .map_or(0.0, |fired| random.sample(fired) as f64),
            None => Poisson::new(mean).map_or(mean, |count| random.sample(count)),
        };
        (count / self.light_yield) as f32
    }
}
