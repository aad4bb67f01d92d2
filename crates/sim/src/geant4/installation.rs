//! Finds the user's Geant4, and compiles the driver against it.

use std::{
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::Command,
};

use caloscope_core::{Context, Error, Progress, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{last_messages, unless_interrupted};
use crate::cache;

/// The driver's files. The first includes the others.
const SOURCES: [(&str, &str); 7] = [
    ("main.cc", include_str!("driver/main.cc")),
    ("geometry.hh", include_str!("driver/geometry.hh")),
    ("handover.hh", include_str!("driver/handover.hh")),
    ("record.hh", include_str!("driver/record.hh")),
    ("setup.hh", include_str!("driver/setup.hh")),
    ("tally.hh", include_str!("driver/tally.hh")),
    ("territory.hh", include_str!("driver/territory.hh")),
];

const NOT_INSTALLED: &str = "new showers need Geant4, and geant4-config is not on the PATH. Install it with
    conda create -n geant4 -c conda-forge 'geant4=11.4.2=noqt*' cxx-compiler
and then run `conda activate geant4`";

pub struct Geant4 {
    pub version: String,
    prefix: PathBuf,
}

impl Geant4 {
    pub fn find() -> Result<Self> {
        Ok(Self { version: config("--version")?, prefix: config("--prefix")?.into() })
    }

    /// The driver's program, compiled now unless it is in the cache.
    pub(super) fn driver(&self, progress: &dyn Progress) -> Result<PathBuf> {
        let flags = format!("{} {}", config("--cflags")?, config("--libs")?);
        let cache = cache::folder()?;
        let identity = xxh3_64(format!("{flags} {SOURCES:?}").as_bytes());
        let program = cache.join(format!("driver-{}-{identity:016x}", self.version));
        if !program.exists() {
            progress.note(&format!("Compiling the driver for Geant4 {}, once", self.version));
            // Built aside and renamed, so that another process never runs half of it.
            let workshop = tempfile::tempdir_in(&cache).at(cache.display())?;
            let built =
                self.compile(&flags, workshop.path()).map_err(|failure| unless_interrupted(failure, progress, 0))?;
            fs::rename(built, &program).at(program.display())?;
        }
        Ok(program)
    }

    fn compile(&self, flags: &str, folder: &Path) -> Result<PathBuf> {
        let (source, program) = (folder.join(SOURCES[0].0), folder.join("driver"));
        SOURCES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)).at(folder.display())?;
        // conda's Geant4 needs conda's compiler, which lies beside it.
        let beside = Some(self.prefix.join("bin/c++")).filter(|compiler| compiler.exists());
        let compiler = env::var_os("CXX").map(PathBuf::from).or(beside).unwrap_or("c++".into());
        let flags = flags.split_whitespace();
        let rpaths = flags.clone().filter_map(|flag| Some(format!("-Wl,-rpath,{}", flag.strip_prefix("-L")?)));
        let mut command = Command::new(&compiler);
        command.arg(&source).args(flags).args(rpaths).args(["-O2", "-w", "-pthread", "-o"]).arg(&program);
        let failure = |cause: String| {
            Error::System(format!(
                "{} cannot compile the Geant4 driver. Set CXX to the compiler that built Geant4; \
                 for conda's, install cxx-compiler.{cause}",
                compiler.display()
            ))
        };
        let output = command.output().map_err(|error| failure(format!(" {error}")))?;
        if output.status.success() { Ok(program) } else { Err(failure(last_messages(&output.stderr))) }
    }

    /// The variables that lead Geant4 to its data sets, where the environment lacks them.
    pub(super) fn data_variables(&self) -> Result<Vec<(String, PathBuf)>> {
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
}

fn config(option: &str) -> Result<String> {
    match Command::new("geant4-config").arg(option).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        Ok(output) => Err(Error::System(format!("geant4-config {option} failed.{}", last_messages(&output.stderr)))),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::System(NOT_INSTALLED.to_owned())),
        Err(error) => Err(error).at("geant4-config"),
    }
}
