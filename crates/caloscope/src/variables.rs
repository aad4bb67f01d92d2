//! Writes each event's shower variables.

use std::fmt;

use caloscope_core::{Progress, Result};
use caloscope_io::{Shape, Sheet, Target, Value};
use caloscope_pid::{VARIABLES, Variable, measure};
use rayon::prelude::*;
use serde::Serialize;

use crate::{reading::Source, results::Results};

#[derive(Debug, Serialize)]
pub struct Measured {
    pub output: String,
    pub events: u64,
}

/// A row for each event, in order. One without hits has no values.
///
/// ```
/// # let _folder = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/example_folder.in"));
/// use caloscope::{Silent, Target, reading::Source, variables::variables};
///
/// let measured = variables(&Source::of(["showers.parquet"]), &Target::new("variables.csv"), &Silent)?;
/// assert_eq!(measured.events, 1200);
/// # Ok::<(), caloscope::Error>(())
/// ```
pub fn variables(source: &Source, target: &Target, progress: &dyn Progress) -> Result<Measured> {
    let showers = source.showers(None)?;
    let grid = showers.geometry().grid_for("a shower variable")?.grid();
    let columns = VARIABLES.iter().map(|variable| variable.name.to_owned()).collect();
    let events = Results { source, showers, target, progress }.write(
        &Sheet { name: "variables", columns, shape: Shape::Single },
        |showers| showers.par_iter().map(|shower| measure(VARIABLES, grid, shower.deposits.cells())).collect(),
        |values: Vec<f32>, row| {
            let value = |(number, variable): (usize, &Variable)| match values.get(number) {
                Some(&value) if variable.counts => Value::Integer(value as i64),
                Some(&value) => Value::Float(value),
                None => Value::Missing,
            };
            row(&VARIABLES.iter().enumerate().map(value).collect::<Vec<_>>())
        },
    )?;
    Ok(Measured { output: target.path.display().to_string(), events })
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {} variables of {} events to {}", VARIABLES.len(), self.events, self.output)
    }
}
