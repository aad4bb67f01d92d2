//! Writes each event's shower variables.

use std::fmt;

use caloscope_core::{Progress, Result};
use caloscope_dataset::Source;
use caloscope_io::{Destination, Shape, Sheet, Value};
use caloscope_shower::{ALL_VARIABLES, Variable, VariableSet};
use caloscope_task::results::ResultWriter;
use rayon::prelude::*;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct VariablesWritten {
    pub output: String,
    pub events: u64,
}

/// A row for each event, in order. One without hits has no values.
pub fn variables<'a>(
    source: &Source,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<VariablesWritten> {
    let target = target.into();
    let showers = source.showers(None)?;
    let variables = VariableSet::new(showers.geometry(), ALL_VARIABLES);
    let columns = ALL_VARIABLES.iter().map(|variable| variable.name.to_owned()).collect();
    let events = ResultWriter { source, showers, target, progress }.write(
        &Sheet { name: "variables", columns, shape: Shape::Single },
        |showers| showers.par_iter().map(|shower| variables.measure(&shower.deposits)).collect(),
        |values: Vec<f32>, row| {
            let value = |(number, variable): (usize, &Variable)| match values.get(number) {
                Some(&value) if variable.is_whole_number => Value::Integer(value as i64),
                Some(&value) => Value::Float(value),
                None => Value::Missing,
            };
            row(&ALL_VARIABLES.iter().enumerate().map(value).collect::<Vec<_>>())
        },
    )?;
    Ok(VariablesWritten { output: target.to_string(), events })
}

impl fmt::Display for VariablesWritten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wrote {} variables of {} events to {}", ALL_VARIABLES.len(), self.events, self.output)
    }
}
