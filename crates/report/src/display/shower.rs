//! A shower in a layered calorimeter: in 3D, and summed along each axis.

use std::collections::BTreeMap;

use caloscope_core::{Cell, Detector};

use super::{Heading, face_axes, view_3d};
use crate::{
    Axis,
    colour_scale::ColourScale,
    frame::Frame,
    svg::{Area, Svg},
};

/// A panel with the energies summed along one axis.
struct Projection {
    title: &'static str,
    /// The horizontal and the vertical axis, where x, y and z are 0, 1 and 2.
    axes: [usize; 2],
    left: f64,
    width: f64,
}

const PROJECTIONS: [Projection; 3] = [
    Projection { title: "Summed over x", axes: [2, 1], left: 84.0, width: 330.0 },
    Projection { title: "Summed over y", axes: [2, 0], left: 504.0, width: 330.0 },
    Projection { title: "Summed over z", axes: [0, 1], left: 924.0, width: 200.0 },
];

pub struct ShowerDisplay<'a> {
    pub heading: Heading,
    pub detector: &'a Detector,
    pub cells: &'a [Cell],
}

impl ShowerDisplay<'_> {
    pub fn svg(&self) -> Svg {
        let grid = self.detector.grid();
        let spacing = self.detector.layer_spacing();
        let [x, y] = face_axes(&grid);
        let z = Axis::linear("z [mm]").between(-spacing / 2.0, (grid.layers as f64 - 0.5) * spacing).resolved();
        let detector_axes = [x, y, z];
        let cell_counts = [grid.columns, grid.rows, grid.layers];
        let deposit = |cell: &Cell| {
            let [layer, row, column] = grid.place(cell.index);
            ([column, row, layer], f64::from(cell.energy))
        };
        let deposits: Vec<_> = self.cells.iter().map(deposit).collect();
        let sums = PROJECTIONS.map(|Projection { axes, .. }| {
            let mut sums = BTreeMap::new();
            for (place, energy) in &deposits {
                *sums.entry(axes.map(|axis| place[axis])).or_insert(0.0) += energy;
            }
            sums
        });
        let energies = deposits.iter().map(|(_, energy)| energy).chain(sums.iter().flat_map(BTreeMap::values));
        let colours = ColourScale::of_energies(energies.copied(), 4);

        let mut svg = Svg::new(1150.0, 900.0);
        self.heading.draw(&mut svg);
        view_3d::draw_box(&mut svg, &detector_axes);
        view_3d::draw_cells(&mut svg, &deposits, cell_counts, &colours);
        colours.draw(&mut svg, Area { left: 0.0, top: 110.0, width: 1030.0, height: 420.0 });
        for (Projection { title, axes: [horizontal, vertical], left, width }, sums) in PROJECTIONS.into_iter().zip(sums)
        {
            let area = Area { left, top: 640.0, width, height: 200.0 };
            let width = width / cell_counts[horizontal] as f64;
            let height = area.height / cell_counts[vertical] as f64;
            for ([column, row], energy) in sums {
                let left = left + column as f64 * width;
                let top = area.bottom() - (row + 1) as f64 * height;
                svg.tile(Area { left, top, width, height }, &colours.fill(energy, 1.0));
            }
            Frame { area, x: detector_axes[horizontal].clone(), y: detector_axes[vertical].clone() }
                .draw(&mut svg, title);
        }
        svg
    }
}
