//! What a study's last job leaves, and how that reaches the top of the study's folder.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result};
use caloscope_io::Target;
use caloscope_report::Report;
use serde::{Deserialize, Serialize};

use super::{
    Id, Outcome,
    job::{Site, read_json, write_json},
    tasks::MODEL,
};

const REPORT: &str = "report";
const FINDINGS: &str = "findings.json";
/// Among the jobs: the files that were last put at the top, so that none outlives its report.
const PUBLISHED: &str = "published.json";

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

    /// Copies the report of the job in this folder, and its models.
    pub(super) fn publish(job: &Path, study: &Path) -> Result<Self> {
        let findings: Self = read_json(&job.join(FINDINGS))?;
        let mut copies = BTreeMap::<PathBuf, PathBuf>::new();
        for entry in fs::read_dir(job.join(REPORT)).at(job.display())? {
            let entry = entry.at(job.display())?;
            copies.insert(entry.file_name().into(), entry.path());
        }
        for (name, trained) in &findings.models {
            copies.insert(Path::new("models").join(name), job.with_file_name(trained.to_string()).join(MODEL));
        }
        let folder = Target { path: study.to_owned(), force: true }.folder(&[])?;
        fs::create_dir(folder.path().join("models"))?;
        copies.iter().try_for_each(|(to, from)| fs::copy(from, folder.path().join(to)).map(drop).at(from.display()))?;
        folder.finish()?;

        let list = job.with_file_name(PUBLISHED);
        for stale in
            read_json::<Vec<PathBuf>>(&list).unwrap_or_default().iter().filter(|old| !copies.contains_key(*old))
        {
            // The user may have moved it.
            let _ = fs::remove_file(study.join(stale));
        }
        write_json(&list, &copies.keys().collect::<Vec<_>>())?;
        Ok(findings)
    }
}
