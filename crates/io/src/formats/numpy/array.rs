//! Streams the rows of one array, from a file of its own or from an archive.

use std::io::{BufRead, BufReader, Read, Take};

use caloscope_core::{Result, refuse};
use npyz::{DType, Endianness, NpyHeader, TypeChar};

use super::fortran::FortranArray;
use crate::{
    formats::{
        array::{ArrayColumn, ItemType, RecordMember, product},
        element::{ByteOrder, Element, ElementKind},
        zipper::ColumnStream,
    },
    limits::{MAX_LINE, piece},
    refusals::damaged,
};

pub struct NpyArray {
    header: NpyHeader,
    /// What follows the header.
    bytes: Take<BufReader<Box<dyn Read + Send>>>,
}

impl NpyArray {
    pub fn new(bytes: Box<dyn Read + Send>, size: u64) -> Result<Self> {
        let mut bytes = BufReader::new(bytes).take(size);
        if declared_header_size(bytes.fill_buf().map_err(damaged)?).is_some_and(|size| size > MAX_LINE) {
            return Err(damaged(format_args!("its header is longer than the limit of {MAX_LINE} bytes")));
        }
        Ok(Self { header: NpyHeader::from_reader(&mut bytes).map_err(damaged)?, bytes })
    }

    /// A lone value counts as one row.
    pub fn rows(&self) -> u64 {
        self.header.shape().first().copied().unwrap_or(1)
    }

    fn axes(&self) -> &[u64] {
        self.header.shape().get(1..).unwrap_or_default()
    }

    pub fn columns(&self, name: &str) -> Vec<ArrayColumn> {
        let dtype = self.header.dtype();
        ArrayColumn::list(
            name,
            self.axes(),
            &if dtype.uses_pickled_array() { ItemType::Other } else { item_type(&dtype) },
        )
    }

    pub fn has_records(&self) -> bool {
        matches!(self.header.dtype(), DType::Record(_))
    }

    pub fn stream(self, column: ArrayColumn) -> Result<ColumnStream> {
        let item_size = piece("an item", self.header.dtype().num_bytes().map_or(u64::MAX, |size| size as u64))?;
        let row_size = product(self.axes()).saturating_mul(item_size as u64);
        match self.rows().saturating_mul(row_size) {
            declared if declared > self.bytes.limit() => {
                return Err(damaged("an array has fewer bytes than its shape declares"));
            }
            declared if declared < self.bytes.limit() => {
                refuse!("more bytes follow the array. Save all events as one array, with one call of numpy.save")
            }
            _ => {}
        }
        let Self { header, mut bytes } = self;
        if header.order() == npyz::Order::Fortran && header.shape().len() > 1 {
            let rows = FortranArray::rows(Box::new(bytes.into_inner()), header.shape().to_vec(), item_size);
            return column.stream(row_size, rows);
        }
        column.stream(row_size, move |rows| {
            let mut piece = vec![0; bytes.limit().min(rows * row_size) as usize];
            bytes.read_exact(&mut piece).map_err(damaged)?;
            // An archive compares its checksum when it is asked for more than there is.
            if bytes.limit() == 0 && !bytes.get_mut().fill_buf().map_err(damaged)?.is_empty() {
                return Err(damaged("an array has more bytes than its archive declares"));
            }
            Ok(piece)
        })
    }
}

/// `None` for version 1, whose headers are short. Later versions give the size in four bytes, after the first eight.
fn declared_header_size(start: &[u8]) -> Option<usize> {
    let major_version = *start.get(6)?;
    let size = u32::from_le_bytes(*start.get(8..)?.first_chunk()?);
    (major_version >= 2).then_some(size as usize)
}

pub fn item_type(dtype: &DType) -> ItemType {
    match dtype {
        DType::Plain(plain) => {
            let kind = match plain.type_char() {
                TypeChar::Float => ElementKind::Float,
                TypeChar::Int => ElementKind::Signed,
                TypeChar::Uint | TypeChar::Bool => ElementKind::Unsigned,
                TypeChar::ByteStr => ElementKind::Text,
                TypeChar::UnicodeStr => ElementKind::WideText,
                _ => return ItemType::Other,
            };
            let order = if plain.endianness() == Endianness::Big { ByteOrder::Big } else { ByteOrder::Little };
            Element::new(kind, plain.num_bytes().unwrap_or(0), order).map_or(ItemType::Other, ItemType::Plain)
        }
        DType::Array(length, inner) => ItemType::Array(vec![*length], Box::new(item_type(inner))),
        DType::Record(fields) => {
            let mut end = 0_u64;
            let member = |field: &npyz::Field| {
                let offset = end;
                end = end.saturating_add(field.dtype.num_bytes().unwrap_or(0) as u64);
                RecordMember { name: field.name.clone(), offset, item_type: item_type(&field.dtype) }
            };
            // Padding has no name.
            ItemType::Record(fields.iter().map(member).filter(|member| !member.name.is_empty()).collect())
        }
    }
}
