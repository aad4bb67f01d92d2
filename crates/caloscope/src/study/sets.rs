//! A study's samples as the events to train on, the test split and the checks.

use caloscope_core::{Context, Geometry, Result, Split, SplitRatio, refuse};
use serde::{Deserialize, Serialize};

use super::{
    Id, Plan, StudyFile,
    samples::{Gathered, Sample},
    tasks::Events,
};

#[derive(Serialize, Deserialize)]
pub struct Test {
    /// A check has one.
    pub name: Option<String>,
    pub events: Id,
    /// In words.
    pub samples: Vec<String>,
}

pub struct Sets {
    /// The samples that are split.
    pub main: Gathered,
    pub training: Id,
    /// The test split, and then the checks.
    pub tests: Vec<Test>,
    /// The expected number of training events, and of each test's events.
    pub counts: (f64, Vec<f64>),
}

/// What a study's file says about its events.
pub struct Samples<'a> {
    pub samples: &'a [Sample],
    pub detector: &'a Geometry,
    pub split: Option<&'a str>,
    /// Refuses a set that this kind of study cannot use, given the number of the sample that was added last.
    pub accept: fn(&Gathered, usize) -> Result<()>,
}

impl Samples<'_> {
    /// Adds the jobs that make and select them.
    pub fn plan(&self, study: &StudyFile, plan: &mut Plan) -> Result<Sets> {
        let split: SplitRatio = self.split.map_or(Ok(SplitRatio::default()), str::parse).at("`split`")?;
        let new = |split| Gathered::new(Events { detector: self.detector.clone(), parts: Vec::new(), split });
        let mut sets = vec![(None, new(Some(split)))];
        for (sample, number) in self.samples.iter().zip(1..) {
            let set = sets.iter().position(|(name, _)| *name == sample.check).unwrap_or(sets.len());
            sets.extend((set == sets.len()).then(|| (sample.check.clone(), new(None))));
            sets[set].1.add(sample, study, plan).at(format_args!("sample {number}"))?;
            (self.accept)(&sets[set].1, number)?;
        }
        if sets[0].1.count == 0.0 {
            refuse!("it needs at least one [[sample]] with events and without a `check`");
        }
        if share(split, Split::Test) == 0.0 {
            refuse!("`split` leaves no test events. Give it a third share, as in 8:1:1");
        }
        let training = sets[0].1.select_training(plan)?;
        let (mut tests, mut counts) = (Vec::new(), Vec::new());
        for (name, set) in &sets {
            let title = name.as_ref().map_or("the test events".to_owned(), |name| format!("the events of {name:?}"));
            let events = set.select_test(&title, &training, plan)?;
            tests.push(Test { name: name.clone(), events, samples: set.descriptions.clone() });
            counts.push(set.count * if name.is_none() { share(split, Split::Test) } else { 1.0 });
        }
        let (_, main) = sets.swap_remove(0);
        Ok(Sets { counts: (main.count * share(split, Split::Train), counts), main, training, tests })
    }
}

fn share(ratio: SplitRatio, split: Split) -> f64 {
    const STEPS: u64 = 1 << 16;
    (0..STEPS).filter(|step| ratio.assign(step * (u64::MAX / (STEPS - 1))) == split).count() as f64 / STEPS as f64
}
