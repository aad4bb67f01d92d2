//! Times an architecture on the study's own events, as `bench` does.

use std::{num::NonZeroUsize, time::Duration};

use caloscope_core::Result;
use serde::{Deserialize, Serialize};

use super::{EXCERPT, FIGURES, Id, Outcome, Site, Work};
use crate::{
    bench::{self, Rate, bench},
    device::Device,
    study::job::write_json,
    train::BDT,
};

#[derive(Serialize, Deserialize)]
pub struct Time {
    pub model: String,
    /// The job that selected the training events.
    pub events: Id,
    /// Empty for the model's own.
    pub batches: Vec<NonZeroUsize>,
    /// The times are those of one device.
    pub device: String,
}

#[derive(Serialize, Deserialize)]
pub struct Timed {
    /// In words.
    pub machine: String,
    /// For training, and for inference.
    pub rates: Vec<[Rate; 2]>,
}

impl Work for Time {
    fn inputs(&self) -> Vec<Id> {
        vec![self.events.clone()]
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[FIGURES]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let settings = bench::Settings {
            models: vec![self.model.clone()],
            batches: self.batches.clone(),
            duration: Duration::from_millis(300),
            showers: Some(site.input(&self.events, EXCERPT)),
            device: if self.model == BDT { Device::default() } else { site.device.clone() },
        };
        let bench::Benchmark { device, threads, rows } = bench(&settings, site.progress)?;
        let rates = rows.into_iter().map(|row| [row.training, row.inference]).collect();
        let timed = Timed { machine: format!("{device} with --threads {threads}"), rates };
        write_json(&site.output(FIGURES).path, &timed).map(|()| Outcome::Done)
    }
}
