//! Arrays that a program holds, read as a file's table is. They are copied only a block at a time.

use std::{collections::BTreeMap, fmt, ops::Range, sync::Arc};

use caloscope_core::{Context, Result, invalid, refuse};
use npyz::DType;

use super::{
    array::{ArrayColumn, ItemType, product},
    element::Element,
    format::{BLOCK_EVENTS, BLOCK_VALUES, OpenedFile},
    numpy::item_type,
    zipper::{ColumnStream, ColumnZipper},
};
use crate::{
    Form, Header, Heading, Shape, Table,
    column::Column,
    limits::{MAX_HITS, too_many_hits},
};

/// Gives the bytes of these entries along an array's first axis, in C's order.
pub type ReadBytes = Box<dyn Fn(Range<usize>) -> Result<Vec<u8>> + Send + Sync>;

pub struct MemoryColumn {
    pub name: String,
    /// The type of its values as NumPy spells it, such as `<f4`. Any other text stands for objects that are not read.
    pub type_code: String,
    /// The lengths of the array's axes.
    pub shape: Vec<u64>,
    pub read: ReadBytes,
    /// With them, the array holds the values of all rows end to end. Without, each of its entries is a row.
    pub counts: Option<RowCounts>,
}

pub struct RowCounts {
    pub shape: Shape,
    /// How many values each row has. A negative number marks a row that is unknown.
    pub counts: Vec<i64>,
}

pub struct MemoryTable {
    /// Stands for it in messages, as a file's path does.
    pub(crate) name: String,
    header: Header,
    table: Table,
    /// What gives each of the table's columns.
    parts: Vec<Part>,
}

#[derive(Clone)]
enum Part {
    Array(Arc<MemoryColumn>, ArrayColumn),
    Counted(Arc<MemoryColumn>, Option<Element>),
}

impl MemoryTable {
    /// `entries` are those of a file's header, such as `caloscope.detector`.
    pub fn new(name: &str, columns: Vec<MemoryColumn>, entries: &BTreeMap<String, String>) -> Result<Self> {
        let header = Header::from_entries(|key| Ok(entries.get(key).cloned())).at(name)?;
        let mut table = Table { name: String::new(), columns: Vec::new() };
        let mut parts = Vec::new();
        for column in columns.into_iter().map(Arc::new) {
            let item_type = column.item_type();
            let Some((&entries, axes)) = column.shape.split_first() else {
                refuse!("{name}: column {:?} is a lone value. Give it one for each row", column.name)
            };
            let Some(RowCounts { shape, counts }) = &column.counts else {
                for part in ArrayColumn::list(&column.name, axes, &item_type) {
                    table.columns.push(part.heading(entries));
                    parts.push(Part::Array(column.clone(), part));
                }
                continue;
            };
            let element = match item_type {
                ItemType::Plain(element) if axes.is_empty() => Some(element),
                _ => None,
            };
            let form = match (element, shape) {
                (None, _) => Form::Other,
                (_, Shape::Single) => Form::Single,
                (_, Shape::List) => Form::List,
            };
            table.columns.push(Heading { name: column.name.clone(), form, rows: Some(counts.len() as u64) });
            parts.push(Part::Counted(column, element));
        }
        Ok(Self { name: name.to_owned(), header, table, parts })
    }

    pub(crate) fn open(&self) -> OpenedFile {
        let table = self.table.clone();
        let parts = self.parts.clone();
        let opened = OpenedFile::new(vec![table.clone()], move |_, selection| {
            ColumnZipper::start(&table, selection, |index| match parts[index].clone() {
                Part::Array(column, part) => array_stream(column, part),
                Part::Counted(column, element) => Ok(counted_stream(column, element.ok_or_else(not_numbers)?)),
            })
        });
        OpenedFile { header: self.header.clone(), ..opened }
    }
}

impl MemoryColumn {
    fn item_type(&self) -> ItemType {
        self.type_code.parse().map_or(ItemType::Other, |code| item_type(&DType::Plain(code)))
    }

    fn bytes(&self, entries: Range<usize>, entry_size: usize) -> Result<Vec<u8>> {
        let expected = entries.len() * entry_size;
        let bytes = (self.read)(entries)?;
        if bytes.len() != expected {
            refuse!("it has another size than it had at first. Leave it unchanged while it is read");
        }
        Ok(bytes)
    }
}

fn not_numbers() -> caloscope_core::Error {
    invalid!("it holds neither numbers, nor lists of numbers, nor text")
}

fn array_stream(column: Arc<MemoryColumn>, part: ArrayColumn) -> Result<ColumnStream> {
    let ItemType::Plain(element) = column.item_type() else { return Err(not_numbers()) };
    let row_size = product(&column.shape[1..]).saturating_mul(element.size() as u64);
    let mut next_row = 0;
    part.stream(row_size, move |rows_wanted| {
        let rows = next_row..(next_row + rows_wanted as usize).min(column.shape[0] as usize);
        next_row = rows.end;
        if rows.is_empty() { Ok(Vec::new()) } else { column.bytes(rows, row_size as usize) }
    })
}

fn counted_stream(column: Arc<MemoryColumn>, element: Element) -> ColumnStream {
    let mut next_row = 0;
    let mut next_value = 0;
    Box::new(move || {
        let Some(RowCounts { shape, counts }) = &column.counts else { return Ok(None) };
        let mut rows = Vec::new();
        let mut end = 0;
        for &count in counts[next_row..].iter().take(BLOCK_EVENTS) {
            let start = end;
            end += usize::try_from(count).unwrap_or(0);
            if end - start > MAX_HITS {
                return Err(too_many_hits());
            }
            rows.push((count >= 0).then_some(start..end));
            if end >= BLOCK_VALUES {
                break;
            }
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let values = element.decode(&column.bytes(next_value..next_value + end, element.size())?)?;
        next_row += rows.len();
        next_value += end;
        Ok(Some(Column { rows, ..Column::new("", *shape, values) }))
    })
}

impl fmt::Debug for MemoryTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MemoryTable").field(&self.name).finish()
    }
}
