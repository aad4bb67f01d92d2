//! What all subcommands share: the common options, where progress goes, and the result's text.

use std::{ffi::OsString, fmt::Display, path::PathBuf};

use caloscope_core::{Progress, Result};
use caloscope_dataset::{SkipLog, Skipped};
use caloscope_io::Target;
use serde::Serialize;

pub struct Terminal<'a> {
    pub force: bool,
    pub json: bool,
    /// The command that starts caloscope.
    pub program: Vec<OsString>,
    pub progress: &'a dyn Progress,
    /// What the command's reading has passed over.
    pub skip_log: SkipLog,
}

#[derive(Serialize)]
struct WithSkipped<'a, T> {
    #[serde(flatten)]
    result: &'a T,
    skipped: Skipped,
}

impl Terminal<'_> {
    pub fn target(&self, path: PathBuf) -> Target {
        Target { path, force: self.force }
    }

    pub fn text(&self, result: &(impl Display + Serialize)) -> Result<String> {
        let skipped = self.skip_log.skipped();
        self.skip_log.notes().iter().for_each(|note| self.progress.note(note));
        if !self.json {
            return Ok(super::flags::with_flags(&result.to_string()));
        }
        let json = if skipped.is_empty() {
            serde_json::to_string_pretty(result)
        } else {
            serde_json::to_string_pretty(&WithSkipped { result, skipped })
        };
        Ok(json.map_err(std::io::Error::from)?)
    }
}
