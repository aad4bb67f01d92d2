//! What a study's last job leaves, whatever its kind.

use std::collections::BTreeMap;

use caloscope_core::Result;
use caloscope_report::Report;
use caloscope_task::evaluate::Figure;
use caloscope_workflow::{JobId, Outcome, write_json};
use serde::{Deserialize, Serialize};

use super::jobs::files::JobContext;

pub const REPORT: &str = "report";
pub const FINDINGS: &str = "findings.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Findings {
    /// The main table, for a terminal.
    pub summary: String,
    /// The results for a program.
    pub results: serde_json::Value,
    /// The names of the files in `models`, and the jobs that trained them.
    pub models: BTreeMap<String, JobId>,
    /// Each model's name and headline figures, which a scan plots.
    #[serde(default)]
    pub headlines: Vec<(String, Vec<Figure>)>,
}

impl Findings {
    pub(crate) const OUTPUTS: &[&str] = &[REPORT, FINDINGS];

    pub(crate) fn write(&self, report: Report, context: &JobContext) -> Result<Outcome> {
        let folder = context.output(REPORT).folder(&[])?;
        report.write(folder.path())?;
        folder.finish()?;
        write_json(&context.output(FINDINGS).path, self)?;
        Ok(Outcome::Done)
    }
}
