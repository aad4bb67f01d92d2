//! Translates HDF5's types into ours.

use rust_hdf5::DatatypeMessage;

use crate::formats::{
    array::{ItemType, RecordMember},
    element::{ByteOrder, Element, ElementKind},
};

/// The bytes and the bits of the mantissa of IEEE 754's floats. HDF5 can describe others, such as bfloat16.
const IEEE_FLOATS: [(u32, u8); 3] = [(2, 10), (4, 23), (8, 52)];
/// HDF5's code for texts that are filled up with spaces.
const SPACE_PADDED: u8 = 2;

pub fn item_type(datatype: &DatatypeMessage) -> ItemType {
    match datatype {
        &DatatypeMessage::FloatingPoint { size, byte_order, mantissa_size, .. }
            if IEEE_FLOATS.contains(&(size, mantissa_size)) =>
        {
            plain(ElementKind::Float, size, byte_order)
        }
        &DatatypeMessage::FixedPoint { size, byte_order, signed, bit_precision, .. }
            if u64::from(bit_precision) == 8 * u64::from(size) =>
        {
            plain(if signed { ElementKind::Signed } else { ElementKind::Unsigned }, size, byte_order)
        }
        &DatatypeMessage::FixedString { size, padding, .. } => {
            let kind = if padding == SPACE_PADDED { ElementKind::SpacePaddedText } else { ElementKind::Text };
            plain(kind, size, rust_hdf5::ByteOrder::LittleEndian)
        }
        DatatypeMessage::Enum { base, .. } => item_type(base),
        DatatypeMessage::Array { dims, base } => {
            ItemType::Array(dims.iter().copied().map(u64::from).collect(), Box::new(item_type(base)))
        }
        DatatypeMessage::Compound { members, .. } => {
            let members = members.iter().map(|member| RecordMember {
                name: member.name.clone(),
                offset: member.offset.into(),
                item_type: item_type(&member.datatype),
            });
            ItemType::Record(members.collect())
        }
        _ => ItemType::Other,
    }
}

fn plain(kind: ElementKind, size: u32, order: rust_hdf5::ByteOrder) -> ItemType {
    let order = if order == rust_hdf5::ByteOrder::BigEndian { ByteOrder::Big } else { ByteOrder::Little };
    Element::new(kind, size as usize, order).map_or(ItemType::Other, ItemType::Plain)
}
