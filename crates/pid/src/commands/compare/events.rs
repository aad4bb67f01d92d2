//! Reads both files, and finds the events that are not independent of each other.

use std::collections::HashMap;

use caloscope_core::{Deposits, Event, Geometry, Progress, Result, StableHash, refuse};
use caloscope_dataset::{Shower, ShowerBatches, Source};
use caloscope_task::evaluate::EventFile;

use super::ComparedFile;
use crate::comparison::ComparedEvent;

pub fn read(
    source: &Source,
    showers: ShowerBatches,
    progress: &dyn Progress,
) -> Result<(Vec<ComparedEvent>, [ComparedFile; 2])> {
    let mut files = [0, 1].map(|side| {
        let path = source.files[side].path.display().to_string();
        ComparedFile {
            file: EventFile { path, origin: showers.origins()[side].clone() },
            events: 0,
            empty: 0,
            unmatched: 0,
        }
    });
    // With one seed, the n-th event of a beam starts from the same particle in both files, and may be the same shower.
    let share_a_seed = matches!(showers.origins(), [Some(a), Some(b)] if a.seed == b.seed);
    let geometry = showers.geometry().clone();
    let mut events = Vec::new();
    let mut families = HashMap::new();
    let mut events_of_beam = HashMap::<(usize, u64), u64>::new();
    progress.start("Reading", showers.total());
    for batch in showers {
        for Shower { event, deposits, file: side, .. } in batch? {
            let compared = &mut files[side];
            let weight = event.weight.map_or(1.0, f64::from);
            if weight < 0.0 {
                let path = &compared.file.path;
                refuse!("{path}: event {}: its weight is {weight}, but a classifier needs zero or more", event.number);
            }
            let beam = beam_hash(&event);
            let place_in_beam = events_of_beam.entry((side, beam.clone().finish())).or_default();
            *place_in_beam += 1;
            compared.events += 1;
            if deposits.is_empty() || weight == 0.0 {
                compared.empty += 1;
                continue;
            }
            let content = content_hash(&geometry, &deposits);
            let new_family = if share_a_seed { beam.integer("event", *place_in_beam).finish() } else { content };
            let family = *families.entry(content).or_insert(new_family);
            events.push(ComparedEvent {
                side,
                family,
                class: event.label(),
                beam_energy: event.beam_energy,
                weight,
                energy: geometry.detector().map_or_else(
                    || deposits.energies().map(f64::from).sum(),
                    |detector| detector.energy_sum(deposits.cells()),
                ),
                deposits,
            });
        }
        progress.reach((files[0].events + files[1].events) as u64)?;
    }
    Ok((events, files))
}

fn beam_hash(event: &Event) -> StableHash {
    StableHash::new("beam of an event", 1)
        .optional_number("pdg", event.pdg.map(f64::from))
        .optional_number("energy", event.beam_energy.map(f64::from))
}

/// Equal for copies, also recalibrated ones.
fn content_hash(geometry: &Geometry, deposits: &Deposits) -> u64 {
    let fingerprint = geometry.fingerprint(deposits);
    // Events of one cell share it by accident, so for them a copy must have the same energy too.
    let [only] = deposits.cells() else { return fingerprint };
    StableHash::new("lone cell", 1).integer("cell", fingerprint).number("energy", only.energy.into()).finish()
}
