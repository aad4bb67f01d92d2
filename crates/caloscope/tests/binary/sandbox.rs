//! A temporary folder to run the binary in.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use tempfile::TempDir;

pub type Row = BTreeMap<String, String>;

pub struct Sandbox(TempDir);

impl Sandbox {
    /// A folder that holds copies of these files, given from the crate's root.
    pub fn with(files: &[&str]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        for file in files.iter().map(|file| Path::new(env!("CARGO_MANIFEST_DIR")).join(file)) {
            fs::copy(&file, sandbox.0.path().join(file.file_name().unwrap())).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A CSV file's rows.
    pub fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes a shell script that can be run.
    pub fn add_program(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A `PATH` that starts with one of its folders.
    pub fn search_path(&self, folder: &str) -> String {
        format!("{}:{}", self.path(folder).display(), std::env::var("PATH").unwrap())
    }

    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_caloscope"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("CALOSCOPE_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    /// Runs a command that must succeed, and gives its standard output.
    pub fn run(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// Runs a command that must fail with one error that holds all these words, and leave no file behind.
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let before = self.files();
        let output = self.command(arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments}: {}: {error}", output.status);
        assert_eq!(error.matches("error:").count(), 1, "{arguments}: {error}");
        assert!(words.iter().all(|word| error.contains(word)), "{arguments}: {error}");
        assert_eq!(self.files(), before, "{arguments}");
    }
}
