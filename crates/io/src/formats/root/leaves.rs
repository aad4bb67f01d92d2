//! How the values of a leaf lie in the bytes of an entry.

use std::sync::Arc;

use caloscope_core::Result;
use hep_root::cursor::Cursor;

use super::file::failure;
use crate::{
    column::{Column, Values},
    formats::{damaged, element::Element},
    limits::{MAX_HITS, too_many_hits},
};

#[derive(Clone, Copy)]
pub enum Member {
    Number(Element),
    /// As many numbers as the member at this place says. Without one, another branch counts them.
    Counted(Element, Option<usize>),
    /// A size, a version and a length, and then the numbers.
    Vector(Element),
    Text,
}

/// One of the members that follow each other in an entry. Most branches have only one.
#[derive(Clone)]
pub struct Leaf {
    pub members: Arc<[Member]>,
    pub place: usize,
}

impl Leaf {
    pub fn decode(&self, entries: &[&[u8]]) -> Result<Column> {
        let (mut own, mut found) = (Vec::with_capacity(entries.len()), Vec::new());
        for entry in entries {
            let mut cursor = Cursor::new(entry, 0);
            found.clear();
            for member in self.members.iter() {
                found.push(member.take(&mut cursor, &found)?);
            }
            if !cursor.at_end() {
                return Err(damaged("an entry has not the size of its values"));
            }
            own.push(found[self.place]);
        }
        Ok(match self.members[self.place] {
            Member::Number(element) => Column::of_singles("", element.decode_all(&own)?),
            Member::Counted(element, _) | Member::Vector(element) => {
                Column::of_lists("", own.iter().map(|list| list.len() / element.size()), element.decode_all(&own)?)
            }
            Member::Text => Column::of_singles(
                "",
                Values::Texts(own.iter().map(|text| String::from_utf8_lossy(text).into()).collect()),
            ),
        })
    }
}

impl Member {
    /// The bytes of its values, given those of the members before it.
    fn take<'a>(self, cursor: &mut Cursor<'a>, earlier: &[&[u8]]) -> Result<&'a [u8]> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte));
        let (count, size) = match self {
            Self::Number(element) => (1, element.size()),
            Self::Counted(element, Some(counter)) => (number(earlier[counter]), element.size()),
            Self::Counted(element, None) => (cursor.remaining() / element.size(), element.size()),
            Self::Vector(element) => (number(&cursor.bytes(10).map_err(failure)?[6..]), element.size()),
            // Older writers store nothing for an empty text.
            Self::Text if cursor.at_end() => (0, 1),
            Self::Text => match cursor.u8().map_err(failure)? {
                255 => (cursor.u32().map_err(failure)? as usize, 1),
                length => (length.into(), 1),
            },
        };
        if count > MAX_HITS {
            return Err(too_many_hits());
        }
        cursor.bytes(count * size).map_err(failure)
    }
}
