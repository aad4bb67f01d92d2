//! The columns of an array whose rows all have the same size, as in NumPy and HDF5.

use caloscope_core::Result;

use super::{BLOCK_VALUES, abreast::Pieces, damaged, element::Element};
use crate::{Form, Heading, column::Column, limits::piece};

/// The type of an array's items.
pub enum Item {
    Plain(Element),
    /// An array within an item, with the lengths of its axes.
    Array(Vec<u64>, Box<Item>),
    /// Each member's name, its offset in bytes and its type.
    Record(Vec<(String, u64, Item)>),
    Other,
}

/// Where a column lies in each row of an array.
#[derive(Clone)]
pub struct Part {
    name: String,
    element: Option<Element>,
    offset: u64,
    axes: Vec<u64>,
}

impl Part {
    /// The columns of an array whose rows have these axes. A record gives one for each member, and a row of three
    /// numbers is also an x, a y and a z.
    pub fn all(name: &str, axes: &[u64], item: &Item) -> Vec<Self> {
        let axes = if axes == [1] { &[] } else { axes };
        let whole = |element| Self { name: name.to_owned(), element, offset: 0, axes: axes.to_vec() };
        match item {
            Item::Plain(element) if axes == [3] => {
                let component = |(at, axis)| Self {
                    name: within(name, axis),
                    offset: (at * element.size()) as u64,
                    axes: Vec::new(),
                    ..whole(Some(*element))
                };
                [whole(Some(*element))]
                    .into_iter()
                    .chain(["x", "y", "z"].into_iter().enumerate().map(component))
                    .collect()
            }
            Item::Plain(element) => vec![whole(Some(*element))],
            Item::Array(inner, item) => Self::all(name, &[axes, inner].concat(), item),
            Item::Record(members) if axes.is_empty() => {
                let parts = members.iter().flat_map(|(member, offset, item)| {
                    let moved = |part: Self| Self { offset: part.offset.saturating_add(*offset), ..part };
                    Self::all(&within(name, member), &[], item).into_iter().map(moved)
                });
                parts.collect()
            }
            _ => vec![whole(None)],
        }
    }

    pub fn heading(&self, rows: u64) -> Heading {
        let form = if self.element.is_some() { Form::of_axes(&self.axes) } else { Form::Other };
        Heading { name: self.name.clone(), form, rows: Some(rows) }
    }

    /// `read` gives the next rows of `row_size` bytes each, about as many as it is asked for, and none at the end.
    pub fn pieces(
        self,
        row_size: u64,
        mut read: impl FnMut(u64) -> Result<Vec<u8>> + Send + 'static,
    ) -> Result<Pieces> {
        let row_size = piece("a row", row_size)?;
        let (element, count) = (self.element.ok_or_else(|| damaged("a type is unknown"))?, product(&self.axes));
        let size = count.saturating_mul(element.size() as u64);
        if size == 0 || self.offset.saturating_add(size) > row_size as u64 {
            return Err(damaged("an array's rows have no room for their values"));
        }
        let own = self.offset as usize..(self.offset + size) as usize;
        let wanted = (BLOCK_VALUES / count as usize).min(8 * BLOCK_VALUES / row_size).max(1);
        Ok(Box::new(move || {
            let mut bytes = read(wanted as u64)?;
            let rows = bytes.len() / row_size;
            if own.len() < row_size {
                bytes = bytes.chunks_exact(row_size).map(|row| &row[own.clone()]).collect::<Vec<_>>().concat();
            }
            let values = element.decode(&bytes[..rows * own.len()])?;
            Ok((rows > 0).then(|| match self.axes[..] {
                [] => Column::of_singles("", values),
                _ => Column::of_lists("", vec![count as usize; rows], values),
            }))
        }))
    }
}

/// Hands out rows as they are asked for, while `read` is asked for a `window` of them, by its start and length.
pub fn windowed(
    rows: u64,
    row_size: u64,
    window: u64,
    mut read: impl FnMut(u64, u64) -> Result<Vec<u8>> + Send,
) -> impl FnMut(u64) -> Result<Vec<u8>> + Send {
    let (mut next_row, mut bytes, mut taken) = (0, Vec::new(), 0);
    move |wanted| {
        if taken == bytes.len() && next_row < rows {
            let length = window.clamp(1, rows - next_row);
            bytes = Vec::new();
            (bytes, taken, next_row) = (read(next_row, length)?, 0, next_row + length);
        }
        let end = bytes.len().min(taken + (wanted * row_size) as usize);
        Ok(bytes[std::mem::replace(&mut taken, end)..end].to_vec())
    }
}

/// The name of a member of a record, which may have none of its own.
pub fn within(record: &str, member: &str) -> String {
    if record.is_empty() { member.to_owned() } else { format!("{record}.{member}") }
}

pub fn product(lengths: &[u64]) -> u64 {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length))
}
