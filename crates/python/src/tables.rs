//! Columns on their way from NumPy into the library, and back.

use std::{collections::BTreeMap, ops::Range, path::PathBuf};

use caloscope::{
    CollectedTable, Collector, Error, MemoryColumn, MemoryTable, Result, RowCounts, Shape, reading::Input,
};
use pyo3::{
    prelude::*,
    pybacked::PyBackedBytes,
    types::{PyByteArray, PySlice},
};

/// A path, or the package's `Table`.
#[derive(FromPyObject)]
pub enum FileOrTable {
    Table { name: String, columns: Vec<Column>, header: BTreeMap<String, String> },
    File(PathBuf),
}

/// The package's `Column`.
#[derive(FromPyObject)]
pub struct Column {
    name: String,
    values: Py<PyAny>,
    type_code: String,
    shape: Vec<u64>,
    /// Little-endian integers of 64 bits.
    counts: Option<PyBackedBytes>,
    is_list: bool,
}

/// Each column's name, type, whether it holds lists, its values and its rows' counts; and the header's entries.
pub type Buffers = (Vec<(String, &'static str, bool, Py<PyByteArray>, Py<PyByteArray>)>, Vec<(&'static str, String)>);

impl FileOrTable {
    pub fn into_input(self) -> Result<Input> {
        match self {
            Self::File(path) => Ok(Input::file(path)),
            Self::Table { name, columns, header } => {
                let columns = columns.into_iter().map(Column::into_memory_column).collect();
                MemoryTable::new(&name, columns, &header).map(Input::in_memory)
            }
        }
    }
}

impl Column {
    fn into_memory_column(self) -> MemoryColumn {
        let Self { name, values, type_code, shape, counts, is_list } = self;
        let counts = counts.map(|bytes| RowCounts {
            shape: if is_list { Shape::List } else { Shape::Single },
            counts: bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect(),
        });
        let read = move |entries| {
            Python::attach(|py| bytes_of(values.bind(py), entries).map_err(|error| Error::Invalid(error.to_string())))
        };
        MemoryColumn { name, type_code, shape, read: Box::new(read), counts }
    }
}

/// NumPy makes the copy, so that any strides will do and no pointer into the array is held.
fn bytes_of(array: &Bound<PyAny>, entries: Range<usize>) -> PyResult<Vec<u8>> {
    let part = array.get_item(PySlice::new(array.py(), entries.start as isize, entries.end as isize, 1))?;
    Ok(part.call_method0("tobytes")?.extract::<PyBackedBytes>()?.to_vec())
}

pub fn buffers(py: Python, collector: &Collector) -> Buffers {
    let CollectedTable { entries, columns } = collector.take();
    let buffer = |bytes: &[u8]| PyByteArray::new(py, bytes).unbind();
    let columns = columns.into_iter().map(|column| {
        let counts: Vec<u8> = column.counts.iter().flat_map(|count| count.to_le_bytes()).collect();
        (column.name, column.type_code, column.shape == Shape::List, buffer(&column.bytes), buffer(&counts))
    });
    (columns.collect(), entries)
}
