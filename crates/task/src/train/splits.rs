//! Reads the training and the validation events of files, and records which they were. Test events are passed over.

use std::collections::HashSet;

use caloscope_core::{Context, CopyFilter, Event, Result, Split, StableHash, refuse};
use caloscope_dataset::{Shower, ShowerBatches};

use super::TrainingRun;
use crate::model::{ModelFile, Provenance};

/// What a model remembers of its events.
pub struct TrainingRecord {
    pub provenance: Provenance,
    /// Their sorted fingerprints.
    pub seen: Vec<u64>,
    /// Differs for other events, labels or order, so that no checkpoint is resumed on those.
    pub identity: u64,
}

pub struct Splits<T> {
    pub training: Vec<T>,
    pub validation: Vec<T>,
    pub record: TrainingRecord,
}

/// One split's examples so far.
struct Gathered<T> {
    /// Each with its event's fingerprint.
    examples: Vec<(u64, T)>,
    copies: CopyFilter,
}

impl TrainingRecord {
    /// The new model has seen the earlier one's events too, so `evaluate` must leave out both.
    pub fn merge_provenance(&mut self, earlier: &ModelFile) {
        self.provenance.merge(&earlier.header.trained_on);
        self.seen.extend(&earlier.seen);
        self.seen.sort_unstable();
        self.seen.dedup();
    }

    /// Gives a file that no trainer made what it must remember.
    pub fn write_into(self, file: &mut ModelFile) {
        file.header.trained_on = self.provenance;
        file.seen = self.seen;
    }

    /// Marks a change to the events on their way into the network, such as a varied response.
    pub fn distinguish(&mut self, change: &str) {
        self.identity = StableHash::new("changed events", 1).integer(change, self.identity).finish();
    }
}

impl TrainingRun<'_> {
    /// `example` makes one of each event that has cells.
    pub fn read<T>(
        &self,
        mut showers: ShowerBatches,
        mut example: impl FnMut(Shower) -> Result<T>,
    ) -> Result<Splits<T>> {
        let geometry = showers.geometry().clone();
        let mut splits = [(); 2].map(|()| Gathered { examples: Vec::new(), copies: CopyFilter::default() });
        let mut identity = StableHash::new("training events", 1);
        let mut events = 0;
        let mut empty = 0;
        let mut with_own_split = 0;
        self.progress.start("Reading", showers.total());
        for batch in &mut showers {
            for shower in batch? {
                events += 1;
                with_own_split += u64::from(shower.event.split.is_some());
                if shower.deposits.is_empty() {
                    empty += 1;
                    continue;
                }
                let fingerprint = geometry.fingerprint(&shower.deposits);
                let split = shower.event.split.unwrap_or_else(|| self.settings.split.assign(fingerprint));
                // Test events have no place among the two.
                let Some(gathered) = splits.get_mut(split as usize) else { continue };
                let is_copy = gathered.copies.is_copy(&geometry, &shower.deposits, shower.file);
                if !is_copy {
                    identity = add_event(identity, &shower.event, fingerprint, split);
                }
                let path = self.source.files[shower.file].path.display();
                let number = shower.event.number;
                // A copy is made into an example too, since its label may be at fault.
                let example = example(shower).at(format_args!("{path}: event {number}"))?;
                if !is_copy {
                    gathered.examples.push((fingerprint, example));
                }
            }
            self.progress.reach(events)?;
        }
        let [training, mut validation] = splits;
        if let Some(note) = CopyFilter::note(training.copies.count() + validation.copies.count()) {
            self.progress.note(&note);
        }
        if with_own_split > 0 {
            self.progress
                .note(&format!("{with_own_split} events have a `split` of their own, which «split» does not change."));
        }
        self.drop_trained_on(&mut validation, &training);
        let training_events = training.examples.len();
        let validation_events = validation.examples.len();
        let counts =
            format!("{training_events} for training, {validation_events} for validation and {empty} without hits");
        if training_events == 0 || validation_events == 0 {
            refuse!(
                "of {events} events, there are {counts}. Training needs some of the first two: give more events, or another «split»"
            );
        }
        self.progress.note(&format!("Read {events} events: {counts}. The rest are kept for testing."));

        let (mut seen, training): (Vec<u64>, Vec<T>) = training.examples.into_iter().unzip();
        let (tuned_on, validation): (Vec<u64>, Vec<T>) = validation.examples.into_iter().unzip();
        seen.extend(tuned_on);
        seen.sort_unstable();
        seen.dedup();
        // Nobody else has the events of reserved seeds, so a built-in model need not carry their fingerprints.
        // The files of a study's jobs name no origin, so they may stand beside those that do.
        let reserved = Vec::from_iter(showers.origins().iter().flatten().map(|origin| origin.seed.reserved));
        if self.settings.seed.reserved && reserved.contains(&true) && !reserved.contains(&false) {
            seen.clear();
        }
        let names = self.source.files.iter().filter_map(|input| input.path.file_name());
        let provenance = Provenance {
            files: names.map(|name| name.to_string_lossy().into_owned()).collect(),
            origins: showers.origins().iter().flatten().cloned().collect(),
            has_unnamed_library: with_own_split > 0 && showers.origins().contains(&None),
            training_events,
            validation_events,
        };
        Ok(Splits { training, validation, record: TrainingRecord { provenance, seen, identity: identity.finish() } })
    }

    /// Splits that a file states can put an event on both sides.
    fn drop_trained_on<T>(&self, validation: &mut Gathered<T>, training: &Gathered<T>) {
        let trained_on: HashSet<u64> = training.examples.iter().map(|&(fingerprint, _)| fingerprint).collect();
        let before = validation.examples.len();
        validation.examples.retain(|(fingerprint, _)| !trained_on.contains(fingerprint));
        let dropped = before - validation.examples.len();
        if dropped > 0 {
            self.progress.note(&format!("Left out {dropped} validation events that are training events too."));
        }
    }
}

fn add_event(hash: StableHash, event: &Event, fingerprint: u64, split: Split) -> StableHash {
    let hash = hash
        .integer("cells", fingerprint)
        .integer("split", split as u64)
        .number("energy", event.hits.iter().map(|hit| f64::from(hit.energy)).sum())
        .text("class", &event.label().unwrap_or_default())
        .optional_number("weight", event.weight.map(f64::from));
    let photons = event.photons.iter().flatten().flat_map(|photon| [photon.x, photon.y, photon.energy]);
    photons.fold(hash, |hash, number| hash.number("photon", number.into()))
}
