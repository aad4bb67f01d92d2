//! Opens and checks all files of a source, and then reads one after the other.

use std::{collections::BTreeSet, ops::Range, path::Path};

use caloscope_core::{Context, Deposits, Detector, Error, Geometry, Result, refuse};
use caloscope_io::{Catalogue, Contents, EventReader, Field, Layout, ReadEvent};
use rayon::prelude::*;

use crate::{
    Shower, Source,
    checks::{FirstEvents, SKIP_ADVICE, deposits_of},
    detector::settle_detector,
    joins::Joins,
};

/// Every event of a source, in order and in batches of bounded size. Nothing follows an error.
///
/// Unlike [`ShowerBatches`](crate::ShowerBatches), it may have no detector. Its showers then have no cells.
pub struct EventBatches {
    source: Source,
    layout: Layout,
    contents: Vec<Contents>,
    geometry: Option<Geometry>,
    /// The tables about all files; `None` after the last event.
    joins: Option<Joins>,
    /// What second tables give to events.
    joined_fields: BTreeSet<Field>,
    /// Whether each file has any event.
    has_events: Vec<bool>,
    unopened: Range<usize>,
    current: Option<OpenFile>,
    noise_share: f64,
}

struct OpenFile {
    /// Its place among the source's files.
    place: usize,
    reader: EventReader,
    /// The tables in its other trees or groups.
    joins: Joins,
    bad_events: u64,
}

impl EventBatches {
    pub fn open(source: &Source, model_detector: Option<&Geometry>) -> Result<Self> {
        if source.files.is_empty() {
            refuse!("there is no file to read. Name one, such as showers.parquet");
        }
        let joins = Joins::of_source(source)?;
        let mut events = Self {
            source: source.clone(),
            layout: source.layout(),
            contents: Vec::new(),
            geometry: None,
            joined_fields: BTreeSet::new(),
            joins: Some(joins),
            has_events: Vec::new(),
            unopened: 0..source.files.len(),
            current: None,
            noise_share: 0.0,
        };
        // Until the files are open, the model's detector is the best guess at what their columns mean.
        events.layout.receiver = source.detector.as_ref().or(model_detector).and_then(Geometry::detector).cloned();
        // Files are opened again when their turn comes, since there may be more than a process can hold open.
        events.unopened.clone().try_for_each(|place| events.add_contents(place))?;
        events.geometry = settle_detector(source, &events.contents, model_detector)?;
        events.layout.receiver = events.detector().cloned();
        events.joins.iter_mut().for_each(|joins| joins.settle_times(&events.layout));
        events.joined_fields = events.joins.iter().flat_map(Joins::fields).collect();
        events.unopened.clone().try_for_each(|place| events.check_file(place))?;
        match (events.has_events.contains(&true), &source.files[..]) {
            (false, [only]) => refuse!("{}: it holds no events", only.path.display()),
            (false, all) => refuse!("none of the {} files holds any events", all.len()),
            (true, _) => {}
        }
        for (input, _) in source.files.iter().zip(&events.has_events).filter(|&(_, has_events)| !has_events) {
            source.skip_log.add_empty_file(&input.path);
        }
        Ok(events)
    }

    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    pub fn detector(&self) -> Option<&Detector> {
        self.geometry()?.detector()
    }

    /// What each of the source's files says about its events.
    pub fn contents(&self) -> &[Contents] {
        &self.contents
    }

    /// How many events there are, where all files say so.
    pub fn total(&self) -> Option<u64> {
        self.contents.iter().try_fold(0, |total: u64, contents| total.checked_add(contents.events()?))
    }

    /// The fields that any file has a column for, or that the user gave it.
    pub fn fields(&self) -> BTreeSet<Field> {
        let class = self.source.files.iter().any(|input| input.class.is_some()).then_some(Field::Class);
        let own = self.contents.iter().flat_map(|contents| contents.fields.keys());
        own.chain(&self.joined_fields).copied().chain(class).collect()
    }

    /// The largest share of the crystals' energy that is noise, in the first events of any file.
    pub(crate) fn noise_share(&self) -> f64 {
        self.noise_share
    }

    fn path(&self, place: usize) -> &Path {
        &self.source.files[place].path
    }

    fn open_file(&self, place: usize) -> Result<OpenFile> {
        let joins = Joins::within(&self.source.files[place], &self.source, &self.layout)?;
        // What a second table gives is not sought in the events' own.
        let mut layout = self.layout.clone();
        let given = self.joins.iter().chain([&joins]).flat_map(Joins::fields);
        layout.columns.extend(given.map(|field| (field, String::new())));
        let reader = EventReader::open(self.source.files[place].storage(), &layout)?;
        Ok(OpenFile { place, reader, joins, bad_events: 0 })
    }

