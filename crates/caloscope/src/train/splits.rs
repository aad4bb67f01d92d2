//! Reads the training and the validation events of files, and records which they were. Test events are passed over.

use std::{collections::HashSet, fmt::Debug};

use caloscope_core::{Context, Copies, Result, Split, refuse};

use super::fit::Job;
use crate::{
    model::Provenance,
    reading::{Shower, Showers},
};

/// What a model remembers of its events.
pub struct Record {
    pub provenance: Provenance,
    pub seen: Vec<u64>,
    /// Differs for other events, labels or order.
    pub id: u64,
}

pub struct Splits<T> {
    /// Training, then validation.
    pub examples: [Vec<T>; 2],
    pub record: Record,
}

pub fn digest(content: impl Debug) -> u64 {
    xxhash_rust::xxh3::xxh3_64(format!("{content:?}").as_bytes())
}

impl Job<'_> {
    /// `keep` makes an example of each event that has cells.
    pub fn read<T>(&self, mut showers: Showers, mut keep: impl FnMut(Shower) -> Result<T>) -> Result<Splits<T>> {
        let (geometry, mut kept) = (showers.geometry().clone(), [Vec::new(), Vec::new()]);
        let (mut id, mut events, mut empty, mut assigned) = (0, 0, 0, 0);
        let mut copies = [Copies::default(), Copies::default()];
        self.progress.start("Reading", showers.total());
        for batch in &mut showers {
            for shower in batch? {
                let (event, content) = (&shower.event, geometry.fingerprint(&shower.deposits));
                (events, assigned) = (events + 1, assigned + u64::from(event.split.is_some()));
                let split = event.split.unwrap_or_else(|| self.settings.split.assign(content));
                // Splits that a file states may put an event and its copy on both sides, and training must not lose it.
                let is_copy =
                    split != Split::Test && copies[split as usize].is_copy(&geometry, &shower.deposits, shower.file);
                if is_copy {
                    continue;
                }
                if shower.deposits.is_empty() {
                    empty += 1;
                } else if split != Split::Test {
                    let energy: f32 = event.hits.iter().map(|hit| hit.energy).sum();
                    id = digest((id, content, energy, split, event.label(), event.weight, &event.photons));
                    let (path, number) = (&self.source.files[shower.file].path, event.number);
                    let example = keep(shower).at(format_args!("{}: event {number}", path.display()))?;
                    kept[split as usize].push((content, example));
                }
            }
            self.progress.reach(events)?;
        }
        if let Some(note) = Copies::note(copies.iter().map(Copies::count).sum()) {
            self.progress.note(&note);
        }
        if assigned > 0 {
            self.progress
                .note(&format!("{assigned} events have a `split` of their own, which --split does not change."));
        }
        let [(mut seen, training), mut validation] =
            kept.map(|kept| kept.into_iter().unzip::<_, _, Vec<u64>, Vec<T>>());
        let (trained_on, before): (HashSet<u64>, _) = (seen.iter().copied().collect(), validation.1.len());
        let mut contents = validation.0.iter();
        validation.1.retain(|_| contents.next().is_some_and(|content| !trained_on.contains(content)));
        let (training_events, validation_events) = (training.len(), validation.1.len());
        if validation_events < before {
            self.progress.note(&format!(
                "Left out {} validation events that are training events too.",
                before - validation_events
            ));
        }
        let counts =
            format!("{training_events} for training, {validation_events} for validation and {empty} without hits");
        if training_events == 0 || validation_events == 0 {
            refuse!(
                "of {events} events, there are {counts}. Training needs some of the first two: give more events, or another --split"
            );
        }
        self.progress.note(&format!("Read {events} events: {counts}. The rest are kept for testing."));
        seen.extend(validation.0);
        seen.sort_unstable();
        seen.dedup();
        let names = self.source.files.iter().filter_map(|input| input.path.file_name());
        let files = names.map(|name| name.to_string_lossy().into_owned()).collect();
        let origins = showers.origins().iter().flatten().cloned().collect();
        let has_unnamed_library = assigned > 0 && showers.origins().contains(&None);
        let provenance = Provenance { files, origins, has_unnamed_library, training_events, validation_events };
        Ok(Splits { examples: [training, validation.1], record: Record { provenance, seen, id } })
    }
}
