//! Reads both files, and finds the events that are not independent of each other.

use std::collections::HashMap;

use caloscope_core::{Progress, Result, refuse};
use caloscope_pid::comparison::Specimen;

use super::Compared;
use crate::{
    evaluate::File,
    reading::{Shower, Showers, Source},
    train::digest,
};

pub fn read(source: &Source, showers: Showers, progress: &dyn Progress) -> Result<(Vec<Specimen>, [Compared; 2])> {
    let mut files = [0, 1].map(|side| {
        let file =
            File { path: source.files[side].path.display().to_string(), origin: showers.origins()[side].clone() };
        Compared { file, events: 0, empty: 0, unmatched: 0 }
    });
    // With one seed, the n-th event of a beam starts from the same particle in both files, and may be the same shower.
    let are_twins = matches!(showers.origins(), [Some(a), Some(b)] if a.seed == b.seed);
    let (geometry, mut specimens) = (showers.geometry().clone(), Vec::new());
    let (mut families, mut turns) = (HashMap::new(), HashMap::<_, u64>::new());
    progress.start("Reading", showers.total());
    for batch in showers {
        for Shower { event, deposits, file: side, .. } in batch? {
            let (compared, weight) = (&mut files[side], event.weight.map_or(1.0, f64::from));
            if weight < 0.0 {
                let (path, number) = (&compared.file.path, event.number);
                refuse!("{path}: event {number}: its weight is {weight}, but a classifier needs zero or more");
            }
            let beam = (event.pdg, event.beam_energy.map(f32::to_bits));
            let turn = *turns.entry((side, beam)).and_modify(|turn| *turn += 1).or_default();
            compared.events += 1;
            if deposits.is_empty() || weight == 0.0 {
                compared.empty += 1;
                continue;
            }
            let content = geometry.fingerprint(&deposits);
            // Tiny events share their cells by chance, so for them a copy must have the same energy too.
            let content = if let [only] = deposits.cells() { digest((content, only.energy)) } else { content };
            let family = *families.entry(content).or_insert(if are_twins { digest((beam, turn)) } else { content });
            let (class, beam_energy) = (event.label(), event.beam_energy);
            specimens.push(Specimen { side, family, class, beam_energy, weight, deposits });
        }
        progress.reach((files[0].events + files[1].events) as u64)?;
    }
    Ok((specimens, files))
}
