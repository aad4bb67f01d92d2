//! Decodes entries that differ in size: lists and texts.

use std::sync::Arc;

use caloscope_core::Result;
use hep_root::cursor::Cursor;

use crate::{
    Form,
    column::{Column, Values},
    formats::{element::Element, root::file::to_error},
    limits::{MAX_HITS, too_many_hits},
    refusals::damaged,
};

/// An object within an entry begins with its size and its class's version.
const OBJECT_HEADER_SIZE: usize = 6;
/// In place of a text's length in one byte, this announces one in four.
const LONG_TEXT: u8 = 255;

/// How the values of one leaf lie in an entry.
#[derive(Clone, Copy)]
pub enum LeafCoding {
    Number(Element),
    /// Numbers up to the end of the entry.
    Array(Element),
    /// As many numbers as the earlier leaf with this index says.
    CountedArray(Element, usize),
    /// A class's pointer to an array: a byte that says whether it is null, and then numbers up to the end of the entry.
    PointedArray(Element),
    /// A `std::vector` or an `RVec`: an object's header, a length, and the numbers.
    Vector(Element),
    Text,
    /// A `std::string` that is a member of a class, and so has an object's header.
    MemberText,
}

/// One of the leaves that follow each other in every entry of a branch. Most branches have only one.
#[derive(Clone)]
pub struct VaryingColumn {
    pub leaves: Arc<[LeafCoding]>,
    pub index: usize,
}

impl VaryingColumn {
    pub fn form(&self) -> Form {
        match self.leaves[self.index] {
            LeafCoding::Number(_) | LeafCoding::Text | LeafCoding::MemberText => Form::Single,
            _ => Form::List,
        }
    }

    /// The bytes of an entry that is one array of this length. Gives 0 for other entries, which no counter measures.
    pub fn entry_size(&self, length: usize) -> usize {
        match *self.leaves {
            [LeafCoding::Array(element)] => length.saturating_mul(element.size()),
            [LeafCoding::PointedArray(element)] => length.saturating_mul(element.size()).saturating_add(1),
            _ => 0,
        }
    }

    pub fn decode(&self, entries: &[&[u8]]) -> Result<Column> {
        let mut rows = Vec::with_capacity(entries.len());
        let mut leaf_bytes = Vec::new();
        for entry in entries {
            let mut cursor = Cursor::new(entry, 0);
            leaf_bytes.clear();
            for leaf in self.leaves.iter() {
                let (count, size) = leaf.parse_length(&mut cursor, &leaf_bytes).map_err(to_error)?;
                if count > MAX_HITS {
                    return Err(too_many_hits());
                }
                leaf_bytes.push(cursor.bytes(count * size).map_err(to_error)?);
            }
            if !cursor.at_end() {
                return Err(damaged("an entry does not have the size of its values"));
            }
            rows.push(leaf_bytes[self.index]);
        }
        Ok(match self.leaves[self.index] {
            LeafCoding::Number(element) => Column::of_singles("", element.decode_all(&rows)?),
            LeafCoding::Array(element)
            | LeafCoding::CountedArray(element, _)
            | LeafCoding::PointedArray(element)
            | LeafCoding::Vector(element) => {
                Column::of_lists("", rows.iter().map(|row| row.len() / element.size()), element.decode_all(&rows)?)
            }
            LeafCoding::Text | LeafCoding::MemberText => {
                let texts = rows.iter().map(|text| String::from_utf8_lossy(text).into_owned());
                Column::of_singles("", Values::Texts(texts.collect()))
            }
        })
    }
}

impl LeafCoding {
    /// Moves to the leaf's first value, and gives the number of its values and the bytes of each.
    fn parse_length(self, cursor: &mut Cursor, earlier_leaves: &[&[u8]]) -> hep_root::Result<(usize, usize)> {
        Ok(match self {
            Self::Number(element) => (1, element.size()),
            Self::Array(element) => (cursor.remaining() / element.size(), element.size()),
            Self::CountedArray(element, counter) => (big_endian(earlier_leaves[counter]), element.size()),
            Self::PointedArray(element) => {
                cursor.skip(1)?;
                (cursor.remaining() / element.size(), element.size())
            }
            Self::Vector(element) => {
                cursor.skip(OBJECT_HEADER_SIZE)?;
                (cursor.u32()? as usize, element.size())
            }
            Self::Text => (parse_text_length(cursor)?, 1),
            Self::MemberText => {
                cursor.skip(OBJECT_HEADER_SIZE)?;
                (parse_text_length(cursor)?, 1)
            }
        })
    }
}

fn parse_text_length(cursor: &mut Cursor) -> hep_root::Result<usize> {
    // Older writers store nothing for an empty text.
    if cursor.at_end() {
        return Ok(0);
    }
    Ok(match cursor.u8()? {
        LONG_TEXT => cursor.u32()? as usize,
        length => length.into(),
    })
}

/// An unsigned integer of any size.
pub fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
