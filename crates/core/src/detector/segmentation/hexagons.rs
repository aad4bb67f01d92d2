//! Regular hexagons on planes, with a corner towards y. Each odd row lies half a cell further along x than the even ones.

use std::{f64::consts::FRAC_PI_3, sync::Arc};

use serde::Deserialize;

use super::{Contact, Depths, Keys, Located, Place, Reach, Segmentation, ShapeKeys, Surface, from_middle, hash_volume};
use crate::{Length, Result, StableHash};

/// From one row to the next, in pitches: √3 / 2.
const ROW_STEP: f64 = 0.866_025_403_784_438_6;
/// From a cell's centre to a corner, in pitches: 1 / √3.
const CORNER_RADIUS: f64 = 0.5 / ROW_STEP;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HexagonKeys {
    layers: usize,
    rows: usize,
    columns: usize,
    pitch: Length,
}

impl ShapeKeys for HexagonKeys {
    fn segmentation(&self, depths: Depths, keys: &Keys) -> Result<Arc<dyn Segmentation>> {
        let volume = [self.layers, self.rows, self.columns];
        keys.require_volume(volume)?;
        keys.require_positive("pitch", Some(self.pitch.0))?;
        Ok(Arc::new(Hexagons { volume, pitch: self.pitch.0, depths }))
    }
}

#[derive(Debug)]
struct Hexagons {
    volume: [usize; 3],
    /// From one centre to the next, which is also from one side to the opposite one.
    pitch: f64,
    depths: Depths,
}

/// How far a row is moved along x, in pitches. Both kinds move, so that the face stays centred.
fn row_shift(row: i64) -> f64 {
    if row % 2 == 0 { -0.25 } else { 0.25 }
}

impl Segmentation for Hexagons {
    fn volume(&self) -> [usize; 3] {
        self.volume
    }

    fn locate(&self, [x, y, z]: [f64; 3]) -> Option<Located> {
        let [layers, rows, columns] = self.volume;
        let (layer, off_layer) = self.depths.locate(z, layers)?;
        let in_columns = x / self.pitch - from_middle(0, columns);
        let in_rows = y / (self.pitch * ROW_STEP) - from_middle(0, rows);
        let nearest_in = |row: f64| {
            let along = in_columns - row_shift(row as i64);
            let column = (along + 0.5).floor();
            let dx = (along - column).abs();
            let dy = (in_rows - row).abs() * ROW_STEP;
            // The last is the distance towards the nearest of the six sides.
            (row, column, dx.max(dx / 2.0 + dy * ROW_STEP))
        };
        let [below, above] = [in_rows.floor(), in_rows.floor() + 1.0].map(nearest_in);
        let (row, column, off_centre) = if below.2 <= above.2 { below } else { above };
        ((0.0..rows as f64).contains(&row) && (0.0..columns as f64).contains(&column)).then(|| Located {
            place: [layer, row as usize, column as usize],
            off_centre: off_centre.max(off_layer),
            to_border: (0.5 - off_centre) * self.pitch,
        })
    }

    fn centre(&self, [layer, row, column]: Place) -> [f64; 3] {
        let [_, rows, columns] = self.volume;
        let x = (from_middle(column, columns) + row_shift(row as i64)) * self.pitch;
        [x, from_middle(row, rows) * ROW_STEP * self.pitch, self.depths.of_layer(layer)]
    }

    fn outline(&self, place: Place) -> Vec<[f64; 3]> {
        let [x, y, z] = self.centre(place);
        let radius = CORNER_RADIUS * self.pitch;
        let corner = |number: i32| {
            let (sin, cos) = ((f64::from(number) + 0.5) * FRAC_PI_3).sin_cos();
            [x + radius * cos, y + radius * sin, z]
        };
        (0..6).map(corner).collect()
    }

    fn neighbours(&self, [layer, row, column]: Place, visit: &mut dyn FnMut(Place, Contact)) {
        let [_, rows, columns] = self.volume;
        let left = if row % 2 == 0 { -1 } else { 0 };
        for [row_step, column_step] in [[-1, left], [-1, left + 1], [0, -1], [0, 1], [1, left], [1, left + 1]] {
            if let Some(row) = row.checked_add_signed(row_step).filter(|&row| row < rows)
                && let Some(column) = column.checked_add_signed(column_step).filter(|&column| column < columns)
            {
                visit([layer, row, column], Contact::Side);
            }
        }
    }

    fn pitch(&self) -> f64 {
        self.pitch
    }

    fn surface(&self) -> Surface {
        Surface::Planes
    }

    fn reach(&self) -> Option<Reach> {
        self.half_size(0).map(|[x, y]| Reach::FromAxis(x.hypot(y)))
    }

    /// The largest rectangle that the hexagons cover. It cuts the cells at its edge, as a real sensor's edge does.
    fn half_size(&self, _: usize) -> Option<[f64; 2]> {
        let [_, rows, columns] = self.volume;
        let half_height = -from_middle(0, rows) * ROW_STEP + CORNER_RADIUS / 2.0;
        Some([(columns as f64 / 2.0 - 0.25) * self.pitch, half_height * self.pitch])
    }

    fn is_image(&self) -> bool {
        false
    }

    fn describe(&self) -> String {
        let [_, rows, columns] = self.volume;
        format!("{columns} × {rows} hexagons of {} mm", self.pitch)
    }

    fn add_to_hash(&self, hash: StableHash) -> StableHash {
        self.depths.add_to_hash(hash_volume(hash.text("shape", "hexagons"), self.volume).number("pitch", self.pitch))
    }
}
