//! Settles the detector, checks all files against it, and then reads one after the other.

use std::{collections::BTreeSet, ops::Range};

use caloscope_core::{Context, Deposits, Detector, Event, Geometry, Result, refuse};
use caloscope_io::{Contents, EventReader, Field, Layout, Rows};
use rayon::prelude::*;

use super::{
    Input, Shower, Source,
    crystals::{check_true_positions, noise_share},
    labels::Labels,
    scale::{check_energy_scale, check_length_scale, check_true_energies, with_length_unit},
    truth::Truth,
};

/// At least this many events with hits of each file are checked before any is used.
const SAMPLE_EVENTS: usize = 200;

/// In MeV. More than any cell ever sees, so it is a marker or a fault.
const MAX_HIT_ENERGY: f32 = 1e8;

/// Like [`Showers`](super::Showers), but it may have no detector, and then its showers have no cells.
pub struct Events {
    inputs: Vec<Input>,
    layout: Layout,
    contents: Vec<Contents>,
    geometry: Option<Geometry>,
    truth: Option<Truth>,
    labels: Option<Labels>,
    unopened: Range<usize>,
    current: Option<(usize, EventReader)>,
    /// The most that noise adds to the crystals' energy at the start of any file, as a share of it.
    pub noise: f64,
}

impl Events {
    pub fn open(source: &Source, model_detector: Option<&Geometry>) -> Result<Self> {
        let Source { files: inputs, truth, labels, .. } = source.clone();
        if inputs.is_empty() {
            refuse!("there is no file to read. Name one, such as showers.parquet");
        }
        if truth.is_some() && inputs.len() > 1 {
            refuse!("--truth goes with one file. Join each file to its truth with `caloscope convert` first");
        }
        let mut layout = source.layout();
        let labels = labels.map(|path| Labels::read(&path, &layout)).transpose()?;
        // What a second table gives is not sought in the events' own.
        let given = labels.iter().flat_map(Labels::fields).chain(truth.iter().flat_map(|_| Field::OF_PHOTON));
        layout.columns.extend(given.map(|field| (field, String::new())));
        // Files are opened again when their turn comes, since there may be more than a process can hold open.
        let contents = inputs.iter().map(|input| Ok(EventReader::open(&input.path, &layout)?.contents().clone()));
        let contents = contents.collect::<Result<Vec<_>>>()?;
        let geometry = settle_detector(source, &contents, model_detector)?;
        layout.mip = geometry.as_ref().and_then(|geometry| geometry.detector()?.response().mip);
        let truth = truth.map(|path| Truth::read(&path, &source.layout(), geometry.as_ref())).transpose()?;
        let unopened = 0..inputs.len();
        let mut events =
            Self { inputs, layout, contents, geometry, truth, labels, unopened, current: None, noise: 0.0 };
        events.unopened.clone().try_for_each(|file| events.check(file))?;
        Ok(events)
    }

    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    pub fn detector(&self) -> Option<&Detector> {
        self.geometry()?.detector()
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
        let own = self.contents.iter().flat_map(|contents| contents.fields.keys().copied());
        own.chain(class).chain(self.labels.iter().flat_map(Labels::fields)).collect()
    }

    /// Tries the start of a file, so that a mismatch in the last file does not wait for the work on all others.
    fn check(&mut self, file: usize) -> Result<()> {
        let path = &self.inputs[file].path;
        if self.detector().is_none_or(|detector| detector.grid().layers > 1) {
            self.contents[file].require_depth().at(path.display())?;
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
        let Some(geometry) = self.geometry() else { return Ok(()) };
        let units = self.contents[file].units;
        let scale = check_energy_scale(&sample, geometry, units)
            .and(check_length_scale(&sample, geometry))
            .and(check_true_energies(&sample))
            .at(path.display());
        // Hits off the grid come first: with a wrong detector, the energies say nothing.
        sample.truncate(SAMPLE_EVENTS);
        let on_grid = self.showers(file, sample.clone());
        on_grid.map_err(|error| with_length_unit(error, &sample, geometry, units)).and(scale)?;
        if let Some(wall) = geometry.detector().filter(|detector| detector.grid().layers == 1) {
            if let Some(truth) = &self.truth {
                sample.iter_mut().for_each(|event| event.photons = truth.of(event));
                check_true_positions(&sample, wall).at(truth.path.display())?;
            }
            self.noise = self.noise.max(noise_share(&sample, wall));
        }
        Ok(())
    }

    fn showers(&self, file: usize, events: Vec<Event>) -> Result<Vec<Shower>> {
        let (Input { path, class }, geometry) = (&self.inputs[file], self.geometry());
        let is_row_a_hit = self.contents[file].rows == Rows::Hits;
        let shower = |mut event: Event| {
            if let Some(hit) = event.hits.iter().find(|hit| hit.energy.abs() > MAX_HIT_ENERGY) {
                let (path, number, energy) = (path.display(), event.number, hit.energy);
                refuse!(
                    "{path}: event {number}: a hit has {energy:e} MeV, and the limit is {MAX_HIT_ENERGY:e}. Remove it, or check --units"
                );
            }
            let deposits = geometry.map_or(Ok(Deposits::Cells([].into())), |geometry| geometry.deposits(&event.hits));
            let deposits = deposits.at(format_args!("{}: event {}", path.display(), event.number))?;
            event.class = class.clone().or(event.class);
            let rows = if is_row_a_hit { event.hits.len() } else { 1 };
            Ok(Shower { event, deposits, file, rows })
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
                if let Some(labels) = &mut self.labels {
                    labels.attach(&mut events)?;
                }
                return self.showers(file, events).map(Some);
            }
            let Some(file) = self.unopened.next() else {
                self.labels.take().map_or(Ok(()), Labels::finish)?;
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
            (self.unopened, self.current, self.truth, self.labels) = (0..0, None, None, None);
        }
        batch.transpose()
    }
}

fn settle_detector(source: &Source, contents: &[Contents], model: Option<&Geometry>) -> Result<Option<Geometry>> {
    let mut named = source.files.iter().zip(contents).filter_map(|(input, contents)| {
        Some((format!("{} is from", input.path.display()), Geometry::from(contents.header.detector.clone()?)))
    });
    let (claim, geometry) = match (&source.detector, named.next()) {
        (Some(geometry), _) => ("--detector names".to_owned(), geometry.clone()),
        (None, None) => return Ok(model.cloned()),
        (None, Some((claim, geometry))) => {
            if let Some((other_claim, other)) = named.find(|(_, other)| !other.matches(&geometry)) {
                let other = contrast(&other, &geometry);
                refuse!("{claim} the detector {}, but {other_claim} {other}. Read them separately", geometry.name());
            }
            (claim, geometry)
        }
    };
    match model {
        Some(model) if !model.matches(&geometry) => {
            let fix = if model.detector().is_none() {
                "Add --detector points"
            } else {
                "Give a --model for this detector, or train one"
            };
            refuse!(
                "{claim} the detector {}, but the model is for {}. {fix}",
                geometry.name(),
                contrast(model, &geometry)
            )
        }
        Some(points @ Geometry::Points(_)) => Ok(Some(points.clone())),
        _ => Ok(Some(geometry)),
    }
}

/// Names a detector so that it cannot be taken for the `other`.
fn contrast(geometry: &Geometry, other: &Geometry) -> String {
    let name = geometry.name();
    if name == other.name() { format!("another {name}, with a different geometry or physics") } else { name.to_owned() }
}
