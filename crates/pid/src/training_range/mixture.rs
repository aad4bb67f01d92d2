//! A sum of Gaussians that follows a cloud of summaries, fitted by expectation maximisation.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::summary::{NUMBERS, ShowerSummary};

type Matrix = [[f64; NUMBERS]; NUMBERS];

const ROUNDS: usize = 15;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gaussian {
    mean: ShowerSummary,
    /// Its columns turn an offset from the mean into independent numbers of width one.
    whitening: [ShowerSummary; NUMBERS],
    /// −2 ln of its density at the mean, less that of the mixture's densest.
    rarity: f32,
}

/// The weighted sums of the summaries that belong to one Gaussian.
#[derive(Clone, Default)]
struct Sums {
    weight: f64,
    first: [f64; NUMBERS],
    /// Only the lower triangle is filled.
    second: Matrix,
}

impl Gaussian {
    /// −2 ln of its density here, on the scale of `rarity`. Near a lone Gaussian, that is χ².
    pub fn distance(&self, summary: &ShowerSummary) -> f32 {
        let mut white = [0.0; NUMBERS];
        for ((value, mean), column) in summary.iter().zip(self.mean).zip(&self.whitening) {
            white.iter_mut().zip(column).for_each(|(white, entry)| *white += entry * (value - mean));
        }
        self.rarity + white.iter().map(|white| white * white).sum::<f32>()
    }
}

impl Sums {
    fn add(&mut self, summary: &ShowerSummary, weight: f64) {
        let summary = summary.map(f64::from);
        self.weight += weight;
        for (row, value) in summary.iter().enumerate() {
            self.first[row] += weight * value;
            self.second[row][..=row].iter_mut().zip(summary).for_each(|(sum, other)| *sum += weight * value * other);
        }
    }

    fn gaussian(&self, least_variances: &[f64; NUMBERS]) -> Gaussian {
        let mean = self.first.map(|sum| sum / self.weight);
        let mut covariance: Matrix = from_fn(|a| from_fn(|b| self.second[a][b] / self.weight - mean[a] * mean[b]));
        (0..NUMBERS).for_each(|number| covariance[number][number] += least_variances[number]);
        let root = cholesky(&covariance);
        let log_volume: f64 = (0..NUMBERS).map(|number| root[number][number].ln()).sum();
        Gaussian {
            mean: mean.map(|value| value as f32),
            whitening: from_fn(|column| column_of_inverse(&root, column).map(|value| value as f32)),
            rarity: 2.0 * (log_volume - self.weight.ln()) as f32,
        }
    }
}

/// At most `count` Gaussians, the densest first. None is narrower than `least_variances`.
pub fn fit(summaries: &[ShowerSummary], count: usize, least_variances: &[f64; NUMBERS]) -> Vec<Gaussian> {
    // It starts from slices in energy, since that is what showers differ in most.
    let mut by_energy = summaries.to_vec();
    by_energy.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let mut sums = vec![Sums::default(); count];
    by_energy.iter().enumerate().for_each(|(rank, summary)| sums[rank * count / summaries.len()].add(summary, 1.0));
    for _ in 0..ROUNDS {
        let gaussians = gaussians(&sums, least_variances);
        sums = vec![Sums::default(); gaussians.len()];
        for summary in summaries {
            let distances: Vec<_> = gaussians.iter().map(|gaussian| gaussian.distance(summary)).collect();
            let nearest = distances.iter().copied().fold(f32::MAX, f32::min);
            let densities: Vec<_> = distances.iter().map(|distance| (0.5 * (nearest - distance)).exp()).collect();
            let total: f32 = densities.iter().sum();
            for (sums, density) in sums.iter_mut().zip(densities).filter(|&(_, density)| density > 1e-3) {
                sums.add(summary, (density / total).into());
            }
        }
    }
    gaussians(&sums, least_variances)
}

fn gaussians(sums: &[Sums], least_variances: &[f64; NUMBERS]) -> Vec<Gaussian> {
    let filled = sums.iter().filter(|sums| sums.weight > 0.5);
    let mut gaussians: Vec<_> = filled.map(|sums| sums.gaussian(least_variances)).collect();
    gaussians.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
    let densest = gaussians.first().map_or(0.0, |first| first.rarity);
    gaussians.iter_mut().for_each(|gaussian| gaussian.rarity -= densest);
    gaussians
}

/// The lower triangle L for which L Lᵀ is the matrix.
fn cholesky(matrix: &Matrix) -> Matrix {
    let mut root = Matrix::default();
    for row in 0..NUMBERS {
        for column in 0..=row {
            let rest = matrix[row][column] - (0..column).map(|k| root[row][k] * root[column][k]).sum::<f64>();
            root[row][column] = if row == column { rest.max(1e-12).sqrt() } else { rest / root[column][column] };
        }
    }
    root
}

fn column_of_inverse(lower: &Matrix, column: usize) -> [f64; NUMBERS] {
    let mut solution = [0.0; NUMBERS];
    for row in column..NUMBERS {
        let known: f64 = (column..row).map(|k| lower[row][k] * solution[k]).sum();
        solution[row] = (f64::from(row == column) - known) / lower[row][row];
    }
    solution
}

#[cfg(test)]
mod tests {
    use caloscope_core::Seed;
    use rand::Rng;

    use super::*;

    #[test]
    fn two_clouds_are_near_and_the_gap_between_them_is_far() {
        let mut random = Seed::from(1).stream("test", 0);
        let mut around = |centre: f32| {
            let shared = random.random::<f32>();
            from_fn(|_| centre + shared + 0.2 * random.random::<f32>())
        };
        let clouds: Vec<ShowerSummary> = (0..2000).map(|event| around([0.0, 10.0][event % 2])).collect();
        let mixture = fit(&clouds, 2, &[1e-6; NUMBERS]);
        let distance = |summary| mixture.iter().map(|gaussian| gaussian.distance(summary)).fold(f32::MAX, f32::min);
        let mean = clouds.iter().map(distance).sum::<f32>() / 2000.0;
        assert!((mean - NUMBERS as f32).abs() < 0.5, "{mean}");
        assert!(distance(&[5.6; NUMBERS]) > 100.0);
        // Each number alone is usual, but not with the others.
        assert!(distance(&from_fn(|number| [0.2, 1.0][number % 2])) > 100.0);
    }
}
