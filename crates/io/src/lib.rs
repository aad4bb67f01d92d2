//! Reads and writes events in Parquet, CSV and NumPy's files, and writes tables of results.
//!
//! [`EventReader`] gives a file's events in batches; a [`Layout`] says what the file does not. [`EventWriter`] and
//! [`TableWriter`] write to an [`Output`], which appears whole or not at all. Each module of `formats` only moves
//! columns, so names, units and checks are the same for all.
//!
//! ```
//! use caloscope_core::{Event, Hit};
//! use caloscope_io::{EventReader, EventWriter, Header, Layout, Target};
//!
//! let folder = tempfile::tempdir()?;
//! let target = Target { path: folder.path().join("showers.parquet"), force: false };
//! let events = [Event { hits: vec![Hit { x: 20.15, y: 20.15, z: 0.0, energy: 0.5 }], ..Event::default() }];
//!
//! let mut writer = EventWriter::create(target.file(&[])?, &Header::default())?;
//! writer.write(&events)?;
//! writer.finish()?;
//!
//! let mut reader = EventReader::open(&target.path, &Layout::default())?;
//! assert_eq!(reader.next().unwrap()?, events);
//! # Ok::<(), caloscope_core::Error>(())
//! ```

mod axes;
mod column;
mod event_reader;
mod event_writer;
mod field;
mod formats;
mod header;
mod layout;
mod names;
mod output;
mod panics;
mod row;
mod table_writer;

pub use axes::Axes;
pub use column::Value;
pub use event_reader::{Contents, EventReader};
pub use event_writer::EventWriter;
pub use field::Field;
pub use formats::Rows;
pub use header::Header;
pub use layout::Layout;
pub use names::ColumnNames;
pub use output::{Output, OutputFolder, Target};
pub use table_writer::TableWriter;
