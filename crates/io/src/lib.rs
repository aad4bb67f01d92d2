//! File formats.

mod column;
mod event_writer;
mod field;
mod formats;
mod header;
mod output;
mod table_writer;

pub use column::Value;
pub use event_writer::EventWriter;
pub use field::Field;
pub use header::Header;
pub use output::{Output, OutputFolder, Target};
pub use table_writer::TableWriter;
