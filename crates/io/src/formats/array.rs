//! The columns of an array whose rows all have the same size, as in NumPy, HDF5 and ROOT's simplest branches.

use caloscope_core::Result;

use super::{element::Element, format::BLOCK_VALUES, zipper::ColumnStream};
use crate::{Form, Heading, column::Column, limits::piece, refusals::damaged};

/// Rows with many columns are read at most about this many bytes at a time.
const BLOCK_BYTES: usize = 8 * BLOCK_VALUES;

/// The type of an array's items.
pub enum ItemType {
    Plain(Element),
    /// An array within an item, with the lengths of its axes.
    Array(Vec<u64>, Box<ItemType>),
    Record(Vec<RecordMember>),
    /// One that caloscope does not read.
    Other,
}

pub struct RecordMember {
    pub name: String,
    /// In bytes from the start of the record.
    pub offset: u64,
    pub item_type: ItemType,
}

/// Where a column lies in each row of an array.
#[derive(Clone)]
pub struct ArrayColumn {
    name: String,
    /// `None` for a type that caloscope does not read.
    element: Option<Element>,
    /// In bytes from the start of the row.
    offset: u64,
    axes: Vec<u64>,
}

impl ArrayColumn {
    /// The columns of an array whose rows have these axes. A record gives one for each member, and a row of three
    /// numbers is also an x, a y and a z.
    pub fn list(name: &str, axes: &[u64], item_type: &ItemType) -> Vec<Self> {
        let axes = if axes == [1] { &[] } else { axes };
        let whole_row = |element| Self { name: name.to_owned(), element, offset: 0, axes: axes.to_vec() };
        match item_type {
            &ItemType::Plain(element) => {
                let mut columns = vec![whole_row(Some(element))];
                if axes == [3] {
                    columns.extend(["x", "y", "z"].into_iter().enumerate().map(|(index, axis)| Self {
                        name: member_name(name, axis),
                        element: Some(element),
                        offset: (index * element.size()) as u64,
                        axes: Vec::new(),
                    }));
                }
                columns
            }
            ItemType::Array(inner_axes, inner_type) => Self::list(name, &[axes, inner_axes].concat(), inner_type),
            ItemType::Record(members) if axes.is_empty() => {
                let mut columns = Vec::new();
                for member in members {
                    for column in Self::list(&member_name(name, &member.name), &[], &member.item_type) {
                        columns.push(Self { offset: column.offset.saturating_add(member.offset), ..column });
                    }
                }
                columns
            }
            ItemType::Record(_) | ItemType::Other => vec![whole_row(None)],
        }
    }

    pub fn heading(&self, rows: u64) -> Heading {
        let form = if self.element.is_some() { Form::of_axes(&self.axes) } else { Form::Other };
        Heading { name: self.name.clone(), form, rows: Some(rows) }
    }

    /// `read_rows` gives the next rows of `row_size` bytes each, up to as many as it is asked for, and none at the end.
    pub fn stream(
        self,
        row_size: u64,
        mut read_rows: impl FnMut(u64) -> Result<Vec<u8>> + Send + 'static,
    ) -> Result<ColumnStream> {
        let row_size = piece("a row", row_size)?;
        let element = self.element.ok_or_else(|| damaged("a type is unknown"))?;
        let values_per_row = product(&self.axes);
        let size = values_per_row.saturating_mul(element.size() as u64);
        if size == 0 || self.offset.saturating_add(size) > row_size as u64 {
            return Err(damaged("an array's rows have no room for their values"));
        }
        let place = self.offset as usize..(self.offset + size) as usize;
        let rows_per_read = (BLOCK_VALUES / values_per_row as usize).min(BLOCK_BYTES / row_size).max(1);
        Ok(Box::new(move || {
            let mut bytes = read_rows(rows_per_read as u64)?;
            let rows = bytes.len() / row_size;
            if place.len() < row_size {
                bytes = bytes.chunks_exact(row_size).map(|row| &row[place.clone()]).collect::<Vec<_>>().concat();
            }
            let values = element.decode(&bytes[..rows * place.len()])?;
            Ok((rows > 0).then(|| match self.axes[..] {
                [] => Column::of_singles("", values),
                _ => Column::of_lists("", vec![values_per_row as usize; rows], values),
            }))
        }))
    }
}

/// Hands out an array's rows in any number, where they are best read `window_rows` at a time.
/// `read_window` gets the first row and the number of rows.
pub fn buffered_rows(
    rows: u64,
    row_size: u64,
    window_rows: u64,
    mut read_window: impl FnMut(u64, u64) -> Result<Vec<u8>> + Send,
) -> impl FnMut(u64) -> Result<Vec<u8>> + Send {
    let mut next_row = 0;
    let mut window = Vec::new();
    let mut bytes_taken = 0;
    move |rows_wanted| {
        if bytes_taken == window.len() && next_row < rows {
            let length = window_rows.clamp(1, rows - next_row);
            // The old window is freed first, so that two are never held.
            window = Vec::new();
            bytes_taken = 0;
            window = read_window(next_row, length)?;
            next_row += length;
        }
        let start = bytes_taken;
        bytes_taken = window.len().min(start + (rows_wanted * row_size) as usize);
        Ok(window[start..bytes_taken].to_vec())
    }
}

/// The full name of a member of a record. The record may have no name.
pub fn member_name(record: &str, member: &str) -> String {
    if record.is_empty() { member.to_owned() } else { format!("{record}.{member}") }
}

/// The number of values in an array with these axes. It cannot overflow, since a damaged file may declare any.
pub fn product(axes: &[u64]) -> u64 {
    axes.iter().fold(1, |product, &length| product.saturating_mul(length))
}
