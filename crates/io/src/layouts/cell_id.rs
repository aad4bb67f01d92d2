//! Cell IDs whose bits hold a cell's indices, as DD4hep, EDM4hep and LCIO have them.

use std::str::FromStr;

use caloscope_core::{Context, Error, Result, choices, invalid, refuse};
use serde::Deserialize;

use crate::{
    ColumnNames, Field,
    column::{Block, Column, Values, whole},
};

/// The names of the bit fields that are the column, the row and the layer without «columns».
const USUAL_NAMES: [&[&str]; 3] = [&["x", "column", "col", "i"], &["y", "row", "j"], &["layer", "k"]];

/// The bit fields of an ID, typed as `system:8,layer:8,x:32:-16,y:-16`.
///
/// Each has its name, perhaps its first bit, and its width, which is negative if the field is signed.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct CellIdEncoding(Vec<BitField>);

#[derive(Clone, Debug, PartialEq)]
struct BitField {
    name: String,
    first_bit: u32,
    width: u32,
    is_signed: bool,
}

impl BitField {
    fn end(&self) -> u32 {
        self.first_bit + self.width
    }

    fn value(&self, id: i64) -> i64 {
        // With the field in the highest bits, a signed shift back extends its sign.
        let raised = id << (i64::BITS - self.end());
        let shift = i64::BITS - self.width;
        if self.is_signed { raised >> shift } else { (raised.cast_unsigned() >> shift).cast_signed() }
    }
}

impl FromStr for CellIdEncoding {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let mut fields: Vec<BitField> = Vec::new();
        for part in text.split(',') {
            let malformed = || invalid!("{part:?} is not a bit field such as layer:8, x:-16 or x:32:-16");
            let (name, first_bit, width) = match part.split(':').map(str::trim).collect::<Vec<_>>()[..] {
                [name, width] => (name, fields.last().map_or(0, BitField::end), width),
                [name, first_bit, width] => (name, first_bit.parse::<u8>().map_err(|_| malformed())?.into(), width),
                _ => return Err(malformed()),
            };
            let width = width.parse::<i8>().ok().filter(|&width| width != 0).ok_or_else(malformed)?;
            let field =
                BitField { name: name.to_owned(), first_bit, width: width.unsigned_abs().into(), is_signed: width < 0 };
            if field.end() > i64::BITS {
                refuse!("the bit field {name:?} ends at bit {}, but an ID has 64", field.end());
            }
            let clashes = |other: &&BitField| {
                other.name.eq_ignore_ascii_case(name) || other.first_bit < field.end() && first_bit < other.end()
            };
            if let Some(other) = fields.iter().find(clashes) {
                refuse!("the bit fields {:?} and {name:?} share their name or some bits", other.name);
            }
            fields.push(field);
        }
        Ok(Self(fields))
    }
}

impl TryFrom<String> for CellIdEncoding {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The bit fields that are a cell's column, row and layer. A detector of one layer needs no third.
#[derive(Clone)]
pub struct CellIdDecoder(Vec<(Field, BitField)>);

impl CellIdDecoder {
    pub fn new(encoding: &CellIdEncoding, names: &ColumnNames, layers: usize) -> Result<Self> {
        let known = || encoding.0.iter().map(|bits| bits.name.as_str());
        let named = |name: &str| encoding.0.iter().find(|bits| bits.name.eq_ignore_ascii_case(name)).cloned();
        let mut indices = Vec::new();
        for (field, usual) in Field::OF_CELL.into_iter().zip(USUAL_NAMES) {
            let own_name = names.get(field).filter(|name| !name.is_empty());
            match (own_name.map_or_else(|| usual.iter().copied().find_map(named), named), own_name) {
                (Some(bits), _) => indices.push((field, bits)),
                (None, Some(name)) => refuse!("«cell_id» has no bit field {name:?}. {}", choices(name, known())),
                (None, None) if field == Field::Layer && layers == 1 => {}
                (None, None) => refuse!(
                    "«cell_id» has no bit field {:?}. Say which of {} is the {field}, with «columns={field}=NAME»",
                    usual[0],
                    known().collect::<Vec<_>>().join(", ")
                ),
            }
        }
        Ok(Self(indices))
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().map(|&(field, _)| field)
    }

    pub fn is_signed(&self, index: Field) -> bool {
        self.0.iter().any(|(field, bits)| *field == index && bits.is_signed)
    }

    /// Replaces the block's IDs by their indices.
    pub fn decode(&self, block: &mut Block) -> Result<()> {
        let Some(column) = block.remove(&Field::CellId) else { return Ok(()) };
        let Column { name, shape, values, rows, .. } = column;
        let ids =
            match values {
                Values::Integers(ids) => ids,
                Values::Floats(ids) => ids.into_iter().map(whole).collect::<Result<_>>().at(format_args!(
                    "column {name:?} must hold the cell IDs as integers, since floats lose their bits"
                ))?,
                Values::Texts(_) => refuse!("column {name:?} holds text, not cell IDs. Check «columns=cell_id=NAME»"),
            };
        for (field, bits) in &self.0 {
            let values = Values::Integers(ids.iter().map(|&id| bits.value(id)).collect());
            block.insert(*field, Column { rows: rows.clone(), ..Column::new(&name, shape, values) });
        }
        Ok(())
    }
}
