//! What both schedulers are given, and how their programs are called.

use std::{fs, io::ErrorKind, os::unix::fs::PermissionsExt, path::Path, process::Command};

use caloscope_core::{Context, Error, Result};

use super::{resources::Resources, script::JobCommand};
use crate::definition::Definition;

/// The jobs that wait to be submitted.
pub struct Batch<'a> {
    /// Each comes after its inputs.
    pub jobs: Vec<&'a Definition>,
    /// The whole path of the folder of all jobs. The schedulers' programs are called in it.
    pub root: &'a Path,
    /// The folder for scripts and logs, as seen from `root`. So no user's text stands in a scheduler's own files.
    pub folder: String,
    pub resources: &'a Resources,
    pub command: &'a JobCommand,
}

impl Batch<'_> {
    /// Gives the file's path as seen from `root`.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String> {
        let folder = self.root.join(&self.folder);
        fs::create_dir_all(&folder).at(folder.display())?;
        fs::write(folder.join(name), content).at(folder.join(name).display())?;
        Ok(format!("{}/{name}", self.folder))
    }

    /// Writes a script that runs the job which the line `choose_job` puts in `$job`.
    pub fn write_script(&self, name: &str, choose_job: &str, wants_gpu: bool) -> Result<String> {
        let path = self.write(name, self.command.script(choose_job, wants_gpu, self.root, &self.folder))?;
        fs::set_permissions(self.root.join(&path), fs::Permissions::from_mode(0o755)).at(&path)?;
        Ok(path)
    }
}

/// Gives what a scheduler's program prints, or its own message as the error.
pub fn ask(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    match command.output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            let message = [output.stderr, output.stdout].concat();
            let indented = String::from_utf8_lossy(&message).trim().replace('\n', "\n    ");
            Err(Error::System(format!("{name} refused:\n    {indented}")))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Error::System(format!("{name} is not on the PATH. Run this on one of the farm's submit nodes")))
        }
        Err(error) => Err(error).at(name),
    }
}

/// The lines of an answer that are numbers. The others are headings.
pub fn numbers_in(answer: &str) -> Vec<u64> {
    answer.lines().filter_map(|line| line.trim().parse().ok()).collect()
}
