//! Deals shots out to a driver process for each thread, and puts their records back in order.
//!
//! Now and then Geant4 aborts an event, or crashes in one. That shot is then tried again with other random numbers, which
//! follow from its first ones, so that the result still depends on the seed alone.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::Path,
    process::Command,
    sync::mpsc::{self, Receiver, Sender},
};

use caloscope_core::{Context, Error, Progress, Result, invalid};

use super::{
    Geant4, POLL_INTERVAL, Record, Shot, Stack,
    tally::Tally,
    unless_interrupted,
    worker::{Attempt, Exit, Report, Worker},
};

/// The shots that a process holds. With one to spare it never waits for us; with more, others would idle at the end.
const QUEUE_LENGTH: usize = 2;
/// How many shots for each process may overtake a slow one. This bounds the memory.
const MAX_LEAD: u64 = 256;
/// A shot that fails so often has something wrong with it, and is not just unlucky.
const MAX_FAILURES: u32 = 8;

pub struct Pool {
    workers: Vec<Worker>,
    command: Command,
    /// What each process reads before its first shot.
    setup: String,
    /// An empty one, of which each process gets a copy.
    tally: Tally,
    sender: Sender<Report>,
    reports: Receiver<Report>,
    detector_name: String,
    /// How many shots were tried again.
    repeated_shots: u64,
}

impl Geant4 {
    /// Starts a process for each thread, but no more than there are shots.
    pub fn start(&self, stack: &Stack, shots: u64, progress: &dyn Progress) -> Result<Pool> {
        let (sender, reports) = mpsc::channel();
        let mut pool = Pool {
            workers: Vec::new(),
            command: self.driver_command(progress)?,
            setup: format!("{}\n{stack}", u8::from(self.needs_separate_gamma_processes())),
            tally: Tally::new(stack),
            sender,
            reports,
            detector_name: stack.detector.name().to_owned(),
            repeated_shots: 0,
        };
        for number in 0..shots.min(rayon::current_num_threads() as u64) as usize {
            let worker = pool.start_worker(number)?;
            pool.workers.push(worker);
        }
        Ok(pool)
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
        let deal = |worker: &mut Worker, attempt: Attempt| {
            worker.send(&shot(attempt.index).reseeded(attempt.failures).to_string());
            worker.queue.push_back(attempt);
        };
        let lead = MAX_LEAD * self.workers.len() as u64;
        let mut dealt = indices.start;
        let mut delivered = indices.start;
        let mut finished = BTreeMap::new();
        while delivered < indices.end {
            while dealt < indices.end.min(delivered + lead)
                && let Some(worker) = self.workers.iter_mut().min_by_key(|worker| worker.queue.len())
                && worker.queue.len() < QUEUE_LENGTH
            {
                deal(worker, Attempt { index: dealt, failures: 0 });
                dealt += 1;
            }
            progress.reach(delivered)?;
            let Ok((number, record)) = self.reports.recv_timeout(POLL_INTERVAL) else { continue };
            let worker = &mut self.workers[number];
            match record {
                Ok(_) if !worker.is_ready => worker.is_ready = true,
                Ok(record) => finished.extend(worker.queue.pop_front().map(|attempt| (attempt.index, record))),
                Err(_) => {
                    let unfinished = self.replace_dead_worker(number, progress);
                    for attempt in unfinished.map_err(|failure| unless_interrupted(failure, progress, delivered))? {
                        deal(&mut self.workers[number], attempt);
                    }
                }
            }
            while let Some(record) = finished.remove(&delivered) {
                deliver(delivered, record)?;
                delivered += 1;
            }
        }
        if self.repeated_shots > 0 {
            progress.note(&format!(
                "Geant4 aborted {} of {} events, which were simulated again with other random numbers. \
                 Whatever it failed on is missing from them",
                self.repeated_shots,
                indices.end - indices.start
            ));
        }
        Ok(())
    }

    fn start_worker(&mut self, number: usize) -> Result<Worker> {
        let started = Worker::start(&mut self.command, number, self.tally.clone(), self.sender.clone());
        let mut worker = started.at(Path::new(self.command.get_program()).display())?;
        worker.send(&self.setup);
        Ok(worker)
    }

    /// Gives the shots that it left unfinished. It is an error unless the first of them made Geant4 fail.
    fn replace_dead_worker(&mut self, number: usize, progress: &dyn Progress) -> Result<Vec<Attempt>> {
        let worker = &mut self.workers[number];
        let exit = worker.wait()?;
        let Exit { status, messages } = &exit;
        if exit.is_refusal() {
            let cause = messages.lines().last().unwrap_or_default().trim();
            return Err(invalid!("detector {}: {cause}", self.detector_name));
        }
        let mut unfinished: Vec<Attempt> = worker.queue.drain(..).collect();
        let Some(Attempt { index, failures }) =
            unfinished.first_mut().filter(|_| worker.is_ready && exit.is_geant4_failure())
        else {
            return Err(Error::System(format!("Geant4 stopped ({status}). Its last messages:{messages}")));
        };
        *failures += 1;
        if *failures == MAX_FAILURES {
            return Err(Error::System(format!(
                "Geant4 failed on event {index} with {MAX_FAILURES} different random seeds ({status}). \
                 Try another physics list, or another version of Geant4. Its last messages:{messages}"
            )));
        }
        if self.repeated_shots == 0 {
            progress.note(&format!("Geant4 aborted event {index}, so it is tried again. Its last messages:{messages}"));
        }
        self.repeated_shots += u64::from(*failures == 1);
        self.workers[number] = self.start_worker(number)?;
        Ok(unfinished)
    }
}
