//! Winograd's matrices, which come from evaluating and interpolating polynomials, and products with them.
//!
//! A matrix has a row for each point: first pairs of ±p, then zero if that makes the count even, and last infinity. The
//! rows of a pair differ only in the signs of their odd columns, so they share their multiplications.

use crate::vector::Vector;

/// The most points along a tile's side. With more, rounding errors would grow too large even in f32.
pub const MAX_POINTS: usize = 8;

/// `[point, column]`, padded with zeros.
pub type Matrix = [[f64; MAX_POINTS]; MAX_POINTS];

/// The finite points. They are near those that amplify the factors' rounding errors least. For a 3 × 3 kernel and 4 to 8
/// points, that is 1.7, 2.6, 4.8, 9.5 and 21 times the error of a direct convolution.
const fn finite_points(points: usize) -> &'static [f64] {
    match points {
        4 => &[1.0, -1.0, 0.0],
        5 => &[0.375, -0.375, 1.25, -1.25],
        6 => &[0.625, -0.625, 1.5, -1.5, 0.0],
        7 => &[0.28125, -0.28125, 0.84375, -0.84375, 1.75, -1.75],
        _ => &[0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 0.0],
    }
}

/// A: each point raised to the powers below `count`. At infinity, only the highest power remains.
const fn powers(points: usize, count: usize) -> Matrix {
    let mut matrix = [[0.0; MAX_POINTS]; MAX_POINTS];
    let mut entry = 0;
    while entry < (points - 1) * count {
        let (row, power) = (entry / count, entry % count);
        matrix[row][power] = if power == 0 { 1.0 } else { matrix[row][power - 1] * finite_points(points)[row] };
        entry += 1;
    }
    matrix[points - 1][count - 1] = 1.0;
    matrix
}

/// Bᵀ: for each point, the coefficients of a polynomial that is zero at all the other finite points.
const fn vanishing_polynomials(points: usize) -> Matrix {
    let mut matrix = [[0.0; MAX_POINTS]; MAX_POINTS];
    let mut row = 0;
    while row < points {
        // This sign makes the polynomial of −p the mirror image of that of p.
        matrix[row][0] = if row % 2 == 1 && row < points - 1 && points % 2 == 1 { -1.0 } else { 1.0 };
        let mut root = 0;
        while root < points - 1 {
            let mut power = points;
            while root != row && power > 0 {
                power -= 1;
                let shifted = if power > 0 { matrix[row][power - 1] } else { 0.0 };
                matrix[row][power] = shifted - finite_points(points)[root] * matrix[row][power];
            }
            root += 1;
        }
        row += 1;
    }
    matrix
}

/// G, for a kernel of this side. It also holds the factors that would make each polynomial of Bᵀ 1 at its own point.
pub fn filter_matrix(points: usize, side: usize) -> Matrix {
    let mut matrix = powers(points, side);
    for ((row, polynomial), point) in matrix.iter_mut().zip(vanishing_polynomials(points)).zip(finite_points(points)) {
        let at_own_point = polynomial.iter().rev().fold(0.0, |value, coefficient| value * point + coefficient);
        *row = row.map(|power| power / at_own_point);
    }
    matrix
}

/// The matrix for a line of `PATCH` pixels: Bᵀ for the input, whose patches are as large as tiles, and A for the output.
/// It is a constant, so the compiler drops its zeros and its multiplications by 1.
pub struct Line<const POINTS: usize, const PATCH: usize>;

impl<const POINTS: usize, const PATCH: usize> Line<POINTS, PATCH> {
    const MATRIX: Matrix = if PATCH == POINTS { vanishing_polynomials(POINTS) } else { powers(POINTS, PATCH) };
    /// The number of rows that are in pairs.
    const PAIRED: usize = (POINTS - 1) / 2 * 2;

    /// Multiplies by the matrix.
    #[inline(always)]
    pub fn to_points<V: Vector>(pixels: &[V; PATCH]) -> [V; POINTS] {
        V::call(
            #[inline(always)]
            || Self::multiply(pixels),
        )
    }

    /// Multiplies by the matrix's transpose.
    #[inline(always)]
    pub fn to_pixels<V: Vector>(values: &[V; POINTS]) -> [V; PATCH] {
        V::call(
            #[inline(always)]
            || Self::multiply_transposed(values),
        )
    }

    #[inline(always)]
    fn multiply<V: Vector>(pixels: &[V; PATCH]) -> [V; POINTS] {
        let mut values = [V::splat(0.0); POINTS];
        for_each_index!(row < POINTS => {
            if row >= Self::PAIRED {
                values[row] = weighted_sum(pixels, |column| Self::MATRIX[row][column]);
            } else if row % 2 == 0 {
                let even = weighted_sum(pixels, |column| if column % 2 == 0 { Self::MATRIX[row][column] } else { 0.0 });
                let odd = weighted_sum(pixels, |column| if column % 2 == 1 { Self::MATRIX[row][column] } else { 0.0 });
                values[row] = even.add(odd);
                values[row + 1] = even.sub(odd);
            }
        });
        values
    }

    #[inline(always)]
    fn multiply_transposed<V: Vector>(values: &[V; POINTS]) -> [V; PATCH] {
        // Even columns need only the sum of each pair, and odd ones only its difference.
        let mut folded = *values;
        for row in (0..Self::PAIRED).step_by(2) {
            folded[row] = values[row].add(values[row + 1]);
            folded[row + 1] = values[row].sub(values[row + 1]);
        }
        let mut pixels = [V::splat(0.0); PATCH];
        for_each_index!(column < PATCH => {
            pixels[column] = weighted_sum(&folded, |row| match row {
                _ if row >= Self::PAIRED => Self::MATRIX[row][column],
                _ if row % 2 == column % 2 => Self::MATRIX[row - row % 2][column],
                _ => 0.0,
            });
        });
        pixels
    }
}

#[inline(always)]
fn weighted_sum<V: Vector, const N: usize>(values: &[V; N], weight: impl Fn(usize) -> f64) -> V {
    // Adding to −0 changes no value, so the compiler leaves that addition out.
    let mut sum = V::splat(-0.0);
    for_each_index!(index < N => {
        if weight(index) != 0.0 {
            sum = V::splat(weight(index) as f32).mul_add(values[index], sum);
        }
    });
    sum
}

/// A loop over up to [`MAX_POINTS`] indices that is sure to be unrolled.
macro_rules! for_each_index {
    ($index:ident < $count:ident => $body:block) => {
        for_each_index!($index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:ident, $count:ident, $body:block, $($value:literal)*) => { $(
        if let Some($index) = Some::<usize>($value).filter(|&index| index < $count) $body
    )* };
}
use for_each_index;
