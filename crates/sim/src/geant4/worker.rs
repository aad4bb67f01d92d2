//! One process of the driver.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    os::unix::process::ExitStatusExt,
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::Sender,
    thread,
};

use super::{Record, last_messages, report::read_report, tally::Tally};

/// The driver's exit statuses when the detector names something that Geant4 does not know, and when Geant4 aborts an
/// event. `driver/setup.hh` has the same.
const REFUSED: i32 = 2;
const ABORTED: i32 = 3;
/// SIGILL, SIGABRT, SIGFPE and SIGSEGV, by which a process ends itself. Any other signal comes from outside.
const CRASH_SIGNALS: [i32; 4] = [4, 6, 8, 11];
/// How many bytes of its log are searched for its last messages.
const LOG_TAIL: u64 = 1 << 13;

/// The number of a worker in its pool, and its next record. An error is its last report.
pub type Report = (usize, io::Result<Record>);

pub struct Worker {
    process: Child,
    input: ChildStdin,
    log: File,
    /// Whether Geant4 has been set up, which the driver reports with an empty record.
    pub is_ready: bool,
    /// The shots that it has yet to report.
    pub queue: VecDeque<Attempt>,
}

#[derive(Clone, Copy)]
pub struct Attempt {
    /// The shot's.
    pub index: u64,
    /// How often Geant4 has failed on this shot before.
    pub failures: u32,
}

/// How a worker's process ended.
pub struct Exit {
    pub status: ExitStatus,
    /// The end of its log, indented to follow an error.
    pub messages: String,
}

impl Worker {
    pub fn start(command: &mut Command, number: usize, mut tally: Tally, reports: Sender<Report>) -> io::Result<Self> {
        let log = tempfile::tempfile()?;
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn()?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let worker = Self { process, input, log, is_ready: false, queue: VecDeque::new() };
        thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let record = read_report(&mut output, &mut tally);
                let has_ended = record.is_err();
                if reports.send((number, record)).is_err() || has_ended {
                    break;
                }
            }
        })?;
        Ok(worker)
    }

    pub fn send(&mut self, text: &str) {
        // Only a dead process refuses input, and the end of its output reports that.
        let _ = self.input.write_all(text.as_bytes());
    }

    /// Call it once its output has ended.
    pub fn wait(&mut self) -> io::Result<Exit> {
        let status = self.process.wait()?;
        let mut tail = Vec::new();
        self.log.seek(SeekFrom::Start(self.log.metadata()?.len().saturating_sub(LOG_TAIL)))?;
        self.log.read_to_end(&mut tail)?;
        Ok(Exit { status, messages: last_messages(&tail) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Exit {
    pub fn is_refusal(&self) -> bool {
        self.status.code() == Some(REFUSED)
    }

    /// Whether Geant4 itself gave up or crashed, as it would again on the same random numbers.
    pub fn is_geant4_failure(&self) -> bool {
        self.status.code() == Some(ABORTED)
            || self.status.signal().is_some_and(|signal| CRASH_SIGNALS.contains(&signal))
    }
}
