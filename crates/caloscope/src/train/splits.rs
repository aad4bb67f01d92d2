//! Reads the training and the validation events of files, and records which they were. Test events are passed over.

use std::{
    fmt::Debug,
    hash::{DefaultHasher, Hash, Hasher},
};

use caloscope_core::{Context, Result, Split, refuse};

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
    let mut hasher = DefaultHasher::new();
    format!("{content:?}").hash(&mut hasher);
    hasher.finish()
}

impl Job<'_> {
    /// `keep` makes an example of each event that has cells.
    pub fn read<T>(&self, mut showers: Showers, mut keep: impl FnMut(Shower) -> Result<T>) -> Result<Splits<T>> {
        let (mut examples, mut seen) = ([Vec::new(), Vec::new()], Vec::new());
        let (mut id, mut events, mut empty) = (0, 0, 0);
        self.progress.start("Reading", showers.total());
        for batch in &mut showers {
            for shower in batch? {
                events += 1;
                let (event, content) = (&shower.event, shower.deposits.fingerprint());
                let split = event.split.unwrap_or_else(|| self.settings.split.assign(content));
                if shower.deposits.is_empty() {
                    empty += 1;
                } else if split != Split::Test {
                    id =
                        digest((id, content, split, event.label(), event.weight, event.photons.as_ref().map(Vec::len)));
                    let (path, number) = (&self.source.files[shower.file].path, event.number);
                    examples[split as usize].push(keep(shower).at(format_args!("{}: event {number}", path.display()))?);
                    seen.push(content);
                }
            }
            self.progress.reach(events)?;
        }
        let [training_events, validation_events] = examples.each_ref().map(Vec::len);
        let counts =
            format!("{training_events} for training, {validation_events} for validation and {empty} without hits");
        if training_events == 0 || validation_events == 0 {
            refuse!(
                "of {events} events, there are {counts}. Training needs some of the first two: give more events, or another --split"
            );
        }
        self.progress.note(&format!("Read {events} events: {counts}. The rest are kept for testing."));
        seen.sort_unstable();
        seen.dedup();
        let names = self.source.files.iter().filter_map(|input| input.path.file_name());
        let files = names.map(|name| name.to_string_lossy().into_owned()).collect();
        let origins = showers.origins().iter().flatten().cloned().collect();
        let provenance = Provenance { files, origins, training_events, validation_events };
        Ok(Splits { examples, record: Record { provenance, seen, id } })
    }
}
