//! A study's folder: its jobs, and above them the latest report and models.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result};
use caloscope_io::Target;

use super::{
    Findings, Id,
    findings::{FINDINGS, REPORT},
    job::{read_json, write_json},
    tasks::MODEL,
};

const JOBS: &str = "jobs";
const MODELS: &str = "models";
/// Among the jobs, where it also marks the folder as a study's: the files above them that the study may replace.
const PUBLISHED: &str = "published.json";

pub struct Folder<'a>(pub &'a Target);

impl Folder<'_> {
    pub fn jobs(&self) -> PathBuf {
        self.0.path.join(JOBS)
    }

    /// Refuses one that holds something else than a study.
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

    /// Copies up the report that a job wrote, and its models. What is left of an earlier report goes.
    pub fn publish(&self, job: &Id, inputs: &[PathBuf]) -> Result<Findings> {
        let (top, job, list) = (&self.0.path, job.within(&self.jobs()), self.jobs().join(PUBLISHED));
        let (findings, earlier): (Findings, BTreeSet<PathBuf>) = (read_json(&job.join(FINDINGS))?, read_json(&list)?);
        let mut copies = BTreeMap::<PathBuf, PathBuf>::new();
        for entry in fs::read_dir(job.join(REPORT)).at(job.display())? {
            let entry = entry.at(job.display())?;
            copies.insert(entry.file_name().into(), entry.path());
        }
        for (name, trained) in &findings.models {
            copies.insert(Path::new(MODELS).join(name), trained.within(&self.jobs()).join(MODEL));
        }
        let names: BTreeSet<PathBuf> = copies.keys().cloned().collect();
        for foreign in names.difference(&earlier).map(|name| top.join(name)).filter(|path| path.exists()) {
            Target { path: foreign, force: self.0.force }.check(inputs)?;
        }
        // Listed first, so that after a kill they are known as the study's.
        write_json(&list, &(&names | &earlier))?;
        let draft = Target { path: top.clone(), force: true }.folder(inputs)?;
        fs::create_dir(draft.path().join(MODELS))?;
        copies.iter().try_for_each(|(to, from)| fs::copy(from, draft.path().join(to)).map(drop).at(from.display()))?;
        draft.finish()?;
        for stale in earlier.difference(&names) {
            // The user may have moved it.
            let _ = fs::remove_file(top.join(stale));
        }
        write_json(&list, &names).map(|()| findings)
    }
}
