//! Gathers a study's samples into one file to train and tune on, and others to test on. So no training opens a test
//! event, and every later job reads one format.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use caloscope_core::{CopyFilter, Event, Geometry, Result, Split, SplitRatio, StableHash, refuse};
use caloscope_io::{EventWriter, Field, Header};
use caloscope_workflow::{Job, JobId, Outcome, write_json};
use serde::{Deserialize, Serialize};

use super::files::Environment;
use super::{
    files::{EVENTS, EXCERPT, FIGURES, JobContext, events_of, write_events},
    hashing::{geometry_identity, with_texts},
    user_file::{EventsHash, UserFile},
};
use caloscope_dataset as reading;

const EXCERPT_EVENTS: usize = 512;

/// The events of the samples that are joined.
#[derive(Clone, Serialize, Deserialize)]
pub struct JoinedSamples {
    pub detector: Geometry,
    pub parts: Vec<SamplePart>,
    /// It is `None` if all are test events.
    pub split: Option<SplitRatio>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SamplePart {
    pub source: PartSource,
    /// It replaces the events' own.
    pub class: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartSource {
    Job(JobId),
    File(UserFile),
}

/// How many events a job has selected.
#[derive(Default, Serialize, Deserialize)]
pub struct EventCounts {
    pub training: u64,
    pub validation: u64,
    pub test: u64,
    /// These are test events that are training or validation events too.
    pub left_out: u64,
    /// These repeat an earlier event of their split, and are left out too. They are counted in all splits.
    pub copies: u64,
    /// Whether any event came with a split, as mixed events do. In the job's file, all have one.
    pub had_splits: bool,
}

/// Selects the training and the validation events.
#[derive(Serialize, Deserialize)]
pub struct SelectTraining(pub JoinedSamples);

#[derive(Serialize, Deserialize)]
pub struct SelectTest {
    pub samples: JoinedSamples,
    /// The job whose events are left out.
    pub training: JobId,
}

impl JoinedSamples {
    fn jobs(&self) -> impl Iterator<Item = JobId> {
        self.parts.iter().filter_map(|part| match &part.source {
            PartSource::Job(id) => Some(id.clone()),
            PartSource::File(_) => None,
        })
    }

    fn hash_settings(&self, mut hash: StableHash) -> StableHash {
        for part in &self.parts {
            hash = match &part.source {
                PartSource::Job(id) => hash.text("job", id.as_str()),
                PartSource::File(file) => hash.integer("file", file.events_hash),
            };
            hash = with_texts(hash, "class", &part.class);
        }
        hash.integer("detector", geometry_identity(&self.detector))
            .optional_number("training share", self.split.map(|ratio| ratio.share(Split::Train)))
            .optional_number("validation share", self.split.map(|ratio| ratio.share(Split::Validation)))
    }

    fn header(&self) -> Header {
        Header { detector: self.detector.detector().cloned(), origin: None }
    }

    fn open(&self, part: &SamplePart, context: &JobContext) -> Result<reading::EventBatches> {
        let source = match &part.source {
            PartSource::Job(id) => events_of(id, &self.detector, context),
            PartSource::File(file) => file.source(&self.detector)?,
        };
        reading::EventBatches::open(&source, None)
    }

    /// Writes the events that `keep` wants, less their copies. It is given each with its split and its fingerprint.
    fn write(&self, context: &JobContext, mut keep: impl FnMut(&Event, Split, u64) -> bool) -> Result<EventCounts> {
        let mut writer = EventWriter::create(context.output(EVENTS).file(&[])?, &self.header())?;
        for part in &self.parts {
            let fields = self.open(part, context)?.fields();
            writer.expect(fields.into_iter().chain(part.class.is_some().then_some(Field::Class)));
        }
        let mut counts = EventCounts::default();
        // Splits that a file states may put an event and its copy on both sides, and training must not lose it.
        let mut copies: [CopyFilter; 3] = Default::default();
        let mut read = 0;
        context.progress.start("Selecting", None);
        for (number, part) in self.parts.iter().enumerate() {
            let mut events_hash = EventsHash::default();
            for batch in self.open(part, context)? {
                let mut kept = Vec::new();
                for reading::Shower { mut event, deposits, .. } in batch? {
                    match part.source {
                        // Every shard counts its events from 0, so they are numbered anew.
                        PartSource::Job(_) => event.number = read as i64,
                        PartSource::File(_) => events_hash.add(&event),
                    }
                    read += 1;
                    let fingerprint = self.detector.fingerprint(&deposits);
                    let split =
                        self.split.map_or(Split::Test, |ratio| event.split.unwrap_or(ratio.assign(fingerprint)));
                    counts.had_splits |= event.split.is_some();
                    event.split = Some(split);
                    event.class = part.class.clone().or(event.class);
                    if copies[split as usize].is_copy(&self.detector, &deposits, number) {
                        counts.copies += 1;
                    } else if keep(&event, split, fingerprint) {
                        counts.add(split);
                        kept.push(event);
                    }
                }
                writer.write(&kept)?;
                context.progress.reach(read)?;
            }
            if let PartSource::File(file) = &part.source
                && file.events_hash != events_hash.0
            {
                refuse!("{} has changed since the study read it. Run the study again", file.path.display());
            }
        }
        writer.finish()?;
        Ok(counts)
    }
}

impl EventCounts {
    fn add(&mut self, split: Split) {
        match split {
            Split::Train => self.training += 1,
            Split::Validation => self.validation += 1,
            Split::Test => self.test += 1,
        }
    }
}

impl Job for SelectTraining {
    type Environment = Environment;
    const KIND: &str = "training";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[EVENTS, EXCERPT, FIGURES];

    fn inputs(&self) -> Vec<JobId> {
        self.0.jobs().collect()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        self.0.hash_settings(hash)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        // The events with the lowest fingerprints are a fair draw, whatever their order.
        let mut excerpt = BTreeMap::new();
        let mut classes = BTreeSet::new();
        let mut trained_classes = BTreeSet::new();
        let counts = self.0.write(context, |event, split, fingerprint| {
            classes.extend(event.label());
            if split == Split::Train && !event.hits.is_empty() {
                trained_classes.extend(event.label());
                let is_lower = excerpt.last_key_value().is_some_and(|(&highest, _)| fingerprint < highest);
                if excerpt.len() < EXCERPT_EVENTS || is_lower {
                    excerpt.insert(fingerprint, Event { class: event.label(), ..event.clone() });
                }
                if excerpt.len() > EXCERPT_EVENTS {
                    excerpt.pop_last();
                }
            }
            split != Split::Test
        })?;
        if let Some(class) = classes.difference(&trained_classes).next() {
            refuse!("no training event is of the class {class:?}. Give more of them, or another `split`");
        }
        write_events(&excerpt.into_values().collect::<Vec<_>>(), &self.0.header(), &context.output(EXCERPT))?;
        write_json(&context.output(FIGURES).path, &counts)?;
        Ok(Outcome::Done)
    }
}

impl Job for SelectTest {
    type Environment = Environment;
    const KIND: &str = "test";
    const REVISION: u32 = 1;
    const OUTPUTS: &[&str] = &[EVENTS, FIGURES];

    fn inputs(&self) -> Vec<JobId> {
        self.samples.jobs().chain([self.training.clone()]).collect()
    }

    fn hash_settings(&self, hash: StableHash) -> StableHash {
        self.samples.hash_settings(hash)
    }

    fn run(&self, context: &JobContext) -> Result<Outcome> {
        let detector = &self.samples.detector;
        let mut seen = HashSet::new();
        for batch in events_of(&self.training, detector, context).showers(None)? {
            let with_hits = batch?.into_iter().filter(|shower| !shower.deposits.is_empty());
            seen.extend(with_hits.map(|shower| detector.fingerprint(&shower.deposits)));
            context.progress.reach(seen.len() as u64)?;
        }
        let mut left_out = 0;
        let counts = self.samples.write(context, |_, split, fingerprint| {
            let was_seen = seen.contains(&fingerprint);
            left_out += u64::from(split == Split::Test && was_seen);
            split == Split::Test && !was_seen
        })?;
        if counts.test == 0 {
            refuse!("no test events are left that models do not train or tune on. Give more, or another `split`");
        }
        write_json(&context.output(FIGURES).path, &EventCounts { left_out, ..counts })?;
        Ok(Outcome::Done)
    }
}
