//! File formats.

mod output;

pub use output::{Output, OutputFolder, Target};
