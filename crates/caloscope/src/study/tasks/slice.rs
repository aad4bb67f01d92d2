//! Simulates some of a request's events.

use std::ops::Range;

use caloscope_core::Result;
use serde::{Deserialize, Serialize};

use super::{EVENTS, Id, Outcome, Site, Work};
use crate::simulate::{Request, simulate_some};

#[derive(Serialize, Deserialize)]
pub struct Slice {
    pub request: Request,
    pub events: Range<u64>,
}

impl Work for Slice {
    fn inputs(&self) -> Vec<Id> {
        Vec::new()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[EVENTS]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        simulate_some(&self.request, self.events.clone(), &site.output(EVENTS), site.progress).map(|_| Outcome::Done)
    }
}
