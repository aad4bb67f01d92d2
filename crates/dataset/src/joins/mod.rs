//! Adds labels and true photons from second tables to events.

mod table;

use std::path::Path;

use caloscope_core::{Event, Photon, Result, refuse};
use caloscope_io::{EventReader, Field, Layout};
use table::JoinedTable;

use crate::{Input, Source};

#[derive(Default)]
pub struct Joins {
    labels: Option<JoinedTable>,
    /// Its entries have a hit for each photon.
    truth: Option<JoinedTable>,
}

impl Joins {
    /// The tables in files of their own, which are about all of a source's events.
    pub fn of_source(source: &Source) -> Result<Self> {
        if source.truth.is_some() && source.files.len() > 1 {
            refuse!("«truth» goes with one file. Join each file to its truth with `caloscope convert` first");
        }
        Self::read(source, &source.layout(), source.labels.as_deref(), source.truth.as_deref())
    }

    /// The tables that a file of events has in other trees or groups.
    pub fn within(input: &Input, source: &Source, layout: &Layout) -> Result<Self> {
        let has_labels = source.labels.is_none() && source.labels_tree.is_some();
        let has_truth = source.truth.is_none() && source.truth_tree.is_some();
        let path = input.path.as_path();
        if input.arrays.is_some() && (has_labels || has_truth) {
            let option = if has_labels { "«labels_tree»" } else { "«truth_tree»" };
            refuse!(
                "{}: it is in memory, and has no trees. Give it those columns, and leave out {option}",
                path.display()
            );
        }
        Self::read(source, layout, has_labels.then_some(path), has_truth.then_some(path))
    }

    fn read(source: &Source, layout: &Layout, labels: Option<&Path>, truth: Option<&Path>) -> Result<Self> {
        let mut joins = Self::default();
        if let Some(path) = labels {
            let reader = EventReader::open_labels(path, source.labels_tree.as_deref(), layout)?;
            joins.labels = Some(JoinedTable::read(path, reader)?);
        }
        if let Some(path) = truth {
            let reader = EventReader::open_photons(path, source.truth_tree.as_deref(), layout)?;
            if joins.truth.insert(JoinedTable::read(path, reader)?).is_empty() {
                refuse!("{}: it holds no photons", path.display());
            }
        }
        Ok(joins)
    }

    /// The tables were read before the detector was settled. This drops the photons' times, if that one ignores them.
    pub fn settle_times(&mut self, layout: &Layout) {
        if layout.ignores_true_times() {
            self.truth.iter_mut().for_each(JoinedTable::forget_times);
        }
    }

    /// What these tables give to events.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        let is_given =
            |field: &Field| self.labels.as_ref().is_some_and(|table| table.contents.fields.contains_key(field));
        let timed = self.truth.iter().filter(|table| table.contents.fields.contains_key(&Field::Time));
        let of_photons = self.truth.iter().flat_map(|_| Field::OF_PHOTON).chain(timed.map(|_| Field::TrueTime));
        Field::LABELS.into_iter().filter(is_given).chain(of_photons)
    }

    /// The file of the true photons.
    pub fn truth_path(&self) -> Option<&Path> {
        self.truth.as_ref().map(|table| table.path.as_path())
    }

    /// Gives an event what it will get, without using that up. Without its `place` among all events that these tables
    /// are about, only a table with numbers can tell.
    pub fn preview(&self, event: &mut Event, place: Option<usize>) {
        let entry = |table: &Option<JoinedTable>, event: &Event| {
            let table = table.as_ref().filter(|table| table.has_numbers() || place.is_some())?;
            table.peek(event, place.unwrap_or(0)).cloned()
        };
        if let Some(labels) = entry(&self.labels, event) {
            add_labels(event, labels);
        }
        if self.truth.is_some() {
            event.photons = Some(photons_of(entry(&self.truth, event)));
        }
    }

    /// Takes the events in their order. Every event must have labels, but one that the truth does not list has no photons.
    pub fn attach(&mut self, event: &mut Event) -> Result<()> {
        if let Some(table) = &mut self.labels {
            let Some(labels) = table.take(event)? else {
                let path = table.path.display();
                refuse!("{path}: it has no row for event {}. Check that the files belong together", event.number)
            };
            add_labels(event, labels);
        }
        if let Some(table) = &mut self.truth {
            event.photons = Some(photons_of(table.take(event)?));
        }
        Ok(())
    }

    /// Refuses tables that have turned out not to belong to the events.
    pub fn finish(self) -> Result<()> {
        self.labels.iter().chain(&self.truth).try_for_each(JoinedTable::check_length)?;
        if let Some(table) = &self.truth
            && let Some(Event { number, run, .. }) = table.left_over()
        {
            refuse!(
                "{}: it has photons for event {number}{}, which is not among the events. \
                 Check that the two files belong together; events without numbers count from 0",
                table.path.display(),
                run.map(|run| format!(" of run {run}")).unwrap_or_default()
            );
        }
        Ok(())
    }
}

fn add_labels(event: &mut Event, labels: Event) {
    // A class of the event's own would hide the table's PDG code.
    event.class = labels.class.or(event.class.take().filter(|_| labels.pdg.is_none()));
    event.pdg = labels.pdg.or(event.pdg);
    event.beam_energy = labels.beam_energy.or(event.beam_energy);
    event.weight = labels.weight.or(event.weight);
    event.split = labels.split.or(event.split);
}

fn photons_of(entry: Option<Event>) -> Vec<Photon> {
    let hits = entry.into_iter().flat_map(|entry| entry.hits);
    hits.map(|hit| Photon { time: hit.time, ..Photon::new(hit.x, hit.y, hit.energy) }).collect()
}
