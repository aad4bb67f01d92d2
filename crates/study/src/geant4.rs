//! Which Geant4 a study's jobs simulate with. It is part of their names, since another gives other events.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use caloscope_core::{Error, Progress, Result, StableHash, refuse};
use caloscope_sim::{Geant4, LIBRARY_VERSION};
use caloscope_workflow::{read_json, write_json};
use serde::{Deserialize, Serialize};

/// It lies among the jobs, and holds the setup that they were last planned with.
const RECORD: &str = "geant4.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Geant4Setup {
    pub version: String,
    /// The environment variables that change its physics.
    pub variables: BTreeMap<String, String>,
}

impl Geant4Setup {
    pub fn find() -> Result<Self> {
        let geant4 = Geant4::find()?;
        Ok(Self { version: geant4.physics(), variables: geant4.hadronic_variables() })
    }

    pub fn identity(&self) -> u64 {
        let hash = StableHash::new("Geant4", 1)
            .text("version", &self.version)
            .integer("library version", LIBRARY_VERSION.into());
        self.variables.iter().fold(hash, |hash, (name, value)| hash.text(name, value)).finish()
    }

    /// Refuses to simulate with another Geant4 than the one in the job's name, as a farm's machine might.
    pub fn check_is_here(planned: Option<&Self>) -> Result<()> {
        let found = Self::find()?;
        match planned {
            Some(planned) if *planned == found => Ok(()),
            Some(planned) => refuse!(
                "the job was planned with {planned}, and finds {found}. Give it the first, or plan it again with the second"
            ),
            None => refuse!("the job was planned without Geant4. Run the study's command again where Geant4 is"),
        }
    }
}

impl fmt::Display for Geant4Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Geant4 {}", self.version)?;
        self.variables.iter().try_for_each(|(name, value)| write!(f, ", {name}={value}"))
    }
}

/// Looks for Geant4 once, and only if a job needs it.
pub struct Geant4Search {
    record: PathBuf,
    outcome: Option<Result<Geant4Setup>>,
}

impl Geant4Search {
    /// `root` is the folder of the study's jobs.
    pub fn new(root: &Path) -> Self {
        Self { record: root.join(RECORD), outcome: None }
    }

    /// Without Geant4 it gives the recorded setup, so that a study whose events exist goes on anywhere. Without that too
    /// it gives `None`, and the jobs can still be listed.
    pub fn setup(&mut self, progress: &dyn Progress) -> Option<Geant4Setup> {
        let search = || match (Geant4Setup::find(), read_json::<Geant4Setup>(&self.record)) {
            (Ok(found), Ok(recorded)) if found != recorded => {
                progress.note(&format!("The study last ran with {recorded}. Its events are now those of {found}."));
                Ok(found)
            }
            (Err(_), Ok(recorded)) => {
                progress.note(&format!("No working Geant4 is here, so the study keeps to its events from {recorded}."));
                Ok(recorded)
            }
            (found, _) => found,
        };
        self.outcome.get_or_insert_with(search).as_ref().ok().cloned()
    }

    /// It is an error if a job needs Geant4 and there is none.
    pub fn require(&self) -> Result<()> {
        match &self.outcome {
            Some(Err(error)) => Err(Error::System(error.to_string())),
            _ => Ok(()),
        }
    }

    pub fn record(&self) -> Result<()> {
        match &self.outcome {
            Some(Ok(setup)) => write_json(&self.record, setup),
            _ => Ok(()),
        }
    }
}
