//! Drops the entries that only fill an event's hits, or its true photons, up to a common length.

use crate::{
    Field,
    column::{Block, Column, Shape},
};

/// With either sign, these mark a missing value by convention.
const MARKERS: [f64; 4] = [999.0, 9999.0, 99_999.0, 999_999.0];

/// Recognises the padding in one group of columns.
pub struct Padding {
    energy: Field,
    /// It loses the same entries, but has no say in which.
    time: Field,
    /// The fields that may say where an entry is.
    places: &'static [Field],
    /// The field that may say how many entries of a row are real.
    count: Option<Field>,
    /// Whether the file's format gives every row the same length.
    is_fixed_width: bool,
    /// The energy of the file's padding, once a row has shown it by ending in two equal entries without a real energy.
    filler: Option<f64>,
}

/// The columns of a block that make up its hits or its photons.
struct Entries<'a> {
    energy: Option<&'a Column>,
    places: Vec<&'a Column>,
}

impl Padding {
    pub fn of_hits(is_fixed_width: bool) -> Self {
        let places = &[Field::X, Field::Y, Field::Z, Field::Column, Field::Row, Field::Layer, Field::CellId];
        let count = is_fixed_width.then_some(Field::HitCount);
        Self { energy: Field::Energy, time: Field::Time, places, count, is_fixed_width, filler: None }
    }

    pub fn of_photons(is_fixed_width: bool) -> Self {
        let places = &[Field::TrueX, Field::TrueY];
        Self { energy: Field::TrueEnergy, time: Field::TrueTime, places, count: None, is_fixed_width, filler: None }
    }

    pub fn remove(&mut self, block: &mut Block) {
        let places = self.places.iter().filter_map(|field| block.get(field)).collect();
        let entries = Entries { energy: block.get(&self.energy), places };
        let Some(first) = entries.columns().next() else { return };
        let counts = self.count.and_then(|field| block.get(&field));
        let is_plain = |energy: &Column| energy.values.all_numbers(|energy| energy > 0.0 && !is_marker(energy));
        if counts.is_none() && entries.energy.is_some_and(is_plain) {
            return;
        }
        let rows = 0..first.rows.len();
        if self.filler.is_none() && first.shape == Shape::List {
            self.filler = rows.clone().find_map(|row| entries.filler_of(row));
        }
        // A row whose lists differ in length stays as it is, so that it is refused for that.
        let mut padding: Vec<Vec<bool>> = vec![Vec::new(); rows.len()];
        for (row, length) in rows.filter_map(|row| Some((row, entries.length(row)?))) {
            let counted = counts.and_then(|counts| counts.number(row, 0)).map_or(length, |count| count as usize);
            let is_filler = |&item: &usize| entries.energy(row, item).zip(self.filler).is_some_and(|(a, b)| same(a, b));
            let real = counted.min(length - (0..length).rev().take_while(is_filler).count());
            let is_padding = |item| item >= real || self.is_padding(&entries, row, item);
            if (0..length).any(is_padding) {
                padding[row] = (0..length).map(is_padding).collect();
            }
        }
        if padding.iter().all(Vec::is_empty) {
            return;
        }
        for (field, column) in block {
            if [self.energy, self.time].contains(field) || self.places.contains(field) {
                *column = column.filtered(|row, item| padding[row].get(item) != Some(&true));
            }
        }
    }

    fn is_padding(&self, entries: &Entries, row: usize, item: usize) -> bool {
        let place = || entries.common_place(row, item);
        match entries.energy(row, item) {
            None => place().is_some_and(|place| place.is_nan() || is_marker(place)),
            Some(energy) if !is_blank(energy) => false,
            Some(energy) if energy < 0.0 && is_marker(energy) => true,
            Some(0.0) => self.is_fixed_width || place().is_some_and(is_blank),
            Some(energy) if energy.is_nan() && self.is_fixed_width => place().is_some_and(is_blank),
            Some(energy) => place().is_some_and(|place| same(place, energy)),
        }
    }
}

impl<'a> Entries<'a> {
    fn columns(&self) -> impl Iterator<Item = &'a Column> {
        self.energy.into_iter().chain(self.places.iter().copied())
    }

    fn energy(&self, row: usize, item: usize) -> Option<f64> {
        self.energy?.number(row, item)
    }

    /// How many entries a row has, if all columns agree on that.
    fn length(&self, row: usize) -> Option<usize> {
        let length = self.columns().next()?.count(row);
        self.columns().all(|column| column.count(row) == length).then_some(length)
    }

    /// The value of an entry's coordinates, if they all have the same.
    fn common_place(&self, row: usize, item: usize) -> Option<f64> {
        let first = self.places.first()?.number(row, item)?;
        self.places.iter().all(|column| column.number(row, item).is_some_and(|own| same(own, first))).then_some(first)
    }

    /// The energy of a row's last two entries, if they are equal in everything and it is negative or NaN.
    fn filler_of(&self, row: usize) -> Option<f64> {
        let last = self.length(row)?.checked_sub(1).filter(|&last| last > 0)?;
        let energy = self.energy(row, last).filter(|energy| *energy < 0.0 || energy.is_nan())?;
        let repeats = |column: &Column| {
            column.number(row, last - 1).zip(column.number(row, last)).is_some_and(|(a, b)| same(a, b))
        };
        self.columns().all(repeats).then_some(energy)
    }
}

fn is_marker(value: f64) -> bool {
    MARKERS.contains(&value.abs())
}

/// Whether programs write this value where they have none.
fn is_blank(value: f64) -> bool {
    value == 0.0 || value == -1.0 || value.is_nan() || is_marker(value)
}

fn same(first: f64, second: f64) -> bool {
    first == second || first.is_nan() && second.is_nan()
}
