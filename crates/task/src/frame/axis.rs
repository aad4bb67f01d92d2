//! The axis of a shower that may come from any direction. `export/frame.rs` does the same sums in ONNX.

use std::array::from_fn;

use caloscope_core::Hit;

type Vector = [f64; 3];

/// How strongly the axis in a barrel is drawn towards the line from the origin, in cells per layer. It decides alone where
/// all hits are in one layer.
pub(crate) const POINTING_PRIOR: f64 = 0.25;
/// The covariance is squared so often, which leaves its principal axis.
pub(crate) const SQUARINGS: usize = 4;
/// A shower of a beam lies within so many mm of the z axis, and of the origin along it. A collider's lie beyond.
pub(crate) const BEAM_REACH: [f64; 2] = [500.0, 1500.0];
/// And at least this share of its variance is along z, unless it lies in one plane.
pub(crate) const BEAM_VARIANCE_SHARE: f64 = 0.25;
/// A length or an area below this, in mm or mm², is a rounding error.
pub(crate) const NEGLIGIBLE: f64 = 1e-6;

/// A line through the centre of gravity.
#[derive(Clone, Copy, Debug)]
pub struct ShowerAxis {
    centre: Vector,
    pub direction: Vector,
    /// The first runs along φ, so both turn with the shower around z.
    sideways: [Vector; 2],
}

impl ShowerAxis {
    /// The energy-weighted fit of position against layer. Each hit is its layer, its position and its energy.
    pub(super) fn through_layers(hits: &[(f64, Vector, f32)], cell_size: f64) -> Self {
        let total: f64 = hits.iter().map(|&(.., energy)| f64::from(energy)).sum();
        let mean = |of: &dyn Fn(f64, Vector) -> f64| {
            hits.iter().map(|&(layer, at, energy)| f64::from(energy) * of(layer, at)).sum::<f64>() / total
        };
        let mean_layer = mean(&|layer, _| layer);
        let centre: Vector = from_fn(|axis| mean(&|_, at| at[axis]));
        let outwards = unit_or(centre, 2);
        let slope = |axis: usize| {
            mean(&|layer, at| (layer - mean_layer) * (at[axis] - centre[axis]))
                + POINTING_PRIOR * cell_size * outwards[axis]
        };
        Self::new(centre, from_fn(slope))
    }

    /// z for a beam along it. Otherwise the energy-weighted principal axis, pointing away from the origin.
    pub(super) fn of_points(hits: &[Hit]) -> Self {
        let total: f64 = hits.iter().map(|hit| f64::from(hit.energy)).sum();
        let mean = |of: &dyn Fn(Vector) -> f64| {
            hits.iter().map(|hit| f64::from(hit.energy) * of(hit.position())).sum::<f64>() / total
        };
        let centre: Vector = from_fn(|axis| mean(&|at| at[axis]));
        let covariance: [Vector; 3] = from_fn(|a| from_fn(|b| mean(&|at| (at[a] - centre[a]) * (at[b] - centre[b]))));
        let variance = covariance[0][0] + covariance[1][1] + covariance[2][2];
        let is_near_origin = centre[0].hypot(centre[1]) < BEAM_REACH[0] && centre[2].abs() < BEAM_REACH[1];
        let runs_along_z = covariance[2][2] > BEAM_VARIANCE_SHARE * variance || covariance[2][2] < NEGLIGIBLE;
        if is_near_origin && runs_along_z {
            return Self::new(centre, [0.0, 0.0, 1.0]);
        }
        // A lone hit has no variance, and gets the line from the origin.
        let mut power: [Vector; 3] = from_fn(|a| from_fn(|b| covariance[a][b] + NEGLIGIBLE * f64::from(a == b)));
        for _ in 0..SQUARINGS {
            let trace = power[0][0] + power[1][1] + power[2][2];
            power = from_fn(|a| from_fn(|b| dot(power[a], power[b]) / (trace * trace)));
        }
        let trace = power[0][0] + power[1][1] + power[2][2];
        Self::new(centre, power.map(|row| dot(row, unit_or(centre, 2)) / trace))
    }

    fn new(centre: Vector, direction: Vector) -> Self {
        let direction @ [x, y, z] = unit_or(direction, 2);
        let first @ [cos, sin, _] = unit_or([-y, x, 0.0], 0);
        Self { centre, direction, sideways: [first, [-z * sin, z * cos, x * sin - y * cos]] }
    }

    /// The distance from the centre of gravity along the axis.
    pub(super) fn along(&self, point: Vector) -> f64 {
        dot(self.direction, from_fn(|axis| point[axis] - self.centre[axis]))
    }

    pub(super) fn across(&self, point: Vector) -> [f64; 2] {
        self.sideways.map(|sideways| dot(sideways, from_fn(|axis| point[axis] - self.centre[axis])))
    }
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector at a length of one, or the coordinate axis with this number if it has no length.
fn unit_or(vector: Vector, fallback: usize) -> Vector {
    let length = dot(vector, vector).sqrt();
    if length > NEGLIGIBLE { vector.map(|part| part / length) } else { from_fn(|axis| f64::from(axis == fallback)) }
}
