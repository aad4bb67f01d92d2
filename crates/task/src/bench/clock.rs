//! Repeats a batch's work, and takes the median time.

use std::time::{Duration, Instant};

use caloscope_core::{Progress, Result};
use serde::{Deserialize, Serialize};

const LEAST_REPEATS: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub struct Rate {
    pub batch: usize,
    pub events_per_second: f64,
    /// The share of the time that its multiply-adds would take at the device's peak, where both are known.
    #[serde(default)]
    pub share_of_peak: Option<f64>,
}

pub struct TimedStep {
    /// Those of its events.
    pub numbers: Vec<usize>,
    seconds: f64,
}

impl TimedStep {
    pub fn rate(&self, seconds_at_peak: Option<f64>) -> Rate {
        let batch = self.numbers.len();
        let share_of_peak = seconds_at_peak.map(|at_peak| at_peak / self.seconds);
        Rate { batch, events_per_second: batch as f64 / self.seconds, share_of_peak }
    }
}

pub struct Clock<'a> {
    pub duration: Duration,
    pub progress: &'a dyn Progress,
}

impl Clock<'_> {
    /// `run` takes the step and its events, which go round the `events` that there are.
    pub fn rate(&self, batch: usize, events: usize, run: impl FnMut(u64, &[usize]) -> Result<()>) -> Result<Rate> {
        self.median(batch, events, run).map(|step| step.rate(None))
    }

    /// As [`Self::rate`], but it tells which step took the median time.
    pub fn median(
        &self,
        batch: usize,
        events: usize,
        mut run: impl FnMut(u64, &[usize]) -> Result<()>,
    ) -> Result<TimedStep> {
        let numbers =
            |step: usize| (step * batch..(step + 1) * batch).map(|number| number % events).collect::<Vec<_>>();
        let mut times: Vec<Duration> = Vec::new();
        // The first step claims the memory, so it does not count.
        while times.len() <= LEAST_REPEATS || times[1..].iter().sum::<Duration>() < self.duration {
            self.progress.reach((times.len() * batch) as u64)?;
            let numbers = numbers(times.len());
            let start = Instant::now();
            run(times.len() as u64, &numbers)?;
            times.push(start.elapsed());
        }
        let mut steps: Vec<usize> = (1..times.len()).collect();
        steps.sort_by_key(|&step| times[step]);
        let median = steps[steps.len() / 2];
        Ok(TimedStep { numbers: numbers(median), seconds: times[median].as_secs_f64() })
    }
}
