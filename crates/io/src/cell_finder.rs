//! Finds the cell that a hit's indices or its ID name, in a detector of any shape.

use std::ops::RangeInclusive;

use caloscope_core::{Detector, Error, Result, invalid, refuse};

use crate::{
    Field,
    column::{Column, Values, whole},
};

/// Where a file starts to count columns, rows or layers.
#[derive(Clone, Copy)]
pub enum FirstCell {
    At(i64),
    /// The middle of each section has the index 0, as in a signed bit field.
    BeforeMiddle,
}

/// A column and the place of one value in it.
pub type Stored<'a> = (&'a Column, usize);

pub struct CellFinder {
    detector: Detector,
    /// In the order of [`Field::OF_CELL`].
    first_cells: [FirstCell; 3],
}

impl CellFinder {
    pub fn new(detector: Detector, first_cells: [FirstCell; 3]) -> Self {
        Self { detector, first_cells }
    }

    /// The centre of the cell with this column, row and layer. An index that the file does not have is the first.
    #[inline]
    pub fn centre(&self, [column, row, layer]: [Option<Stored>; 3]) -> Result<[f64; 3]> {
        let layer = self.counted_from_zero(Field::Layer, layer, self.detector.layers(), "detector")?;
        let sections = self.detector.sections();
        let section = &sections[sections.partition_point(|section| section.layers().end <= layer)];
        let [_, rows, columns] = section.volume;
        let owner = if sections.len() > 1 { &section.name } else { "detector" };
        let column = self.counted_from_zero(Field::Column, column, columns, owner)?;
        let row = self.counted_from_zero(Field::Row, row, rows, owner)?;
        let centre = section.segmentation.centre([layer - section.first_layer, row, column]);
        if centre[0].is_nan() {
            refuse!("the table of cells has no cell {:?}. Give the hits by their cell IDs", [layer, row, column]);
        }
        Ok(centre)
    }

    /// The centre of the cell that the detector's table lists with this ID.
    pub fn centre_of_id(&self, (column, at): Stored) -> Result<[f64; 3]> {
        let name = &column.name;
        let id = match &column.values {
            Values::Integers(ids) => ids[at],
            Values::Floats(ids) => whole(ids[at])
                .map_err(|_| invalid!("column {name:?} holds {:?}. Store the cell IDs as integers", ids[at]))?,
            Values::Texts(ids) => refuse!("column {name:?} holds {:?}, not a cell ID", ids[at]),
        };
        self.detector.index_of_id(id).map(|index| self.detector.centre(index)).ok_or_else(|| {
            invalid!(
                "column {name:?} gives the cell ID {}, which {} does not list. Add that cell to its table, or give the \
                 right «detector»",
                id.cast_unsigned(),
                self.detector.name()
            )
        })
    }

    /// `owner` is what has `count` of them.
    #[inline(always)]
    fn counted_from_zero(&self, field: Field, stored: Option<Stored>, count: usize, owner: &str) -> Result<usize> {
        let Some((column, at)) = stored else { return Ok(0) };
        let Some(index) = column.values.number(at) else {
            refuse!("column {:?} holds text, not a {field}", column.name)
        };
        let first = match self.first_cells[field as usize - Field::Column as usize] {
            FirstCell::At(first) => first,
            FirstCell::BeforeMiddle => -(count as i64 / 2),
        };
        let from_first = index - first as f64;
        let place = from_first as u32;
        if f64::from(place) == from_first && (place as usize) < count {
            return Ok(place as usize);
        }
        Err(out_of_range(field, &column.name, index, first..=first + count as i64 - 1, owner))
    }
}

#[cold]
fn out_of_range(field: Field, column: &str, index: f64, range: RangeInclusive<i64>, owner: &str) -> Error {
    let (first, last) = range.into_inner();
    let fix = if first == 0 && index == (last + 1) as f64 {
        "If the file counts from 1, add «first_index=1»".to_owned()
    } else {
        format!("If the file counts from another number, give it with «first_index={field}=NUMBER»")
    };
    invalid!(
        "column {column:?} gives the {field} {index}, but the {owner}'s {field}s count from {first} to {last}. {fix}. \
         Otherwise give the right «detector»"
    )
}

/// Whether the detector has a table of cells with their IDs.
pub fn lists_ids(detector: &Detector) -> bool {
    detector.sections().iter().any(|section| !section.segmentation.ids().is_empty())
}
