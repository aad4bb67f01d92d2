//! What a TTree and an RNTuple both give for each of their columns.

use caloscope_core::Result;

use crate::{Heading, formats::zipper::ColumnStream};

pub struct ListedColumn {
    pub heading: Heading,
    /// Starts to read it from its first entry.
    pub start: Box<dyn Fn() -> Result<ColumnStream>>,
}

impl ListedColumn {
    pub fn new(heading: Heading, start: impl Fn() -> Result<ColumnStream> + 'static) -> Self {
        Self { heading, start: Box::new(start) }
    }
}
