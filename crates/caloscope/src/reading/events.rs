//! Settles the detector, checks all files against it, and then reads one after the other.

use std::{collections::BTreeSet, ops::Range};

use caloscope_core::{Context, Detector, Event, Result, refuse};
use caloscope_io::{Contents, EventReader, Field, Layout};
use rayon::prelude::*;

use super::{Input, Shower, Source, check_energy_scale, truth::Truth};

/// At least this many events with hits of each file are checked before any is used.
const SAMPLE_EVENTS: usize = 200;

/// Like [`Showers`](super::Showers), but it may have no detector, and then its showers have no cells.
pub(crate) struct Events {
    inputs: Vec<Input>,
    layout: Layout,
    contents: Vec<Contents>,
    detector: Option<Detector>,
    truth: Option<Truth>,
    unopened: Range<usize>,
    current: Option<(usize, EventReader)>,
}

impl Events {
    pub fn open(source: &Source, model_detector: Option<&Detector>) -> Result<Self> {
        let Source { files: inputs, detector, columns, units, axes, truth } = source.clone();
        if inputs.is_empty() {
            refuse!("there is no file to read. Name one, such as showers.parquet");
        }
        if truth.is_some() && inputs.len() > 1 {
            refuse!("--truth goes with one file. Join each file to its truth with `caloscope convert` first");
        }
        // Files are opened again when their turn comes, since there may be more than a process can hold open.
        let layout = Layout { detector, columns, units, axes };
        let contents = inputs.iter().map(|input| Ok(EventReader::open(&input.path, &layout)?.contents().clone()));
        let contents = contents.collect::<Result<Vec<_>>>()?;
        let detector = settle_detector(source, &contents, model_detector)?;
        let truth = truth.map(|path| Truth::read(&path, units, detector.as_ref())).transpose()?;
        let events = Self { unopened: 0..inputs.len(), inputs, layout, contents, detector, truth, current: None };
        events.unopened.clone().try_for_each(|file| events.check(file))?;
        Ok(events)
    }

    pub fn detector(&self) -> Option<&Detector> {
        self.detector.as_ref()
    }

    pub fn contents(&self) -> &[Contents] {
        &self.contents
    }

    pub fn total(&self) -> Option<u64> {
        self.contents.iter().try_fold(0, |total: u64, contents| total.checked_add(contents.events()?))
    }

    /// The fields that any file has a column for, or that the user gave it.
    pub fn fields(&self) -> BTreeSet<Field> {
        let class = self.inputs.iter().any(|input| input.class.is_some()).then_some(Field::Class);
        self.contents.iter().flat_map(|contents| contents.fields.keys().copied()).chain(class).collect()
    }

    /// Tries the start of a file, so that a mismatch in the last file does not wait for the work on all others.
    fn check(&self, file: usize) -> Result<()> {
        let path = &self.inputs[file].path;
        if self.detector().is_none_or(|detector| detector.grid().layers > 1) {
            self.contents[file].require(Field::Z).at(path.display())?;
        }
        let (mut sample, mut is_empty) = (Vec::new(), true);
        for batch in EventReader::open(path, &self.layout)? {
            is_empty = false;
            sample.extend(batch?.into_iter().filter(|event| !event.hits.is_empty()));
            if sample.len() >= SAMPLE_EVENTS {
                break;
            }
        }
        if is_empty {
            refuse!("{}: it holds no events", path.display());
        }
        let Some(detector) = self.detector() else { return Ok(()) };
        let scale = check_energy_scale(&sample, detector, self.layout.units).at(path.display());
        // Hits off the grid come first: with a wrong detector, the energies say nothing.
        sample.truncate(SAMPLE_EVENTS);
        self.showers(file, sample).and(scale)
    }

    fn showers(&self, file: usize, events: Vec<Event>) -> Result<Vec<Shower>> {
        let (Input { path, class }, detector) = (&self.inputs[file], self.detector());
        let shower = |mut event: Event| {
            let cells = detector.map(|detector| detector.cells(&event.hits)).transpose();
            let cells = cells.at(format_args!("{}: event {}", path.display(), event.number))?.unwrap_or_default();
            event.class = class.clone().or(event.class);
            Ok(Shower { event, cells, file })
        };
        // Collected in two steps, so that the error is always that of the first bad event.
        events.into_par_iter().with_min_len(32).map(shower).collect::<Vec<_>>().into_iter().collect()
    }

    fn read(&mut self) -> Result<Option<Vec<Shower>>> {
        loop {
            if let Some((file, reader)) = &mut self.current
                && let Some(mut events) = reader.next().transpose()?
            {
                let file = *file;
                if let Some(truth) = &mut self.truth {
                    truth.attach(&mut events)?;
                }
                return self.showers(file, events).map(Some);
            }
            let Some(file) = self.unopened.next() else {
                return self.truth.take().map_or(Ok(()), Truth::finish).map(|()| None);
            };
            self.current = Some((file, EventReader::open(&self.inputs[file].path, &self.layout)?));
        }
    }
}

impl Iterator for Events {
    type Item = Result<Vec<Shower>>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.read();
        if batch.is_err() {
            (self.unopened, self.current, self.truth) = (0..0, None, None);
        }
        batch.transpose()
    }
}

fn settle_detector(source: &Source, contents: &[Contents], model: Option<&Detector>) -> Result<Option<Detector>> {
    let mut named = source.files.iter().zip(contents).filter_map(|(input, contents)| {
        Some((format!("{} is from", input.path.display()), contents.header.detector.as_ref()?))
    });
    let (claim, detector) = match (&source.detector, named.next()) {
        (Some(detector), _) => ("--detector names".to_owned(), detector),
        (None, None) => return Ok(model.cloned()),
        (None, Some((claim, detector))) => {
            if let Some((other_claim, other)) = named.find(|(_, other)| other.geometry_id() != detector.geometry_id()) {
                let other = contrast(other, detector);
                refuse!("{claim} the detector {}, but {other_claim} {other}. Read them separately", detector.name());
            }
            (claim, detector)
        }
    };
    if let Some(model) = model.filter(|model| model.geometry_id() != detector.geometry_id()) {
        refuse!(
            "{claim} the detector {}, but the model is for {}. Give a --model for this detector, or train one",
            detector.name(),
            contrast(model, detector)
        );
    }
    Ok(Some(detector.clone()))
}

/// Names a detector so that it cannot be taken for the `other`.
fn contrast(detector: &Detector, other: &Detector) -> String {
    let name = detector.name();
    if name == other.name() { format!("another {name}, with a different geometry or physics") } else { name.to_owned() }
}
