//! A run of the binary in the background, to interrupt or kill.

use std::{
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use crate::sandbox::Sandbox;

/// A run in a process group of its own, as a shell starts it.
pub struct Job(pub Child);

impl Job {
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        Self(sandbox.command(arguments).process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// The names of its living processes.
    pub fn processes(&self) -> Vec<String> {
        let table = Command::new("ps").args(["-A", "-o", "pgid=,stat=,comm="]).output().unwrap().stdout;
        let group = format!("{} ", self.0.id());
        let table = String::from_utf8_lossy(&table);
        let ours = table.lines().filter_map(|line| line.trim_start().strip_prefix(&group));
        ours.filter(|line| !line.trim_start().starts_with('Z')).map(str::to_owned).collect()
    }

    pub fn press_ctrl_c(&self) {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT -{}", self.0.id())]).status().unwrap().success());
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("it never happened that {what}");
}
