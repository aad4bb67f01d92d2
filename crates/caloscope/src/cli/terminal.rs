//! What all subcommands share: the common options, where progress goes, and the result's text.

use std::{ffi::OsString, fmt::Display, path::PathBuf};

use caloscope_core::{Progress, Result};
use caloscope_io::Target;
use serde::Serialize;

pub struct Terminal<'a> {
    pub force: bool,
    pub json: bool,
    /// The command that starts caloscope.
    pub program: Vec<OsString>,
    pub progress: &'a dyn Progress,
    /// Takes what a command has to show although it fails.
    pub print: fn(&str) -> Result<()>,
}

impl Terminal<'_> {
    pub fn target(&self, path: PathBuf) -> Target {
        Target { path, force: self.force }
    }

    pub fn text(&self, result: &(impl Display + Serialize)) -> Result<String> {
        Ok(if self.json {
            serde_json::to_string_pretty(result).map_err(std::io::Error::from)?
        } else {
            result.to_string()
        })
    }
}
