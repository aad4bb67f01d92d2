//! Repeats a batch's work, and takes the median time.

use std::time::{Duration, Instant};

use caloscope_core::{Progress, Result};
use serde::{Deserialize, Serialize};

const LEAST_REPEATS: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub struct Rate {
    pub batch: usize,
    pub events_per_second: f64,
}

pub struct Clock<'a> {
    pub duration: Duration,
    pub progress: &'a dyn Progress,
}

impl Clock<'_> {
    /// `run` takes the step and its events, which go round the `events` that there are.
    pub fn rate(&self, batch: usize, events: usize, mut run: impl FnMut(u64, &[usize]) -> Result<()>) -> Result<Rate> {
        let mut times: Vec<Duration> = Vec::new();
        // The first step claims the memory, so it does not count.
        while times.len() <= LEAST_REPEATS || times[1..].iter().sum::<Duration>() < self.duration {
            let first = times.len() * batch;
            self.progress.reach(first as u64)?;
            let numbers: Vec<usize> = (first..first + batch).map(|number| number % events).collect();
            let start = Instant::now();
            run(times.len() as u64, &numbers)?;
            times.push(start.elapsed());
        }
        times[1..].sort_unstable();
        Ok(Rate { batch, events_per_second: batch as f64 / times[times.len().div_ceil(2)].as_secs_f64() })
    }
}
