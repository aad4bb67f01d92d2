//! [`Geometry::deposits`] in ONNX's operators: from what a framework has at hand to what a network sees.

use caloscope_core::{Detector, Geometry};
use caloscope_nn::onnx::{
    Input,
    Length::{Fixed, Free},
    Onnx, Points, Type, Wire,
};

pub struct PreparedInput<'a> {
    pub input: Input<'a>,
    /// `[event, 1]`
    pub has_hits: Wire<'a>,
    /// The inputs, for people.
    pub words: String,
    /// The number of events that were given, if a batch without any is padded to one.
    events: Option<Wire<'a>>,
}

impl<'a> PreparedInput<'a> {
    pub(super) fn without_padding(&self, answer: Wire<'a>) -> Wire<'a> {
        self.events.map_or(answer, |events| first_events(answer, events))
    }
}

fn first_events<'a>(values: Wire<'a>, count: Wire<'a>) -> Wire<'a> {
    values.op("Gather", &[count.range()], &[])
}

pub fn prepare<'a>(onnx: &'a Onnx, geometry: &Geometry) -> PreparedInput<'a> {
    geometry.detector().map_or_else(|| hits(onnx), |detector| cells(onnx, detector))
}

fn cells<'a>(onnx: &'a Onnx, detector: &Detector) -> PreparedInput<'a> {
    let (grid, response) = (detector.grid(), detector.response());
    let [layers, rows, columns] = grid.volume();
    let energies = onnx.input("energies", Type::Float, &[Free("event"), Fixed(layers), Fixed(rows), Fixed(columns)]);
    let least = |index| if detector.has_cell(index) { (response.threshold.0 as f32).max(0.0) } else { f32::INFINITY };
    let mut thresholds: Vec<f32> = (0..grid.cell_count() as u32).map(least).collect();
    detector.dead_cells().iter().for_each(|&cell| thresholds[cell as usize] = f32::INFINITY);
    let image = energies.below(onnx.floats(&thresholds, &grid.volume())).choose(0.0, energies);
    PreparedInput {
        input: Input::Image(image),
        has_hits: image.reshape(&[0, grid.cell_count() as i64]).largest(1).equals(0.0).apply("Not").widen(1),
        words: format!(
            "energies [event, {layers} layers, {rows} rows along y, {columns} columns along x], each cell's in MeV."
        ),
        events: None,
    }
}

fn hits(onnx: &Onnx) -> PreparedInput<'_> {
    let hits = onnx.input("hits", Type::Float, &[Free("event"), Free("hit"), Fixed(4)]);
    let mask = onnx.input("mask", Type::Boolean, &[Free("event"), Free("hit")]);
    let events = hits.length(0);
    // Searches and maxima fail on an empty axis, so a batch gets at least one event and one hit, both masked.
    let [more_events, more_hits] = [0, 1].map(|axis| ((hits.length(axis) * -1) + 1).at_least(0).widen(0));
    let padding = onnx.concat(&[onnx.list(&[0, 0, 0]), more_events, more_hits, onnx.list(&[0])], 0);
    let mask = mask.cast(Type::Float).widen(2).with("Pad", padding).part(0).above(0.0);
    let hits = mask.widen(2).choose(hits.with("Pad", padding), 0.0);
    let [x, y, z, energies] = [0, 1, 2, 3].map(|part| hits.part(part));
    // Each hit along axis 1, against each other along axis 2.
    let [x_is, y_is, z_is] = [x, y, z].map(|at| (at.widen(1).equals(at.widen(2)), at.widen(1).below(at.widen(2))));
    let (is_same, comes_before) =
        (x_is.0 & y_is.0 & z_is.0 & mask.widen(1), z_is.1 | z_is.0 & (y_is.1 | y_is.0 & x_is.1));
    let numbers = hits.length(1).range();
    let is_first = (is_same & numbers.below(numbers.widen(1))).count(2).equals(0);
    let sums = is_same.choose(energies.widen(1), 0.0).sum(2);
    let points = Points::select([z, y, x, sums, sums * 0.0], mask & is_first & sums.above(0.0), comes_before.count(2));
    PreparedInput {
        input: Input::Points(points),
        has_hits: first_events(points.counts().above(0), events),
        events: Some(events),
        words: "hits [event, hit, 4], with x, y, z in mm and the energy in MeV, in any order; mask [event, hit], false for \
                padding."
            .to_owned(),
    }
}
