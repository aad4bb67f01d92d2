//! The input of a detector whose cells make one image.

use caloscope_core::Detector;
use caloscope_nn::onnx::{
    Input,
    Length::{Fixed, Free},
    Onnx, Points, Type,
};

use super::{frame, input::PreparedInput, readout::signals};
use crate::{NetworkInput, network_input::Placement};

pub fn prepare<'a>(onnx: &'a Onnx, detector: &Detector, volume: [usize; 3], input: &NetworkInput) -> PreparedInput<'a> {
    let [layers, rows, columns] = volume;
    let energies = onnx.input("energies", Type::Float, &[Free("event"), Fixed(layers), Fixed(rows), Fixed(columns)]);
    let mut image = signals(detector, energies, onnx.integers(&Vec::from_iter(0..layers as i64), &[layers, 1, 1]));
    let is_read = |index| detector.has_cell(index) && !detector.is_dead(index);
    if !(0..detector.index_count()).all(is_read) {
        let read: Vec<f32> = (0..detector.index_count()).map(|index| is_read(index).into()).collect();
        image = onnx.floats(&read, &volume).above(0.0).choose(image, 0.0);
    }
    let has_hits = image.reshape(&[0, detector.index_count().into()]).largest(1).equals(0.0).apply("Not").widen(1);
    let input = if input.placement() == Placement::Indices {
        Input::Image(image)
    } else if input.placement() == Placement::Hits {
        Input::Points(Points::of_image(image, volume))
    } else {
        let cells = Points::of_image(image, volume);
        let [layer, row, column, energies, times] = cells.parts();
        let place = [layer, row, column].map(|at| at.cast(Type::Integer));
        let [row, column] = frame::place_cells(detector, input.frame(), place, energies);
        Input::Points(Points::select([layer, row, column, energies, times], cells.is_real(), layer.length(1).range()))
    };
    let [along_y, along_x] = if detector.square_grid().is_some() { [" along y", " along x"] } else { [""; 2] };
    let words = format!(
        "energies [event, {layers} layers, {rows} rows{along_y}, {columns} columns{along_x}], each cell's in MeV."
    );
    PreparedInput { input, has_hits, words, events: None }
}
