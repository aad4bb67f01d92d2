//! A few inputs of an exported network with the outputs that caloscope gives, as text that any language reads.
//!
//! Each tensor is a line of its name, its number of axes and their lengths, and then a line of its values.

use std::io::Write;

use caloscope_core::{Context, Hit, Result, refuse};
use caloscope_dataset::{Shower, Source};
use caloscope_io::Output;

use super::CheckedOutput;
use crate::TrainedModel;

const EVENTS: usize = 8;

pub fn write(model: &TrainedModel, checked: &CheckedOutput, source: &Source, mut output: Output) -> Result<()> {
    let mut batches = source.showers(Some(model.detector()))?;
    model.check_detector(batches.geometry())?;
    let mut showers = batches.next().transpose()?.unwrap_or_default();
    showers.truncate(EVENTS);
    if showers.is_empty() {
        refuse!("«check» has no events");
    }
    // As the exported file will read them: with the model's threshold.
    for Shower { event, deposits, .. } in &mut showers {
        *deposits = model.detector().deposits(&event.hits)?;
    }
    let text = [inputs(model, &showers), outputs(model, checked, &showers)].concat();
    output.write_all(text.as_bytes()).at(output.target().path.display())?;
    output.finish()
}

/// Each event's values are padded with zeros to the `axes` that follow the event's.
fn tensor(name: &str, axes: &[usize], events: Vec<Vec<f32>>) -> String {
    let lengths: String = axes.iter().map(|length| format!(" {length}")).collect();
    let heading = format!("{name} {} {}{lengths}", axes.len() + 1, events.len());
    let padded = |event: Vec<f32>| event.into_iter().chain(std::iter::repeat(0.0)).take(axes.iter().product());
    let values: Vec<String> = events.into_iter().flat_map(padded).map(|value| value.to_string()).collect();
    format!("{heading}\n{}\n", values.join(" "))
}

fn inputs(model: &TrainedModel, showers: &[Shower]) -> String {
    if let Some(grid) = model.detector().detector().map(|detector| detector.grid()) {
        let image = |shower: &Shower| {
            let mut image = vec![0.0; grid.cell_count()];
            shower.deposits.cells().iter().for_each(|cell| image[cell.index as usize] = cell.energy);
            image
        };
        return tensor("energies", &grid.volume(), showers.iter().map(image).collect());
    }
    let events = || showers.iter().map(|shower| &shower.event.hits);
    let longest = events().map(Vec::len).max().unwrap_or(0).max(1);
    let numbers = |hits: &Vec<Hit>| hits.iter().flat_map(|hit| [hit.x, hit.y, hit.z, hit.energy]).collect();
    tensor("hits", &[longest, 4], events().map(numbers).collect())
        + &tensor("mask", &[longest], events().map(|hits| vec![1.0; hits.len()]).collect())
}

fn outputs(model: &TrainedModel, checked: &CheckedOutput, showers: &[Shower]) -> String {
    // Only caloscope splits an event into groups in time. An exported finder sees each cell's pulses added up.
    let as_exported = |shower: &Shower| match checked.has_rows && shower.deposits.pulses().is_some() {
        true => caloscope_core::Deposits::Cells(shower.deposits.cells().into()),
        false => shower.deposits.clone(),
    };
    let deposits: Vec<_> = showers.iter().map(as_exported).collect();
    let results = model.runner().results(&deposits.iter().collect::<Vec<_>>());
    let events = 0..showers.len();
    let most_rows = events.clone().map(|event| results.rows(event).len()).max().unwrap_or(0).max(1);
    let axes: Vec<usize> = checked.has_rows.then_some(most_rows).into_iter().chain([checked.columns]).collect();
    let values = |event| results.rows(event).flat_map(|row| &row[..checked.columns]).copied().collect();
    tensor(checked.name, &axes, events.map(values).collect())
}
