//! Finds the user's Geant4, and knows what sets it apart from others.

use std::{
    cell::OnceCell,
    collections::BTreeMap,
    env,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
};

use caloscope_core::{Context, Error, Progress, Result, StableHash};

use super::{compilation::Driver, last_messages};

const NOT_INSTALLED: &str = "new showers need Geant4, and geant4-config is not on the PATH. Install it with
    conda create -n geant4 -c conda-forge 'geant4=11.4.2=noqt*' cxx-compiler
and then run `conda activate geant4`";

/// Environment variables that start like these change Geant4's hadronic models.
const HADRONIC_VARIABLES: [&str; 4] = ["G4CASCADE_", "G4NUCMODEL_", "G4NEUTRONHP_", "G4PHP_"];

pub struct Geant4 {
    pub version: String,
    driver: OnceCell<Driver>,
}

impl Geant4 {
    pub fn find() -> Result<Self> {
        Ok(Self { version: config("--version")?, driver: OnceCell::new() })
    }

    /// From 11.1.0 to 11.2.0, `G4GammaGeneralProcess` never picks a photonuclear reaction above 100 MeV. Those reactions
    /// are what makes an electron look like a pion, so the driver then gives photons their separate processes.
    pub(super) fn needs_separate_gamma_processes(&self) -> bool {
        // A beta, such as 11.2.beta01, counts as the release that it leads to.
        let mut numbers = self.version.split('.').map(|number| number.parse().unwrap_or(0));
        let version: [u32; 3] = std::array::from_fn(|_| numbers.next().unwrap_or(0));
        ([11, 1, 0]..=[11, 2, 0]).contains(&version)
    }

    /// Its version, and what the driver changes in it. Library names hash this text.
    pub fn physics(&self) -> String {
        let change = if self.needs_separate_gamma_processes() { " with separate gamma processes" } else { "" };
        format!("{}{change}", self.version)
    }

    /// The environment variables that are set and change hadronic showers.
    pub fn hadronic_variables(&self) -> BTreeMap<String, String> {
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        variables.filter(|(name, _)| HADRONIC_VARIABLES.iter().any(|start| name.starts_with(start))).collect()
    }

    /// A hash of those, if any is set.
    pub(crate) fn hadronic_settings(&self) -> Option<u64> {
        let variables = self.hadronic_variables();
        let hash = StableHash::new("hadronic settings", 1);
        (!variables.is_empty())
            .then(|| variables.iter().fold(hash, |hash, (name, value)| hash.text(name, value)).finish())
    }

    /// Starts the driver, which is compiled now unless it is in the cache.
    pub(super) fn driver_command(&self, progress: &dyn Progress) -> Result<Command> {
        let driver = match self.driver.get() {
            Some(driver) => driver,
            None => {
                let driver = Driver::open(&self.version, progress)?;
                self.driver.get_or_init(|| driver)
            }
        };
        let mut command = Command::new(&driver.program);
        command.envs(data_variables()?);
        Ok(command)
    }
}

/// The variables that lead Geant4 to its data sets, where the environment lacks them.
fn data_variables() -> Result<Vec<(String, PathBuf)>> {
    // Each line has a data set's name, its variable and its folder.
    let variable = |line: &str| {
        let (name, stated) = line.split_once(' ')?.1.split_once(' ')?;
        let stated = Path::new(stated);
        // conda drops the G4 from the folders' names, but geant4-config still states it.
        let in_conda = stated.with_file_name(stated.file_name()?.to_str()?.trim_start_matches("G4"));
        let folder = [stated.to_owned(), in_conda].into_iter().find(|folder| folder.is_dir())?;
        env::var_os(name).is_none().then(|| (name.to_owned(), folder))
    };
    Ok(config("--datasets")?.lines().filter_map(variable).collect())
}

/// What `geant4-config` answers.
pub fn config(option: &str) -> Result<String> {
    match Command::new("geant4-config").arg(option).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        Ok(output) => Err(Error::System(format!("geant4-config {option} failed.{}", last_messages(&output.stderr)))),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::System(NOT_INSTALLED.to_owned())),
        Err(error) => Err(error).at("geant4-config"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_faulty_versions_get_other_physics_and_so_other_libraries() {
        let physics = |version: &str| Geant4 { version: version.to_owned(), driver: OnceCell::new() }.physics();
        for version in ["10.7.4", "11.0.4", "11.2.1", "11.4.2", "11.10.0"] {
            assert_eq!(physics(version), version);
        }
        for version in ["11.1.0", "11.1.3", "11.2.beta01", "11.2.0"] {
            assert_eq!(physics(version), format!("{version} with separate gamma processes"));
        }
    }
}
