//! A shower in a layered calorimeter: in 3D, and summed along each axis.

use std::collections::BTreeMap;

use caloscope_core::{Cell, Detector};

use super::{Heading, face, solid};
use crate::{
    Axis,
    frame::Frame,
    shades::Shades,
    svg::{Area, Svg},
};

/// Each projection's title, its horizontal and vertical axis among x, y and z, and its left edge and width.
const PROJECTIONS: [(&str, [usize; 2], f64, f64); 3] = [
    ("Summed over x", [2, 1], 84.0, 330.0),
    ("Summed over y", [2, 0], 504.0, 330.0),
    ("Summed over z", [0, 1], 924.0, 200.0),
];

pub struct ShowerDisplay<'a> {
    pub heading: Heading,
    pub detector: &'a Detector,
    pub cells: &'a [Cell],
}

impl ShowerDisplay<'_> {
    pub fn svg(&self) -> Svg {
        let (grid, spacing) = (self.detector.grid(), self.detector.layer_spacing());
        let [x, y] = face(&grid);
        let z = Axis::linear("z [mm]").between(-spacing / 2.0, (grid.layers as f64 - 0.5) * spacing).ruler();
        let (rulers, counts) = ([x, y, z], [grid.columns, grid.rows, grid.layers]);
        let deposit = |cell: &Cell| {
            let [layer, row, column] = grid.place(cell.index);
            ([column, row, layer], f64::from(cell.energy))
        };
        let deposits: Vec<_> = self.cells.iter().map(deposit).collect();
        let sums = PROJECTIONS.map(|(_, axes, ..)| {
            let mut sums = BTreeMap::new();
            for (place, energy) in &deposits {
                *sums.entry(axes.map(|axis| place[axis])).or_insert(0.0) += energy;
            }
            sums
        });
        let energies = deposits.iter().map(|(_, energy)| energy).chain(sums.iter().flat_map(BTreeMap::values));
        let shades = Shades::of_energies(energies.copied(), 4);

        let mut svg = Svg::new(1150.0, 900.0);
        self.heading.draw(&mut svg);
        solid::draw_box(&mut svg, &rulers);
        solid::draw_cells(&mut svg, &deposits, counts, &shades);
        shades.draw(&mut svg, Area { left: 0.0, top: 110.0, width: 1030.0, height: 420.0 });
        for ((title, [across, up], left, width), sums) in PROJECTIONS.into_iter().zip(sums) {
            let area = Area { left, top: 640.0, width, height: 200.0 };
            let (width, height) = (width / counts[across] as f64, area.height / counts[up] as f64);
            for ([column, row], energy) in sums {
                let (left, top) = (left + column as f64 * width, area.bottom() - (row + 1) as f64 * height);
                svg.tile(Area { left, top, width, height }, &shades.fill(energy, 1.0));
            }
            Frame { area, x: rulers[across].clone(), y: rulers[up].clone() }.draw(&mut svg, title);
        }
        svg
    }
}
