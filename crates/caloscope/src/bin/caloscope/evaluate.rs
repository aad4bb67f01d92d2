use caloscope_core::Result;

use crate::Terminal;

#[derive(clap::Args)]
pub struct Options {}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        terminal.print(&"not built yet")
    }
}
