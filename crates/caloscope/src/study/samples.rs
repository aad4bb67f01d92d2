//! A study file's samples, and the jobs that make and split them.

use std::{
    collections::BTreeSet,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Detector, Energy, Geometry, Length, Particle, Result, Seed, Split, class_of, refuse};
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use super::{
    Id, Plan, StudyFile,
    tasks::{Content, Events, Noise, Pairs, Part, Simulate, Task, TestEvents, TrainingEvents, UserFile},
};
use crate::{simulate::Spectrum, train::digest};

/// The events of one job, and its CPU seconds for each GeV: with full simulation, and with fast.
pub const SHARDS: [(u64, f64); 2] = [(1_000, 6.5e-3), (10_000, 2e-4)];
/// The CPU seconds to read and write an event.
const COPYING: f64 = 6e-5;

/// A file, or particles to simulate, or noise triggers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    /// Samples with a name are further tests, and not split. Those with the same name are joined.
    pub check: Option<String>,
    class: Option<String>,
    file: Option<PathBuf>,
    reading: Option<PathBuf>,
    labels: Option<PathBuf>,
    truth: Option<PathBuf>,
    events: Option<NonZeroU64>,
    #[serde(default)]
    particles: Vec<String>,
    #[serde(default)]
    energies: Vec<String>,
    detector: Option<String>,
    beam: Option<String>,
    seed: Option<u64>,
    pairs_apart: Option<Length>,
    #[serde(default)]
    fast: bool,
    #[serde(default)]
    pub reserved: bool,
    #[serde(default)]
    noise: bool,
}

/// Samples, before any of their jobs has run.
pub struct Gathered {
    pub events: Events,
    pub count: f64,
    /// `None` stands for events without a class.
    pub classes: BTreeSet<Option<String>>,
    /// Whether the true photons of any event are unknown.
    pub lacks_photons: bool,
    /// Each sample in words.
    pub descriptions: Vec<String>,
}

impl Gathered {
    pub fn new(events: Events) -> Self {
        Self { events, count: 0.0, classes: BTreeSet::new(), lacks_photons: false, descriptions: Vec::new() }
    }

    /// Adds the jobs that make a sample. A user's file is read through, so that a fault in it shows now.
    pub fn add(&mut self, sample: &Sample, study: &StudyFile, plan: &mut Plan) -> Result<()> {
        sample.refuse_strays()?;
        if sample.fast {
            self.refuse_mixed_check(sample)?;
        }
        let (contents, classes, description) = match &sample.file {
            Some(path) => self.read(sample, path, study)?,
            None => self.make(sample, study, plan)?,
        };
        self.classes.extend(classes.into_iter().map(|class| sample.class.clone().or(class)));
        self.descriptions
            .push(description + &sample.class.as_ref().map_or(String::new(), |class| format!(", as {class}")));
        for content in contents {
            if let Content::File(file) = &content {
                plan.reads.extend(file.source(&self.events.detector)?.paths());
            }
            if self.events.parts.iter().any(|part| part.content == content) {
                refuse!("it repeats events that are there already. Leave them out, or give it another `seed`");
            }
            self.events.parts.push(Part { content, class: sample.class.clone() });
        }
        Ok(())
    }

    pub fn select_training(&self, plan: &mut Plan) -> Result<Id> {
        let task = Task::Training(TrainingEvents(self.events.clone()));
        plan.add("Select the training and validation events".to_owned(), COPYING * self.count, task)
    }

    pub fn select_test(&self, name: &str, training: &Id, plan: &mut Plan) -> Result<Id> {
        let task = Task::Test(TestEvents { events: self.events.clone(), training: training.clone() });
        plan.add(format!("Select {name}"), COPYING * self.count, task)
    }

    /// A check takes all its events, and nine in ten mixed ones are of showers that finders train on.
    fn refuse_mixed_check(&self, sample: &Sample) -> Result<()> {
        if sample.check.is_some() && self.events.detector.detector().is_some_and(|detector| detector.pileup().is_some())
        {
            refuse!("mixed events, and any with a `split` that is not `test`, cannot be a `check`. Leave that key out");
        }
        Ok(())
    }

