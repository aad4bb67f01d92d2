//! The events that models are judged on: each once, and none that any of the models was trained or tuned on.

use std::{collections::VecDeque, fmt, path::Path, sync::Arc};

use caloscope_core::{Context, CopyFilter, Geometry, Progress, Result, Seed, refuse};
use caloscope_dataset::{Shower, ShowerBatches, Source};
use rand::Rng;

use super::{EvaluatedEvents, EventFile};
use crate::{
    Distortion, TrainedModel,
    results::{ResultTable, SuppliedResults},
};

/// A batch has about so many cells, so that the user can stop a slow model between two.
const CELLS_AT_ONCE: usize = 100_000;

/// What is judged: a model, results that were computed elsewhere, or a model with the results that it gave earlier.
pub struct Entry {
    pub name: String,
    /// Its colour, dash and marker in plots.
    pub style: usize,
    pub model: Option<Arc<TrainedModel>>,
    pub results: Option<SuppliedResults>,
}

pub struct HeldOutBatch {
    pub showers: Vec<Shower>,
    /// For each entry and shower, the place in the entry's supplied results.
    places: Vec<Vec<Option<usize>>>,
}

pub struct HeldOutEvents<'a> {
    pub counts: EvaluatedEvents,
    pub entries: &'a [Entry],
    pub progress: &'a dyn Progress,
    pub showers: ShowerBatches,
    /// Read, and not yet handed on.
    waiting: VecDeque<Shower>,
    copies: CopyFilter,
    read: usize,
    /// For each entry, whether an event has claimed each place of its supplied results.
    claimed: Vec<Vec<bool>>,
    /// With the share of the events to take.
    distortion: Option<(Distortion, f64)>,
}

impl Entry {
    pub fn of_model(name: &str, style: usize, model: Arc<TrainedModel>) -> Self {
        Self { name: name.to_owned(), style, model: Some(model), results: None }
    }

    pub fn columns(&self) -> Vec<String> {
        match (&self.results, &self.model) {
            (Some(results), _) => results.table().columns().to_vec(),
            (None, Some(model)) => model.runner().columns(),
            (None, None) => Vec::new(),
        }
    }
}

impl<'a> HeldOutEvents<'a> {
    pub fn new(source: &Source, showers: ShowerBatches, entries: &'a [Entry], progress: &'a dyn Progress) -> Self {
        let files = source.files.iter().zip(showers.origins());
        let files =
            files.map(|(input, origin)| EventFile { path: input.path.display().to_string(), origin: origin.clone() });
        let counts = EvaluatedEvents {
            detector: showers.geometry().name().to_owned(),
            files: files.collect(),
            evaluated: 0,
            empty: 0,
            left_out: 0,
            copies: 0,
        };
        let unclaimed =
            |entry: &Entry| vec![false; entry.results.as_ref().map_or(0, |results| results.table().event_count())];
        let claimed = entries.iter().map(unclaimed).collect();
        progress.start("Evaluating", showers.total());
        Self {
            counts,
            entries,
            progress,
            showers,
            waiting: VecDeque::new(),
            copies: CopyFilter::default(),
            read: 0,
            claimed,
            distortion: None,
        }
    }

    /// Takes about `most` of the events, the same for any distortion, and shows them as a faulty detector would.
    #[must_use]
    pub fn distorted(self, distortion: Distortion, most: u64) -> Self {
        let share = most as f64 / self.showers.total().unwrap_or(most) as f64;
        Self { distortion: Some((distortion, share)), ..self }
    }

    /// How many events have been handed on or left out.
    pub fn read(&self) -> u64 {
        self.read as u64
    }

    pub fn geometry(&self) -> &Geometry {
        self.showers.geometry()
    }

