//! Rectangles in rows and columns on planes: squares, strips and pixels.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    CORNERS, Contact, Depths, Keys, Line, Located, Place, Reach, Segmentation, ShapeKeys, Surface, from_middle,
    hash_volume, nearest_step, neighbours_in_rows,
};
use crate::{Length, Result, StableHash};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RectangleKeys {
    layers: usize,
    rows: usize,
    columns: usize,
    pitch: Length,
    pitch_y: Option<Length>,
    #[serde(default)]
    turned: bool,
}

impl ShapeKeys for RectangleKeys {
    fn segmentation(&self, depths: Depths, keys: &Keys) -> Result<Arc<dyn Segmentation>> {
        let volume = [self.layers, self.rows, self.columns];
        keys.require_volume(volume)?;
        keys.require_positive("pitch", Some(self.pitch.0))?;
        keys.require_positive("pitch_y", self.pitch_y.map(|pitch| pitch.0))?;
        let pitches = [self.pitch.0, self.pitch_y.unwrap_or(self.pitch).0];
        let cells_per_mm = pitches.map(f64::recip);
        Ok(Arc::new(Rectangles { volume, pitches, cells_per_mm, turned: self.turned && self.layers > 1, depths }))
    }
}

/// Columns run along x and rows along y, centred on the axis.
#[derive(Debug)]
struct Rectangles {
    volume: [usize; 3],
    /// From column to column, and from row to row.
    pitches: [f64; 2],
    cells_per_mm: [f64; 2],
    /// Whether every second layer is turned by 90°, so that its columns run along y and its rows along −x.
    turned: bool,
    depths: Depths,
}

impl Rectangles {
    fn is_turned(&self, layer: usize) -> bool {
        self.turned && layer % 2 == 1
    }

    /// The point that is so many cells from a cell's centre, along the columns and the rows.
    fn point_near(&self, [layer, row, column]: Place, offset: [f64; 2]) -> [f64; 3] {
        let [_, rows, columns] = self.volume;
        let u = (from_middle(column, columns) + offset[0]) * self.pitches[0];
        let v = (from_middle(row, rows) + offset[1]) * self.pitches[1];
        let z = self.depths.of_layer(layer);
        if self.is_turned(layer) { [-v, u, z] } else { [u, v, z] }
    }

    fn unturned_half_size(&self) -> [f64; 2] {
        let [_, rows, columns] = self.volume;
        [columns as f64 * self.pitches[0] / 2.0, rows as f64 * self.pitches[1] / 2.0]
    }
}

impl Segmentation for Rectangles {
    fn volume(&self) -> [usize; 3] {
        self.volume
    }

    fn locate(&self, [x, y, z]: [f64; 3]) -> Option<Located> {
        let [layers, rows, columns] = self.volume;
        let (layer, off_layer) = self.depths.locate(z, layers)?;
        let [u, v] = if self.is_turned(layer) { [y, -x] } else { [x, y] };
        let (column, off_column) = nearest_step(u * self.cells_per_mm[0] - from_middle(0, columns), columns)?;
        let (row, off_row) = nearest_step(v * self.cells_per_mm[1] - from_middle(0, rows), rows)?;
        Some(Located {
            place: [layer, row, column],
            off_centre: off_layer.max(off_column).max(off_row),
            to_border: ((0.5 - off_column) * self.pitches[0]).min((0.5 - off_row) * self.pitches[1]),
        })
    }

    fn centre(&self, place: Place) -> [f64; 3] {
        self.point_near(place, [0.0, 0.0])
    }

    fn outline(&self, place: Place) -> Vec<[f64; 3]> {
        CORNERS.map(|corner| self.point_near(place, corner)).into()
    }

    fn neighbours(&self, place: Place, visit: &mut dyn FnMut(Place, Contact)) {
        let [_, rows, columns] = self.volume;
        neighbours_in_rows(place, [Line::Open(rows), Line::Open(columns)], visit);
    }

    fn pitch(&self) -> f64 {
        self.pitches[0].min(self.pitches[1])
    }

    fn surface(&self) -> Surface {
        Surface::Planes
    }

    fn reach(&self) -> Option<Reach> {
        let [x, y] = self.unturned_half_size();
        Some(Reach::FromAxis(x.hypot(y)))
    }

    fn half_size(&self, layer: usize) -> Option<[f64; 2]> {
        let [u, v] = self.unturned_half_size();
        Some(if self.is_turned(layer) { [v, u] } else { [u, v] })
    }

    fn is_image(&self) -> bool {
        !self.turned
    }

    fn is_square_grid(&self) -> bool {
        !self.turned && self.pitches[0] == self.pitches[1]
    }

    fn describe(&self) -> String {
        let [_, rows, columns] = self.volume;
        let [width, height] = self.pitches;
        let shape =
            if width == height { format!("squares of {width} mm") } else { format!("cells of {width} × {height} mm") };
        format!("{columns} × {rows} {shape}{}", if self.turned { ", turned from layer to layer" } else { "" })
    }

    fn add_to_hash(&self, hash: StableHash) -> StableHash {
        let hash = hash_volume(hash.text("shape", "rectangles"), self.volume)
            .number("pitch_x", self.pitches[0])
            .number("pitch_y", self.pitches[1])
            .integer("turned", self.turned.into());
        self.depths.add_to_hash(hash)
    }
}
