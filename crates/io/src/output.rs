//! Outputs are written beside their target and renamed, so that a target is whole or absent.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Error, Result, refuse};
use tempfile::{Builder, NamedTempFile, TempDir};

/// Where a result should go.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: PathBuf,
    /// Whether it may replace an earlier result.
    pub force: bool,
}

impl Target {
    /// One that replaces nothing.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), force: false }
    }

    /// The extension in lower case, which picks the format.
    pub fn extension(&self) -> String {
        self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// The target's name with a suffix, for work that resumes after a kill.
    pub fn companion(&self, suffix: &str) -> PathBuf {
        self.path.with_added_extension(suffix)
    }

    /// Refuses a target that cannot or must not be written. Long work calls this first, and [`Self::file`] last.
    pub fn check(&self, inputs: &[PathBuf]) -> Result<()> {
        self.file(inputs).map(drop)
    }

    pub fn file(&self, inputs: &[PathBuf]) -> Result<Output> {
        if self.path.is_dir() {
            refuse!("{} is a folder. Give «output» the name of a file", self.path.display());
        }
        self.protect(inputs)?;
        // Not `tempfile_in`, whose files only their owner can read.
        let file = draft().make_in(self.parent()?, |path| File::create_new(path)).at(self.path.display())?;
        Ok(Output { file, target: self.clone() })
    }

    /// With `force`, the new files replace those of the same name, and all others in the folder stay.
    pub fn folder(&self, inputs: &[PathBuf]) -> Result<OutputFolder> {
        if self.path.is_file() {
            refuse!("{} is a file. Give «output» the name of a folder", self.path.display());
        }
        if fs::read_dir(&self.path).is_ok_and(|mut entries| entries.next().is_some()) && !self.force {
            return Err(self.exists());
        }
        let beside = if self.path.is_dir() { &self.path } else { self.parent()? };
        let folder = draft().tempdir_in(beside).at(self.path.display())?;
        Ok(OutputFolder { folder, target: self.clone(), inputs: inputs.to_vec() })
    }

    fn protect(&self, inputs: &[PathBuf]) -> Result<()> {
        let Ok(existing) = self.path.canonicalize() else { return Ok(()) };
        if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing)) {
            refuse!("{} is an input, so it cannot be the output. Give «output» another name", self.path.display());
        }
        if !existing.is_file() {
            refuse!("{} is not an ordinary file. Give «output» another name", self.path.display());
        }
        if !self.force {
            return Err(self.exists());
        }
        Ok(())
    }

    fn exists(&self) -> Error {
        Error::Exists(format!("{} already exists. Add «force» to overwrite it", self.path.display()))
    }

    fn parent(&self) -> Result<&Path> {
        let parent = self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if !parent.is_dir() {
            refuse!("{}: the folder {} does not exist. Create it first", self.path.display(), parent.display());
        }
        Ok(parent)
    }
}

fn draft() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".caloscope-").suffix(".tmp");
    builder
}

/// A file that takes its target's name when finished, and vanishes if dropped before.
pub struct Output {
    file: NamedTempFile,
    target: Target,
}

impl Output {
    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn finish(self) -> Result<()> {
        let Self { file, target: Target { path, force } } = self;
        file.as_file().sync_all().at(path.display())?;
        let renamed = if force { file.persist(&path) } else { file.persist_noclobber(&path) };
        renamed.map(drop).map_err(io::Error::from).at(path.display())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.as_file_mut().flush()
    }
}

impl Seek for Output {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.as_file_mut().seek(position)
    }
}

/// A folder whose files appear under the target's name when finished, and vanish if it is dropped before.
pub struct OutputFolder {
    folder: TempDir,
    target: Target,
    inputs: Vec<PathBuf>,
}

impl OutputFolder {
    /// Where to write until then.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn finish(self) -> Result<()> {
        let mut moves = Vec::new();
        self.plan(self.folder.path(), &self.target.path, &mut moves)?;
        moves.iter().try_for_each(|(from, to)| fs::rename(from, to).at(to.display()))
    }

    /// Checks every move before the first is made.
    fn plan(&self, from: &Path, to: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) -> Result<()> {
        if from.is_dir() && to.is_dir() {
            for entry in fs::read_dir(from).at(from.display())? {
                let name = entry.at(from.display())?.file_name();
                self.plan(&from.join(&name), &to.join(&name), moves)?;
            }
        } else {
            Target { path: to.to_owned(), force: self.target.force }.protect(&self.inputs)?;
            moves.push((from.to_owned(), to.to_owned()));
        }
        Ok(())
    }
}