    fn add_contents(&mut self, place: usize) -> Result<()> {
        // What a failed job leaves behind may lack the tree or the columns that the other files have.
        let storage = self.source.files[place].storage();
        let is_empty = || Catalogue::read(storage, &self.layout).is_ok_and(|catalogue| catalogue.is_empty());
        let file = match self.open_file(place) {
            Ok(file) => Some(file),
            Err(_) if self.source.files.len() > 1 && is_empty() => None,
            Err(error) => return Err(error),
        };
        self.has_events.push(file.is_some());
        let contents = file.map(|file| file.reader.contents().clone());
        self.contents.push(contents.unwrap_or_else(|| Contents::of_empty_file(&self.layout)));
        Ok(())
    }

    /// Tries the start of a file, so that a mismatch in the last file does not wait for the work on all others.
    fn check_file(&mut self, place: usize) -> Result<()> {
        if !self.has_events[place] {
            return Ok(());
        }
        let mut file = self.open_file(place)?;
        // The detector is settled only now, and it decides whether times are read.
        self.contents[place] = file.reader.contents().clone();
        self.joined_fields.extend(file.joins.fields());
        let mut first_events = FirstEvents::new(&self.source, &self.contents[place], self.geometry());
        let mut events_read = 0;
        while first_events.wants_more()
            && let Some(batch) = file.reader.read_with_faults()?
        {
            for mut read in batch {
                self.joins.iter().for_each(|all| all.preview(&mut read.event, (place == 0).then_some(events_read)));
                file.joins.preview(&mut read.event, Some(events_read));
                first_events.add(read);
                events_read += 1;
            }
        }
        if events_read == 0 {
            self.has_events[place] = false;
            self.contents[place] = Contents::of_empty_file(&self.layout);
            return Ok(());
        }
        first_events.check().at(self.path(place).display())?;
        let joined_truth = self.joins.iter().chain([&file.joins]).find_map(Joins::truth_path);
        first_events.check_true_energies().at(joined_truth.unwrap_or(self.path(place)).display())?;
        if let Some(path) = joined_truth {
            first_events.check_true_positions().at(path.display())?;
        }
        self.source.skip_log.add_assumptions(first_events.assumed_units().chain(first_events.missing_times()));
        self.noise_share = self.noise_share.max(first_events.noise_share());
        Ok(())
    }

    fn read(&mut self) -> Result<Option<Vec<Shower>>> {
        loop {
            if let Some(mut file) = self.current.take() {
                if let Some(batch) = file.reader.read_with_faults()? {
                    let showers = self.showers(&mut file, batch)?;
                    self.current = Some(file);
                    return Ok(Some(showers));
                }
                file.joins.finish()?;
            }
            match self.unopened.find(|&place| self.has_events[place]) {
                Some(place) => self.current = Some(self.open_file(place)?),
                None => return self.joins.take().map_or(Ok(()), Joins::finish).map(|()| None),
            }
        }
    }

    fn showers(&mut self, file: &mut OpenFile, mut batch: Vec<ReadEvent>) -> Result<Vec<Shower>> {
        let geometry = self.geometry.as_ref();
        let find_deposits = |read: &mut ReadEvent| match read.fault.take() {
            Some(fault) => Err(fault),
            None => deposits_of(&read.event.hits, geometry),
        };
        let deposits: Vec<Result<Deposits>> = batch.par_iter_mut().with_min_len(32).map(find_deposits).collect();
        let mut showers = Vec::with_capacity(batch.len());
        for (ReadEvent { mut event, rows, .. }, deposits) in batch.into_iter().zip(deposits) {
            let deposits = match deposits {
                Ok(deposits) => deposits,
                Err(fault) => {
                    self.skip_or_refuse(file, event.number, fault)?;
                    event.hits.clear();
                    deposits_of(&[], self.geometry())?
                }
            };
            self.joins.iter_mut().chain([&mut file.joins]).try_for_each(|joins| joins.attach(&mut event))?;
            event.class = self.source.files[file.place].class.clone().or(event.class);
            showers.push(Shower { event, deposits, file: file.place, rows });
        }
        Ok(showers)
    }

    /// Counts a bad event, or refuses it if the user has not asked to skip such.
    fn skip_or_refuse(&self, file: &mut OpenFile, number: i64, fault: Error) -> Result<()> {
        let path = self.path(file.place);
        if !self.source.skip_bad_events {
            refuse!("{}: event {number}: {fault}. {SKIP_ADVICE}", path.display());
        }
        file.bad_events += 1;
        self.source.skip_log.add_bad_event(path, file.bad_events, || format!("event {number}: {fault}"));
        Ok(())
    }
}

impl Iterator for EventBatches {
    type Item = Result<Vec<Shower>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.read();
        if batch.is_err() {
            self.unopened = 0..0;
            self.current = None;
            self.joins = None;
        }
        batch.transpose()
    }
}
