//! The tree of fields, and which columns make up each of its leaves.

use caloscope_core::Result;

use super::{coding::ColumnCoding, frames::Frame};
use crate::Form;

/// Fields lie at most this deep.
const MAX_DEPTH: usize = 32;

/// The roles of fields that caloscope reads. The others are variants and objects in ROOT's older format.
const PLAIN: u64 = 0;
const COLLECTION: u64 = 1;
const RECORD: u64 = 2;

/// A field's flag.
const IS_FIXED_ARRAY: u64 = 1;
/// A column's flags.
const WAS_ADDED_LATE: u64 = 1;
const HAS_RANGE: u64 = 2;

#[derive(Default)]
pub struct Schema {
    fields: Vec<SchemaField>,
    /// `None` for a type that is unknown.
    columns: Vec<Option<StoredColumn>>,
}

struct SchemaField {
    name: String,
    /// Its own index if it has no parent.
    parent: usize,
    role: u64,
    /// For an array of fixed size.
    length: Option<u64>,
    columns: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct StoredColumn {
    /// Its index in each cluster.
    pub index: usize,
    pub coding: ColumnCoding,
    /// A column that was added late lacks this many numbers at its start, which count as zeros.
    /// `None` if another column held its field's values before.
    pub missing_numbers: Option<u64>,
}

/// A field of numbers or text, and how to read it. It may have several columns for the same numbers, packed in
/// different ways. Each cluster then uses one of them.
#[derive(Clone)]
pub struct LeafField {
    pub name: String,
    pub form: Form,
    /// The columns that say where each entry's list or text ends; empty if entries have one size.
    pub ends: Vec<StoredColumn>,
    pub values: Vec<StoredColumn>,
}

impl Schema {
    /// Adds the description in the header, or its extension in the footer.
    pub fn extend(&mut self, frame: &mut Frame) -> Result<()> {
        self.fields.extend(frame.list(parse_field)?);
        let mut owners = frame.list(|record| self.add_column(record))?;
        // A projected field borrows another's columns.
        owners.extend(frame.list(|mut alias| Ok((alias.number(4)? as usize, alias.number(4)? as usize)))?);
        for (column, field) in owners {
            if let Some(field) = self.fields.get_mut(field) {
                field.columns.push(column);
            }
        }
        Ok(())
    }

    /// Gives the indices of the column and of its field.
    fn add_column(&mut self, mut record: Frame) -> Result<(usize, usize)> {
        let column_type = record.number(2)?;
        let bits = record.number(2)?;
        let field = record.number(4)? as usize;
        let flags = record.number(2)?;
        let _representation = record.number(2)?;
        let first_number = if flags & WAS_ADDED_LATE != 0 { record.number(8)?.cast_signed() } else { 0 };
        let range = if flags & HAS_RANGE != 0 { [record.number(8)?, record.number(8)?] } else { [0; 2] };
        let index = self.columns.len();
        let coding = ColumnCoding::new(column_type, bits, range.map(f64::from_bits));
        let missing_numbers = u64::try_from(first_number).ok();
        self.columns.push(coding.map(|coding| StoredColumn { index, coding, missing_numbers }));
        Ok((index, field))
    }

    pub fn leaves(&self) -> impl Iterator<Item = LeafField> {
        let is_leaf = |&index: &usize| self.fields[index].role == PLAIN && !self.fields[index].columns.is_empty();
        (0..self.fields.len()).filter(is_leaf).map(|index| {
            let path = self.path_to(index);
            // The items of a list and the bases of a class have no names of their own.
            let names = path.iter().map(|field| &*field.name).filter(|name| *name != "_0" && !name.starts_with(':'));
            let name = names.collect::<Vec<_>>().join(".");
            let unread = LeafField { name: name.clone(), form: Form::Other, ends: Vec::new(), values: Vec::new() };
            self.readable_leaf(name, &path).unwrap_or(unread)
        })
    }

    /// The fields from the top down to this one.
    fn path_to(&self, index: usize) -> Vec<&SchemaField> {
        let parent = |&child: &usize| {
            Some(self.fields[child].parent).filter(|&parent| parent != child && parent < self.fields.len())
        };
        let upwards = std::iter::successors(Some(index), parent).take(MAX_DEPTH);
        let mut path: Vec<_> = upwards.map(|index| &self.fields[index]).collect();
        path.reverse();
        path
    }

    /// `None` for a leaf that caloscope does not read, such as one in a list of lists.
    fn readable_leaf(&self, name: String, path: &[&SchemaField]) -> Option<LeafField> {
        let mut lists = Vec::new();
        let mut values = Vec::new();
        for field in path {
            if ![PLAIN, COLLECTION, RECORD].contains(&field.role) {
                return None;
            }
            let columns: Vec<_> =
                field.columns.iter().map(|&index| *self.columns.get(index)?).collect::<Option<_>>()?;
            let (ends, own_values): (Vec<_>, Vec<_>) = columns.into_iter().partition(|column| column.coding.is_index);
            if !ends.is_empty() {
                lists.push((field.role, ends));
            }
            values = own_values;
        }
        if values.is_empty() || lists.len() > 1 {
            return None;
        }
        let axes: Vec<u64> = path.iter().filter_map(|field| field.length).collect();
        let Some((role, ends)) = lists.pop() else {
            return Some(LeafField { name, form: Form::of_axes(&axes), ends: Vec::new(), values });
        };
        // A plain field with ends is a text.
        let form = if role == PLAIN { Form::Single } else { Form::List };
        let is_whole = values.iter().all(|column| column.missing_numbers.unwrap_or(0) == 0);
        (axes.is_empty() && is_whole).then_some(LeafField { name, form, ends, values })
    }
}

fn parse_field(mut record: Frame) -> Result<SchemaField> {
    let _versions = record.number(8)?;
    let parent = record.number(4)? as usize;
    let role = record.number(2)?;
    let flags = record.number(2)?;
    let name = record.text()?;
    let _type = record.text()?;
    let _type_alias = record.text()?;
    let _description = record.text()?;
    let length = (flags & IS_FIXED_ARRAY != 0).then(|| record.number(8)).transpose()?;
    Ok(SchemaField { name, parent, role, length, columns: Vec::new() })
}
