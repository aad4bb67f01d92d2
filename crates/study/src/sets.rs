//! A study's samples as the events to train on, the test split and the checks.

use caloscope_core::{Context, Geometry, Result, Split, SplitRatio, StableHash, refuse};
use caloscope_task::study::{SampleTruth, StudyRules};
use caloscope_workflow::{Cost, JobId};
use serde::{Deserialize, Serialize};

use super::{
    jobs::{
        hashing::with_texts,
        select::{JoinedSamples, SamplePart, SelectTest, SelectTraining},
        simulate::SECONDS_TO_COPY,
    },
    planner::Planner,
    samples::{PlannedSample, SampleEntry},
};

/// What a study's file says about its events.
pub struct SampleList<'a> {
    pub samples: &'a [SampleEntry],
    pub detector: &'a Geometry,
    pub split: Option<&'a str>,
    pub rules: &'a dyn StudyRules,
}

pub struct PlannedSets {
    /// The job that selects the training and validation events.
    pub training: JobId,
    pub expected_training_events: f64,
    /// That of the samples that are split.
    pub truth: SampleTruth,
    /// The first is the test split, and the others are checks.
    pub tests: Vec<TestSet>,
}

#[derive(Serialize, Deserialize)]
pub struct TestSet {
    /// Only a check has one.
    pub name: Option<String>,
    /// The job that selects its events.
    pub events: JobId,
    pub expected_events: f64,
    /// Each of its samples, in words.
    pub samples: Vec<String>,
}

/// The samples that are split, or those of one check.
struct SampleGroup {
    check: Option<String>,
    joined: JoinedSamples,
    expected_events: f64,
    truth: SampleTruth,
    descriptions: Vec<String>,
}

impl SampleList<'_> {
    /// Adds the jobs that make and select the events.
    pub fn plan(&self, planner: &mut Planner) -> Result<PlannedSets> {
        let split: SplitRatio = self.split.map_or(Ok(SplitRatio::default()), str::parse).at("`split`")?;
        let mut groups = self.plan_samples(split, planner)?;
        let main = &groups[0];
        if main.expected_events == 0.0 {
            refuse!("it needs at least one [[sample]] with events and without a `check`");
        }
        if split.share(Split::Test) == 0.0 {
            refuse!("`split` leaves no test events. Give it a third share, as in 8:1:1");
        }
        let job = SelectTraining(main.joined.clone());
        let training = planner.plan.add("Select the training and validation events", main.cost(), &job)?;
        let tests = groups.iter().map(|group| group.plan_test(&training, planner)).collect::<Result<_>>()?;
        let SampleGroup { expected_events, truth, .. } = groups.swap_remove(0);
        let expected_training_events = expected_events * split.share(Split::Train);
        Ok(PlannedSets { training, expected_training_events, truth, tests })
    }

    /// The first group is the one that is split.
    fn plan_samples(&self, split: SplitRatio, planner: &mut Planner) -> Result<Vec<SampleGroup>> {
        let mut groups = vec![SampleGroup::new(None, self.detector, Some(split))];
        for (entry, number) in self.samples.iter().zip(1..) {
            let place = groups.iter().position(|group| group.check == entry.check).unwrap_or(groups.len());
            if place == groups.len() {
                groups.push(SampleGroup::new(entry.check.clone(), self.detector, None));
            }
            let mut sample = entry.plan(self.detector, planner).at(format_args!("sample {number}"))?;
            if let Some(class) = &entry.class {
                sample.truth.classes = sample.truth.classes.iter().map(|_| Some(class.clone())).collect();
                sample.description += &format!(", as {class}");
            }
            self.rules.check_truth(&sample.truth).at(format_args!("sample {number}"))?;
            groups[place].add(sample, entry).at(format_args!("sample {number}"))?;
        }
        Ok(groups)
    }
}

impl SampleGroup {
    fn new(check: Option<String>, detector: &Geometry, split: Option<SplitRatio>) -> Self {
        let joined = JoinedSamples { detector: detector.clone(), parts: Vec::new(), split };
        Self { check, joined, expected_events: 0.0, truth: SampleTruth::default(), descriptions: Vec::new() }
    }

    fn add(&mut self, sample: PlannedSample, entry: &SampleEntry) -> Result<()> {
        for source in sample.sources {
            if self.joined.parts.iter().any(|part| part.source == source) {
                refuse!("it repeats events that are there already. Leave them out, or give it another `seed`");
            }
            self.joined.parts.push(SamplePart { source, class: entry.class.clone() });
        }
        self.expected_events += sample.expected_events;
        self.truth.classes.extend(sample.truth.classes);
        self.truth.lacks_photons |= sample.truth.lacks_photons;
        self.truth.lacks_beam_energy |= sample.truth.lacks_beam_energy;
        self.descriptions.push(sample.description);
        Ok(())
    }

    fn plan_test(&self, training: &JobId, planner: &mut Planner) -> Result<TestSet> {
        let title = match &self.check {
            Some(name) => format!("Select the events of {name:?}"),
            None => "Select the test events".to_owned(),
        };
        let job = SelectTest { samples: self.joined.clone(), training: training.clone() };
        Ok(TestSet {
            name: self.check.clone(),
            events: planner.plan.add(title, self.cost(), &job)?,
            expected_events: self.expected_events * self.joined.split.map_or(1.0, |split| split.share(Split::Test)),
            samples: self.descriptions.clone(),
        })
    }

    fn cost(&self) -> Cost {
        Cost::on_cpu(SECONDS_TO_COPY * self.expected_events)
    }
}

impl TestSet {
    /// Adds what a report shows of it.
    pub fn hash_settings(&self, hash: StableHash) -> StableHash {
        let hash = with_texts(hash.text("test", self.events.as_str()), "check", &self.name);
        with_texts(hash, "sample", &self.samples)
    }
}