    fn read(&mut self, sample: &Sample, path: &Path, study: &StudyFile) -> Result<Added> {
        let whole = |path: &Path| study.folder.join(path).canonicalize().at(path.display());
        let [reading, labels, truth] =
            [&sample.reading, &sample.labels, &sample.truth].map(|path| path.as_deref().map(whole).transpose());
        let file = UserFile { path: whole(path)?, reading: reading?, labels: labels?, truth: truth?, digest: 0 };
        let showers = file.source(&self.events.detector)?.showers(None)?;
        let (mut hash, mut classes, mut count) = (Xxh3::new(), BTreeSet::new(), 0);
        let name = file.path.file_name().unwrap_or_default().display().to_string();
        study.progress.start(&format!("Reading {name}"), showers.total());
        for batch in showers {
            for mut event in batch?.into_iter().map(|shower| shower.event) {
                if event.split.is_some_and(|split| split != Split::Test) {
                    self.refuse_mixed_check(sample)?;
                }
                if event.weight.is_some_and(|weight| weight < 0.0) {
                    refuse!("{name}: event {} has a negative weight. Efficiencies need zero or more", event.number);
                }
                self.lacks_photons |= event.photons.is_none();
                let hits = std::mem::take(&mut event.hits);
                let numbers = hits.iter().flat_map(|hit| [hit.x, hit.y, hit.z, hit.energy]);
                hash.update(
                    &numbers.flat_map(f32::to_le_bytes).chain(digest(&event).to_le_bytes()).collect::<Vec<_>>(),
                );
                classes.extend((!hits.is_empty() || event.label().is_none()).then(|| event.label()));
                count += 1;
            }
            study.progress.reach(count)?;
        }
        self.count += count as f64;
        Ok((
            vec![Content::File(UserFile { digest: hash.digest(), ..file })],
            classes,
            format!("{name}: {count} events"),
        ))
    }

    fn make(&mut self, sample: &Sample, study: &StudyFile, plan: &mut Plan) -> Result<Added> {
        let Some(events) = sample.events.map(u64::from) else { refuse!("it needs a `file`, or `events` to simulate") };
        let detector = sample.detector(study, &self.events.detector)?;
        let (size, seconds_a_gev) = SHARDS[usize::from(sample.fast || sample.noise)];
        let beams = sample.beams(&detector)?;
        self.lacks_photons |= sample.noise || detector.pileup().is_none();
        let mut contents = Vec::new();
        for (shard, shards) in (0..events.div_ceil(size)).map(|shard| (shard, events.div_ceil(size))) {
            let (events, part) = (size.min(events - shard * size), format!("part {} of {shards}", shard + 1));
            let seed = sample.seed_of(shard, &detector);
            if sample.noise {
                let task = Noise { detector: detector.clone(), events, seed };
                task.triggers(events.min(100))?;
                contents.push(plan.add(
                    format!("Read out noise, {part}"),
                    COPYING * events as f64,
                    Task::Noise(task),
                )?);
                continue;
            }
            let mut simulated = Vec::new();
            for beam in &beams {
                let (detector, particle, fast) = (detector.clone(), beam.clone(), sample.fast);
                let task = Simulate { detector, particle, beam: sample.beam.clone(), fast, events, seed };
                if let Some((_, fault)) = task.request()?.beam.fault(task.detector.grid().half_size()) {
                    refuse!("`beam` does not suit {}: {fault}", task.detector.name());
                }
                let what = beam.as_ref().map_or("events".to_owned(), |beam| beam.join(" at "));
                let gev = beam.as_ref().map_or(Ok(1.0), |[_, energy]| mean_gev(energy))?;
                let title = format!("Simulate {events} {what}, {}, {part}", sample.method());
                simulated.push(plan.add(
                    title,
                    events as f64 * (seconds_a_gev * gev + COPYING),
                    Task::Simulate(task),
                )?);
            }
            if let Some(apart) = sample.pairs_apart {
                let seconds = COPYING * (events as usize * beams.len()) as f64;
                let task = Task::Pairs(Pairs { shards: simulated, apart, seed });
                simulated = vec![plan.add(format!("Join showers in pairs, {part}"), seconds, task)?];
            }
            contents.extend(simulated);
        }
        self.count += events as f64 * beams.len() as f64 / if sample.pairs_apart.is_some() { 2.0 } else { 1.0 };
        let particles = sample.particles.iter().filter_map(|name| name.parse::<Particle>().ok());
        let mut classes: BTreeSet<_> = particles.map(|particle| Some(class_of(particle.pdg))).collect();
        classes.extend(classes.is_empty().then_some(None));
        Ok((contents.into_iter().map(Content::Job).collect(), classes, sample.in_words(events, &detector)))
    }
}

/// A sample's parts, its events' own classes, and its description.
type Added = (Vec<Content>, BTreeSet<Option<String>>, String);

