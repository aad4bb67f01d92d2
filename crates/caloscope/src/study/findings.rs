//! What a study's last job leaves, whatever its kind.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_report::Report;
use serde::{Deserialize, Serialize};

use super::{
    Id, Outcome,
    job::{Site, write_json},
};

pub const REPORT: &str = "report";
pub const FINDINGS: &str = "findings.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Findings {
    /// For a terminal.
    pub summary: String,
    /// The same for a program. Each kind of study has its own.
    pub results: serde_json::Value,
    /// The names of the files in `models`, and the jobs that trained them.
    pub models: BTreeMap<String, Id>,
}

impl Findings {
    pub(super) const OUTPUTS: &[&str] = &[REPORT, FINDINGS];

    pub(super) fn write(&self, report: Report, site: &Site) -> Result<Outcome> {
        let folder = site.output(REPORT).folder(&[])?;
        report.write(folder.path())?;
        folder.finish()?;
        write_json(&site.output(FINDINGS).path, self)?;
        Ok(Outcome::Done)
    }
}
