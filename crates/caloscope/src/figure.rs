//! Writes a figure of a report as PNG or PDF.

use std::{
    fmt, fs,
    io::Write,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result};
use caloscope_io::Target;
use caloscope_report::ImageFormat;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Rendered {
    pub output: PathBuf,
}

/// Takes a figure in SVG, as reports and displays have them.
pub fn convert_figure(path: &Path, target: &Target) -> Result<Rendered> {
    let format = ImageFormat::of(&target.extension()).at(target.path.display())?;
    let mut output = target.file(&[path.to_owned()])?;
    let bytes = format.render(&fs::read_to_string(path).at(path.display())?).at(path.display())?;
    output.write_all(&bytes).at(target.path.display())?;
    output.finish().map(|()| Rendered { output: target.path.clone() })
}

impl fmt::Display for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {}", self.output.display())
    }
}