impl Sample {
    fn refuse_strays(&self) -> Result<()> {
        let of_files = [("reading", &self.reading), ("labels", &self.labels), ("truth", &self.truth)];
        let of_files = of_files.map(|(key, path)| (key, path.is_some())).into_iter();
        let of_particles = [
            ("particles", !self.particles.is_empty()),
            ("energies", !self.energies.is_empty()),
            ("beam", self.beam.is_some()),
            ("pairs_apart", self.pairs_apart.is_some()),
            ("fast", self.fast),
        ];
        let of_both = [
            ("events", self.events.is_some()),
            ("detector", self.detector.is_some()),
            ("seed", self.seed.is_some()),
            ("reserved", self.reserved),
            ("noise", self.noise),
        ];
        let (kind, strays): (_, Vec<_>) = match self.file {
            Some(_) => ("a `file`", of_particles.into_iter().chain(of_both).collect()),
            None if self.noise => ("`noise`", of_files.chain(of_particles).collect()),
            None => ("simulated events", of_files.collect()),
        };
        if let Some((key, _)) = strays.into_iter().find(|&(_, is_given)| is_given) {
            refuse!("`{key}` does not apply to {kind}. Leave it out");
        }
        if (self.noise || self.pairs_apart.is_some()) && self.class.is_none() {
            refuse!("noise and pairs need a `class`, such as \"other\"");
        }
        Ok(())
    }

    fn detector(&self, study: &StudyFile, common: &Geometry) -> Result<Detector> {
        let own = self.detector.as_deref().map_or(Ok(common.clone()), |name| study.geometry(name))?;
        match own.detector() {
            Some(detector) if common.detector().is_none() || own.matches(common) => Ok(detector.clone()),
            Some(other) => refuse!("{} may differ from {} only in beam and response", other.name(), common.name()),
            None => refuse!("points cannot be simulated. Give the sample a `detector` of its own"),
        }
    }

    /// Each particle at each energy, spelled in one way; or one `None`, where there is no beam.
    fn beams(&self, detector: &Detector) -> Result<Vec<Option<[String; 2]>>> {
        let has_beam = !self.noise && detector.pileup().is_none();
        if self.particles.is_empty() == has_beam || self.energies.is_empty() == has_beam {
            refuse!("a detector with pile-up takes no `particles` and `energies`, and any other needs both");
        }
        let mut beams = Vec::from_iter((!has_beam).then_some(None));
        for (energy, particle) in self.energies.iter().flat_map(|e| self.particles.iter().map(move |p| (e, p))) {
            beams.push(Some([particle.parse::<Particle>()?.to_string(), energy.parse::<Spectrum>()?.to_string()]));
        }
        Ok(beams)
    }

    /// No two shards share a random stream, nor do samples that differ in anything but their particles, energies and
    /// number of events. With one stream, a fast and a full sample would begin with the same showers.
    fn seed_of(&self, shard: u64, detector: &Detector) -> Seed {
        let Self { check, class, beam, pairs_apart, fast, reserved, .. } = self;
        let sample = (self.seed.unwrap_or(1), check, class, beam, pairs_apart, fast);
        Seed { number: digest((sample, String::from(detector.clone()), shard)), reserved: *reserved }
    }

    fn method(&self) -> &'static str {
        if self.fast { "fast" } else { "full Geant4" }
    }

    fn in_words(&self, events: u64, detector: &Detector) -> String {
        let (particles, energies, method) = (self.particles.join(", "), self.energies.join(", "), self.method());
        let what = match (self.noise, particles.is_empty()) {
            (true, _) => return format!("{events} noise triggers in {}", detector.name()),
            (_, true) => "events".to_owned(),
            _ => format!("each of {particles} at {energies}"),
        };
        let spread = self.beam.as_ref().map(|beam| format!(", beam {beam}")).unwrap_or_default();
        let pairs = self.pairs_apart.map(|apart| format!(", in pairs from {apart} apart")).unwrap_or_default();
        format!("{events} {what} in {}, {method} simulation{spread}{pairs}", detector.name())
    }
}

/// The mean of a log-uniform spectrum.
fn mean_gev(spectrum: &str) -> Result<f64> {
    let (low, high) = spectrum.split_once("..").unwrap_or((spectrum, spectrum));
    let [low, high] = [low.parse::<Energy>()?.0 / 1e3, high.parse::<Energy>()?.0 / 1e3];
    Ok(if high > low { (high - low) / (high / low).ln() } else { low })
}
