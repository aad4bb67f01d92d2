//! Reads both files, and finds the events that are not independent of each other.

use std::collections::HashMap;

use caloscope_core::{Deposits, Error, Event, Geometry, Progress, Result, StableHash, refuse};
use caloscope_dataset::{Shower, ShowerBatches, Source};
use caloscope_task::evaluate::EventFile;

use super::ComparedFile;
use crate::{commands::Selection, comparison::ComparedEvent};

/// The two samples of a comparison, each with its own way of reading.
pub struct Samples<'a> {
    /// Each has one file. The second is held against the first.
    pub sources: [Source; 2],
    /// With it, only the events that pass are compared, whatever their labels say.
    pub selection: Option<Selection<'a>>,
}

impl Samples<'_> {
    /// The two files of one source, each with all its options.
    pub fn of(source: &Source) -> Result<Self> {
        let [a, b] = &source.files[..] else {
            refuse!("compare takes two files, not {}. `caloscope convert` joins several into one", source.files.len());
        };
        if source.truth.is_some() {
            refuse!("«truth» goes with one file, and compare needs none. Leave it out");
        }
        Ok(Self { sources: [a, b].map(|file| Source { files: vec![file.clone()], ..source.clone() }), selection: None })
    }

    /// The first detector that an option or else a file names. A sample whose options name none is read with it.
    pub fn detector(&self) -> Result<Option<Geometry>> {
        let sources = &self.sources;
        // A file that cannot be read without a detector may be read with the other's.
        let own = |source: &Source| source.detector.clone().or_else(|| source.peek().ok()?.0);
        match sources.each_ref().map(own) {
            [Some(a), Some(b)] if !a.matches(&b) => {
                let [first, second] = sources.each_ref().map(|source| source.files[0].path.display());
                let [a, b] = [a.name(), b.name()];
                let cause = format!(
                    "{first} is from the detector {a}, but {second} from {b}, with another geometry or physics"
                );
                Err(Error::WrongDetector(format!("{cause}. To compare them all the same, add «detector»")))
            }
            [a, b] => Ok(a.or(b)),
        }
    }

    pub(super) fn open(&self) -> Result<[ShowerBatches; 2]> {
        if self.sources.iter().any(|source| source.files.len() != 1) {
            refuse!("each sample is one file. `caloscope convert` joins several into one");
        }
        let detector = self.detector()?;
        let model_detector = self.selection.as_ref().map(|selection| selection.model.detector());
        let open = |source: &Source| {
            // A sample's own detector says how its SiPMs saturate, and which channels are dead.
            Source { detector: source.detector.clone().or(detector.clone()), ..source.clone() }.showers(model_detector)
        };
        Ok([open(&self.sources[0])?, open(&self.sources[1])?])
    }
}

pub fn read(
    samples: &Samples,
    batches: [ShowerBatches; 2],
    progress: &dyn Progress,
) -> Result<(Vec<ComparedEvent>, [ComparedFile; 2])> {
    let mut files = [0, 1].map(|side| {
        let path = samples.sources[side].files[0].path.display().to_string();
        let file = EventFile { path, origin: batches[side].origins()[0].clone() };
        ComparedFile { file, events: 0, empty: 0, rejected: 0, unmatched: 0 }
    });
    // With one seed, the n-th event of a beam starts from the same particle in both files, and may be the same shower.
    let origins = files.each_ref().map(|compared| &compared.file.origin);
    let share_a_seed = matches!(origins, [Some(a), Some(b)] if a.seed == b.seed);
    let geometry = batches[0].geometry().clone();
    let mut events = Vec::new();
    let mut families = HashMap::new();
    let mut events_of_beam = HashMap::<(usize, u64), u64>::new();
    progress.start("Reading", batches.iter().map(ShowerBatches::total).sum());
    for (side, batch) in batches.into_iter().enumerate().flat_map(|(side, own)| own.map(move |batch| (side, batch))) {
        let batch = batch?;
        let passing = match &samples.selection {
            Some(selection) => selection.passing(&samples.sources[side], &batch)?,
            None => vec![true; batch.len()],
        };
        for (Shower { event, deposits, .. }, passes) in batch.into_iter().zip(passing) {
            let compared = &mut files[side];
            let weight = event.weight.map_or(1.0, f64::from);
            let beam = beam_hash(&event);
            let place_in_beam = events_of_beam.entry((side, beam.clone().finish())).or_default();
            *place_in_beam += 1;
            compared.events += 1;
            if deposits.is_empty() || weight == 0.0 {
                compared.empty += 1;
                continue;
            }
            if !passes {
                compared.rejected += 1;
                continue;
            }
            let content = content_hash(&geometry, &deposits);
            let new_family = if share_a_seed { beam.integer("event", *place_in_beam).finish() } else { content };
            let family = *families.entry(content).or_insert(new_family);
            let selected = samples.selection.as_ref().map(|selection| format!("selected {}", selection.class));
            events.push(ComparedEvent {
                side,
                family,
                class: selected.or_else(|| event.label()),
                beam_energy: event.beam_energy,
                weight,
                energy: geometry.energy_sum(&deposits),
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
