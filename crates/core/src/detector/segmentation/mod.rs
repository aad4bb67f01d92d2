//! The shapes of cells, a file each. A [`Segmentation`] locates a point, and gives a cell's centre, outline and neighbours.

mod cylinder;
mod hexagons;
mod polar;
mod rectangles;
mod table;
mod table_text;

use std::{fmt::Debug, sync::Arc};

pub(super) use cylinder::CylinderKeys;
pub(super) use hexagons::HexagonKeys;
pub(super) use polar::PolarKeys;
pub(super) use rectangles::RectangleKeys;
pub(super) use table::TableKeys;
pub(super) use table_text::embed_tables;

use super::keys::Keys;
use crate::{Result, StableHash};

/// A cell's `[layer, row, column]`, each from 0.
pub type Place = [usize; 3];

/// The cell that a point lies in.
#[derive(Clone, Copy, Debug)]
pub struct Located {
    pub place: Place,
    /// How far the point is from the cell's centre, in steps from one cell to the next. It is 0.5 on the cell's border.
    pub off_centre: f64,
    /// The distance to the nearest border within the layer, in mm.
    pub to_border: f64,
}

/// How two cells of a layer touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contact {
    Side,
    Corner,
}

/// What the layers of a section lie on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// Planes across z, which a beam along z passes one after another.
    Planes,
    /// Shells around the axis, or anything else that showers enter from many directions.
    Shells,
}

/// How a section is divided into cells. Positions are `[x, y, z]` in mm, and layers count from the section's first.
pub trait Segmentation: Debug + Send + Sync {
    /// `[layers, rows, columns]`
    fn volume(&self) -> [usize; 3];

    /// Whether there is a cell at this place of the volume.
    fn has_cell(&self, _place: Place) -> bool {
        true
    }

    fn locate(&self, point: [f64; 3]) -> Option<Located>;

    fn centre(&self, place: Place) -> [f64; 3];

    /// The corners of the cell's face, in order around it. A curved side is given as several straight ones.
    fn outline(&self, place: Place) -> Vec<[f64; 3]>;

    /// Visits each cell of the same layer that touches this one.
    fn neighbours(&self, place: Place, visit: &mut dyn FnMut(Place, Contact));

    /// The typical distance from one cell's centre to the next, in mm. For strips it is the short one.
    fn pitch(&self) -> f64;

    fn surface(&self) -> Surface;

    /// `None` where the cells follow no rule, so that only they themselves can tell what they overlap.
    fn reach(&self) -> Option<Reach>;

    /// Half the size along x and y of a slab that the cells of this layer cover. Only such layers can be simulated.
    fn half_size(&self, _layer: usize) -> Option<[f64; 2]> {
        None
    }

    /// Whether rows and columns mean the same in every layer, so that the cells make a rectangular image.
    fn is_image(&self) -> bool;

    /// Whether the cells are squares in straight rows and columns on planes.
    fn is_square_grid(&self) -> bool {
        false
    }

    /// The place of the cell with this ID, where the cells are listed with IDs.
    fn place_of_id(&self, _id: i64) -> Option<Place> {
        None
    }

    /// The IDs of its cells, in any order.
    fn ids(&self) -> Vec<i64> {
        Vec::new()
    }

    /// Whether a flat array of its cells can have only one order, so that the user need not state it.
    fn has_flat_order(&self) -> bool {
        false
    }

    /// The places of its cells in the order of their list, where they are listed.
    fn listed_places(&self) -> Option<&[Place]> {
        None
    }

    /// The cells of a layer in a few words, such as "18 × 18 squares of 40.3 mm".
    fn describe(&self) -> String;

    /// Adds all that decides where the cells are. Model files depend on it, so it must never change.
    fn add_to_hash(&self, hash: StableHash) -> StableHash;
}

/// How far a section extends in the direction that its layers do not take.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// Planes reach so far from the axis.
    FromAxis(f64),
    /// Shells reach so far along z, either way from 0.
    AlongAxis(f64),
}

/// The keys of a detector's file that describe one shape of cell.
pub(super) trait ShapeKeys {
    /// `keys` is the table that these keys stand in. `depths` places planes; any other shape takes only its spacing.
    fn segmentation(&self, depths: Depths, keys: &Keys) -> Result<Arc<dyn Segmentation>>;
}

/// Where a section's layers are, along z or along the radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Depths {
    /// The middle of the first sensitive slab, in mm.
    pub first: f64,
    /// From one sensitive slab to the next, in mm.
    pub spacing: f64,
}

impl Depths {
    pub fn of_layer(self, layer: usize) -> f64 {
        self.first + layer as f64 * self.spacing
    }

    /// The nearest of so many layers, and how many spacings away it is.
    #[inline]
    fn locate(self, depth: f64, layers: usize) -> Option<(usize, f64)> {
        nearest_step((depth - self.first) / self.spacing, layers)
    }

    fn add_to_hash(self, hash: StableHash) -> StableHash {
        // Sums of thicknesses round differently when a stack is written in another way.
        let rounded = |mm: f64| (mm * 1e6).round();
        hash.number("first", rounded(self.first)).number("spacing", rounded(self.spacing))
    }
}

/// The nearest of the whole numbers below `count` and its distance, if that is at most a half.
#[inline]
fn nearest_step(position: f64, count: usize) -> Option<(usize, f64)> {
    // The cast saturates, so a position before the first step is measured from that step.
    let step = (position + 0.5) as u32;
    let distance = (position - f64::from(step)).abs();
    (distance <= 0.5 && (step as usize) < count).then_some((step as usize, distance))
}

/// How many steps the cell `at` is from the middle of `count` cells.
#[inline]
fn from_middle(at: usize, count: usize) -> f64 {
    // Going through `u32` makes the conversion to a float one instruction.
    f64::from(at as u32) - f64::from(count as u32 - 1) / 2.0
}

/// Whether a line of so many cells ends, or closes on itself as an angle does.
#[derive(Clone, Copy)]
enum Line {
    Open(usize),
    Closed(usize),
}

impl Line {
    /// The cell itself and those on either side, each once.
    fn around(self, at: usize) -> impl Iterator<Item = usize> {
        let [before, after] = match self {
            Self::Closed(count) if count > 2 => [Some((at + count - 1) % count), Some((at + 1) % count)],
            Self::Open(count) | Self::Closed(count) => [at.checked_sub(1), Some(at + 1).filter(|&next| next < count)],
        };
        [before, Some(at), after].into_iter().flatten()
    }
}

/// Visits the eight cells around one in rows and columns.
fn neighbours_in_rows([layer, row, column]: Place, [rows, columns]: [Line; 2], visit: &mut dyn FnMut(Place, Contact)) {
    for other_row in rows.around(row) {
        for other_column in columns.around(column) {
            match (other_row == row, other_column == column) {
                (true, true) => {}
                (false, false) => visit([layer, other_row, other_column], Contact::Corner),
                _ => visit([layer, other_row, other_column], Contact::Side),
            }
        }
    }
}

/// The corners of a rectangle, in cells from its centre.
const CORNERS: [[f64; 2]; 4] = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];

fn hash_volume(hash: StableHash, [layers, rows, columns]: [usize; 3]) -> StableHash {
    hash.integer("layers", layers as u64).integer("rows", rows as u64).integer("columns", columns as u64)
}
