//! Deals shots out to a driver process for each thread, and puts their records back in order.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    ops::Range,
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Sender},
    thread,
};

use caloscope_core::{Context, Error, Progress, Result, invalid};

use super::{Geant4, PATIENCE, Record, Shot, Stack, last_messages, unless_interrupted};

/// Shots in a process's hands: with one to spare it never waits for us, and more would make the end ragged.
const QUEUE_LENGTH: usize = 2;
/// How many shots for each process may overtake a slow one. This bounds the memory.
const MAX_LEAD: u64 = 256;
/// The driver's exit status when the detector names something that Geant4 does not know.
const REFUSED: i32 = 2;

/// The place of a worker in the pool, and its next record.
type Report = (usize, io::Result<Record>);

pub struct Pool {
    workers: Vec<Worker>,
    reports: mpsc::Receiver<Report>,
    detector: String,
}

impl Geant4 {
    /// Starts a process for each thread, but no more than there are shots.
    pub fn start(&self, stack: Stack, shots: u64, progress: &dyn Progress) -> Result<Pool> {
        let driver = self.driver(progress)?;
        let mut command = Command::new(&driver);
        command.envs(self.data_variables()?);
        let (sender, reports) = mpsc::channel();
        let start = |place| {
            let mut worker = Worker::start(&mut command, place, sender.clone()).at(driver.display())?;
            worker.tell(&stack);
            Ok(worker)
        };
        let workers = (0..shots.min(rayon::current_num_threads() as u64) as usize).map(start).collect::<Result<_>>()?;
        Ok(Pool { workers, reports, detector: stack.detector.name().to_owned() })
    }
}

impl Pool {
    /// Gives `deliver` each of `indices` with the record of its shot, in order.
    pub fn transport(
        mut self,
        indices: Range<u64>,
        shot: impl Fn(u64) -> Shot,
        mut deliver: impl FnMut(u64, Record) -> Result<()>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let lead = MAX_LEAD * self.workers.len() as u64;
        let (mut dealt, mut delivered) = (indices.start, indices.start);
        let mut finished = BTreeMap::new();
        while delivered < indices.end {
            while dealt < indices.end.min(delivered + lead)
                && let Some(worker) = self.workers.iter_mut().min_by_key(|worker| worker.queue.len())
                && worker.queue.len() < QUEUE_LENGTH
            {
                worker.tell(&shot(dealt));
                worker.queue.push_back(dealt);
                dealt += 1;
            }
            progress.reach(delivered)?;
            let Ok((place, record)) = self.reports.recv_timeout(PATIENCE) else { continue };
            let worker = &mut self.workers[place];
            let (Some(index), Ok(record)) = (worker.queue.pop_front(), record) else {
                return Err(unless_interrupted(worker.cause_of_death(&self.detector)?, progress, delivered));
            };
            finished.insert(index, record);
            while let Some(record) = finished.remove(&delivered) {
                deliver(delivered, record)?;
                delivered += 1;
            }
        }
        Ok(())
    }
}

struct Worker {
    process: Child,
    input: ChildStdin,
    log: File,
    /// The indices of the shots that it has yet to report.
    queue: VecDeque<u64>,
}

impl Worker {
    fn start(command: &mut Command, place: usize, reports: Sender<Report>) -> io::Result<Self> {
        let log = tempfile::tempfile()?;
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?).spawn()?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let worker = Self { process, input, log, queue: VecDeque::new() };
        thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let record = Record::read(&mut output);
                let ended = record.is_err();
                if reports.send((place, record)).is_err() || ended {
                    break;
                }
            }
        })?;
        Ok(worker)
    }

    fn tell(&mut self, text: &impl ToString) {
        // Only a dead process refuses input, and the end of its output reports that.
        let _ = self.input.write_all(text.to_string().as_bytes());
    }

    fn cause_of_death(&mut self, detector: &str) -> Result<Error> {
        let status = self.process.wait()?;
        let mut end = Vec::new();
        self.log.seek(SeekFrom::Start(self.log.metadata()?.len().saturating_sub(1 << 13)))?;
        self.log.read_to_end(&mut end)?;
        let messages = last_messages(&end);
        Ok(if status.code() == Some(REFUSED) {
            invalid!("detector {detector}: {}", messages.lines().last().unwrap_or_default().trim())
        } else {
            Error::System(format!("Geant4 stopped ({status}). Its last messages:{messages}"))
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
