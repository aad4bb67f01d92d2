//! A barrel around the z axis, closed in φ. Layers run outwards, rows along z, and columns from φ = 0 on.

use std::{f64::consts::TAU, sync::Arc};

use serde::Deserialize;

use super::{
    CORNERS, Contact, Depths, Keys, Line, Located, Place, Reach, Segmentation, ShapeKeys, Surface, from_middle,
    hash_volume, nearest_step, neighbours_in_rows,
};
use crate::{Length, Result, StableHash};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CylinderKeys {
    layers: usize,
    rows: usize,
    columns: usize,
    radius: Length,
    pitch: Length,
}

impl ShapeKeys for CylinderKeys {
    fn segmentation(&self, depths: Depths, keys: &Keys) -> Result<Arc<dyn Segmentation>> {
        let volume = [self.layers, self.rows, self.columns];
        keys.require_volume(volume)?;
        keys.require_positive("radius", Some(self.radius.0))?;
        keys.require_positive("pitch", Some(self.pitch.0))?;
        Ok(Arc::new(Cylinder { volume, pitch: self.pitch.0, radii: Depths { first: self.radius.0, ..depths } }))
    }
}

#[derive(Debug)]
struct Cylinder {
    volume: [usize; 3],
    /// From row to row.
    pitch: f64,
    radii: Depths,
}

impl Cylinder {
    fn column_angle(&self) -> f64 {
        TAU / self.volume[2] as f64
    }

    /// The point that is so many cells from a cell's centre, in φ and along z.
    fn point_near(&self, [layer, row, column]: Place, offset: [f64; 2]) -> [f64; 3] {
        let radius = self.radii.of_layer(layer);
        let (sin, cos) = ((column as f64 + 0.5 + offset[0]) * self.column_angle()).sin_cos();
        [radius * cos, radius * sin, (from_middle(row, self.volume[1]) + offset[1]) * self.pitch]
    }
}

impl Segmentation for Cylinder {
    fn volume(&self) -> [usize; 3] {
        self.volume
    }

    fn locate(&self, [x, y, z]: [f64; 3]) -> Option<Located> {
        let [layers, rows, columns] = self.volume;
        let radius = x.hypot(y);
        let (layer, off_layer) = self.radii.locate(radius, layers)?;
        let (row, off_row) = nearest_step(z / self.pitch - from_middle(0, rows), rows)?;
        let in_columns = y.atan2(x).rem_euclid(TAU) / self.column_angle();
        let column = (in_columns as usize).min(columns - 1);
        let off_column = (in_columns - column as f64 - 0.5).abs();
        Some(Located {
            place: [layer, row, column],
            off_centre: off_layer.max(off_row).max(off_column),
            to_border: ((0.5 - off_row) * self.pitch).min((0.5 - off_column) * self.column_angle() * radius),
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
        neighbours_in_rows(place, [Line::Open(rows), Line::Closed(columns)], visit);
    }

    fn pitch(&self) -> f64 {
        self.pitch.min(self.radii.first * self.column_angle())
    }

    fn surface(&self) -> Surface {
        Surface::Shells
    }

    fn reach(&self) -> Option<Reach> {
        Some(Reach::AlongAxis(self.volume[1] as f64 * self.pitch / 2.0))
    }

    fn is_image(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        let [_, rows, columns] = self.volume;
        format!("{columns} × {rows} cells in φ and z, on a cylinder of radius {} mm", self.radii.first)
    }

    fn add_to_hash(&self, hash: StableHash) -> StableHash {
        self.radii.add_to_hash(hash_volume(hash.text("shape", "cylinder"), self.volume).number("pitch", self.pitch))
    }
}
