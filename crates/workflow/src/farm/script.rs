//! The shell script that starts a job on another machine.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::Path,
};

/// The command that runs one job. Every word reaches it as it stands here.
#[derive(Clone, Debug)]
pub struct JobCommand {
    /// The program and its arguments, which the job's folder follows.
    pub words: Vec<OsString>,
    /// Further arguments for the jobs that want a GPU.
    pub gpu_words: Vec<OsString>,
    /// Variables for the job. One whose name a shell cannot take is left out.
    pub environment: Vec<(String, OsString)>,
}

impl JobCommand {
    /// A script that sets `$job` by the line `choose_job`, and runs that job. `logs` is a folder within `root`.
    pub(super) fn script(&self, choose_job: &str, wants_gpu: bool, root: &Path, logs: &str) -> Vec<u8> {
        let mut script = format!("#!/bin/sh\n{choose_job}\n").into_bytes();
        // A scheduler may start the script in a scratch folder.
        script.extend([b"cd ", &quoted(root.as_os_str())[..], b" || {\n"].concat());
        script.extend(
            b"    echo \"$(uname -n) does not see the jobs' folder, but all machines must.\" >&2\n    exit 1\n}\n",
        );
        for (name, value) in self.environment.iter().filter(|(name, _)| is_shell_name(name)) {
            script.extend([format!("export {name}=").as_bytes(), &quoted(value), b"\n"].concat());
        }
        script.extend(b"exec");
        for word in self.words.iter().chain(self.gpu_words.iter().filter(|_| wants_gpu)) {
            script.push(b' ');
            script.extend(quoted(word));
        }
        script.extend(format!(" \"$job\" >>{logs}/\"$job\".log 2>&1\n").as_bytes());
        script
    }
}

fn is_shell_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// A shell reads nothing between apostrophes, so only those themselves need care.
fn quoted(word: &OsStr) -> Vec<u8> {
    let pieces: Vec<&[u8]> = word.as_bytes().split(|&letter| letter == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}
