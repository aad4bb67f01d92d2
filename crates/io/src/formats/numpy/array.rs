//! Streams the rows of one array, from a file of its own or from an archive.

use std::io::{BufRead, BufReader, Read, Take};

use caloscope_core::{Result, refuse};
use npyz::{DType, Endianness, NpyHeader, TypeChar};

use super::fortran::Fortran;
use crate::{
    formats::{
        abreast::Pieces,
        array::{Item, Part, product},
        damaged,
        element::{Element, Kind, Order},
    },
    limits::{MAX_LINE, piece},
};

pub struct Array {
    header: NpyHeader,
    /// What follows the header.
    bytes: Take<BufReader<Box<dyn Read + Send>>>,
}

impl Array {
    pub fn new(bytes: Box<dyn Read + Send>, size: u64) -> Result<Self> {
        let mut bytes = BufReader::new(bytes).take(size);
        // From version 2, a header's length has four bytes.
        if let &[_, _, _, _, _, _, 2..=255, _, a, b, c, d, ..] = bytes.fill_buf().map_err(damaged)?
            && u32::from_le_bytes([a, b, c, d]) as usize > MAX_LINE
        {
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

    pub fn parts(&self, name: &str) -> Vec<Part> {
        let dtype = self.header.dtype();
        Part::all(name, self.axes(), &if dtype.uses_pickled_array() { Item::Other } else { item(&dtype) })
    }

    pub fn is_of_records(&self) -> bool {
        matches!(self.header.dtype(), DType::Record(_))
    }

    pub fn pieces(self, part: Part) -> Result<Pieces> {
        let item_size = piece("an item", self.header.dtype().num_bytes().map_or(u64::MAX, |size| size as u64))?;
        let row_size = product(self.axes()).saturating_mul(item_size as u64);
        match self.rows().saturating_mul(row_size) {
            due if due > self.bytes.limit() => return Err(damaged("an array has fewer bytes than its shape declares")),
            due if due < self.bytes.limit() => {
                refuse!("more bytes follow the array. Save all events as one array, with one call of numpy.save")
            }
            _ => {}
        }
        let Self { header, mut bytes } = self;
        if header.order() == npyz::Order::Fortran && header.shape().len() > 1 {
            return part
                .pieces(row_size, Fortran::rows(Box::new(bytes.into_inner()), header.shape().to_vec(), item_size));
        }
        part.pieces(row_size, move |rows| {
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

fn item(dtype: &DType) -> Item {
    match dtype {
        DType::Plain(plain) => {
            let kind = match plain.type_char() {
                TypeChar::Float => Kind::Float,
                TypeChar::Int => Kind::Signed,
                TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
                TypeChar::ByteStr => Kind::Text,
                TypeChar::UnicodeStr => Kind::WideText,
                _ => return Item::Other,
            };
            let order = if plain.endianness() == Endianness::Big { Order::Big } else { Order::Little };
            Element::new(kind, plain.num_bytes().unwrap_or(0), order).map_or(Item::Other, Item::Plain)
        }
        DType::Array(length, inner) => Item::Array(vec![*length], Box::new(item(inner))),
        DType::Record(fields) => {
            let mut end = 0_u64;
            let member = |field: &npyz::Field| {
                let offset = end;
                end = end.saturating_add(field.dtype.num_bytes().unwrap_or(0) as u64);
                (field.name.clone(), offset, item(&field.dtype))
            };
            // Padding has no name.
            Item::Record(fields.iter().map(member).filter(|(name, ..)| !name.is_empty()).collect())
        }
    }
}
