//! The commands that only this task has. Each reads a source of events and writes its result.

pub mod compare;
mod identify;
mod keep;
mod variables;

pub use identify::{Identified, flag, identify};
pub use keep::{Kept, Selection, keep};
pub use variables::{VariablesWritten, variables};
