//! Gaussian noise in every cell. Of the empty cells, only those that it lifts over the threshold are drawn.

use std::f64::consts::SQRT_2;

use caloscope_core::{Cell, Response, Stream};
use rand::{Rng, distr::OpenClosed01, seq::index};
use rand_distr::{Binomial, StandardNormal};
use statrs::function::erf::{erfc, erfc_inv};

#[derive(Clone, Copy)]
pub struct Noise {
    sigma: f64,
    /// The probability that an empty cell passes the threshold.
    tail: f64,
}

impl Noise {
    pub fn of(response: &Response) -> Option<Self> {
        let sigma = response.noise.0;
        (sigma > 0.0).then(|| Self { sigma, tail: erfc(response.threshold.0 / sigma / SQRT_2) / 2.0 })
    }

    /// `cells` are the sorted ones of `cell_count` that have a signal.
    pub fn add_to(self, cells: &mut Vec<Cell>, cell_count: usize, random: &mut Stream) {
        cells.iter_mut().for_each(|cell| cell.energy += (self.sigma * random.sample::<f64, _>(StandardNormal)) as f32);
        let lit = cells.len();
        let passing = Binomial::new(cell_count as u64, self.tail).map_or(0, |passing| random.sample(passing));
        for index in index::sample(random, cell_count, passing as usize).into_iter().map(|index| index as u32) {
            if cells[..lit].binary_search_by_key(&index, |cell| cell.index).is_err() {
                let sigmas = SQRT_2 * erfc_inv(2.0 * self.tail * random.sample::<f64, _>(OpenClosed01));
                cells.push(Cell { index, energy: (self.sigma * sigmas) as f32 });
            }
        }
    }
}
