//! A few inputs of an exported network with the outputs that caloscope gives, as text that any language reads.
//!
//! Each tensor is a line of its name, its number of axes and their lengths, and then a line of its values.

use std::{collections::HashMap, io::Write};

use caloscope_core::{Context, Deposits, Detector, Hit, Result, refuse};
use caloscope_dataset::{Shower, Source};
use caloscope_io::Output;

use super::{CheckedOutput, cell_list::listed_ids, input::InputForm};
use crate::{NetworkInput, TrainedModel, network_input::require_times};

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
        if model.runner().prepares_own_input() && NetworkInput::unplaced(model.detector()).needs_times() {
            require_times(deposits).at(format_args!("«check»: event {}", event.number))?;
        }
        model.check_times(deposits).at(format_args!("«check»: event {}", event.number))?;
    }
    let text = [inputs(model, &showers)?, outputs(model, checked, &showers)].concat();
    output.write_all(text.as_bytes()).at(output.target().path.display())?;
    output.finish()
}

/// Each event's values are padded with zeros to the `axes` that follow the event's.
fn tensor<T: Copy + Default + ToString>(name: &str, axes: &[usize], events: Vec<Vec<T>>) -> String {
    let lengths: String = axes.iter().map(|length| format!(" {length}")).collect();
    let heading = format!("{name} {} {}{lengths}", axes.len() + 1, events.len());
    let padded = |event: Vec<T>| event.into_iter().chain(std::iter::repeat(T::default())).take(axes.iter().product());
    let values: Vec<String> = events.into_iter().flat_map(padded).map(|value| value.to_string()).collect();
    format!("{heading}\n{}\n", values.join(" "))
}

fn inputs(model: &TrainedModel, showers: &[Shower]) -> Result<String> {
    let Some(graph) = model.header().graph() else { return Ok(String::new()) };
    let input = if model.runner().prepares_own_input() {
        NetworkInput::unplaced(model.detector())
    } else {
        NetworkInput::new(model.detector(), graph)?
    };
    Ok(match InputForm::of(model.detector(), &input) {
        InputForm::Image(detector, volume) => {
            let image = |shower: &Shower| {
                let mut image = vec![0.0; detector.index_count() as usize];
                shower.deposits.cells().iter().for_each(|cell| image[cell.index as usize] = cell.energy);
                image
            };
            tensor("energies", &volume, showers.iter().map(image).collect())
        }
        InputForm::CellList(detector) => cell_list(detector, &input, showers),
        InputForm::PointCloud => {
            let events: Vec<_> = showers.iter().map(|shower| shower.event.hits.clone()).collect();
            list("hits", &events, |hit| [hit.x, hit.y, hit.z, hit.energy]) + &list("mask", &events, |_| [1])
        }
    })
}

fn cell_list(detector: &Detector, input: &NetworkInput, showers: &[Shower]) -> String {
    let with_indices = |Shower { event, deposits, .. }: &Shower| -> Vec<(u32, Hit)> {
        // Without times the file cannot hold each pulse against the threshold, so it gets the cells that result.
        let hits = if input.needs_times() { event.hits.clone() } else { detector.hits(deposits.cells()) };
        let hits = hits.into_iter().filter(|hit| !input.needs_times() || hit.time.is_some_and(f32::is_finite));
        hits.filter_map(|hit| Some((detector.cell_of(&hit)?, hit))).collect()
    };
    let events: Vec<_> = showers.iter().map(with_indices).collect();
    let mut text = match listed_ids(detector) {
        Some(ids) => {
            let ids: HashMap<_, _> = ids.into_iter().map(|(id, place)| (place, id)).collect();
            list("cell_ids", &events, |&(index, _)| [ids.get(&detector.place(index)).copied().unwrap_or_default()])
        }
        None => list("cells", &events, |&(index, _)| detector.place(index)),
    };
    text += &list("energies", &events, |(_, hit)| [hit.energy]);
    if input.needs_times() {
        text += &list("times", &events, |(_, hit)| [hit.time.unwrap_or_default()]);
    }
    text + &list("mask", &events, |_| [1])
}

/// A tensor with axes `[event, hit]`, and a third where a hit has several numbers.
fn list<H, T: Copy + Default + ToString, const N: usize>(
    name: &str,
    events: &[Vec<H>],
    numbers: impl Fn(&H) -> [T; N],
) -> String {
    let longest = events.iter().map(Vec::len).max().unwrap_or(0).max(1);
    let axes: Vec<usize> = [longest].into_iter().chain((N > 1).then_some(N)).collect();
    tensor(name, &axes, events.iter().map(|hits| hits.iter().flat_map(&numbers).collect()).collect())
}

fn outputs(model: &TrainedModel, checked: &CheckedOutput, showers: &[Shower]) -> String {
    // Only caloscope splits an event into groups in time. An exported finder of images sees each cell's pulses added up.
    let sees_images = checked.has_rows && !model.runner().prepares_own_input();
    let as_exported = |shower: &Shower| match sees_images && shower.deposits.pulses().is_some() {
        true => Deposits::Cells(shower.deposits.cells().into()),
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
