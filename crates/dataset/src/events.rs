//! Opens and checks all files of a source, and then reads one after the other.

use std::{collections::BTreeSet, ops::Range, path::Path};

use caloscope_core::{Context, Deposits, Detector, Error, Geometry, Result, refuse};
use caloscope_io::{Carried, Catalogue, Contents, EventReader, Field, Layout, Quantity, ReadEvent};
use rayon::prelude::*;

use crate::{
    Calibration, CutEvents, Shower, Source,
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
    calibration: Option<Calibration>,
    /// How many events have passed the source's cut.
    passed: u64,
    pub(crate) gives_cut_events: bool,
}

struct OpenFile {
    /// Its place among the source's files.
    place: usize,
    reader: EventReader,
    /// The tables in its other trees or groups.
    joins: Joins,
    bad_events: u64,
    cut_events: CutEvents,
}

impl EventBatches {
    pub fn open(source: &Source, model_detector: Option<&Geometry>) -> Result<Self> {
        Self::open_with(source, model_detector, Carried::None)
    }

    pub(crate) fn open_with(source: &Source, model_detector: Option<&Geometry>, carried: Carried) -> Result<Self> {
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
            calibration: None,
            passed: 0,
            gives_cut_events: false,
        };
        events.layout.branches.carried = carried;
        // Until the files are open, the model's detector is the best guess at what their columns mean.
        events.layout.receiver = source.detector.as_ref().or(model_detector).and_then(Geometry::detector).cloned();
        // Files are opened again when their turn comes, since there may be more than a process can hold open.
        events.unopened.clone().try_for_each(|place| events.add_contents(place))?;
        events.geometry = settle_detector(source, &events.contents, model_detector)?;
        events.layout.receiver = events.detector().cloned();
        events.calibration = Calibration::of(source, &events.layout)?;
        events.joins.iter_mut().for_each(|joins| joins.settle_times(&events.layout));
        events.joined_fields = events.joins.iter().flat_map(Joins::fields).collect();
        events.unopened.clone().try_for_each(|place| events.check_file(place))?;
        match (events.has_events.contains(&true), &source.files[..]) {
            (false, [only]) => refuse!("{}: it holds no events", only.path.display()),
            (false, all) => refuse!("none of the {} files holds any events", all.len()),
            (true, _) => {}
        }
        if source.class_names.is_some() && !events.fields().contains(&Field::Class) {
            refuse!("«class_names» needs a column of labels. Name it, as in «columns=class=Cherenkov»");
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

    /// How many events there are, where all files say so and no cut applies.
    pub fn total(&self) -> Option<u64> {
        if self.source.condition.is_some() && !self.gives_cut_events {
            return None;
        }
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
        Ok(OpenFile { place, reader, joins, bad_events: 0, cut_events: CutEvents::default() })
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
            && let Some(batch) = self.calibrated_batch(&mut file)?
        {
            for mut read in batch {
                self.joins.iter().for_each(|all| all.preview(&mut read.event, (place == 0).then_some(events_read)));
                file.joins.preview(&mut read.event, Some(events_read));
                // An event that is cut may be bad.
                if self.passes(place, &read)? || read.fault.is_none() {
                    first_events.add(read);
                }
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

    fn calibrated_batch(&self, file: &mut OpenFile) -> Result<Option<Vec<ReadEvent>>> {
        let mut batch = file.reader.read_with_faults()?;
        if let Some((calibration, batch)) = self.calibration.as_ref().zip(batch.as_mut()) {
            let unit = file.reader.contents().units.of(Quantity::HitEnergy);
            batch.par_iter_mut().with_min_len(32).for_each(|read| calibration.apply(&mut read.event.hits, unit));
        }
        Ok(batch)
    }

    /// Whether an event of the file at this place passes the source's cut.
    fn passes(&self, place: usize, read: &ReadEvent) -> Result<bool> {
        let Some(condition) = &self.source.condition else { return Ok(true) };
        condition.holds(&read.branches).at(format_args!("{}: event {}", self.path(place).display(), read.event.number))
    }

    fn read(&mut self) -> Result<Option<Vec<Shower>>> {
        loop {
            if let Some(mut file) = self.current.take() {
                if let Some(batch) = self.calibrated_batch(&mut file)? {
                    let showers = self.showers(&mut file, batch)?;
                    self.current = Some(file);
                    if showers.is_empty() {
                        continue;
                    }
                    return Ok(Some(showers));
                }
                if self.source.condition.is_some() {
                    self.source.skip_log.add_cut_events(self.path(file.place), file.cut_events);
                    self.passed += file.cut_events.passed;
                }
                file.joins.finish()?;
            }
            match self.unopened.find(|&place| self.has_events[place]) {
                Some(place) => self.current = Some(self.open_file(place)?),
                None => return self.finish().map(|()| None),
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        let Some(joins) = self.joins.take() else { return Ok(()) };
        match &self.source.condition {
            Some(condition) if self.passed == 0 => {
                refuse!("no event passes {:?}. Check «where»", condition.to_string())
            }
            _ => joins.finish(),
        }
    }

    fn showers(&mut self, file: &mut OpenFile, mut batch: Vec<ReadEvent>) -> Result<Vec<Shower>> {
        let passing = batch.iter().map(|read| self.passes(file.place, read)).collect::<Result<Vec<bool>>>()?;
        for (read, _) in batch.iter_mut().zip(&passing).filter(|&(_, passes)| !passes) {
            read.event.hits.clear();
            read.fault = None;
            file.cut_events.failed += 1;
        }
        let geometry = self.geometry.as_ref();
        let find_deposits = |read: &mut ReadEvent| match read.fault.take() {
            Some(fault) => Err(fault),
            None => deposits_of(&read.event.hits, geometry),
        };
        let deposits: Vec<Result<Deposits>> = batch.par_iter_mut().with_min_len(32).map(find_deposits).collect();
        let mut showers = Vec::with_capacity(batch.len());
        for ((ReadEvent { mut event, rows, branches, .. }, deposits), passes) in
            batch.into_iter().zip(deposits).zip(passing)
        {
            let deposits = match deposits {
                Ok(deposits) => deposits,
                Err(fault) => {
                    self.skip_or_refuse(file, event.number, fault)?;
                    event.hits.clear();
                    deposits_of(&[], self.geometry())?
                }
            };
            self.joins.iter_mut().chain([&mut file.joins]).try_for_each(|joins| joins.attach(&mut event))?;
            match (&self.source.files[file.place].class, &self.source.class_names) {
                (Some(class), _) => event.class = Some(class.clone()),
                (None, Some(names)) if passes => {
                    names.rename(&mut event).at(format_args!(
                        "{}: event {}",
                        self.path(file.place).display(),
                        event.number
                    ))?;
                }
                (None, _) => {}
            }
            file.cut_events.passed += u64::from(passes);
            if passes || self.gives_cut_events {
                showers.push(Shower { event, deposits, file: file.place, rows, branches, is_cut: !passes });
            }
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
