//! A study file's samples, and the jobs that make them.

use std::{
    collections::BTreeSet,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use caloscope_core::{
    Beam, Context, Detector, Geometry, Length, Multiplicity, Particle, Result, Seed, Split, StableHash, class_of,
    refuse,
};
use caloscope_sim::{Request, SimulationMethod, Spectrum};
use caloscope_task::study::SampleTruth;
use caloscope_workflow::{Cost, JobId};
use serde::Deserialize;

use super::{
    jobs::{
        hashing::with_texts,
        noise::Noise,
        pairs::Pairs,
        select::PartSource,
        simulate::{SECONDS_TO_COPY, Simulate, shard_size},
        user_file::{EventsHash, UserFile},
    },
    planner::Planner,
};

/// A `[[sample]]`: a file, or particles to simulate, or noise triggers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SampleEntry {
    /// Samples with a name here are further tests, and are not split. Those with the same name are joined.
    pub check: Option<String>,
    pub class: Option<String>,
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
    multiplicity: Option<Multiplicity>,
    seed: Option<u64>,
    pairs_apart: Option<Length>,
    #[serde(default)]
    fast: bool,
    #[serde(default)]
    pub reserved: bool,
    #[serde(default)]
    noise: bool,
}

/// What is known of a sample before any of its jobs has run.
pub struct PlannedSample {
    pub sources: Vec<PartSource>,
    pub expected_events: f64,
    pub truth: SampleTruth,
    pub description: String,
}

/// The events of a sample that share a seed. Each particle at each energy is a job of its own.
struct Shard {
    events: u64,
    seed: Seed,
    /// Which of the sample's shards it is, in words.
    part: String,
}

/// One of a sample's particles at one of its energies. What is left out comes from the detector's pile-up.
#[derive(Clone, Copy)]
struct Primary {
    particle: Option<Particle>,
    energy: Option<Spectrum>,
}

impl SampleEntry {
    /// Adds the jobs that make the sample. A user's file is read through, so that a fault in it shows now.
    pub fn plan(&self, geometry: &Geometry, planner: &mut Planner) -> Result<PlannedSample> {
        self.refuse_keys_that_do_not_apply()?;
        if self.fast {
            self.refuse_mixed_check(geometry)?;
        }
        if let Some(path) = &self.file {
            return self.read_file(path, geometry, planner);
        }
        let Some(events) = self.events.map(u64::from) else { refuse!("it needs a `file`, or `events` to simulate") };
        let detector = self.own_detector(geometry, planner)?;
        if self.noise {
            self.plan_noise(events, &detector, planner)
        } else {
            self.plan_showers(events, &detector, planner)
        }
    }

    fn refuse_keys_that_do_not_apply(&self) -> Result<()> {
        let of_files = [("reading", &self.reading), ("labels", &self.labels), ("truth", &self.truth)];
        let of_files = of_files.map(|(key, path)| (key, path.is_some()));
        let of_showers = [
            ("particles", !self.particles.is_empty()),
            ("energies", !self.energies.is_empty()),
            ("beam", self.beam.is_some()),
            ("multiplicity", self.multiplicity.is_some()),
            ("pairs_apart", self.pairs_apart.is_some()),
            ("fast", self.fast),
        ];
        let of_showers_and_noise = [
            ("events", self.events.is_some()),
            ("detector", self.detector.is_some()),
            ("seed", self.seed.is_some()),
            ("reserved", self.reserved),
            ("noise", self.noise),
        ];
        let (kind, foreign_keys) = match self.file {
            Some(_) => ("a `file`", [&of_showers[..], &of_showers_and_noise].concat()),
            None if self.noise => ("`noise`", [&of_files[..], &of_showers].concat()),
            None => ("simulated events", of_files.to_vec()),
        };
        if let Some((key, _)) = foreign_keys.into_iter().find(|&(_, is_given)| is_given) {
            refuse!("`{key}` does not apply to {kind}. Leave it out");
        }
        if (self.noise || self.pairs_apart.is_some()) && self.class.is_none() {
            refuse!("noise and pairs need a `class`, such as \"other\"");
        }
        Ok(())
    }

    /// A check takes all its events, and nine in ten mixed ones are made of showers that finders train on.
    fn refuse_mixed_check(&self, geometry: &Geometry) -> Result<()> {
        if self.check.is_some() && geometry.detector().is_some_and(|detector| detector.pileup().is_some()) {
            refuse!("mixed events, and any with a `split` that is not `test`, cannot be a `check`. Leave that key out");
        }
        Ok(())
    }

