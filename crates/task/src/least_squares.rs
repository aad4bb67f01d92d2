//! Linear least squares, by the normal equations.

/// Keeps the solution finite where two terms are the same, as a share of each term's own size.
const RIDGE: f64 = 1e-9;

/// Finds the coefficients c that minimise Σ weight · (c · terms − target)².
pub struct LeastSquares {
    /// The lower triangle of Σ weight · terms ⊗ terms.
    matrix: Vec<Vec<f64>>,
    vector: Vec<f64>,
}

impl LeastSquares {
    pub fn new(terms: usize) -> Self {
        Self { matrix: (1..=terms).map(|length| vec![0.0; length]).collect(), vector: vec![0.0; terms] }
    }

    pub fn add(&mut self, terms: &[f64], target: f64, weight: f64) {
        for ((row, sum), &term) in self.matrix.iter_mut().zip(&mut self.vector).zip(terms) {
            *sum += weight * term * target;
            row.iter_mut().zip(terms).for_each(|(entry, other)| *entry += weight * term * other);
        }
    }

    /// A term that is always zero gets the coefficient zero.
    pub fn solve(self) -> Vec<f64> {
        let Self { matrix: mut factor, vector: mut solution } = self;
        // Cholesky's factor L takes the place of the matrix, and then L y = b and Lᵀ c = y are solved in turn.
        for row in 0..factor.len() {
            let (above, rest) = factor.split_at_mut(row);
            let own = &mut rest[0];
            for (column, earlier) in above.iter().enumerate() {
                own[column] = (own[column] - dot(&own[..column], earlier)) / earlier[column];
            }
            let diagonal = own[row] * (1.0 + RIDGE) - dot(&own[..row], own);
            own[row] = if diagonal > 0.0 { diagonal.sqrt() } else { f64::INFINITY };
            solution[row] = (solution[row] - dot(&own[..row], &solution)) / own[row];
        }
        for row in (0..factor.len()).rev() {
            let later: f64 = (row + 1..factor.len()).map(|other| factor[other][row] * solution[other]).sum();
            solution[row] = (solution[row] - later) / factor[row][row];
        }
        solution
    }
}

/// Over the length of the shorter.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parabola_is_found_again_beside_a_term_that_is_always_zero() {
        let mut fit = LeastSquares::new(4);
        (0..9).map(f64::from).for_each(|x| fit.add(&[1.0, 0.0, x, x * x], 3.0 - 2.0 * x + 0.5 * x * x, 1.0 + x));
        let found = fit.solve();
        assert!(
            found.iter().zip([3.0, 0.0, -2.0, 0.5]).all(|(found, right)| (found - right).abs() < 1e-5),
            "{found:?}"
        );
    }
}
