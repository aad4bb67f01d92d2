//! The tree of fields, and which columns make up each of its leaves.

use caloscope_core::Result;

use super::{frames::Frame, pages::Coding};
use crate::Form;

/// Fields lie at most this deep.
const MAX_DEPTH: usize = 32;

const PLAIN: u64 = 0;
const COLLECTION: u64 = 1;
const RECORD: u64 = 2;

#[derive(Default)]
pub struct Schema {
    fields: Vec<Field>,
    /// `None` for a type that is unknown, or a column that was added after the first entries.
    codings: Vec<Option<Coding>>,
}

struct Field {
    name: String,
    parent: usize,
    role: u64,
    /// For an array of fixed size.
    length: Option<u64>,
    columns: Vec<usize>,
}

/// The columns that may hold the same values. Each cluster uses one.
pub type Representations = Vec<(usize, Coding)>;

/// A field of numbers or text, and how to read it.
#[derive(Clone)]
pub struct Leaf {
    pub name: String,
    pub form: Form,
    /// Where each entry's list or text ends; empty if entries have one size.
    pub ends: Representations,
    pub values: Representations,
}

impl Schema {
    /// Adds the description in the header, or its extension in the footer.
    pub fn extend(&mut self, frame: &mut Frame) -> Result<()> {
        self.fields.extend(frame.list(|mut record| {
            let (_versions, parent) = (record.number(8)?, record.number(4)? as usize);
            let (role, flags, name) = (record.number(2)?, record.number(2)?, record.text()?);
            let (_type, _alias, _description) = (record.text()?, record.text()?, record.text()?);
            let length = (flags & 1 != 0).then(|| record.number(8)).transpose()?;
            Ok(Field { name, parent, role, length, columns: Vec::new() })
        })?);
        let mut owners = frame.list(|mut record| {
            let (kind, bits, field) = (record.number(2)?, record.number(2)?, record.number(4)?);
            let (flags, _representation) = (record.number(2)?, record.number(2)?);
            let first = if flags & 1 != 0 { record.number(8)?.cast_signed() } else { 0 };
            let range = if flags & 2 != 0 { [record.number(8)?, record.number(8)?] } else { [0; 2] };
            self.codings.push(Coding::new(kind, bits, range.map(f64::from_bits)).filter(|_| first <= 0));
            Ok((self.codings.len() - 1, field))
        })?;
        // A projected field borrows another's columns.
        owners.extend(frame.list(|mut alias| Ok((alias.number(4)? as usize, alias.number(4)?)))?);
        for (column, field) in owners {
            self.fields.get_mut(field as usize).into_iter().for_each(|field| field.columns.push(column));
        }
        Ok(())
    }

    pub fn leaves(&self) -> impl Iterator<Item = Leaf> {
        let is_leaf = |&at: &usize| self.fields[at].role == PLAIN && !self.fields[at].columns.is_empty();
        (0..self.fields.len()).filter(is_leaf).map(|at| {
            let parent =
                |&at: &usize| Some(self.fields[at].parent).filter(|&parent| parent != at && parent < self.fields.len());
            let mut path: Vec<&Field> =
                std::iter::successors(Some(at), parent).take(MAX_DEPTH).map(|at| &self.fields[at]).collect();
            path.reverse();
            // The items of a list and the bases of a class have no names of their own.
            let named = path.iter().map(|field| &*field.name).filter(|name| *name != "_0" && !name.starts_with(':'));
            let (form, ends, values) = self.layout(&path).unwrap_or((Form::Other, Vec::new(), Vec::new()));
            Leaf { name: named.collect::<Vec<_>>().join("."), form, ends, values }
        })
    }

    fn layout(&self, path: &[&Field]) -> Option<(Form, Representations, Representations)> {
        let (mut lists, mut values) = (Vec::new(), Vec::new());
        for field in path {
            let columns = field.columns.iter().map(|&at| Some((at, (*self.codings.get(at)?)?)));
            let ends: Representations;
            (ends, values) =
                columns.collect::<Option<Vec<_>>>()?.into_iter().partition(|(_, coding)| coding.is_index());
            lists.extend((!ends.is_empty()).then_some((field.role, ends)));
        }
        let axes: Vec<u64> = path.iter().filter_map(|field| field.length).collect();
        let is_known = path.iter().all(|field| [PLAIN, COLLECTION, RECORD].contains(&field.role));
        match (lists.pop(), is_known && lists.is_empty() && !values.is_empty()) {
            (None, true) => Some((Form::of_axes(&axes), Vec::new(), values)),
            // A plain field with ends is a text.
            (Some((role, ends)), true) if axes.is_empty() => {
                Some((if role == PLAIN { Form::Single } else { Form::List }, ends, values))
            }
            _ => None,
        }
    }
}