    fn read_file(&self, path: &Path, geometry: &Geometry, planner: &mut Planner) -> Result<PlannedSample> {
        let whole_path = |path: &Path| planner.path(path).canonicalize().at(path.display());
        let mut file = UserFile {
            path: whole_path(path)?,
            reading: self.reading.as_deref().map(whole_path).transpose()?,
            labels: self.labels.as_deref().map(whole_path).transpose()?,
            truth: self.truth.as_deref().map(whole_path).transpose()?,
            events_hash: 0,
        };
        let source = file.source(geometry)?;
        planner.user_files.extend(source.paths());
        let showers = source.showers(None)?;
        let name = file.path.file_name().unwrap_or_default().display().to_string();
        planner.progress.start(&format!("Reading {name}"), showers.total());

        let mut events_hash = EventsHash::default();
        let mut classes = BTreeSet::new();
        let mut lacks_photons = false;
        let mut lacks_beam_energy = false;
        let mut count = 0;
        for batch in showers {
            for event in batch?.into_iter().map(|shower| shower.event) {
                if event.split.is_some_and(|split| split != Split::Test) {
                    self.refuse_mixed_check(geometry)?;
                }
                if event.weight.is_some_and(|weight| weight < 0.0) {
                    refuse!("{name}: event {} has a negative weight. Efficiencies need zero or more", event.number);
                }
                // No model can learn a class from events without hits, so those add none.
                if !event.hits.is_empty() || event.label().is_none() {
                    classes.insert(event.label());
                }
                lacks_photons |= event.photons.is_none();
                lacks_beam_energy |= event.beam_energy.is_none();
                events_hash.add(&event);
                count += 1;
            }
            planner.progress.reach(count)?;
        }
        source.skip_log.notes().iter().for_each(|note| planner.progress.note(note));
        file.events_hash = events_hash.0;
        Ok(PlannedSample {
            sources: vec![PartSource::File(file)],
            expected_events: count as f64,
            truth: SampleTruth { classes, lacks_photons, lacks_beam_energy },
            description: format!("{name}: {count} events"),
        })
    }

    fn plan_noise(&self, events: u64, detector: &Detector, planner: &mut Planner) -> Result<PlannedSample> {
        let mut sources = Vec::new();
        for Shard { events, seed, part } in
            self.shards(events, shard_size(SimulationMethod::Fast), detector, detector.beam())
        {
            let job = Noise { detector: detector.clone(), events, seed };
            // A few triggers show now whether the detector has any noise.
            job.triggers(events.min(100))?;
            let cost = Cost::on_cpu(SECONDS_TO_COPY * events as f64);
            sources.push(PartSource::Job(planner.plan.add(format!("Read out noise, {part}"), cost, &job)?));
        }
        Ok(PlannedSample {
            sources,
            expected_events: events as f64,
            truth: SampleTruth { classes: BTreeSet::from([None]), lacks_photons: true, lacks_beam_energy: true },
            description: format!("{events} noise triggers in {}", detector.name()),
        })
    }

    fn plan_showers(&self, events: u64, detector: &Detector, planner: &mut Planner) -> Result<PlannedSample> {
        let primaries = self.primaries(detector)?;
        let beam = self.beam.as_deref().map_or(Ok(detector.beam()), |changes| detector.beam().with(changes))?;
        let beam = Beam { multiplicity: self.multiplicity.or(beam.multiplicity), ..beam };
        let half_size = detector.sections()[0].segmentation.half_size(0).unwrap_or([f64::INFINITY; 2]);
        if let Some((_, fault)) = beam.fault(half_size) {
            refuse!("`beam` does not suit {}: {fault}", detector.name());
        }
        let has_photons = self.request(primaries[0], detector, beam).gives_true_photons()?;
        let mut sources = Vec::new();
        for shard in self.shards(events, shard_size(self.method()), detector, beam) {
            let simulate = |&primary| self.plan_shard(&shard, primary, detector, beam, planner);
            let mut jobs = primaries.iter().map(simulate).collect::<Result<Vec<_>>>()?;
            if let Some(apart) = self.pairs_apart {
                let cost = Cost::on_cpu(SECONDS_TO_COPY * shard.events as f64 * primaries.len() as f64);
                let job = Pairs { shards: jobs, apart, seed: shard.seed };
                jobs = vec![planner.plan.add(format!("Join showers in pairs, {}", shard.part), cost, &job)?];
            }
            sources.extend(jobs.into_iter().map(PartSource::Job));
        }
        let showers_per_event = if self.pairs_apart.is_some() { 2.0 } else { 1.0 };
        Ok(PlannedSample {
            sources,
            expected_events: events as f64 * primaries.len() as f64 / showers_per_event,
            truth: SampleTruth {
                classes: primaries
                    .iter()
                    .map(|primary| primary.particle.map(|particle| class_of(particle.pdg)))
                    .collect(),
                lacks_photons: !has_photons,
                lacks_beam_energy: primaries.iter().any(|primary| primary.particle.is_none())
                    || self.pairs_apart.is_some(),
            },
            description: self.showers_in_words(events, detector),
        })
    }

