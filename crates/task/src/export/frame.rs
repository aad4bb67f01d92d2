//! [`ShowerFrame::place`] in ONNX's operators, in doubles as there. Values have axes `[event, hit]` or `[event, 1]`, and a
//! hit without energy is padding.

use std::array::from_fn;

use caloscope_core::{Detector, distance};
use caloscope_nn::onnx::{Double, Type, Wire};

use crate::{
    frame::{
        ShowerFrame,
        axis::{
            BEAM_REACH, BEAM_VARIANCE_SHARE, CORE_SQUARED_RADII, LAYERS_PRIOR, NEGLIGIBLE, REWEIGHTINGS, SQUARINGS,
            VARIANCE_PRIOR,
        },
    },
    network_input::{SLICE_DEPTH, SLICE_SCALE, SLICES},
};

type Vector<'a> = [Wire<'a>; 3];

/// The row and column that a network sees, of the cells at these places.
pub fn place_cells<'a>(
    detector: &Detector,
    frame: &ShowerFrame,
    place: Vector<'a>,
    energies: Wire<'a>,
) -> [Wire<'a>; 2] {
    let positions @ [x, y, _] = centres(detector, place);
    let across = if detector.is_planar() {
        [x, y]
    } else {
        let shower = CentredShower::new(positions, energies);
        let layers = place[0].cast(Type::Double);
        let layers = layers - shower.mean(layers);
        let outwards = unit_or(shower.centre, 2);
        let prior = Double(LAYERS_PRIOR * frame.cell_size());
        shower.across(unit_or(from_fn(|axis| shower.mean(layers * shower.offsets[axis]) + outwards[axis] * prior), 2))
    };
    [1, 0].map(|axis| ((across[axis] - Double(frame.origin()[axis])) / Double(frame.cell_size())).cast(Type::Float))
}

/// The slice, row and column that a network sees, of hits at these positions.
pub fn place_points<'a>(positions: Vector<'a>, energies: Wire<'a>) -> Vector<'a> {
    let shower = CentredShower::new(positions.map(|at| at.cast(Type::Double)), energies);
    let (direction, is_beam) = shower.direction_of_points();
    let [u, v] = shower.across(direction);
    let squares = u * u + v * v;
    let along = dot(direction, shower.offsets);
    let is_late_enough = is_beam | along.above(dot(shower.centre, direction) * Double(-0.5));
    let can_be_first = energies.above(0.0) & squares.below(shower.core(squares)) & is_late_enough;
    // The last hit is padding, so this is at least zero.
    let to_entry = can_be_first.choose(along * Double(-1.0), Double(0.0)).largest(1).widen(1);
    let depth = (along + to_entry).at_least(Double(0.0));
    let slice = (depth / Double(SLICE_DEPTH) + Double(1.0)).apply("Log") * Double(SLICE_SCALE);
    [slice.at_most(Double(SLICES as f64 - 0.5)), v, u].map(|at| at.cast(Type::Float))
}

struct CentredShower<'a> {
    shares: Wire<'a>,
    centre: Vector<'a>,
    /// From the centre to each hit.
    offsets: Vector<'a>,
}

impl<'a> CentredShower<'a> {
    fn new(positions: Vector<'a>, energies: Wire<'a>) -> Self {
        let energies = energies.cast(Type::Double);
        (0..REWEIGHTINGS).fold(Self::weighted(positions, energies), |shower, _| {
            let squares = dot(shower.offsets, shower.offsets);
            let damping = squares / shower.core(squares) + Double(1.0);
            Self::weighted(positions, energies / (damping * damping))
        })
    }

    fn weighted(positions: Vector<'a>, weights: Wire<'a>) -> Self {
        let shares = weights / weights.sum(1).widen(1).at_least(Double(f32::MIN_POSITIVE.into()));
        let centre = positions.map(|at| (at * shares).sum(1).widen(1));
        Self { shares, centre, offsets: from_fn(|axis| positions[axis] - centre[axis]) }
    }

