//! A study's folder: its jobs, and above them the latest report and models.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result};
use caloscope_io::Target;
use caloscope_workflow::{JobId, read_json, write_json};

use super::{
    findings::{FINDINGS, Findings, REPORT},
    jobs::files::MODEL,
};

const JOBS: &str = "jobs";
const MODELS: &str = "models";
/// It lies among the jobs, and lists the files above them that the study may replace. It also marks the folder as a study's.
const PUBLISHED: &str = "published.json";

pub struct StudyFolder<'a>(pub &'a Target);

impl StudyFolder<'_> {
    pub fn jobs(&self) -> PathBuf {
        self.0.path.join(JOBS)
    }

    /// Refuses a folder that holds something other than a study.
    pub fn check(&self) -> Result<()> {
        if self.jobs().join(PUBLISHED).exists() { Ok(()) } else { self.0.folder(&[]).map(drop) }
    }

    pub fn create(&self) -> Result<()> {
        if self.jobs().join(PUBLISHED).exists() {
            return Ok(());
        }
        let draft = self.0.folder(&[])?;
        fs::create_dir(draft.path().join(JOBS))?;
        write_json(&draft.path().join(JOBS).join(PUBLISHED), &BTreeSet::<PathBuf>::new())?;
        draft.finish()
    }

    /// Copies up the report that a job wrote, and its models. What is left of an earlier report is deleted.
    pub fn publish(&self, report_job: &JobId, user_files: &[PathBuf]) -> Result<Findings> {
        let top = &self.0.path;
        let list = self.jobs().join(PUBLISHED);
        let findings: Findings = read_json(&report_job.folder(&self.jobs()).join(FINDINGS))?;
        let copies = self.copies(report_job, &findings)?;
        let names: BTreeSet<PathBuf> = copies.keys().cloned().collect();
        // With a damaged list no file is known as the study's, so replacing one takes `force`.
        let earlier: BTreeSet<PathBuf> = read_json(&list).unwrap_or_default();
        for foreign in names.difference(&earlier).map(|name| top.join(name)).filter(|path| path.exists()) {
            Target { path: foreign, force: self.0.force }.check(user_files)?;
        }
        // The files are listed before they are copied, so that after a kill they are known as the study's.
        write_json(&list, &(&names | &earlier))?;
        let draft = Target { path: top.clone(), force: true }.folder(user_files)?;
        fs::create_dir(draft.path().join(MODELS))?;
        for (name, original) in &copies {
            let copy = draft.path().join(name);
            fs::create_dir_all(copy.parent().unwrap_or(&copy))
                .and_then(|()| fs::copy(original, &copy))
                .at(original.display())?;
        }
        draft.finish()?;
        for stale in earlier.difference(&names) {
            // The user may have moved it.
            let _ = fs::remove_file(top.join(stale));
        }
        write_json(&list, &names)?;
        Ok(findings)
    }

    /// Each file's name at the top of the folder, and where its original is.
    fn copies(&self, report_job: &JobId, findings: &Findings) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let report = report_job.folder(&self.jobs()).join(REPORT);
        let mut copies = BTreeMap::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(report.join(&folder)).at(report.display())? {
                let entry = entry.at(report.display())?;
                let name = folder.join(entry.file_name());
                if entry.path().is_dir() {
                    folders.push(name);
                } else {
                    copies.insert(name, entry.path());
                }
            }
        }
        for (name, training) in &findings.models {
            copies.insert(Path::new(MODELS).join(name), training.folder(&self.jobs()).join(MODEL));
        }
        Ok(copies)
    }
}