    fn plan_shard(
        &self,
        shard: &Shard,
        primary: Primary,
        detector: &Detector,
        beam: Beam,
        planner: &mut Planner,
    ) -> Result<JobId> {
        let Shard { events, seed, ref part } = *shard;
        let request = Request { events, seed, ..self.request(primary, detector, beam) };
        let job = Simulate { request, events: 0..events, geant4: planner.geant4_setup() };
        let what = primary.particle.map_or("events", |particle| particle.name);
        let what = primary.energy.map_or(what.to_owned(), |energy| format!("{what} at {energy}"));
        planner.plan.add(format!("Simulate {events} {what}, {}, {part}", self.method_in_words()), job.cost(), &job)
    }

    /// For one event.
    fn request(&self, Primary { particle, energy }: Primary, detector: &Detector, beam: Beam) -> Request {
        Request {
            detector: detector.clone(),
            particles: Vec::from_iter(particle),
            energies: Vec::from_iter(energy),
            beam,
            events: 1,
            seed: Seed::default(),
            method: self.method(),
        }
    }

    fn own_detector(&self, common: &Geometry, planner: &Planner) -> Result<Detector> {
        let own = self.detector.as_deref().map_or(Ok(common.clone()), |name| planner.geometry(name))?;
        match own.detector() {
            Some(detector) if common.detector().is_none() || own.matches(common) => Ok(detector.clone()),
            Some(other) => refuse!("{} may differ from {} only in beam and response", other.name(), common.name()),
            None => refuse!("points cannot be simulated. Give the sample a `detector` of its own"),
        }
    }

    fn primaries(&self, detector: &Detector) -> Result<Vec<Primary>> {
        if detector.pileup().is_none() && (self.particles.is_empty() || self.energies.is_empty()) {
            refuse!("a detector without pile-up needs both `particles` and `energies`");
        }
        let mut primaries = Vec::new();
        for energy in 0..self.energies.len().max(1) {
            for particle in 0..self.particles.len().max(1) {
                primaries.push(Primary {
                    particle: self.particles.get(particle).map(|name| name.parse()).transpose()?,
                    energy: self.energies.get(energy).map(|text| text.parse()).transpose()?,
                });
            }
        }
        Ok(primaries)
    }

    /// No two shards share a random stream, nor do samples that differ in anything but their particles, energies and
    /// number of events. With one stream, a fast and a full sample would begin with the same showers.
    fn shards(&self, events: u64, size: u64, detector: &Detector, beam: Beam) -> impl Iterator<Item = Shard> {
        let hash = StableHash::new("sample", 1)
            .integer("seed", self.seed.unwrap_or(1))
            .integer("detector", detector.identity())
            .integer("beam", detector.beam_identity(beam))
            .integer("fast", self.fast.into())
            .optional_number("pairs_apart", self.pairs_apart.map(|apart| apart.0));
        let hash = with_texts(with_texts(hash, "check", &self.check), "class", &self.class);
        let count = events.div_ceil(size);
        (0..count).map(move |index| Shard {
            events: size.min(events - index * size),
            seed: Seed { number: hash.clone().integer("shard", index).finish(), reserved: self.reserved },
            part: format!("part {} of {count}", index + 1),
        })
    }

    fn method(&self) -> SimulationMethod {
        if self.fast { SimulationMethod::Fast } else { SimulationMethod::Full }
    }

    fn method_in_words(&self) -> &'static str {
        if self.fast { "fast" } else { "full Geant4" }
    }

    fn showers_in_words(&self, events: u64, detector: &Detector) -> String {
        let listed = |word, items: &[String]| (!items.is_empty()).then(|| format!("{word} {}", items.join(", ")));
        let what = listed("each of", &self.particles).unwrap_or("events".to_owned())
            + &listed(" at", &self.energies).unwrap_or_default()
            + &self.multiplicity.map(|counts| format!(", {counts} at once,")).unwrap_or_default();
        let beam = self.beam.as_ref().map(|beam| format!(", beam {beam}")).unwrap_or_default();
        let pairs = self.pairs_apart.map(|apart| format!(", in pairs from {apart} apart")).unwrap_or_default();
        format!("{events} {what} in {}, {} simulation{beam}{pairs}", detector.name(), self.method_in_words())
    }
}
