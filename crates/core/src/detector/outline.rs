//! Which cells of a section exist. Where one is left out, so is everything in front of it and behind it.

use serde::Deserialize;

use super::{Segmentation, Surface, keys::Keys};
use crate::{Length, Result};

const MAX_HOLES: usize = 1000;
/// A layer from which cells are left out keeps a flag for each of its cells.
const MAX_FLAGS: usize = 1 << 24;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Outline {
    /// The empty space between neighbouring cells.
    pub gap: Length,
    /// Cells whose centres are further from the axis are left out.
    radius: Option<Length>,
    /// How many cells each row has. They are centred in the row.
    row_widths: Option<Vec<usize>>,
    holes: Vec<Hole>,
}

/// A rectangle of cells that are left out. Its rows and columns are each given as `[first, last]`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Hole {
    rows: [usize; 2],
    columns: [usize; 2],
}

impl Outline {
    /// Whether each cell of a layer exists, with axes `[row, column]`; `None` where all do.
    pub fn face(&self, segmentation: &dyn Segmentation, keys: &Keys) -> Result<Option<Vec<bool>>> {
        let pitch = Length(segmentation.pitch());
        keys.at("gap").require((0.0..pitch.0).contains(&self.gap.0), || {
            format!("`gap` is {}, but must be from zero to less than the pitch, {pitch}", self.gap)
        })?;
        if self.radius.is_none() && self.row_widths.is_none() && self.holes.is_empty() {
            return Ok(None);
        }
        self.check(segmentation, keys)?;
        let [_, rows, columns] = segmentation.volume();
        let inside = |cell: usize| {
            let row = cell / columns;
            let column = cell % columns;
            let [x, y, _] = segmentation.centre([0, row, column]);
            let within_radius = self.radius.is_none_or(|radius| x.hypot(y) <= radius.0);
            let half_cells_from_middle = (2 * column + 1).abs_diff(columns);
            let within_row = self.row_widths.as_ref().is_none_or(|widths| half_cells_from_middle < widths[row]);
            within_radius && within_row
        };
        let mut face: Vec<bool> = (0..rows * columns).map(inside).collect();
        for &Hole { rows: [bottom, top], columns: [left, right] } in &self.holes {
            (bottom..=top).for_each(|row| face[row * columns..][left..=right].fill(false));
        }
        keys.require(face.contains(&true), || "every cell is left out".into())?;
        Ok(face.contains(&false).then_some(face))
    }

    fn check(&self, segmentation: &dyn Segmentation, keys: &Keys) -> Result<()> {
        let [_, rows, columns] = segmentation.volume();
        keys.require(segmentation.reach().is_some(), || "to leave cells out of a `table`, do not list them".into())?;
        keys.require(rows * columns <= MAX_FLAGS, || {
            format!("a layer has {} cells, and cells can be left out of at most {MAX_FLAGS}", rows * columns)
        })?;
        keys.require_positive("radius", self.radius.map(|radius| radius.0))?;
        keys.at("radius").require(self.radius.is_none() || segmentation.surface() == Surface::Planes, || {
            "`radius` leaves cells out of planes. For a barrel, use `holes`".into()
        })?;
        if let Some(widths) = &self.row_widths {
            let keys = keys.at("row_widths");
            keys.require(widths.len() == rows, || {
                format!("`row_widths` has {} widths, but the grid has {rows} rows", widths.len())
            })?;
            let is_centred = |&width: &usize| width == 0 || (width <= columns && (columns - width) % 2 == 0);
            keys.require(widths.iter().all(is_centred), || {
                let parity = ["even", "odd"][columns % 2];
                format!("each of `row_widths` must be {parity} and at most {columns}, to lie around its row's middle")
            })?;
        }
        let keys = keys.at("holes");
        keys.require(self.holes.len() <= MAX_HOLES, || {
            format!("there are {} holes, and the limit is {MAX_HOLES}", self.holes.len())
        })?;
        for (index, hole) in self.holes.iter().enumerate() {
            for (key, [first, last], count) in [("rows", hole.rows, rows), ("columns", hole.columns, columns)] {
                keys.at(index).at(key).require(first <= last && last < count, || {
                    format!("a hole's `{key}` are its first and its last, from 0 to {}", count - 1)
                })?;
            }
        }
        Ok(())
    }
}
