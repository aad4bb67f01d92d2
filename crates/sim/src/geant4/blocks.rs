//! The rectangles in which a layer with cells left out has its slabs, for any shape of cell that lies in straight rows.
//!
//! Each stretch of cells in a row becomes a rectangle of the same area. So the edge of a hole among hexagons is stepped
//! like a wall of bricks.

use std::fmt;

use caloscope_core::Section;

/// From and to, along x and along y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle(pub [[f64; 2]; 2]);

impl Rectangle {
    pub fn around_axis(half_size: [f64; 2]) -> Self {
        Self(half_size.map(|half| [-half, half]))
    }

    pub fn size(self) -> [f64; 2] {
        self.0.map(|[from, to]| to - from)
    }

    pub fn centre(self) -> [f64; 2] {
        self.0.map(|[from, to]| (from + to) / 2.0)
    }
}

/// As the driver reads it.
impl fmt::Display for Rectangle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [[left, right], [bottom, top]] = self.0;
        write!(f, "{left} {right} {bottom} {top}")
    }
}

/// Those that cover the cells of a layer.
pub fn blocks(section: &Section, layer: usize) -> Vec<Rectangle> {
    rectangles(section, layer, |exists| exists)
}

/// Those that cover the cells that are left out.
pub fn holes(section: &Section, layer: usize) -> Vec<Rectangle> {
    if section.face.is_some() { rectangles(section, layer, |exists| !exists) } else { Vec::new() }
}

/// One for each stretch of wanted cells in a row, and in as many equal rows as follow it.
fn rectangles(section: &Section, layer: usize, is_wanted: impl Fn(bool) -> bool) -> Vec<Rectangle> {
    let [_, rows, columns] = section.volume;
    let (across, _) = row_step(section, layer);
    let mut all: Vec<Rectangle> = Vec::new();
    let mut in_last_row = 0;
    for row in 0..rows {
        let wanted: Vec<usize> = (0..columns).filter(|&at| is_wanted(section.has_cell([layer, row, at]))).collect();
        let stretches = wanted.chunk_by(|column, next| column + 1 == *next);
        let own: Vec<Rectangle> = stretches
            .map(|stretch| stretch_of(section, [layer, row], [stretch[0], stretch[stretch.len() - 1]]))
            .collect();
        let first_of_last_row = all.len() - in_last_row;
        let last_row = &mut all[first_of_last_row..];
        if last_row.iter().map(|block| block.0[1 - across]).eq(own.iter().map(|block| block.0[1 - across])) {
            for (block, Rectangle(next)) in last_row.iter_mut().zip(own) {
                let [from, to] = block.0[across];
                block.0[across] = [from.min(next[across][0]), to.max(next[across][1])];
            }
        } else {
            in_last_row = own.len();
            all.extend(own);
        }
    }
    all
}

/// The axis along which one row follows another, and their distance. A single row has no limit.
fn row_step(section: &Section, layer: usize) -> (usize, f64) {
    if section.volume[1] == 1 {
        return (1, f64::INFINITY);
    }
    let [first, second] = [0, 1].map(|row| section.segmentation.centre([layer, row, 0]));
    let [x, y] = [0, 1].map(|axis| (second[axis] - first[axis]).abs());
    if x > y { (0, x) } else { (1, y) }
}

fn stretch_of(section: &Section, [layer, row]: [usize; 2], ends: [usize; 2]) -> Rectangle {
    let cells = &section.segmentation;
    let corners = ends.map(|column| cells.outline([layer, row, column])).concat();
    let half_size = cells.half_size(layer).unwrap_or_default();
    let (across, step) = row_step(section, layer);
    let middle = cells.centre([layer, row, ends[0]])[across];
    Rectangle([0, 1].map(|axis| {
        let [low, high] =
            if axis == across { [middle - step / 2.0, middle + step / 2.0] } else { [f64::MIN, f64::MAX] };
        let positions = corners.iter().map(|corner| corner[axis]);
        let from = positions.clone().fold(f64::MAX, f64::min).max(low).max(-half_size[axis]);
        [from, positions.fold(f64::MIN, f64::max).min(high).min(half_size[axis])]
    }))
}

#[cfg(test)]
mod tests {
    use caloscope_core::Detector;

    use super::*;

    #[test]
    fn blocks_and_holes_tile_each_layer_and_hold_their_cells() {
        for shape in [
            "grid = { layers = 2, rows = 9, columns = 7, pitch = '10 mm' }",
            "grid = { layers = 2, rows = 9, columns = 7, pitch = '12 mm', pitch_y = '5 mm', turned = true }",
            "hexagons = { layers = 2, rows = 9, columns = 7, pitch = '10 mm' }",
        ] {
            let cells = "cells = { radius = '38 mm', holes = [{ rows = [2, 4], columns = [3, 4] }] }";
            let toml = format!("name = 'test'\n[[section]]\nlayer_spacing = '5 mm'\n{shape}\n{cells}");
            let detector = Detector::from_toml(&toml).unwrap();
            let section = &detector.sections()[0];
            for index in section.indices.clone() {
                let layer = section.place(index)[0];
                let [blocks, holes] = [blocks(section, layer), holes(section, layer)];
                // The slab's edge runs through the centres of the outermost hexagons.
                let centre = detector.centre(index).map(|at| at * (1.0 - 1e-9));
                let holds =
                    |block: &&Rectangle| block.0.iter().zip(centre).all(|(&[from, to], at)| from < at && at < to);
                assert_eq!(blocks.iter().filter(holds).count(), usize::from(detector.has_cell(index)), "{shape}");
                let area: f64 = blocks.iter().chain(&holes).map(|block| block.size().iter().product::<f64>()).sum();
                let [half_x, half_y] = section.segmentation.half_size(layer).unwrap();
                assert!((area - 4.0 * half_x * half_y).abs() < 1e-6, "{shape}: {area}");
            }
        }
    }
}