    fn core(&self, squared_distances: Wire<'a>) -> Wire<'a> {
        self.mean(squared_distances) * Double(CORE_SQUARED_RADII) + Double(1.0)
    }

    fn mean(&self, values: Wire<'a>) -> Wire<'a> {
        (values * self.shares).sum(1).widen(1)
    }

    fn across(&self, [x, y, z]: Vector<'a>) -> [Wire<'a>; 2] {
        let first @ [cos, sin, _] = unit_or([y * Double(-1.0), x, z * Double(0.0)], 0);
        [first, [z * sin * Double(-1.0), z * cos, x * sin - y * cos]].map(|sideways| dot(sideways, self.offsets))
    }

    /// And whether the shower is of a beam along z.
    fn direction_of_points(&self) -> (Vector<'a>, Wire<'a>) {
        let trace = |matrix: [Vector<'a>; 3]| matrix[0][0] + matrix[1][1] + matrix[2][2];
        let covariance: [Vector; 3] = from_fn(|a| from_fn(|b| self.mean(self.offsets[a] * self.offsets[b])));
        let [x, y, z] = self.centre;
        let is_near_origin =
            (x * x + y * y).below(Double(BEAM_REACH[0].powi(2))) & (z * z).below(Double(BEAM_REACH[1].powi(2)));
        let along_z = covariance[2][2];
        let runs_along_z =
            along_z.above(trace(covariance) * Double(BEAM_VARIANCE_SHARE)) | along_z.below(Double(NEGLIGIBLE));

        let outwards = unit_or(self.centre, 2);
        let prior = trace(covariance) * Double(VARIANCE_PRIOR) + Double(NEGLIGIBLE);
        let mut power: [Vector; 3] = from_fn(|a| from_fn(|b| covariance[a][b] + prior * outwards[a] * outwards[b]));
        for _ in 0..SQUARINGS {
            let scale = trace(power) * trace(power);
            power = from_fn(|a| from_fn(|b| dot(power[a], power[b]) / scale));
        }
        let principal = unit_or(power.map(|row| dot(row, outwards) / trace(power)), 2);
        let is_beam = is_near_origin & runs_along_z;
        (from_fn(|axis| is_beam.choose(Double(f64::from(axis == 2)), principal[axis])), is_beam)
    }
}

fn dot<'a>(a: Vector<'a>, b: Vector<'a>) -> Wire<'a> {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn unit_or(vector: Vector, fallback: usize) -> Vector {
    let length = dot(vector, vector).apply("Sqrt");
    from_fn(|axis| length.above(Double(NEGLIGIBLE)).choose(vector[axis] / length, Double(f64::from(axis == fallback))))
}

/// The cells' centres. A row that is its layer's first one moved shares that one's list, so that the file does not grow with
/// the number of pixels.
fn centres<'a>(detector: &Detector, [layer, row, column]: Vector<'a>) -> Vector<'a> {
    let mut layer_starts = Vec::new();
    let mut row_starts = Vec::new();
    let mut row_shifts = Vec::new();
    let mut listed: Vec<[f64; 3]> = Vec::new();
    for section in detector.sections() {
        let [layers, rows, columns] = section.volume;
        let centre =
            |place| if section.segmentation.has_cell(place) { section.segmentation.centre(place) } else { [0.0; 3] };
        for layer in 0..layers {
            layer_starts.push(row_starts.len() as i64);
            let first_row = listed.len();
            for row in 0..rows {
                let shift_at =
                    |column| from_fn(|axis| centre([layer, row, column])[axis] - centre([layer, 0, column])[axis]);
                let shift = shift_at(0);
                let is_moved = |column| distance(shift_at(column), shift) < NEGLIGIBLE;
                if row > 0 && is_moved(columns / 2) && is_moved(columns - 1) {
                    row_starts.push(first_row as i64);
                    row_shifts.push(shift);
                } else {
                    row_starts.push(listed.len() as i64);
                    row_shifts.push([0.0; 3]);
                    listed.extend((0..columns).map(|column| centre([layer, row, column])));
                }
            }
        }
    }
    let onnx = layer.onnx;
    let table = |points: &[[f64; 3]]| onnx.doubles(points.as_flattened(), &[points.len(), 3]);
    let row = onnx.list(&layer_starts).lookup(layer) + row;
    let centres = table(&listed).lookup(onnx.list(&row_starts).lookup(row) + column) + table(&row_shifts).lookup(row);
    from_fn(|axis| centres.part(axis))
}
