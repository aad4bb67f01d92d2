//! Reads events from ROOT, HDF5, Parquet, CSV and NumPy's files, and writes events and results.
//!
//! [`EventReader`] gives a file's events in batches; a [`Layout`] says what the file does not, and a [`Catalogue`] lists
//! what it holds. [`EventWriter`], [`TableWriter`] and [`FriendWriter`] write to an [`Output`], which appears whole or
//! not at all. Each module of `formats` only lists [`Table`]s and moves columns. `plan` decides what those mean,
//! `feed` unpacks them by the modules of `layouts`, `row` checks them and `assembly` makes events of them. So names,
//! layouts, units and checks are the same for all formats. A [`MemoryTable`] is read in place of a file, and a
//! [`Collector`] is written in place of one.
//!
//! ```
//! use caloscope_core::{Event, Hit};
//! use caloscope_io::{EventReader, EventWriter, Header, Layout, Target};
//!
//! let folder = tempfile::tempdir()?;
//! let target = Target::new(folder.path().join("showers.parquet"));
//! let events = [Event { hits: vec![Hit::new(20.15, 20.15, 0.0, 0.5)], ..Event::default() }];
//!
//! let mut writer = EventWriter::create(target.file(&[])?, &Header::default())?;
//! writer.write(&events)?;
//! writer.finish()?;
//!
//! let mut reader = EventReader::open(&target.path, &Layout::default())?;
//! assert_eq!(reader.next().unwrap()?, events);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod assembly;
mod axes;
mod branches;
mod cell_finder;
mod column;
mod conversion;
mod event_reader;
mod event_writer;
mod feed;
mod field;
mod formats;
mod friend_writer;
mod header;
mod layout;
mod layouts;
mod limits;
mod names;
mod output;
mod panics;
mod plain_table;
mod plan;
mod refusals;
mod row;
mod seen;
mod storage;
mod table;
mod table_writer;
mod times;
mod units;

pub use assembly::ReadEvent;
pub use axes::Axes;
pub use branches::{BranchChoice, BranchPlan, BranchValue, Carried};
pub use column::{Shape, Value};
pub use event_reader::{Catalogue, Contents, EventReader};
pub use event_writer::EventWriter;
pub use field::Field;
pub use formats::{CollectedColumn, CollectedTable, Collector, MemoryColumn, MemoryTable, ReadBytes, RowCounts};
pub use friend_writer::{FriendWriter, Sheet};
pub use header::Header;
pub use layout::Layout;
pub use layouts::{
    cell_id::CellIdEncoding, coordinates::Coordinates, first_index::FirstIndex, point_cloud::PointCloudOrder,
};
pub use names::{ColumnNames, is_alike};
pub use output::{Output, OutputFolder, Target};
pub use panics::is_panic_contained;
pub use plain_table::PlainTable;
pub use plan::Rows;
pub use row::usual_spelling;
pub use storage::{Destination, Sink, Storage};
pub use table::{Form, Heading, Table, listed};
pub use table_writer::TableWriter;
pub use units::{FileUnits, Quantity, StatedUnits, Unit};
