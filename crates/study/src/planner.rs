//! A study's plan while it is being filled, and what its jobs take from outside the study's file.

use std::path::{Path, PathBuf};

use caloscope_core::{Geometry, Progress, Result};
use caloscope_workflow::Plan;

use super::{
    geant4::{Geant4Search, Geant4Setup},
    scan::ScanPoint,
};

pub struct Planner<'a> {
    pub plan: Plan,
    /// The files that the study reads, which nothing may overwrite.
    pub user_files: Vec<PathBuf>,
    pub geant4: Geant4Search,
    pub machine: Machine,
    /// The changes that every detector gets while this part of a scan is planned.
    pub scan_point: ScanPoint,
    pub progress: &'a dyn Progress,
    /// The study's relative paths start here.
    folder: PathBuf,
}

/// What the jobs will compute on.
pub struct Machine {
    /// It is spelled as a user would type it.
    pub device: String,
    pub threads: usize,
}

impl<'a> Planner<'a> {
    /// `root` is the folder of the study's jobs.
    pub fn new(study_file: &Path, root: &Path, machine: Machine, progress: &'a dyn Progress) -> Self {
        Self {
            plan: Plan::default(),
            user_files: Vec::new(),
            geant4: Geant4Search::new(root),
            machine,
            scan_point: ScanPoint::default(),
            progress,
            folder: study_file.parent().unwrap_or(Path::new("")).to_owned(),
        }
    }

    /// Where a file is that the study names.
    pub fn path(&self, name: &Path) -> PathBuf {
        self.folder.join(name)
    }

    /// Opens a built-in detector, `points`, or a file beside the study's.
    pub fn geometry(&self, name: &str) -> Result<Geometry> {
        self.scan_point.apply(match Path::new(name).extension() {
            Some(_) => self.path(name.as_ref()).to_string_lossy().parse()?,
            None => name.parse()?,
        })
    }

    pub fn geant4_setup(&mut self) -> Option<Geant4Setup> {
        self.geant4.setup(self.progress)
    }
}
