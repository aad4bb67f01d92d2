//! Gathers a study's samples into one file to train and tune on, and others to test on. So no training opens a test
//! event, and every later job reads one format.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::PathBuf,
};

use caloscope_core::{Event, Geometry, Result, Split, SplitRatio, refuse};
use caloscope_io::{EventWriter, Field, Header};
use serde::{Deserialize, Serialize};

use super::{EVENTS, FIGURES, Id, Outcome, Site, Work};
use crate::{
    reading::{self, Source},
    study::job::write_json,
};

/// A fair draw of the training events, to show and to time models on.
pub const EXCERPT: &str = "excerpt.parquet";
const EXCERPT_EVENTS: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
pub struct Events {
    pub detector: Geometry,
    pub parts: Vec<Part>,
    /// `None` if all are test events.
    pub split: Option<SplitRatio>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub content: Content,
    /// In place of the events' own.
    pub class: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Job(Id),
    File(UserFile),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UserFile {
    pub path: PathBuf,
    /// A file of reading options.
    pub reading: Option<PathBuf>,
    pub labels: Option<PathBuf>,
    pub truth: Option<PathBuf>,
    /// Of its events, so that a changed file is another task.
    pub digest: u64,
}

/// How many events a job wrote.
#[derive(Default, Serialize, Deserialize)]
pub struct Selected {
    /// For training, validation and testing.
    pub events: [u64; 3],
    /// Test events that are training or validation events too.
    pub left_out: u64,
    /// Whether any came with a split, as mixed events do. In the file, all have one.
    pub had_splits: bool,
}

#[derive(Serialize, Deserialize)]
pub struct TrainingEvents(pub Events);

#[derive(Serialize, Deserialize)]
pub struct TestEvents {
    pub events: Events,
    /// The job whose events are left out.
    pub training: Id,
}

impl UserFile {
    pub fn source(&self, detector: &Geometry) -> Result<Source> {
        let options = self.reading.as_deref().map(reading::Options::read).transpose()?.unwrap_or_default();
        let (files, Self { labels, truth, .. }) = (Source::of([&self.path]).files, self.clone());
        Ok(Source { files, detector: Some(detector.clone()), labels, truth, ..options.source()? })
    }
}

impl Events {
    fn jobs(&self) -> impl Iterator<Item = Id> {
        self.parts.iter().filter_map(|part| if let Content::Job(id) = &part.content { Some(id.clone()) } else { None })
    }

    fn header(&self) -> Header {
        Header { detector: self.detector.detector().cloned(), origin: None }
    }

    /// Writes the events that `keep` wants, given each with its split and its fingerprint.
    fn write(&self, site: &Site, mut keep: impl FnMut(&Event, Split, u64) -> bool) -> Result<Selected> {
        let open = |part: &Part| {
            let source = match &part.content {
                Content::Job(id) => site.events(id, &self.detector),
                Content::File(file) => file.source(&self.detector)?,
            };
            reading::Events::open(&source, None)
        };
        let mut writer = EventWriter::create(site.output(EVENTS).file(&[])?, &self.header())?;
        for part in &self.parts {
            writer.expect(open(part)?.fields().into_iter().chain(part.class.is_some().then_some(Field::Class)));
        }
        let (mut selected, mut read) = (Selected::default(), 0);
        site.progress.start("Selecting", None);
        for part in &self.parts {
            for batch in open(part)? {
                let mut kept = Vec::new();
                for reading::Shower { mut event, deposits, .. } in batch? {
                    let content = self.detector.fingerprint(&deposits);
                    let split = self.split.map_or(Split::Test, |ratio| event.split.unwrap_or(ratio.assign(content)));
                    selected.had_splits |= event.split.is_some();
                    (event.split, event.class) = (Some(split), part.class.clone().or(event.class));
                    if matches!(part.content, Content::Job(_)) {
                        // Every shard counts from 0.
                        event.number = read as i64;
                    }
                    read += 1;
                    if keep(&event, split, content) {
                        selected.events[split as usize] += 1;
                        kept.push(event);
                    }
                }
                writer.write(&kept)?;
                site.progress.reach(read)?;
            }
        }
        writer.finish().map(|()| selected)
    }
}

impl Site<'_> {
    pub fn events(&self, job: &Id, detector: &Geometry) -> Source {
        Source { detector: Some(detector.clone()), ..Source::of([self.input(job, EVENTS)]) }
    }
}

impl Work for TrainingEvents {
    fn inputs(&self) -> Vec<Id> {
        self.0.jobs().collect()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[EVENTS, EXCERPT, FIGURES]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let (mut excerpt, mut classes, mut trained) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        let selected = self.0.write(site, |event, split, content| {
            classes.extend(event.label());
            if split == Split::Train && !event.hits.is_empty() {
                trained.extend(event.label());
                if excerpt.len() < EXCERPT_EVENTS || excerpt.last_key_value().is_some_and(|(&last, _)| content < last) {
                    excerpt.insert(content, Event { class: event.label(), ..event.clone() });
                }
                if excerpt.len() > EXCERPT_EVENTS {
                    excerpt.pop_last();
                }
            }
            split != Split::Test
        })?;
        if let Some(class) = classes.difference(&trained).next() {
            refuse!("no training event is of the class {class:?}. Give more of them, or another `split`");
        }
        site.write_events(EXCERPT, &self.0.header(), &excerpt.into_values().collect::<Vec<_>>())?;
        write_json(&site.output(FIGURES).path, &selected).map(|()| Outcome::Done)
    }
}

impl Work for TestEvents {
    fn inputs(&self) -> Vec<Id> {
        self.events.jobs().chain([self.training.clone()]).collect()
    }

    fn outputs(&self) -> &'static [&'static str] {
        &[EVENTS, FIGURES]
    }

    fn run(&self, site: &Site) -> Result<Outcome> {
        let (detector, mut seen, mut left_out) = (&self.events.detector, HashSet::new(), 0);
        for batch in site.events(&self.training, detector).showers(None)? {
            let lit = batch?.into_iter().filter(|shower| !shower.deposits.is_empty());
            seen.extend(lit.map(|shower| detector.fingerprint(&shower.deposits)));
            site.progress.reach(seen.len() as u64)?;
        }
        let selected = self.events.write(site, |_, split, content| {
            left_out += u64::from(split == Split::Test && seen.contains(&content));
            split == Split::Test && !seen.contains(&content)
        })?;
        if selected.events == [0; 3] {
            refuse!("no test events are left that models do not train or tune on. Give more, or another `split`");
        }
        write_json(&site.output(FIGURES).path, &Selected { left_out, ..selected }).map(|()| Outcome::Done)
    }
}