    /// Names a shower in an error.
    pub fn place(&self, shower: &Shower) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}: event {}", self.counts.files[shower.file].path, shower.event.number))
    }

    /// `None` at the end, which is an error if no event came before it.
    pub fn next_batch(&mut self) -> Result<Option<HeldOutBatch>> {
        self.progress.reach(self.read as u64)?;
        while self.waiting.is_empty() {
            let Some(showers) = self.showers.next().transpose()? else { return self.finish().map(|()| None) };
            self.waiting = showers.into();
        }
        let mut cells = 0;
        let mut batch = HeldOutBatch { showers: Vec::new(), places: vec![Vec::new(); self.entries.len()] };
        while (cells < CELLS_AT_ONCE || batch.showers.len() < rayon::current_num_threads())
            && let Some(mut shower) = self.waiting.pop_front()
        {
            let is_copy = self.copies.is_copy(self.showers.geometry(), &shower.deposits, shower.file);
            let places = self.claim_results(&shower, is_copy)?;
            self.read += 1;
            if is_copy {
                self.counts.copies += 1;
            } else if self.was_learned(&shower) {
                self.counts.left_out += 1;
            } else if self.distort(&mut shower) {
                let mut models = self.entries.iter().flat_map(|entry| &entry.model);
                models.try_for_each(|model| model.check_times(&shower.deposits)).at(self.place(&shower))?;
                self.counts.evaluated += 1;
                self.counts.empty += u64::from(shower.deposits.is_empty());
                batch.places.iter_mut().zip(places).for_each(|(all, place)| all.push(place));
                cells += shower.deposits.count();
                batch.showers.push(shower);
            }
        }
        Ok(Some(batch))
    }

    /// What the entry with this number makes of each shower of a batch.
    pub fn results(&self, entry: usize, batch: &HeldOutBatch) -> ResultTable {
        let mut found = ResultTable::new(self.entries[entry].columns());
        match &self.entries[entry] {
            Entry { results: Some(results), .. } => {
                for place in &batch.places[entry] {
                    found.push_event(place.map_or(&[][..], |place| results.table().values_of(place)).iter().copied());
                }
            }
            Entry { model: Some(model), .. } => {
                found =
                    model.runner().results(&batch.showers.iter().map(|shower| &shower.deposits).collect::<Vec<_>>());
            }
            Entry { .. } => batch.showers.iter().for_each(|_| found.push_event([])),
        }
        found
    }

    fn was_learned(&self, shower: &Shower) -> bool {
        let origin = self.counts.files[shower.file].origin.as_ref();
        self.entries.iter().flat_map(|entry| &entry.model).any(|model| model.has_seen(&shower.event, origin))
    }

    /// Says whether the event is among those to take.
    fn distort(&self, shower: &mut Shower) -> bool {
        let Some((distortion, share)) = self.distortion else { return true };
        let mut random = Seed::from(1).stream("distortion", self.read as u64);
        let is_drawn = random.random::<f64>() < share;
        if is_drawn {
            distortion.apply_to_shower(self.geometry(), shower, &mut random);
        }
        is_drawn
    }

    fn claim_results(&mut self, shower: &Shower, is_copy: bool) -> Result<Vec<Option<usize>>> {
        let file = &self.counts.files[shower.file].path;
        let mut places = Vec::new();
        for (entry, claimed) in self.entries.iter().zip(&mut self.claimed) {
            let place =
                entry.results.as_ref().and_then(|results| results.place_of(&shower.event, Path::new(file), self.read));
            if let Some(place) = place
                && std::mem::replace(&mut claimed[place], true)
                && !is_copy
            {
                let number = shower.event.number;
                refuse!("{}: two events have the number {number}. Give its rows a column `run` or `file`", entry.name);
            }
            places.push(place);
        }
        Ok(places)
    }

    fn finish(&self) -> Result<()> {
        for (entry, claimed) in self.entries.iter().zip(&self.claimed) {
            let Some(results) = &entry.results else { continue };
            let name = &entry.name;
            if results.is_in_order() && claimed.len() != self.read {
                refuse!("{name} has {} rows for {} events. Give it a column `event`", claimed.len(), self.read);
            }
            let strays = claimed.iter().filter(|&&is_claimed| !is_claimed).count();
            if strays > 0 {
                refuse!("{name} has rows for {strays} events that are not there. Check that the files belong together");
            }
        }
        if let Some(note) = CopyFilter::note(self.counts.copies) {
            self.progress.note(&note);
        }
        match (self.counts.evaluated, self.counts.left_out) {
            (0, 0) => refuse!("there are no events to evaluate"),
            (0, all) => refuse!("a model was trained or tuned on all {all} events. Evaluate it on others"),
            _ => Ok(()),
        }
    }
}
