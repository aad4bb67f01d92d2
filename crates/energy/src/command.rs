//! Writes each event's energy.

use std::fmt;

use caloscope_core::{Geometry, Progress, Result};
use caloscope_dataset::Source;
use caloscope_io::{Destination, Shape, Sheet, Value};
use caloscope_task::{Runner, TrainedModel, results::ResultWriter};
use serde::Serialize;

use crate::{MeasureEnergy, Measurement, Meter};

#[derive(Debug, Serialize)]
pub struct Measured {
    pub output: String,
    pub events: u64,
    /// How many of them have no hits.
    pub empty: u64,
    /// How many others are unlike the events that the model learned from.
    pub out_of_range: u64,
    /// The energies in MeV that the model holds for.
    pub energy_range: [f32; 2],
}

/// A row for each event, in order. One without hits has the energy 0 and no error, and is out of range.
pub fn measure<'a>(
    source: &Source,
    model: &TrainedModel,
    target: impl Into<Destination<'a>>,
    progress: &dyn Progress,
) -> Result<Measured> {
    let target = target.into();
    let meter: &Meter = model.runner_of(&MeasureEnergy)?;
    let showers = model.showers_of(source)?;
    note_other_response(model.detector(), showers.geometry(), progress);
    let mut empty = 0;
    let mut flagged = 0;
    let events = ResultWriter { source, showers, target, progress }.write(
        &Sheet { name: "energies", columns: meter.columns(), shape: Shape::Single },
        |showers| model.checked_results(showers, |events| meter.measurements(events)),
        |found, row| {
            let found @ Measurement { energy, energy_error, out_of_range } = found?;
            let is_empty = found == Measurement::EMPTY;
            empty += u64::from(is_empty);
            flagged += u64::from(out_of_range && !is_empty);
            let error = if is_empty { Value::Missing } else { Value::Float(energy_error) };
            row(&[Value::Float(energy), error, Value::Integer(out_of_range.into())])
        },
    )?;
    Ok(Measured {
        output: target.to_string(),
        events,
        empty,
        out_of_range: flagged,
        energy_range: meter.energy_range(),
    })
}

/// A classifier hardly notices another threshold or more dead channels, but an energy's scale does.
fn note_other_response(of_model: &Geometry, of_events: &Geometry, progress: &dyn Progress) {
    if let (Some(ours), Some(theirs)) = (of_model.detector(), of_events.detector())
        && ours.response_identity() != theirs.response_identity()
    {
        progress.note(&format!(
            "The model was calibrated for the response of {}, and these events have another. To set its scale anew, \
             train with «from» on runs of known energy.",
            ours.name()
        ));
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output, events, empty, out_of_range, energy_range } = self;
        write!(f, "Measured {events} events")?;
        if *empty > 0 {
            write!(f, ", {empty} of them without hits")?;
        }
        let [low, high] = energy_range.map(|energy| format!("{:.1e}", energy / 1e3).parse::<f32>().unwrap_or(f32::NAN));
        writeln!(f, ". The model holds from {low} to {high} GeV, and {out_of_range} events are out of its range.")?;
        writeln!(f, "Wrote {output}")
    }
}
