//! What models make of events: in memory, in the files that commands write, and in those that other tools supply.

mod supplied;
mod table;
mod write;

pub use supplied::SuppliedResults;
pub use table::ResultTable;
pub use write::{ResultWriter, Rows};
