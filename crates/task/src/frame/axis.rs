//! The axis of a shower that may come from any direction. `export/frame.rs` does the same sums in ONNX.

use std::array::from_fn;

use caloscope_core::Hit;

type Vector = [f64; 3];

/// How strongly the axis in a barrel is drawn towards the line from the origin, in cells per layer. It decides alone where
/// all hits are in one layer.
pub(crate) const LAYERS_PRIOR: f64 = 0.1;
/// The same on `points`, as a share of the shower's variance.
pub(crate) const VARIANCE_PRIOR: f64 = 0.1;
/// A shower's core reaches to so many times its mean squared radius.
pub(crate) const CORE_SQUARED_RADII: f64 = 4.0;
pub(crate) const REWEIGHTINGS: usize = 3;
/// The covariance is squared so often, which leaves its principal axis.
pub(crate) const SQUARINGS: usize = 4;
/// A shower of a beam lies within so many mm of the z axis, and of the origin along it. A collider's lie beyond.
pub(crate) const BEAM_REACH: [f64; 2] = [500.0, 1500.0];
/// And at least this share of its variance is along z, unless it lies in one plane.
pub(crate) const BEAM_VARIANCE_SHARE: f64 = 0.25;
/// A length or an area below this, in mm or mm², is a rounding error.
pub(crate) const NEGLIGIBLE: f64 = 1e-6;

/// A line through a shower's centre. That is its centre of gravity, with stray hits weighted down.
#[derive(Clone, Copy, Debug)]
pub struct ShowerAxis {
    centre: Vector,
    pub direction: Vector,
    /// The first runs along φ, so both turn with the shower around z.
    sideways: [Vector; 2],
    /// The squared radius of the shower's core, in mm².
    core: f64,
    /// How far along the axis the shower can have begun at the earliest. What lies before has bounced back.
    earliest: f64,
}

/// A shower's hits, with weights that add up to one.
struct WeightedHits {
    positions: Vec<Vector>,
    weights: Vec<f64>,
    centre: Vector,
}

impl WeightedHits {
    /// A few neutrons that land metres away would decide any second moment. So each hit's energy is divided by
    /// (1 + d² / r²)², for its distance d from the centre and the core's radius r, and both are found anew.
    fn new(positions: Vec<Vector>, energies: &[f32]) -> Self {
        let mut hits = Self { positions, weights: Vec::new(), centre: [0.0; 3] };
        hits.weigh(energies.iter().map(|&energy| energy.into()).collect());
        for _ in 0..REWEIGHTINGS {
            let squares: Vec<f64> = (0..energies.len()).map(|hit| dot(hits.offset(hit), hits.offset(hit))).collect();
            let core = hits.core(|hit| squares[hit]);
            let damped = |(&energy, square): (&f32, &f64)| f64::from(energy) / (1.0 + square / core).powi(2);
            hits.weigh(energies.iter().zip(&squares).map(damped).collect());
        }
        hits
    }

    fn weigh(&mut self, weights: Vec<f64>) {
        let total: f64 = weights.iter().sum();
        self.weights = weights.into_iter().map(|weight| weight / total).collect();
        self.centre = from_fn(|axis| self.mean(|hit| self.positions[hit][axis]));
    }

    fn mean(&self, of: impl Fn(usize) -> f64) -> f64 {
        self.weights.iter().enumerate().map(|(hit, weight)| weight * of(hit)).sum()
    }

    /// The extra mm² is for a lone hit or a perfectly straight track.
    fn core(&self, squared_distance: impl Fn(usize) -> f64) -> f64 {
        CORE_SQUARED_RADII * self.mean(squared_distance) + 1.0
    }

    fn offset(&self, hit: usize) -> Vector {
        from_fn(|axis| self.positions[hit][axis] - self.centre[axis])
    }
}

impl ShowerAxis {
    /// The weighted fit of position against layer. Each hit is its layer, its position and its energy.
    pub(super) fn through_layers(located: &[(f64, Vector, f32)], cell_size: f64) -> Self {
        let energies: Vec<f32> = located.iter().map(|&(.., energy)| energy).collect();
        let hits = WeightedHits::new(located.iter().map(|&(_, at, _)| at).collect(), &energies);
        let mean_layer = hits.mean(|hit| located[hit].0);
        let outwards = unit_or(hits.centre, 2);
        let slope = |axis: usize| {
            hits.mean(|hit| (located[hit].0 - mean_layer) * hits.offset(hit)[axis])
                + LAYERS_PRIOR * cell_size * outwards[axis]
        };
        Self::new(&hits, from_fn(slope))
    }

    /// z for a beam along it. Otherwise the weighted principal axis, pointing away from the origin.
    pub(super) fn of_points(points: &[Hit]) -> Self {
        let energies: Vec<f32> = points.iter().map(|hit| hit.energy).collect();
        let hits = WeightedHits::new(points.iter().map(Hit::position).collect(), &energies);
        let centre = hits.centre;
        let covariance: [Vector; 3] =
            from_fn(|a| from_fn(|b| hits.mean(|hit| hits.offset(hit)[a] * hits.offset(hit)[b])));
        let trace = |matrix: [Vector; 3]| matrix[0][0] + matrix[1][1] + matrix[2][2];
        let is_near_origin = centre[0].hypot(centre[1]) < BEAM_REACH[0] && centre[2].abs() < BEAM_REACH[1];
        let runs_along_z = covariance[2][2] > BEAM_VARIANCE_SHARE * trace(covariance) || covariance[2][2] < NEGLIGIBLE;
        if is_near_origin && runs_along_z {
            return Self { earliest: f64::NEG_INFINITY, ..Self::new(&hits, [0.0, 0.0, 1.0]) };
        }
        let outwards = unit_or(centre, 2);
        // A lone hit has no variance, and gets the line from the origin.
        let prior = VARIANCE_PRIOR * trace(covariance) + NEGLIGIBLE;
        let mut power: [Vector; 3] = from_fn(|a| from_fn(|b| covariance[a][b] + prior * outwards[a] * outwards[b]));
        for _ in 0..SQUARINGS {
            power = from_fn(|a| from_fn(|b| dot(power[a], power[b]) / trace(power).powi(2)));
        }
        Self::new(&hits, power.map(|row| dot(row, outwards) / trace(power)))
    }

    fn new(hits: &WeightedHits, direction: Vector) -> Self {
        let direction @ [x, y, z] = unit_or(direction, 2);
        let first @ [cos, sin, _] = unit_or([-y, x, 0.0], 0);
        let sideways = [first, [-z * sin, z * cos, x * sin - y * cos]];
        let core = hits.core(|hit| sideways.iter().map(|&side| dot(side, hits.offset(hit)).powi(2)).sum());
        Self { centre: hits.centre, direction, sideways, core, earliest: -dot(hits.centre, direction) / 2.0 }
    }

    /// Whether a position across the axis is near it. Stray hits far from it tell nothing of where a shower starts or ends.
    pub fn is_in_core(&self, [u, v]: [f64; 2]) -> bool {
        u * u + v * v < self.core
    }

    /// Where along the axis the first hit of the core lies.
    pub(super) fn entry(&self, points: &[Hit]) -> f64 {
        let core = points.iter().map(Hit::position).filter(|&at| self.is_in_core(self.across(at)));
        core.map(|at| self.along(at)).filter(|&along| along > self.earliest).fold(0.0, f64::min)
    }

    /// The distance from the centre along the axis.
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
